"""What stands in a programme's way."""

from collections.abc import Iterator
from dataclasses import replace

from nodehour.catalog.terms import term_in_words, with_hours
from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training import desk
from nodehour.training.programme.count import gpus_within
from nodehour.training.programme.schedule import Schedule
from nodehour.training.report import remedies
from nodehour.training.report.findings import check_window_is_known

_ADVICE = "Allow more time, shorten a stage or a gap, or take a quicker chip."


def check_schedule(sheet: Worksheet, schedule: Schedule) -> None:
    job, window, hours = schedule.first_job, schedule.first_job.window, schedule.hours
    check_window_is_known(sheet, job)
    _check_start(sheet, schedule)
    if schedule.predicted is None:
        return
    if window.open_hours and not within(hours, window.open_hours):
        takes, allowed, late = map(units.duration, (hours, window.open_hours, hours - window.open_hours))
        text = f"The plan takes {takes} and the window is {allowed}: {late} late.{_why_no_count_will_do(schedule)}"
        sheet.find("misses_window", "insufficient", text, _ADVICE, *_to_finish_in_time(schedule))
    if schedule.term is None:
        over = f"{with_hours(job.terms[-1])}, by {units.duration(hours - job.terms[-1].hours)}"
        text = f"The plan outlasts the longest requested term, {over}."
        sheet.find("no_term_covers", "insufficient", text, _ADVICE, *_to_finish_in_time(schedule))
    elif within(hours, schedule.hours_allowed) and not window.closes_before_start:
        _check_chance(sheet, schedule)
    if schedule.gpus % (per_node := schedule.chip.gpus_per_node):
        text = f"{units.count(schedule.gpus, 'GPU')} is not a whole number of {per_node}-GPU nodes."
        sheet.remark("partial_node", text, "Check that part of a node can be rented.")


def enough_gpus(schedule: Schedule) -> Iterator[Fix]:
    """Yields the fewest GPUs that hold every stage and finish in time, unless those are the GPUs in use."""
    job = schedule.first_job
    gpus = gpus_within(schedule, job.hours_allowed(job.window.hours_to_size), schedule.confidence)
    if gpus and gpus != schedule.gpus:
        yield remedies.use_gpus(gpus)


def _check_start(sheet: Worksheet, schedule: Schedule) -> None:
    inputs, window = schedule.first_job.inputs, schedule.first_job.window
    if window.closes_before_start:
        text = "Counted from the earliest start, the time allowed would be over by the latest start."
        from_actual = Fix("Count from the actual start.", {"training.weeks_from": "actual_start"})
        sheet.find("start_range_too_long", "insufficient", text, "Narrow the start range.", from_actual)
    elif window.hours_if_fixed_date != window.hours_if_actual_start and not inputs.stated("weeks_from"):
        sheet.ask("training.weeks_from", "Should the time count from the earliest start, as here, or the actual one?")
    if window.latest_start is None and not inputs.deadline:
        sheet.ask("training.earliest_start", "When could the first stage start? That puts a date on the finish.")


def _check_chance(sheet: Worksheet, schedule: Schedule) -> None:
    job, allowed, predicted = schedule.first_job, schedule.hours_allowed, schedule.predicted
    if predicted is None or within(schedule.confident_hours, allowed):
        return
    most = job.hours_allowed(job.window.open_hours)
    name = "window" if allowed == job.window.open_hours else "term"
    if not within(predicted.low, most):
        name = "window" if most == job.window.open_hours else "longest requested term"
        text = (
            f"At even the quick end of its range the plan misses the {name} by {units.duration(predicted.low - most)}."
        )
        sheet.find("speed_short", "insufficient", text, _ADVICE, *_to_finish_in_time(schedule))
        return
    chance, wanted = units.chance(schedule.chance_within(allowed)), units.percent(schedule.confidence)
    text = f"The chance of finishing inside the {name} is {chance}, against the {wanted} wanted."
    text += _why_no_count_will_do(schedule)
    sheet.find("speed_at_risk", "conditional", text, "Measure a trial run.", *_to_finish_in_time(schedule))


def _why_no_count_will_do(schedule: Schedule) -> str:
    """Returns a sentence where the search, and not the user or an assumed speed, left the programme late."""
    if schedule.first_job.inputs.gpus or within(schedule.hours_to_reserve(schedule.confidence), schedule.hours_allowed):
        return ""
    fixed = {
        "the gaps": schedule.gap_hours,
        "a stage on stated GPUs": any(stage.inputs.stage_gpus for stage in schedule.stages),
        "RL's wait for its longest reply": any(stage.inputs.objective == "grpo" for stage in schedule.stages),
    }
    causes = " or ".join(cause for cause, holds in fixed.items() if holds)
    return f" No count will do, as more GPUs do not shorten {causes or 'a step beyond some point'}."


def _to_finish_in_time(schedule: Schedule) -> Iterator[Fix]:
    job, needed = schedule.first_job, max(schedule.hours, schedule.confident_hours)
    assumed = [place for place, stage in enumerate(schedule.stages) if stage.inputs.assumes_speed]
    longer = desk.shortest_term(job.terms, needed)
    if longer and schedule.term and longer != schedule.term and within(needed, job.window.open_hours or needed):
        yield Fix(f"Take {term_in_words(longer)}.", {"training.term": longer.name})
    yield from enough_gpus(schedule)
    if assumed:
        paths = [f"training.{place}" if len(schedule.stages) > 1 else "training" for place in assumed]
        unset = {f"{path}.{name}": None for path in paths for name in ("speed", "utilisation")}
        yield Fix("Size every stage on its predicted speed.", unset | {"training.gpus": None})
    yield from remedies.more_time(replace(schedule.stages[0].run, job=job, gpus=schedule.gpus), needed)
    if job.inputs.terms:
        yield Fix("Allow a longer term.", {"training.terms": None})
