"""Ways to reserve GPUs for one run: so many GPUs for one term."""

import math
from dataclasses import dataclass

from nodehour.catalog.terms import term_in_words
from nodehour.cost.payments import rent_for
from nodehour.cost.prices import Prices
from nodehour.scenario.custom import Term
from nodehour.scenario.workload import MAX_GPUS
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training import desk
from nodehour.training.count import gpus_to_advise, round_count
from nodehour.training.run import TrainingRun


@dataclass(frozen=True)
class Reservation:
    run: TrainingRun
    term: Term
    cost: float | None

    @property
    def gpu_hours(self) -> float:
        return self.run.gpus * self.term.hours

    @property
    def rank(self) -> tuple[bool, float, float]:
        """Its place among others, least first: by price where there is one, and else by GPU-hours."""
        return not self.cost, self.cost or self.gpu_hours, self.run.wall_clock_hours

    @property
    def allowed_hours(self) -> float:
        return min(self.term.hours, self.run.job.window.open_hours or math.inf)

    @property
    def in_time(self) -> bool:
        allowed = self.run.job.window.hours
        return allowed is None or within(self.run.wall_clock_hours, allowed)

    @property
    def is_too_slow(self) -> bool:
        """Whether even the quick end of the predicted range misses the window, or the longest term."""
        forecast, job = self.run.forecast, self.run.job
        return bool(forecast and not within(forecast.hours_at(forecast.fast), job.hours_allowed(job.window.open_hours)))

    def changes_from(self, now: TrainingRun) -> dict[str, object]:
        """Returns the inputs of `training` that turn `now` into this. None makes one not stated."""
        run = self.run
        changes: dict[str, object] = {"gpus": run.gpus}
        if run.chip is not now.chip:
            changes |= {"chip": run.chip.id, "bf16_tflops": None}
        if run.job.inputs.speed != now.job.inputs.speed:
            changes["speed"] = run.job.inputs.speed
        shortest = desk.shortest_term(run.job.terms, run.wall_clock_hours)
        if self.term != shortest or now.job.inputs.term:
            changes["term"] = self.term.name if self.term != shortest else None
        return changes

    def __str__(self) -> str:
        return f"{units.count(self.run.gpus, f'{self.run.chip.name} GPU')} for {term_in_words(self.term)}"


def reservation(run: TrainingRun, term: Term, prices: Prices) -> Reservation:
    return Reservation(run, term, rent_for(run.gpus, term.hours, prices.rate(run.chip, term.hours)))


def cheapest_for(run: TrainingRun, prices: Prices) -> Reservation | None:
    """Returns these GPUs on their cheapest term: the shortest, unless a longer one earns a far better rate."""
    covering = [reservation(run, term, prices) for term in run.job.terms if within(run.wall_clock_hours, term.hours)]
    priced = [each for each in covering if each.cost]
    return min(priced, key=lambda each: each.cost or 0) if priced else next(iter(covering), None)


def hours_in_each_term(run: TrainingRun) -> set[float]:
    return {min(term.hours, run.job.window.open_hours or math.inf) for term in run.job.terms}


def fewest_for_each_term(run: TrainingRun) -> set[int]:
    """Returns the counts that just finish inside each term and the window."""
    counts, most = (gpus_to_advise(run, hours) for hours in hours_in_each_term(run)), most_gpus(run)
    return {gpus for gpus in counts if gpus and gpus <= most}


def most_gpus(run: TrainingRun) -> int:
    """Returns the most GPUs worth having. A window such as 8 to 10 months also says how soon is too soon."""
    shortest = run.job.inputs.shortest_months
    return (gpus_to_advise(run, shortest * units.HOURS_PER_MONTH) if shortest else None) or MAX_GPUS


def fits(run: TrainingRun) -> bool:
    return run.gpus <= MAX_GPUS and (not run.job.has_model or bool(run.layout and run.layout.fits))


def cheapest_in_time(run: TrainingRun, prices: Prices) -> Reservation | None:
    """Returns the cheapest reservation on this chip that finishes in time."""
    found = filter(None, (cheapest_for(run.on(gpus), prices) for gpus in fewest_for_each_term(run)))
    ranked = sorted(found, key=lambda each: each.rank)
    return next((each for each in ranked if each.in_time and fits(each.run)), None)


def sooner_and_cheaper(run: TrainingRun, prices: Prices) -> Reservation | None:
    """Returns more GPUs on a shorter term, if that costs less and also holds at the predicted speed."""
    if run.term is None or run.job.window.closes_before_start:
        return None
    now = reservation(run, run.term, prices)

    def amount(each: Reservation) -> float:
        return (each.cost or math.inf) if now.cost else each.gpu_hours

    def saves(each: Reservation) -> bool:
        return run.gpus < each.run.gpus and not within(amount(now), amount(each)) and each.run.gpus <= most_gpus(run)

    def at_this_speed(term: Term) -> Reservation:
        hours = min(term.hours, run.job.window.hours or math.inf)
        gpus = desk.gpus_within(hours, run.gpu_hours, run.chip.gpus_per_node)
        return reservation(run.on(round_count(run, gpus) if run.sized_on else gpus), term, prices)

    # This runs with every sizing, so only one count is laid out for a term, and only if it would be cheaper.
    for each in sorted(filter(saves, map(at_this_speed, run.job.terms)), key=amount):
        forecast = each.run.forecast
        hours = max(each.run.wall_clock_hours, forecast.hours_at(forecast.speed) if forecast else 0)
        is_sooner = not within(run.wall_clock_hours, each.run.wall_clock_hours)
        if fits(each.run) and is_sooner and within(hours, each.allowed_hours):
            return each
    return None
