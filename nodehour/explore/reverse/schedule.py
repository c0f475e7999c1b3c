"""From GPUs and a date to the last start and the utilisation that they allow."""

from datetime import date, timedelta

from nodehour.cost.prices import Prices
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.reservations import fits
from nodehour.explore.reverse import rules
from nodehour.explore.reverse.answer import Answer
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.rounding import round_up
from nodehour.training.run import TrainingRun, desk_utilisation


def last_start(run: TrainingRun, prices: Prices) -> Answer:
    question, due, forecast = "What is the last safe start date?", _due(run), run.forecast
    if due is None:
        return Answer(question, "State a deadline on the Training page.")
    ledger, gpus = Ledger("deal", prices), units.count(run.gpus, "GPU")
    latest = _before(due, run.wall_clock_hours)
    if latest is None:
        return Answer(question, f"There is none: {gpus} take {units.duration(run.wall_clock_hours)}.")
    ledger.add(rules.LAST_START, latest, due=due, hours=run.wall_clock_hours)
    text = f"{units.day(latest)} on {gpus}, to be done by {units.day(due)}."
    if forecast and (safe := _before(due, hours := forecast.hours_at(forecast.slow))):
        ledger.add(rules.SAFE_START, safe, due=due, hours=hours)
        speed = "your measured speed" if forecast.is_measured else "the cautious end of the predicted speed"
        text += f" At {speed}, {units.day(safe)}."
    return Answer(question, text, tuple(ledger.lines.values()))


def _due(run: TrainingRun) -> date | None:
    """Returns the day by which the run must end, or None where the time allowed moves with the start."""
    inputs, window = run.job.inputs, run.job.window
    is_fixed = inputs.allowed_hours and inputs.weeks_from == "earliest_start" and window.earliest_start
    by_length = (
        day_after(window.earliest_start, inputs.allowed_hours or 0) if is_fixed and window.earliest_start else None
    )
    return min(filter(None, (inputs.deadline, by_length)), default=None)


def _before(due: date, hours: float) -> date | None:
    days = round_up(hours / units.HOURS_PER_DAY)
    return due - timedelta(days) if days < (due - date(1900, 1, 1)).days else None


def utilisation_needed(run: TrainingRun, prices: Prices) -> Answer:
    question, job, forecast = "What utilisation would these GPUs need?", run.job, run.forecast
    gpus = units.count(run.gpus, "GPU")
    if job.inputs.at_peak:
        return Answer(question, "None: FLOPs that are counted at peak ask only for hours.")
    if not fits(run):
        return Answer(question, f"No utilisation will do: the run does not fit {gpus}.")
    hours = job.window.hours or (run.term or job.terms[-1]).hours
    if hours <= 0:
        return Answer(question, "No utilisation will do: the window closes before the latest start.")
    ledger, needed = Ledger("deal", prices), run.utilisation * run.wall_clock_hours / hours
    ledger.add(rules.NEEDED, needed, utilisation=run.utilisation, wall_clock=run.wall_clock_hours, hours=hours)
    limit = "the window" if job.window.hours else "the term"
    text = f"{units.percent(needed, 3)} for {gpus} to finish inside {limit}, {units.duration(hours)}."
    if needed > 1 and job.inputs.precision == "bf16":
        text += " That is more than the chip's peak."
    elif forecast and forecast.is_measured:
        text += f" You measured {units.percent(desk_utilisation(run, forecast.speed))}."
    elif forecast:
        low, high = (units.percent(desk_utilisation(run, speed)) for speed in (forecast.slow, forecast.fast))
        text += f" Runs like this reach {low.removesuffix('%')} to {high}."
    return Answer(question, text, tuple(ledger.lines.values()))
