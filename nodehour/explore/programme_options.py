"""The search over chip, nodes and term for a programme of stages, and what other counts would make of it."""

from collections.abc import Iterable, Iterator

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.terms import spoken
from nodehour.cost.prices import Prices
from nodehour.cost.programmes import cost_of, fewest_for_each_term
from nodehour.explore.options import Option, Options
from nodehour.scenario.custom import Term
from nodehour.text import units
from nodehour.text.money import short_money
from nodehour.text.rounding import within
from nodehour.training.layout.setup import peak_at
from nodehour.training.programme.count import gpus_within
from nodehour.training.programme.schedule import Schedule
from nodehour.training.programme.sized import Programme, plan_programme

_AS_SURE_AS_CAN_BE_TOLD = 0.95
_METHOD = (
    "Tried: the fewest whole nodes for each term at the stages' confidence, and twice the GPUs of the shortest. "
    "Safest is the cheapest found with over a 95% chance, or else the likeliest."
)


def programme_options(programme: Programme, catalog: Catalog, prices: Prices, chips: Iterable[Chip]) -> Options | None:
    """Returns the options, or None for a programme with no size."""
    if (now := programme.schedule) is None:
        return None
    found = [
        _option(each, each.term, now, prices)
        for chip in chips
        for each in _schedules(programme, now, catalog, chip, is_rival=bool(prices.rates_of(chip)))
        if each.term and each.predicted
    ]
    return Options(
        found=found,
        chip=catalog.chips[now.chip.id],
        pace_title="Days to finish",
        size_title="GPU-hours reserved",
        cost_title=f"Cost of the term, {prices.currency}",
        method=_METHOD,
    )


def _schedules(
    programme: Programme, now: Schedule, catalog: Catalog, chip: Chip, *, is_rival: bool
) -> Iterator[Schedule]:
    """Yields the schedules to show. A chip that cannot be ranked gets only the one that sizing would choose."""
    is_in_use = chip.id == now.chip.id
    if not (is_in_use or (chip.bf16_tflops and all(peak_at(chip, each.precision) for each in programme.stated))):
        return
    changes = {"gpus": None, "term": None} | ({} if is_in_use else {"chip": chip.id, "bf16_tflops": None})
    stages = [each.model_copy(update=changes) for each in programme.stated]
    chosen = plan_programme(stages, catalog, programme.hosting if is_in_use else None).schedule
    assert chosen
    counts = {chosen.gpus}
    if is_in_use or is_rival:
        counts |= {each.gpus for each in fewest_for_each_term(chosen)}
        safest = gpus_within(chosen, chosen.hours_allowed, _AS_SURE_AS_CAN_BE_TOLD)
        counts |= {2 * max(counts), safest or chosen.gpus}
    if is_in_use:
        yield now
    others = (chosen.on(gpus) for gpus in sorted(counts))
    yield from (each for each in others if not (is_in_use and (each.gpus, each.term) == (now.gpus, now.term)))


def _option(schedule: Schedule, term: Term, now: Schedule, prices: Prices) -> Option:
    cost, allowed = cost_of(schedule, prices), schedule.hours_allowed
    chance, in_time = schedule.chance_within(allowed), within(schedule.hours, allowed)
    faults = {
        "Misses the window.": not in_time,
        f"Under {units.percent(schedule.confidence)} likely to finish in time.": in_time
        and not within(schedule.confident_hours, allowed),
    }
    chip, gpu_hours, takes = (
        prices.catalog.chips[schedule.chip.id],
        schedule.gpus * term.hours,
        units.duration(schedule.hours),
    )
    hours, amount = units.show(gpu_hours, "GPU-h"), short_money(cost, prices.currency) if cost else ""
    return Option(
        chip=chip,
        title=f"{schedule.gpus:,} {chip.name}, {spoken(term)} term",
        outcome=f"Takes {takes}. Chance of finishing in time: {units.chance(chance)}.",
        caveat=" ".join(fault for fault, holds in faults.items() if holds),
        size=gpu_hours,
        cost=cost,
        rate=prices.rate(chip, term.hours),
        amount_text=amount or hours,
        pace=schedule.hours / units.HOURS_PER_DAY,
        slowness=schedule.hours,
        safety=min(_AS_SURE_AS_CAN_BE_TOLD, chance),
        will_do=not any(faults.values()),
        in_use=schedule is now,
        changes={"gpus": schedule.gpus, "term": None}
        | ({} if chip.id == now.chip.id else {"chip": chip.id, "bf16_tflops": None}),
        cells={
            "Chip": chip.name,
            "GPUs": f"{schedule.gpus:,}",
            "Term": term.name,
            "Reserved": hours,
            "Cost": amount or "no price",
            "As planned": takes,
            "Chance": units.chance(chance),
        },
    )
