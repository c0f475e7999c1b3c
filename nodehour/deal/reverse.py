"""The training desk turned round: from a budget, a date or GPUs to what they allow."""

import math
from dataclasses import dataclass, replace
from datetime import date, timedelta

from nodehour import units
from nodehour.cost.ledger import Ledger
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import fits, reservation
from nodehour.dates import day_after
from nodehour.money import money
from nodehour.rounding import round_down, round_up
from nodehour.rules import Chapter
from nodehour.scenario.workload import MAX_GPUS
from nodehour.summary import Line
from nodehour.training.desk import TOKENS_PER_PARAMETER
from nodehour.training.forecast import Forecast, Measurement, desk_utilisation, forecast_if_it_fits
from nodehour.training.run import Run

REVERSE = Chapter(
    "deal_reverse", "Reverse questions", "On the Deal page. They use the desk's arithmetic, solved for another input."
)
BOUGHT = REVERSE.rule(
    "gpus_for_budget",
    "GPUs that the budget buys",
    "GPUs",
    "floor({budget} ÷ {rate} ÷ {hours:term hours} ÷ {per_node:GPUs a node}) × {per_node:GPUs a node}",
    note="On the term that gives the most GPU-hours inside the window.",
)
USABLE = REVERSE.rule(
    "gpu_hours", "GPU-hours in time", "GPU-h", "{gpus:GPUs} × {hours:hours of the term in the window}"
)
TOKENS = REVERSE.rule(
    "tokens", "Tokens for this model", "tokens", "{tokens} × {usable:GPU-hours in time} ÷ {needed:the run's GPU-hours}"
)
FLOPS = REVERSE.rule(
    "flops", "FLOPs", "FLOPs", "{flops:FLOPs} × {usable:GPU-hours in time} ÷ {needed:the run's GPU-hours}"
)
LARGEST = REVERSE.rule(
    "parameters",
    "Or a model at 20 tokens a parameter",
    "parameters",
    "sqrt({flops:FLOPs} ÷ 6 ÷ 20)",
    source="https://arxiv.org/abs/2203.15556",
    note="Dense and trained in full. Its memory is not checked.",
)
_EARLIER = "{due} − ceil({hours:%s} ÷ 24)"
LAST_START = REVERSE.rule("last_start", "Last start", units.DATE, _EARLIER % "wall-clock")
SAFE_START = REVERSE.rule(
    "last_safe_start", "Last start, at the cautious speed", units.DATE, _EARLIER % "the slow end of the predicted time"
)
NEEDED = REVERSE.rule(
    "utilisation", "Utilisation needed", units.SHARE, "{utilisation} × {wall_clock:wall-clock} ÷ {hours:hours allowed}"
)


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    lines: tuple[Line, ...] = ()


def _lines(ledger: Ledger) -> tuple[Line, ...]:
    return tuple(ledger.lines.values())


def budget_trains(run: Run, measurement: Measurement | None, prices: Prices) -> Answer:
    question, budget, job = "What can this budget train by this date?", prices.inputs.budget, run.job
    soonest = min((job.inputs.shortest_months or 0) * units.HOURS_PER_MONTH, job.terms[-1].hours)
    terms = [term for term in job.terms if term.hours >= soonest]
    rates = {term: rate.per_gpu_hour for term in terms if (rate := prices.rate(run.chip, term.hours))}
    if not (budget and rates):
        return Answer(question, f"Give a price for {run.chip.name} and a training budget.")
    if job.window.closes_before_start:
        return Answer(question, "Nothing: the window closes before the latest start.")
    per_node, window = run.chip.gpus_per_node, job.window.hours or math.inf
    bought = {term: round_down(budget / rate / term.hours / per_node) * per_node for term, rate in rates.items()}
    trials = sorted(
        (reservation(replace(run, gpus=gpus), term, prices) for term, gpus in bought.items() if 0 < gpus <= MAX_GPUS),
        key=lambda each: -each.run.gpus * min(each.term.hours, window),
    )
    best = next((each for each in trials if fits(each.run)), None)
    if best is None:
        if max(bought.values()) > MAX_GPUS:
            return Answer(question, f"It buys more than {MAX_GPUS:,} GPUs, which is beyond this desk.")
        least = min(run.gpus_that_fit(1) * term.hours * rate for term, rate in rates.items())
        return Answer(question, f"Not this model: the least that holds it costs {money(least, prices.currency)}.")
    ledger, gpus, hours = Ledger("deal", prices), best.run.gpus, min(best.term.hours, window)
    share, ratio = gpus * hours / run.gpu_hours, {"usable": gpus * hours, "needed": run.gpu_hours}
    ledger.add(BOUGHT, gpus, budget=budget, rate=rates[best.term], hours=best.term.hours, per_node=per_node)
    ledger.add(USABLE, gpus * hours, gpus=gpus, hours=hours)
    flops = job.inputs.flops or job.flops
    ledger.add(FLOPS, flops * share, "calculated", "", flops=flops, **ratio)
    gives = units.flops(flops * share)
    if job.has_model:
        ledger.add(TOKENS, job.tokens * share, "calculated", "", tokens=job.tokens, **ratio)
        gives = f"{units.compact(job.tokens * share)} tokens on this model"
    if not job.inputs.at_peak and job.inputs.method == "full":
        ledger.add(LARGEST, math.sqrt(flops * share / 6 / TOKENS_PER_PARAMETER), flops=flops * share)
    text = f"{gives}, which is {units.percent(share, 3)} of the run, with {best} at {ledger.shown(best.cost or 0)}."
    if forecast := forecast_if_it_fits(best.run, measurement):
        low, high = (
            units.compact(job.tokens * hours / forecast.hours_at(each), 2) for each in (forecast.slow, forecast.fast)
        )
        text += (
            f" At your measured speed, {low}." if forecast.is_measured else f" At the predicted speed, {low} to {high}."
        )
    return Answer(question, text, _lines(ledger))


def last_start(run: Run, forecast: Forecast | None, prices: Prices) -> Answer:
    question, due = "What is the last safe start date?", _due(run)
    if due is None:
        return Answer(question, "State a deadline on the Training page.")
    ledger, gpus = Ledger("deal", prices), units.count(run.gpus, "GPU")
    latest = _before(due, run.wall_clock_hours)
    if latest is None:
        return Answer(question, f"There is none: {gpus} take {units.duration(run.wall_clock_hours)}.")
    ledger.add(LAST_START, latest, due=due, hours=run.wall_clock_hours)
    text = f"{units.day(latest)} on {gpus}, to be done by {units.day(due)}."
    if forecast and (safe := _before(due, hours := forecast.hours_at(forecast.slow))):
        ledger.add(SAFE_START, safe, due=due, hours=hours)
        speed = "your measured speed" if forecast.is_measured else "the cautious end of the predicted speed"
        text += f" At {speed}, {units.day(safe)}."
    return Answer(question, text, _lines(ledger))


def _due(run: Run) -> date | None:
    """None where the time allowed moves with the start."""
    inputs, window = run.job.inputs, run.job.window
    is_fixed = inputs.allowed_hours and inputs.weeks_from == "earliest_start" and window.earliest_start
    by_length = (
        day_after(window.earliest_start, inputs.allowed_hours or 0) if is_fixed and window.earliest_start else None
    )
    return min(filter(None, (inputs.deadline, by_length)), default=None)


def _before(due: date, hours: float) -> date | None:
    days = round_up(hours / units.HOURS_PER_DAY)
    return due - timedelta(days) if days < (due - date(1900, 1, 1)).days else None


def utilisation_needed(run: Run, forecast: Forecast | None, prices: Prices) -> Answer:
    question, job = "What utilisation would these GPUs need?", run.job
    gpus = units.count(run.gpus, "GPU")
    if job.inputs.at_peak:
        return Answer(question, "None: FLOPs that are counted at peak ask only for hours.")
    if not fits(run):
        return Answer(question, f"No utilisation will do: the run does not fit {gpus}.")
    hours = job.window.hours or (run.term or job.terms[-1]).hours
    if hours <= 0:
        return Answer(question, "No utilisation will do: the window closes before the latest start.")
    ledger, needed = Ledger("deal", prices), job.inputs.utilisation * run.wall_clock_hours / hours
    ledger.add(NEEDED, needed, utilisation=job.inputs.utilisation, wall_clock=run.wall_clock_hours, hours=hours)
    limit = "the window" if job.window.hours else "the term"
    text = f"{units.percent(needed, 3)} for {gpus} to finish inside {limit}, {units.duration(hours)}."
    if needed > 1 and job.inputs.precision == "bf16":
        text += " That is more than the chip's peak."
    elif forecast and forecast.is_measured:
        text += f" You measured {units.percent(desk_utilisation(run, forecast.speed))}."
    elif forecast:
        low, high = (units.percent(desk_utilisation(run, speed)) for speed in (forecast.slow, forecast.fast))
        text += f" Runs like this reach {low.removesuffix('%')} to {high}."
    return Answer(question, text, _lines(ledger))
