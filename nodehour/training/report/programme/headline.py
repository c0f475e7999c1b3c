"""The sentence that heads a programme."""

import re

from nodehour.catalog.terms import spoken, term_in_words
from nodehour.scenario.custom import Term
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.rounding import within
from nodehour.training.programme.schedule import Schedule
from nodehour.training.report.headline import for_work

_MODELS_NAMED = 2


def headline(schedule: Schedule, *, over_budget: bool = False) -> str:
    """Returns the sentence, which opens with the models that are trained."""
    models = dict.fromkeys(stage.run.job.model.title for stage in schedule.stages)
    named = " and ".join(models) if len(models) <= _MODELS_NAMED else units.count(len(models), "model")
    return for_work(named, _outcome(schedule, over_budget))


def _outcome(schedule: Schedule, over_budget: bool) -> str:
    """Returns a sentence that says to commit only where nothing is insufficient, and the odds are even or better."""
    gpus, s = units.count(schedule.gpus, f"{schedule.chip.name} GPU"), "s" if schedule.gpus == 1 else ""
    window, term, predicted = schedule.first_job.window, schedule.term, schedule.predicted
    takes = f"{gpus} take{s} {units.duration(schedule.hours)}"
    if predicted is None:
        stage = next(plan.stage for plan in schedule.plans if plan.predicted_run_hours is None)
        return f"{gpus} cannot hold {stage.title if len(schedule.stages) > 1 else 'this run'} as it is set up."
    if window.closes_before_start:
        return f"The window closes before the latest start. Counted from the actual start, {takes}."
    if window.hours and not within(schedule.hours, window.hours):
        return f"{takes}, which misses the window by {units.duration(schedule.hours - window.hours)}."
    if term is None:
        return f"{takes}, longer than any requested term."
    if over_budget:
        return f"{takes}, on {term_in_words(term)} that is over the budget."
    if not within(predicted.value, schedule.hours_allowed):
        likely, assumed = units.duration(predicted.value), units.duration(schedule.hours)
        return f"{gpus} take{s} {likely} at the predicted speed, or {assumed} as assumed; {outlook(schedule)}."
    return f"Commit {gpus} for {_length(term)}; {outlook(schedule)}."


def outlook(schedule: Schedule) -> str:
    """Returns when it is done at its confidence, or else how likely it is to be done when its time runs out."""
    hours, allowed = schedule.confident_hours, schedule.hours_allowed
    if schedule.predicted and schedule.predicted.is_measured:
        return f"done {_by(schedule, hours)} at your measured speed"
    if within(hours, allowed):
        return f"{units.percent(schedule.confidence)} likely to be done {_by(schedule, hours)}"
    return f"{units.chance(schedule.chance_within(allowed))} likely to be done {_by(schedule, allowed)}"


def _by(schedule: Schedule, hours: float) -> str:
    start = schedule.first_job.window.latest_start
    end = start and day_after(start, hours)
    return f"by {units.day(end)}" if end else f"within {units.duration(hours)}"


def _length(term: Term) -> str:
    named = re.fullmatch(r"(\d+)-(week|month|year)", spoken(term))
    return units.count(int(named[1]), named[2]) if named else term_in_words(term)
