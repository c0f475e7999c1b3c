"""The search over chip, nodes and term for a training run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter, methodcaller

from nodehour.catalog import Chip
from nodehour.catalog.terms import spoken
from nodehour.cost import reservations
from nodehour.cost.payments import rent_for
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import Reservation, cheapest_for, fits, reservation
from nodehour.explore.changes import changed
from nodehour.explore.options import Option, Options
from nodehour.scenario.custom import Term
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
AS_SURE_AS_CAN_BE_TOLD = 0.95
SAFEST = "Safest is the cheapest found with over a 95% chance, or else the likeliest."
_MORE_GPUS = (1.25, 1.5, 2)
_TRIED = "Tried: the fewest whole nodes for each term, and up to twice the GPUs of the shortest."
_CHEAPEST = f"Cheapest is the cheapest that is at least {LIKELY:.0%} likely to finish inside its term and the window."


def training_options(now: TrainingRun, prices: Prices, chips: Iterable[Chip], *, predicted: bool = False) -> Options:
    """Returns the options. `predicted` sizes each chip on its own predicted speed, whatever the deal is sized on."""
    runs = filter(None, (_on_chip(now, chip, predicted=predicted) for chip in chips))
    found = [option_for(held, now, prices) for run in runs for held in _reservations(run, now, prices)]
    named = f"{_CHEAPEST} {SAFEST}" if now.forecast else "Safest leaves the most time over."
    return reserved_options(found, now.chip, prices, f"{_TRIED} {named}")


def reserved_options(found: Sequence[Option], chip: Chip, prices: Prices, method: str) -> Options:
    return Options(
        found=found,
        chip=chip,
        pace_title="Days to finish",
        size_title="GPU-hours reserved",
        cost_title=f"Cost of the term, {prices.currency}",
        method=method,
    )


def reserved_option(
    chip: Chip,
    gpus: int,
    term: Term,
    hours: float,
    prices: Prices,
    faults: Mapping[str, bool],
    speeds: Mapping[str, str],
) -> partial[Option]:
    """Returns the option of so many GPUs for a term, for a run or a programme to complete with how sure it is."""
    rate, gpu_hours = prices.rate(chip, term.hours), gpus * term.hours
    cost, reserved = rent_for(gpus, term.hours, rate), units.show(gpu_hours, "GPU-h")
    amount = short_money(cost, prices.currency) if cost else ""
    cells = {"Chip": chip.name, "GPUs": f"{gpus:,}", "Term": term.name, "Reserved": reserved}
    return partial(
        Option,
        chip=chip,
        title=f"{gpus:,} {chip.name}, {spoken(term)} term",
        caveat=" ".join(fault for fault, holds in faults.items() if holds),
        size=gpu_hours,
        cost=cost,
        rate=rate,
        amount_text=amount or reserved,
        pace=hours / units.HOURS_PER_DAY,
        slowness=hours,
        will_do=not any(faults.values()),
        cells={**cells, "Cost": amount or "no price", **speeds},
    )


def _on_chip(now: TrainingRun, chip: Chip, *, predicted: bool) -> TrainingRun | None:
    """Returns the job on this chip, with its count and term still open."""
    inputs = now.job.inputs
    peak = now.peak_tflops if chip is now.chip else chip.bf16_tflops
    if not (peak and (peak_at(chip, inputs.precision) or chip is now.chip)):
        return None
    speed = {"speed": "predicted"} if predicted else {}
    job = replace(now.job, inputs=changed(inputs, {"gpus": None, "term": None, **speed}))
    problem = layout_problem(job, chip, peak) if job.has_model else None
    return replace(now, job=job, chip=chip, peak_tflops=peak, problem_or_none=problem)


def _reservations(run: TrainingRun, now: TrainingRun, prices: Prices) -> Iterator[Reservation]:
    """Yields the reservations to show. A chip that cannot be ranked gets only its cheapest round count."""
    is_rival = run.chip is now.chip or bool(prices.rates_of(run.chip) and prices.rates_of(now.chip))
    likely = _cheapest_with_chance(run, prices, LIKELY, roughly=not is_rival)
    cheapest = likely or reservations.cheapest_in_time(run, prices)
    if not is_rival:
        yield from filter(None, [cheapest])
        return
    safest = likely and _cheapest_with_chance(run, prices, AS_SURE_AS_CAN_BE_TOLD, roughly=True)
    aimed = [*filter(None, (cheapest, safest))]
    counts = _counts(run, cheapest, prices) | {each.run.gpus for each in aimed} if cheapest else set()
    if _is_as_stated(run, now):
        counts.add(now.gpus)
    for trial in filter(fits, map(run.on, sorted(counts))):
        forecast, least = trial.forecast, cheapest_for(trial, prices)
        terms = [
            least.term if least else None,
            *(each.term for each in aimed if each.run.gpus == trial.gpus),
            desk.shortest_term(run.job.terms, forecast.hours_at(forecast.slow)) if forecast else None,
            now.term if _is_as_stated(run, now) and trial.gpus == now.gpus else None,
        ]
        for term in dict.fromkeys(filter(None, terms)):
            if within(trial.wall_clock_hours, term.hours):
                yield reservation(trial, term, prices)


def _counts(run: TrainingRun, cheapest: Reservation, prices: Prices) -> set[int]:
    counts, per_node = reservations.fewest_for_each_term(run) or {cheapest.run.gpus}, run.chip.gpus_per_node
    more = {round_up(max(counts) * factor, per_node) for factor in _MORE_GPUS}
    if (budget := prices.inputs.budget) and cheapest.cost:
        more.add(min(max(more), round_down(cheapest.run.nodes * budget / cheapest.cost) * per_node))
    most = reservations.most_gpus(run)
    return counts | {gpus_that_fit(run, min(count, most)) for count in more if count > min(counts)}


def _cheapest_with_chance(run: TrainingRun, prices: Prices, chance: float, *, roughly: bool) -> Reservation | None:
    """Returns the cheapest over every term. A range of months caps the GPUs, unless only more are that likely."""
    at_chance = methodcaller("hours_with_chance", chance)
    limits = reservations.hours_in_each_term(run)
    counts = {hours: gpus_within(run, hours, at_chance, roughly=roughly) for hours in limits}
    found = [
        reservation(run.on(gpus), term, prices)
        for term in run.job.terms
        if (gpus := counts[reservation(run, term, prices).allowed_hours])
    ]
    in_time = [each for each in found if each.in_time and fits(each.run)]
    most = max(reservations.most_gpus(run), min((each.run.gpus for each in in_time), default=0))
    return min((each for each in in_time if each.run.gpus <= most), key=attrgetter("rank"), default=None)


def _is_as_stated(run: TrainingRun, now: TrainingRun) -> bool:
    return run.chip is now.chip and run.job.inputs.speed == now.job.inputs.speed


def option_for(held: Reservation, now: TrainingRun, prices: Prices) -> Option:
    run = held.run
    forecast, allowed = run.forecast, held.allowed_hours
    is_unlikely = bool(forecast and not within(forecast.hours_with_chance(LIKELY), allowed))
    faults = {
        "Misses the window.": not held.in_time,
        "Too slow at any predicted speed.": held.in_time and held.is_too_slow,
        f"Under {LIKELY:.0%} likely to finish in time.": held.in_time and is_unlikely and not held.is_too_slow,
    }
    hours = run.wall_clock_hours
    option = reserved_option(run.chip, run.gpus, held.term, hours, prices, faults, _speeds(run, forecast))
    return option(
        outcome=_outcome(held, forecast),
        safety=min(AS_SURE_AS_CAN_BE_TOLD, forecast.chance_within(allowed))
        if forecast
        else max(0, 1 - hours / allowed),
        in_use=_is_as_stated(run, now) and (run.gpus, held.term) == (now.gpus, now.term),
        changes=held.changes_from(now),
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
