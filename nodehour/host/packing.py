"""How pools' replicas fill machines of one size, with the spares that the site adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from nodehour.text.rounding import round_up
from nodehour.workload import GpuPool


class Mix(NamedTuple):
    """Machines that hold the same. `replicas` follows the pools' order; part of a larger replica counts as one."""

    machines: int
    replicas: tuple[int, ...]


class Packing(NamedTuple):
    pools: tuple[GpuPool, ...]  # on these machines, and with any spare replicas that the site adds
    mixes: list[Mix]
    standby_gpus: int = 0  # in one further machine, which runs nothing until another fails

    @property
    def machines(self) -> int:
        return _machines_in(self.mixes) + bool(self.standby_gpus)


def packing_for(pools: Sequence[GpuPool], gpus_per_machine: int) -> Packing:
    """Returns the packing. However many pools rely on the site to cover a lost machine, that takes at most one more.

    Running spare replicas take over at once, so they are preferred. Where they would take more, a machine stands by.
    """
    plain = _packed(
        [replace(each, placement=each.placement._replace(gpus_per_machine=gpus_per_machine)) for each in pools]
    )
    if not any(each.needs_site_spares for each in pools):
        return plain
    for machines in range(max(2, plain.machines), plain.machines + 2):
        spread = _packed([_with_spares(each, machines) if each.needs_site_spares else each for each in plain.pools])
        if spread.machines <= machines or plain.pools[0].placement.spans_machines:
            return spread
    sizes = [each.placement.gpus_per_replica * each.needs_site_spares for each in pools]
    at_risk = (sum(size * held for size, held in zip(sizes, mix.replicas, strict=True)) for mix in plain.mixes)
    return plain._replace(standby_gpus=max(at_risk))


def _with_spares(pool: GpuPool, machines: int) -> GpuPool:
    """Returns the pool with as many spare replicas as one of `machines` holds, when they are spread evenly."""
    spares = round_up(pool.placement.replicas / (machines - 1))
    placement = pool.placement._replace(replicas=pool.placement.replicas + spares)
    return replace(pool, placement=placement, most_replicas_per_machine=spares)


def _packed(pools: Sequence[GpuPool]) -> Packing:
    """Returns what each machine holds. Where any replica spans machines, each pool has its own.

    No replica is split, and no machine holds more of a pool than it can lose. This is first-fit decreasing, so it may
    miss the very best packing, but it never takes more machines than the pools do apart.
    """
    if len(pools) == 1 or any(each.placement.spans_machines for each in pools):
        return Packing(tuple(pools), [_alone(pool, pools) for pool in pools])
    largest_first = sorted(range(len(pools)), key=lambda place: -pools[place].placement.gpus_per_replica)
    # Replicas that must spread open machines anyway, and the rest may fit in beside them.
    spread_first = sorted(largest_first, key=lambda place: not pools[place].most_replicas_per_machine)
    apart = [mix for place in largest_first for mix in _first_fit(pools, [place])]
    mixes = min(apart, _first_fit(pools, largest_first), _first_fit(pools, spread_first), key=_machines_in)
    return Packing(tuple(pools), mixes)


def _alone(pool: GpuPool, pools: Sequence[GpuPool]) -> Mix:
    held = round_up(pool.placement.replicas / pool.machines)
    return Mix(pool.machines, tuple(held * (each is pool) for each in pools))


def _machines_in(mixes: Sequence[Mix]) -> int:
    return sum(mix.machines for mix in mixes)


def _first_fit(pools: Sequence[GpuPool], order: Sequence[int]) -> list[Mix]:
    """Returns the mixes, each repeated for as long as its replicas last, since there may be millions."""
    left, mixes = {place: pools[place].placement.replicas for place in order}, []
    while any(left.values()):
        free, held = pools[0].placement.gpus_per_machine, [0] * len(pools)
        for place in order:
            size = pools[place].placement.gpus_per_replica
            held[place] = min(left[place], free // size, pools[place].most_replicas_per_machine or free)
            free -= held[place] * size
        repeats = min(left[place] // held[place] for place in order if held[place])
        left = {place: count - repeats * held[place] for place, count in left.items()}
        mixes.append(Mix(repeats, tuple(held)))
    return mixes
