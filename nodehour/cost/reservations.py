"""Ways to reserve GPUs for one run: so many GPUs for one term."""

import math
from dataclasses import dataclass, replace

from nodehour import units
from nodehour.catalog.terms import spoken
from nodehour.cost.prices import Prices
from nodehour.rounding import within
from nodehour.scenario.custom import Term
from nodehour.scenario.workload import MAX_GPUS
from nodehour.training.forecast import Measurement, forecast_if_it_fits
from nodehour.training.run import Run


@dataclass(frozen=True)
class Reservation:
    run: Run
    term: Term
    cost: float | None

    @property
    def gpu_hours(self) -> float:
        return self.run.gpus * self.term.hours

    @property
    def rank(self) -> tuple[bool, float, float]:
        """Least first: by price where there is one, and by GPU-hours where there is none."""
        return not self.cost, self.cost or self.gpu_hours, self.run.wall_clock_hours

    @property
    def allowed_hours(self) -> float:
        return min(self.term.hours, self.run.job.window.open_hours or math.inf)

    @property
    def in_time(self) -> bool:
        allowed = self.run.job.window.hours
        return allowed is None or within(self.run.wall_clock_hours, allowed)

    def __str__(self) -> str:
        return f"{units.count(self.run.gpus, f'{self.run.chip.name} GPU')} for a {spoken(self.term)} term"


def reservation(run: Run, term: Term, prices: Prices) -> Reservation:
    rate = prices.rate(run.chip, term.hours)
    return Reservation(run, term, run.gpus * term.hours * rate.per_gpu_hour if rate else None)


def cheapest_for(run: Run, prices: Prices) -> Reservation | None:
    """On the term that costs least for these GPUs: the shortest, unless a longer one earns a far better rate."""
    covering = [reservation(run, term, prices) for term in run.job.terms if within(run.wall_clock_hours, term.hours)]
    priced = [each for each in covering if each.cost]
    return min(priced, key=lambda each: each.cost or 0) if priced else next(iter(covering), None)


def fewest_for_each_term(run: Run) -> set[int]:
    """The counts that just finish inside each term and the window."""
    window = run.job.window.open_hours
    counts = {run.gpus_within(min(term.hours, window or term.hours)) for term in run.job.terms}
    return {run.gpus_that_fit(count) for count in counts if count <= most_gpus(run)}


def most_gpus(run: Run) -> int:
    """A window that is a range, such as 8 to 10 months, also says how soon is too soon."""
    shortest = run.job.inputs.shortest_months
    return run.gpus_within(shortest * units.HOURS_PER_MONTH) if shortest else MAX_GPUS


def fits(run: Run) -> bool:
    return run.gpus <= MAX_GPUS and (not run.job.has_model or bool(run.plan and run.plan.fits))


def cheapest_in_time(run: Run, prices: Prices) -> Reservation | None:
    """On this chip."""
    found = filter(None, (cheapest_for(replace(run, gpus=gpus), prices) for gpus in fewest_for_each_term(run)))
    ranked = sorted(found, key=lambda each: each.rank)
    return next((each for each in ranked if each.in_time and fits(each.run)), None)


def sooner_and_cheaper(run: Run, measurement: Measurement | None, prices: Prices) -> Reservation | None:
    """More GPUs can drop a run into a shorter term, and so cost less. It must also hold at the predicted speed."""
    if run.term is None or run.job.window.closes_before_start:
        return None
    now = reservation(run, run.term, prices)

    def amount(each: Reservation) -> float:
        return (each.cost or math.inf) if now.cost else each.gpu_hours

    def saves(each: Reservation) -> bool:
        return run.gpus < each.run.gpus <= most_gpus(run) and not within(amount(now), amount(each))

    # This runs with every sizing, so a layout is searched only for a count that the desk finds cheaper.
    by_desk = (
        reservation(replace(run, gpus=run.gpus_within(min(term.hours, run.job.window.hours or math.inf))), term, prices)
        for term in run.job.terms
    )
    for each in sorted(filter(saves, by_desk), key=amount):
        forecast = forecast_if_it_fits(each.run, measurement)
        if fits(each.run) and (not forecast or within(forecast.hours_at(forecast.speed), each.allowed_hours)):
            return each
    return None
