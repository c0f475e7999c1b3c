"""Which pools run on the same machines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from nodehour.host.group import MachineGroup
from nodehour.host.request import MachineRequest
from nodehour.host.server_choice import on_chosen_server
from nodehour.workload import GpuPool


def may_share(pool: GpuPool) -> bool:
    """Returns whether others may join its machines: it runs all the time, is not owned already, and spans none."""
    return pool.period.is_ongoing and not (pool.owned_gpus or pool.placement.spans_machines or pool.exchanges_caches)


def sets_of_pools(pools: Iterable[GpuPool], *, share: bool) -> list[list[GpuPool]]:
    """Returns the pools in sets that have no machine in common, so that each set can be sized by itself."""
    sets: dict[object, list[GpuPool]] = {}
    for pool in pools:
        own = pool.workload, "" if pool.exchanges_caches else pool.name
        key: object = pool.chip.id if share and may_share(pool) else own
        if pool.fills_free_gpus and key not in sets:
            key = max((key, *sets), key=lambda each: _free_gpus(sets.get(each, ()), pool))
        sets.setdefault(key, []).append(pool)
    return list(sets.values())


def _free_gpus(pools: Sequence[GpuPool], guest: GpuPool) -> int:
    """Returns the GPUs that the pools leave free in their machines, if the guest could use them."""
    if not (pools and all(may_share(each) and each.chip.id == guest.chip.id for each in pools)):
        return 0
    return pools[0].machines * pools[0].placement.gpus_per_machine - sum(each.placement.gpus for each in pools)


def machine_groups(
    requests: Sequence[MachineRequest], alone: Callable[[MachineRequest], MachineGroup] = on_chosen_server
) -> list[MachineGroup]:
    """Returns the machines for one set of pools, given a request for each and a way to size one alone."""
    pools = tuple(pool for each in requests for pool in each.pools)
    if not pools[0].exchanges_caches:
        return list(_together([alone(each) for each in requests]))
    if pools[0].chip.id == pools[-1].chip.id:  # they take one kind of machine
        return [on_chosen_server(replace(requests[0], pools=pools))]
    return _on_one_fabric(*map(alone, requests))


def _on_one_fabric(decode: MachineGroup, prefill: MachineGroup) -> list[MachineGroup]:
    """Returns two kinds of machine on the first one's switches, if the ports of both are known."""
    if not (decode.network.fabric and (joining := prefill.network.fabric)):
        return [decode, prefill]
    return [replace(decode, guest_ports=joining.node_cables), replace(prefill, joins_fabric=True)]


def _together(alone: list[MachineGroup]) -> Iterator[MachineGroup]:
    """Yields shared machines for those that fit the first one's, unless that takes more, and goes on with the rest."""
    while alone:
        first = alone[0]
        fitting = [each for each in alone if each is first or _can_join(each.main_pool, first)]
        alone = [each for each in alone if all(each is not other for other in fitting)]
        if len(fitting) == 1:
            yield first
            continue
        shared = on_chosen_server(replace(first.request, pools=tuple(each.main_pool for each in fitting)))
        apart = sum(each.packing.machines for each in fitting)
        if shared.packing.machines > apart:
            yield from (replace(each, sharing_takes_more=True) for each in fitting)
        else:
            yield replace(shared, machines_apart=apart)


def _can_join(pool: GpuPool, first: MachineGroup) -> bool:
    """Returns whether both have replicas that fit these machines, and the pool was not planned for smaller ones."""
    size = first.gpus_per_machine if first.inputs.server else first.request.planned_gpus_per_machine
    fits = max(pool.placement.gpus_per_replica, first.request.widest_replica) <= size
    return fits and pool.placement.gpus_per_machine >= min(size, pool.chip.gpus_per_machine)
