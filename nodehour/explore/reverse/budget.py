"""From a budget and a date to the training that they allow."""

import math
from collections.abc import Mapping

from nodehour.cost.prices import Prices
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.reservations import Reservation, fits, reservation
from nodehour.explore.reverse import rules
from nodehour.explore.reverse.answer import Answer
from nodehour.scenario.custom import Term
from nodehour.scenario.workload import MAX_GPUS
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import round_down
from nodehour.training.count import gpus_that_fit
from nodehour.training.desk import TOKENS_PER_PARAMETER
from nodehour.training.run import Forecast, TrainingRun

_QUESTION = "What can this budget train by this date, on rented GPUs?"


def budget_trains(run: TrainingRun, prices: Prices) -> Answer:
    budget, rates = prices.inputs.budget, _rates_by_term(run, prices)
    if not (budget and rates):
        return Answer(_QUESTION, f"Give a price per GPU-hour for {run.chip.name}.")
    if run.job.window.closes_before_start:
        return Answer(_QUESTION, "Nothing: the window closes before the latest start.")
    per_node = run.chip.gpus_per_node
    bought = {term: round_down(budget / rate / term.hours / per_node) * per_node for term, rate in rates.items()}
    if best := _most_work(run, bought, prices):
        return _what_it_trains(run, best, rates[best.term], prices)
    if max(bought.values()) > MAX_GPUS:
        return Answer(_QUESTION, f"It buys more than {MAX_GPUS:,} GPUs, which is beyond this desk.")
    least = min(gpus_that_fit(run, 1) * term.hours * rate for term, rate in rates.items())
    return Answer(_QUESTION, f"Not this model: the least that holds it costs {money(least, prices.currency)}.")


def _rates_by_term(run: TrainingRun, prices: Prices) -> dict[Term, float]:
    """Returns each term's rate. A window such as 8 to 10 months rules out the terms that end before it opens."""
    job = run.job
    soonest = min((job.inputs.shortest_months or 0) * units.HOURS_PER_MONTH, job.terms[-1].hours)
    terms = [term for term in job.terms if term.hours >= soonest]
    return {term: rate.per_gpu_hour for term in terms if (rate := prices.rate(run.chip, term.hours))}


def _most_work(run: TrainingRun, gpus_by_term: Mapping[Term, int], prices: Prices) -> Reservation | None:
    """Returns the reservation that does the most of the run inside the window, on GPUs that hold the model."""
    trials = (reservation(run.on(gpus), term, prices) for term, gpus in gpus_by_term.items() if 0 < gpus <= MAX_GPUS)
    holding = (each for each in trials if fits(each.run))
    return max(holding, key=lambda each: each.allowed_hours / each.run.wall_clock_hours, default=None)


def _what_it_trains(run: TrainingRun, best: Reservation, rate: float, prices: Prices) -> Answer:
    job, gpus, hours = run.job, best.run.gpus, best.allowed_hours
    share, flops = gpus * hours / best.run.gpu_hours, job.inputs.flops or job.flops
    ledger, ratio = Ledger("deal", prices), {"usable": gpus * hours, "needed": best.run.gpu_hours}
    budget, per_node = prices.inputs.budget, run.chip.gpus_per_node
    ledger.add(rules.BOUGHT, gpus, budget=budget, rate=rate, hours=best.term.hours, per_node=per_node)
    ledger.add(rules.USABLE, gpus * hours, gpus=gpus, hours=hours)
    ledger.add(rules.FLOPS, flops * share, "calculated", "", flops=flops, **ratio)
    if job.has_model:
        ledger.add(rules.TOKENS, job.tokens * share, "calculated", "", tokens=job.tokens, **ratio)
    if not job.inputs.at_peak and job.inputs.method == "full":
        ledger.add(rules.LARGEST, math.sqrt(flops * share / 6 / TOKENS_PER_PARAMETER), flops=flops * share)

    gives = f"{units.compact(job.tokens * share)} tokens on this model" if job.has_model else units.flops(flops * share)
    text = f"{gives}, which is {units.percent(share, 3)} of the run, with {best} at {ledger.shown(best.cost or 0)}."
    if forecast := best.run.forecast:
        text += _at_forecast_speed(forecast, hours)
    return Answer(_QUESTION, text, tuple(ledger.lines.values()))


def _at_forecast_speed(forecast: Forecast, hours: float) -> str:
    tokens = (forecast.run.job.tokens * hours / forecast.hours_at(speed) for speed in (forecast.slow, forecast.fast))
    low, high = (units.compact(each, 2) for each in tokens)
    return f" At your measured speed, {low}." if forecast.is_measured else f" At the predicted speed, {low} to {high}."
