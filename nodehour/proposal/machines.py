"""The machines, as the proposal's picture shows them."""

from collections.abc import Iterator
from itertools import islice, repeat
from typing import NamedTuple

from nodehour.cost.order import Lot, Order
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.text.rounding import round_up

_MOST_DRAWN = 8


class DrawnMachine(NamedTuple):
    gpus: int
    in_use: int


class MachineSet(NamedTuple):
    """A set holds the identical machines behind one workload, or behind several that share them."""

    purpose: str
    server: str  # empty unless the deal has a host, which chooses it
    chip: str
    machines: int
    gpus: int  # fitted
    gpus_proposed: int
    gpus_in_use: int
    is_owned: bool
    drawn: list[DrawnMachine]  # the first few


def machine_sets(order: Order, *, are_bought: bool) -> list[MachineSet]:
    sets = [_machine_set(lot, has_host=order.bill is not None, is_bought=are_bought) for lot in order.lots]
    return [each._replace(is_owned=False) for each in sets] if order.prices.inputs.pays_for_stated_gpus else sets


def _machine_set(lot: Lot, *, has_host: bool, is_bought: bool) -> MachineSet:
    """Returns the set. Whoever only rents takes no whole machine, so no idle GPU is shown to them."""
    group, come_whole = lot.group, is_bought or has_host
    gpus = group.gpus_fitted if come_whole else lot.gpus
    return MachineSet(
        purpose=group.title + group.at_site,
        server=group.server.name if has_host and group.server.id != UNLISTED else "",
        chip=group.chip.name,
        machines=group.machines_fitted if come_whole else group.machines,
        gpus=gpus,
        gpus_proposed=lot.gpus,
        gpus_in_use=_gpus_at_work(group),
        is_owned=all((pool.owned_gpus or 0) >= pool.placement.gpus for pool in group.pools),
        drawn=list(islice(_each_machine(group, gpus, come_whole), _MOST_DRAWN)),
    )


def _each_machine(group: MachineGroup, gpus: int, come_whole: bool) -> Iterator[DrawnMachine]:
    """Yields the machines, with the idle GPUs in the first slots that are free."""
    machines = group.machines_fitted if come_whole else group.machines
    slots = group.gpus_fitted_per_machine if come_whole else max(group.gpus_per_machine, round_up(gpus / machines))
    idle = max(0, gpus - _gpus_at_work(group))
    for at_work in islice(_at_work_by_machine(group), machines):
        in_use = min(at_work, slots)
        free = min(idle, slots - in_use)
        idle -= free
        yield DrawnMachine(in_use + free, in_use)


def _gpus_at_work(group: MachineGroup) -> int:
    return sum(pool.placement.gpus for pool in group.packing.pools) + group.packing.standby_gpus


def _at_work_by_machine(group: MachineGroup) -> Iterator[int]:
    """Yields the GPUs at work in each machine, and then 0 without end."""
    sizes = [pool.placement.gpus_per_replica for pool in group.packing.pools]
    left = _gpus_at_work(group) - group.packing.standby_gpus  # a mix gives its fullest machine, and the last holds less
    for mix in group.packing.mixes:
        gpus = sum(size * replicas for size, replicas in zip(sizes, mix.replicas, strict=True))
        for _ in range(mix.machines):
            at_work = min(gpus, group.gpus_per_machine, left)
            left -= at_work
            yield at_work
    yield group.packing.standby_gpus
    yield from repeat(0)
