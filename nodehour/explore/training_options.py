"""The search over chip, nodes and term for a training run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter, methodcaller

from nodehour.catalog import Chip
from nodehour.catalog.terms import spoken
from nodehour.cost import reservations
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import Reservation, cheapest_for, fits, reservation
from nodehour.explore.changes import changed
from nodehour.explore.options import Option, Options
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.money import short_money
from nodehour.text.rounding import round_down, round_up, within
from nodehour.training import desk
from nodehour.training.count import gpus_that_fit, gpus_within
from nodehour.training.job import layout_problem
from nodehour.training.layout.setup import peak_at
from nodehour.training.run import Forecast, TrainingRun, desk_utilisation

LIKELY = 0.8  # the least chance of finishing in time that a named option has
_AS_SURE_AS_CAN_BE_TOLD = 0.95
_MORE_GPUS = (1.25, 1.5, 2)
_TRIED = "Tried: the fewest whole nodes for each term, and up to twice the GPUs of the shortest."
_NAMED = (
    f"Cheapest is the cheapest that is at least {LIKELY:.0%} likely to finish inside its term and the window. "
    "Safest is the cheapest found with over a 95% chance, or else the likeliest."
)
_NAMED_UNPREDICTED = "Safest leaves the most time over."


def training_options(now: TrainingRun, prices: Prices, chips: Iterable[Chip], *, predicted: bool = False) -> Options:
    """Returns the options. `predicted` sizes each chip on its own predicted speed, whatever the deal is sized on."""
    search = _Search(now, prices)
    found: list[Option] = []
    for chip in chips:
        if run := search.on(chip, predicted=predicted):
            found += map(search.option, search.reservations(run))
    return Options(
        found=found,
        chip=now.chip,
        pace_title="Days to finish",
        size_title="GPU-hours reserved",
        cost_title=f"Cost of the term, {prices.currency}",
        method=f"{_TRIED} {_NAMED if now.forecast else _NAMED_UNPREDICTED}",
    )


def option_for(held: Reservation, now: TrainingRun, prices: Prices) -> Option:
    return _Search(now, prices).option(held)


class _Search:
    def __init__(self, now: TrainingRun, prices: Prices) -> None:
        self.now, self.prices = now, prices

    def on(self, chip: Chip, *, predicted: bool) -> TrainingRun | None:
        """Returns the job on this chip, with its count and term still open."""
        now, inputs = self.now, self.now.job.inputs
        peak = now.peak_tflops if chip is now.chip else chip.bf16_tflops
        if not (peak and (peak_at(chip, inputs.precision) or chip is now.chip)):
            return None
        speed = {"speed": "predicted"} if predicted else {}
        job = replace(now.job, inputs=changed(inputs, {"gpus": None, "term": None, **speed}))
        problem = layout_problem(job, chip, peak) if job.has_model else None
        return replace(now, job=job, chip=chip, peak_tflops=peak, problem_or_none=problem)

    def reservations(self, run: TrainingRun) -> Iterator[Reservation]:
        """Yields the reservations to show. A chip that cannot be ranked gets only its cheapest round count."""
        now = self.now
        is_rival = run.chip is now.chip or bool(self.prices.rates_of(run.chip) and self.prices.rates_of(now.chip))
        likely = self._cheapest_with_chance(run, LIKELY, roughly=not is_rival)
        cheapest = likely or reservations.cheapest_in_time(run, self.prices)
        if not is_rival:
            yield from filter(None, [cheapest])
            return
        safest = likely and self._cheapest_with_chance(run, _AS_SURE_AS_CAN_BE_TOLD, roughly=True)
        aimed = [*filter(None, (cheapest, safest))]
        counts = self._counts(run, cheapest) | {each.run.gpus for each in aimed} if cheapest else set()
        if self._is_as_stated(run):
            counts.add(now.gpus)
        for trial in filter(fits, map(run.on, sorted(counts))):
            forecast, least = trial.forecast, cheapest_for(trial, self.prices)
            terms = [
                least.term if least else None,
                *(each.term for each in aimed if each.run.gpus == trial.gpus),
                desk.shortest_term(run.job.terms, forecast.hours_at(forecast.slow)) if forecast else None,
                now.term if self._is_as_stated(run) and trial.gpus == now.gpus else None,
            ]
            for term in dict.fromkeys(filter(None, terms)):
                if within(trial.wall_clock_hours, term.hours):
                    yield reservation(trial, term, self.prices)

    def _counts(self, run: TrainingRun, cheapest: Reservation) -> set[int]:
        counts, per_node = reservations.fewest_for_each_term(run) or {cheapest.run.gpus}, run.chip.gpus_per_node
        more = {round_up(max(counts) * factor, per_node) for factor in _MORE_GPUS}
        if (budget := self.prices.inputs.budget) and cheapest.cost:
            more.add(min(max(more), round_down(cheapest.run.nodes * budget / cheapest.cost) * per_node))
        most = reservations.most_gpus(run)
        return counts | {gpus_that_fit(run, min(count, most)) for count in more if count > min(counts)}

    def _cheapest_with_chance(self, run: TrainingRun, chance: float, *, roughly: bool) -> Reservation | None:
        """Returns the cheapest over every term. A range of months caps the GPUs, unless only more are that likely."""
        at_chance = methodcaller("hours_with_chance", chance)
        limits = reservations.hours_in_each_term(run)
        counts = {hours: gpus_within(run, hours, at_chance, roughly=roughly) for hours in limits}
        found = [
            reservation(run.on(gpus), term, self.prices)
            for term in run.job.terms
            if (gpus := counts[reservation(run, term, self.prices).allowed_hours])
        ]
        in_time = [each for each in found if each.in_time and fits(each.run)]
        most = max(reservations.most_gpus(run), min((each.run.gpus for each in in_time), default=0))
        return min((each for each in in_time if each.run.gpus <= most), key=attrgetter("rank"), default=None)

    def _is_as_stated(self, run: TrainingRun) -> bool:
        return run.chip is self.now.chip and run.job.inputs.speed == self.now.job.inputs.speed

    def option(self, held: Reservation) -> Option:
        run, now = held.run, self.now
        forecast, allowed = run.forecast, held.allowed_hours
        is_unlikely = bool(forecast and not within(forecast.hours_with_chance(LIKELY), allowed))
        faults = {
            "Misses the window.": not held.in_time,
            "Too slow at any predicted speed.": held.in_time and held.is_too_slow,
            f"Under {LIKELY:.0%} likely to finish in time.": held.in_time and is_unlikely and not held.is_too_slow,
        }
        hours = units.show(held.gpu_hours, "GPU-h")
        cost = short_money(held.cost, self.prices.currency) if held.cost else ""
        return Option(
            chip=run.chip,
            title=f"{run.gpus:,} {run.chip.name}, {spoken(held.term)} term",
            outcome=_outcome(held, forecast),
            caveat=" ".join(fault for fault, holds in faults.items() if holds),
            size=held.gpu_hours,
            cost=held.cost,
            rate=self.prices.rate(run.chip, held.term.hours),
            amount_text=cost or hours,
            pace=run.wall_clock_hours / units.HOURS_PER_DAY,
            slowness=run.wall_clock_hours,
            safety=(
                min(_AS_SURE_AS_CAN_BE_TOLD, forecast.chance_within(allowed))
                if forecast
                else max(0, 1 - run.wall_clock_hours / allowed)
            ),
            will_do=not any(faults.values()),
            in_use=self._is_as_stated(run) and (run.gpus, held.term) == (now.gpus, now.term),
            changes=held.changes_from(now),
            cells={
                "Chip": run.chip.name,
                "GPUs": f"{run.gpus:,}",
                "Term": held.term.name,
                "Reserved": hours,
                "Cost": cost or "no price",
                **_speeds(run, forecast),
            },
        )


def _outcome(held: Reservation, forecast: Forecast | None) -> str:
    run = held.run
    start = run.job.window.latest_start
    end = start and day_after(start, run.wall_clock_hours)
    takes = f"Takes {units.duration(run.wall_clock_hours)}" + (f", to {units.day(end)}." if end else ".")
    if not forecast or (forecast.is_measured and run.sized_on):
        return takes
    if forecast.is_measured:
        return f"{takes} At your measured speed, {units.duration(forecast.hours_at(forecast.speed))}."
    return f"{takes} Chance of finishing in time: {units.chance(forecast.chance_within(held.allowed_hours))}."


def _speeds(run: TrainingRun, forecast: Forecast | None) -> dict[str, str]:
    """Returns the cells for the utilisation that it is sized on, and for the predicted one."""
    inputs = run.job.inputs
    sized_at = "peak" if inputs.at_peak else units.percent(run.utilisation)
    cells = {"As sized": f"{units.duration(run.wall_clock_hours)} at {sized_at}"}
    if run.job.has_model and not inputs.at_peak:
        cells["Predicted"] = ""
    if forecast:
        span = units.duration_span(forecast.hours_at(forecast.fast), forecast.hours_at(forecast.slow))
        cells["Predicted"] = f"{span}, about {units.percent(desk_utilisation(run, forecast.speed))}"
    return cells
