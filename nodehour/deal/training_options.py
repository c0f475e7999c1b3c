"""The search over chip, nodes and term for a training run."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter

from nodehour import units
from nodehour.catalog import Chip
from nodehour.catalog.terms import spoken
from nodehour.cost import reservations
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import Reservation, cheapest_for, cheapest_in_time, fits, reservation
from nodehour.dates import day_after
from nodehour.deal.changes import changed
from nodehour.deal.options import Option, Options
from nodehour.money import short_money
from nodehour.rounding import round_down, round_up, within
from nodehour.scenario.training import MAX_UTILISATION
from nodehour.training import desk
from nodehour.training.forecast import Forecast, Measurement, desk_utilisation, forecast_if_it_fits, gpus_that_cover
from nodehour.training.run import Run, job_for, run_on
from nodehour.training.setup import peak_at
from nodehour.training.speed_lines import span_of

_MORE_GPUS = (1.25, 1.5, 2)
_AS_SURE_AS_CAN_BE_TOLD = 0.95
_PAST_THE_RANGE = math.log(19) / math.log(9) - 1  # from odds of 9 to 1 at its cautious end to 19 to 1
_TRIED = "Tried: the fewest whole nodes for each term, and up to twice the GPUs of the shortest."
_SAFEST = "Safest is the cheapest found with over a 95% chance of finishing in time, or else the likeliest to."
_SAFEST_UNPREDICTED = "Safest leaves the most time over."


def training_options(
    now: Run, measurement: Measurement | None, prices: Prices, chips: Iterable[Chip], *, predicted: bool = False
) -> Options:
    """`predicted` sizes each chip at its own predicted utilisation, in place of the buyer's flat one."""
    search = _Search(now, measurement, prices)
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
        method=f"{_TRIED} {_SAFEST if search.forecast(now) else _SAFEST_UNPREDICTED}",
    )


def option_for(held: Reservation, now: Run, measurement: Measurement | None, prices: Prices) -> Option:
    return _Search(now, measurement, prices).option(held)


class _Search:
    def __init__(self, now: Run, measurement: Measurement | None, prices: Prices) -> None:
        self.now, self.measurement, self.prices = now, measurement, prices

    def forecast(self, run: Run) -> Forecast | None:
        return forecast_if_it_fits(run, self.measurement)

    def on(self, chip: Chip, *, predicted: bool) -> Run | None:
        job = self.now.job
        peak = self.now.peak_tflops if chip is self.now.chip else chip.bf16_tflops
        has_precision = peak_at(chip, job.inputs.precision) or chip is self.now.chip
        if not (peak and has_precision):
            return None
        run = run_on(replace(job, inputs=job.inputs.model_copy(update={"gpus": None, "term": None})), chip, peak)
        cheapest = cheapest_in_time(run, self.prices) if predicted else None
        if not (cheapest and (forecast := self.forecast(cheapest.run))):
            return run
        most = 1 if job.inputs.precision == "bf16" else MAX_UTILISATION
        share = max(0.001, min(most, units.significant(desk_utilisation(run, forecast.speed), 2)))
        return run_on(job_for(changed(run.job.inputs, {"utilisation": share}), job.model, job.terms), chip, peak)

    def reservations(self, run: Run) -> Iterator[Reservation]:
        """A chip that cannot be ranked against the one in use gets only its cheapest."""
        now, cheapest = self.now, cheapest_in_time(run, self.prices)
        is_rival = run.chip is now.chip or bool(cheapest and cheapest.cost and self.prices.rates_of(now.chip))
        counts = self._counts(run, cheapest) if cheapest and is_rival else {cheapest.run.gpus} if cheapest else set()
        if self._is_as_stated(run):
            counts.add(now.gpus)
        for trial in filter(fits, (replace(run, gpus=gpus) for gpus in sorted(counts))):
            forecast, least = self.forecast(trial), cheapest_for(trial, self.prices)
            slowest = forecast.hours_at(forecast.slow) if forecast and is_rival else None
            cautious = desk.shortest_term(run.job.terms, slowest) if slowest else None
            in_use = now.term if self._is_as_stated(run) and trial.gpus == now.gpus else None
            for term in dict.fromkeys(filter(None, (least.term if least else None, cautious, in_use))):
                if within(trial.wall_clock_hours, term.hours):
                    yield reservation(trial, term, self.prices)

    def _counts(self, run: Run, cheapest: Reservation) -> set[int]:
        counts, per_node = reservations.fewest_for_each_term(run), run.chip.gpus_per_node
        more = {round_up(max(counts) * factor, per_node) for factor in _MORE_GPUS}
        more.add(self._cheapest_that_is_safe(run, counts) or cheapest.run.gpus)
        if (budget := self.prices.inputs.budget) and cheapest.cost:
            more.add(min(max(more), round_down(cheapest.run.nodes * budget / cheapest.cost) * per_node))
        most = reservations.most_gpus(run)
        return counts | {run.gpus_that_fit(min(count, most)) for count in more if count > min(counts)}

    def _cheapest_that_is_safe(self, run: Run, counts: set[int]) -> int | None:
        """The GPUs that are as sure as can be told for least, over every term."""
        bases = filter(None, (cheapest_for(replace(run, gpus=gpus), self.prices) for gpus in counts))
        best: Reservation | None = None
        for base in sorted(bases, key=attrgetter("rank")):
            if best and best.rank <= base.rank:
                break
            forecast = self.forecast(base.run)
            in_hand = (forecast.speed / forecast.slow) ** _PAST_THE_RANGE if forecast else 1
            if forecast and (gpus := gpus_that_cover(forecast, base.allowed_hours / in_hand)):
                safe = reservation(replace(run, gpus=gpus), base.term, self.prices)
                best = min(best or safe, safe, key=attrgetter("rank"))
        return best.run.gpus if best else None

    def _is_as_stated(self, run: Run) -> bool:
        return run.chip is self.now.chip and run.job.inputs.utilisation == self.now.job.inputs.utilisation

    def option(self, held: Reservation) -> Option:
        run, now, budget = held.run, self.now, self.prices.inputs.budget
        forecast, allowed = self.forecast(run), held.allowed_hours
        over_budget = bool(budget and held.cost and not within(held.cost, budget))
        limit = min(run.job.window.hours or run.job.terms[-1].hours, run.job.terms[-1].hours)
        too_slow = bool(forecast and not within(forecast.hours_at(forecast.fast), limit))
        faults = {"Misses the window.": not held.in_time, "Over the budget.": over_budget}
        faults["Too slow at any predicted speed."] = too_slow and held.in_time
        hours = units.show(held.gpu_hours, "GPU-h")
        cost = short_money(held.cost, self.prices.currency) if held.cost else ""
        at_risk = forecast and _chance(forecast, allowed) < 0.5
        return Option(
            chip=run.chip,
            title=f"{run.gpus:,} {run.chip.name}, {spoken(held.term)} term",
            outcome=_outcome(held, forecast),
            caveat=" ".join(fault for fault, holds in faults.items() if holds)
            or ("Likely to overrun at the predicted speed." if at_risk else ""),
            size=held.gpu_hours,
            cost=held.cost,
            rate=self.prices.rate(run.chip, held.term.hours),
            amount_text=cost or hours,
            pace=run.wall_clock_hours / units.HOURS_PER_DAY,
            slowness=run.wall_clock_hours,
            safety=(
                min(_AS_SURE_AS_CAN_BE_TOLD, _chance(forecast, allowed))
                if forecast
                else max(0, 1 - run.wall_clock_hours / allowed)
            ),
            will_do=not any(faults.values()),
            in_use=self._is_as_stated(run) and (run.gpus, held.term) == (now.gpus, now.term),
            changes=self._changes(held),
            cells={
                "Chip": run.chip.name,
                "GPUs": f"{run.gpus:,}",
                "Term": held.term.name,
                "Reserved": hours,
                "Cost": cost or "no price",
                **_speeds(run, forecast),
            },
        )

    def _changes(self, held: Reservation) -> dict[str, object]:
        run, now = held.run, self.now
        changes: dict[str, object] = {"gpus": run.gpus}
        if run.chip is not now.chip:
            changes |= {"chip": run.chip.id, "bf16_tflops": None}
        if run.job.inputs.utilisation != now.job.inputs.utilisation:
            changes["utilisation"] = run.job.inputs.utilisation
        shortest = desk.shortest_term(run.job.terms, run.wall_clock_hours)
        if held.term != shortest or now.job.inputs.term:
            changes["term"] = held.term.name if held.term != shortest else None
        return changes


def _chance(forecast: Forecast, allowed_hours: float) -> float:
    if forecast.is_measured:
        return float(within(forecast.hours_at(forecast.speed), allowed_hours))
    return forecast.chance_within(allowed_hours)


def _outcome(held: Reservation, forecast: Forecast | None) -> str:
    run = held.run
    start = run.job.window.latest_start
    end = start and day_after(start, run.wall_clock_hours)
    takes = f"Takes {units.duration(run.wall_clock_hours)}" + (f", to {units.day(end)}." if end else ".")
    if not forecast:
        return takes
    if forecast.is_measured:
        return f"{takes} At your measured speed, {units.duration(forecast.hours_at(forecast.speed))}."
    return f"{takes} Chance of finishing in time: {units.chance(forecast.chance_within(held.allowed_hours))}."


def _speeds(run: Run, forecast: Forecast | None) -> dict[str, str]:
    """The flat utilisation beside the predicted one."""
    inputs = run.job.inputs
    sized_at = "peak" if inputs.at_peak else units.percent(inputs.utilisation)
    cells = {"As sized": f"{units.duration(run.wall_clock_hours)} at {sized_at}"}
    if run.job.has_model and not inputs.at_peak:
        cells["Predicted"] = ""
    if forecast:
        span = span_of(forecast.hours_at(forecast.fast), forecast.hours_at(forecast.slow))
        cells["Predicted"] = f"{span}, about {units.percent(desk_utilisation(run, forecast.speed))}"
    return cells
