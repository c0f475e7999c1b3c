"""The rows behind a programme's calendar and its table of stages."""

from datetime import date

from nodehour.catalog.terms import spoken
from nodehour.result.summary import Rows
from nodehour.scenario.stage_inputs import OBJECTIVES
from nodehour.scenario.training import METHODS
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.units import HOURS_PER_DAY
from nodehour.training.programme.schedule import Schedule
from nodehour.training.programme.stage import StagePlan


def work_in_words(plan: StagePlan) -> str:
    inputs, rl = plan.inputs, plan.inputs.rl
    if inputs.objective == "grpo":
        work = f"{units.count(rl.steps, 'step')} of {rl.prompts:,} × {rl.rollouts:,} replies"
    elif inputs.pairs:
        work = f"{units.compact(inputs.pairs)} pairs"
    else:
        work = f"{units.compact(plan.run.job.tokens)} tokens at {inputs.sequence_length:,}"
    kinds = [OBJECTIVES[inputs.objective]] * (inputs.objective != "next_token")
    kinds += [METHODS[inputs.method]] * (inputs.method != "full")
    return ", ".join([*kinds, work]) + (f", {inputs.repeats:,} times" if inputs.repeats > 1 else "")


def stage_rows(schedule: Schedule) -> Rows:
    return [
        {
            "stage": plan.stage.title,
            "model": plan.run.job.model.name,
            "work": work_in_words(plan),
            "gpus": f"{plan.at_once:,} × {plan.gpus:,}" if plan.at_once > 1 else f"{plan.gpus:,}",
            "time": units.duration(plan.hours),
            "range": _range_in_words(plan),
            "gpu_hours": units.rounded(plan.gpu_hours),
        }
        for plan in schedule.plans
    ]


def _range_in_words(plan: StagePlan) -> str:
    predicted = plan.predicted_run_hours
    if predicted is None or predicted.is_measured:
        return units.duration(plan.rounds * predicted.value) if predicted else ""
    return units.duration_span(plan.rounds * predicted.low, plan.rounds * predicted.high)


def calendar(schedule: Schedule) -> Rows:
    """Returns a bar for each stage as planned, one for the time at the confidence, and one for the term."""
    window, term, hours = schedule.first_job.window, schedule.term or schedule.first_job.terms[-1], 0.0
    start, bars = window.latest_start, []
    for plan in schedule.plans:
        bars.append(("stage", plan.stage.title, hours, hours + plan.hours))
        hours += plan.hours + plan.stage.gap_hours
    if schedule.predicted and not schedule.predicted.is_measured:
        bars.append(("likely", f"{units.percent(schedule.confidence)} likely", 0, schedule.confident_hours))
    bars.append(("term", f"The {spoken(term)} term", 0, term.hours))
    is_dated = bool(start and day_after(start, max(window.hours or 0, *(end for *_, end in bars))))
    return [
        {
            "place": place,
            "part": part,
            "caption": f"{name}: {_span(start if is_dated else None, begins, ends)}",
            "start_day": begins / HOURS_PER_DAY,
            "end_day": ends / HOURS_PER_DAY,
            "due_day": window.open_hours / HOURS_PER_DAY if window.open_hours else None,
            "first_day": start.isoformat() if start and is_dated else None,
        }
        for place, (part, name, begins, ends) in enumerate(bars)
    ]


def _span(start: date | None, begins: float, ends: float) -> str:
    first, last = (start and day_after(start, hours) for hours in (begins, ends))
    if first and last:
        return " to ".join(dict.fromkeys(map(units.day, (first, last))))
    return units.duration(ends - begins)
