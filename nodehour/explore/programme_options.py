"""The search over chip, nodes and term for a programme of stages, and what other counts would make of it."""

from collections.abc import Iterable, Iterator

from nodehour.catalog import Catalog, Chip
from nodehour.cost.prices import Prices
from nodehour.cost.programmes import fewest_for_each_term
from nodehour.explore.options import Option, Options
from nodehour.explore.training_options import AS_SURE_AS_CAN_BE_TOLD, SAFEST, reserved_option, reserved_options
from nodehour.scenario.custom import Term
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training.layout.setup import peak_at
from nodehour.training.programme.count import gpus_within
from nodehour.training.programme.schedule import Schedule
from nodehour.training.programme.sized import Programme, plan_programme

_TRIED = "Tried: the fewest whole nodes for each term at the stages' confidence, and twice the GPUs of the shortest."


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
    return reserved_options(found, catalog.chips[now.chip.id], prices, f"{_TRIED} {SAFEST}")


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
        safest = gpus_within(chosen, chosen.hours_allowed, AS_SURE_AS_CAN_BE_TOLD)
        counts |= {2 * max(counts), safest or chosen.gpus}
    if is_in_use:
        yield now
    others = (chosen.on(gpus) for gpus in sorted(counts))
    yield from (each for each in others if not (is_in_use and (each.gpus, each.term) == (now.gpus, now.term)))


def _option(schedule: Schedule, term: Term, now: Schedule, prices: Prices) -> Option:
    allowed = schedule.hours_allowed
    chance, in_time = schedule.chance_within(allowed), within(schedule.hours, allowed)
    faults = {
        "Misses the window.": not in_time,
        f"Under {units.percent(schedule.confidence)} likely to finish in time.": in_time
        and not within(schedule.confident_hours, allowed),
    }
    chip, takes = prices.catalog.chips[schedule.chip.id], units.duration(schedule.hours)
    speeds = {"As planned": takes, "Chance": units.chance(chance)}
    option = reserved_option(chip, schedule.gpus, term, schedule.hours, prices, faults, speeds)
    return option(
        outcome=f"Takes {takes}. Chance of finishing in time: {units.chance(chance)}.",
        safety=min(AS_SURE_AS_CAN_BE_TOLD, chance),
        in_use=schedule is now,
        changes={"gpus": schedule.gpus, "term": None}
        | ({} if chip.id == now.chip.id else {"chip": chip.id, "bf16_tflops": None}),
    )
