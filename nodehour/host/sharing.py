"""The machines that several serving workloads need, on their own or sharing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nodehour.host.demand import spare_replicas
from nodehour.serving.deployment import Deployment
from nodehour.workload import Placement


@dataclass(frozen=True)
class Tenant:
    """One workload's replicas. The placement's `gpus_per_machine` is the size of a whole machine."""

    placement: Placement
    most_on_a_machine: int | None = None  # its spares, where the loss of a server must be survived

    @property
    def machines(self) -> int:
        """On its own."""
        return self.placement.machines_if_spread(self.most_on_a_machine)


@dataclass(frozen=True)
class Load:
    """Machines that hold the same. `replicas` follows the tenants' order; part of a larger replica counts as one."""

    machines: int
    replicas: tuple[int, ...]


@dataclass(frozen=True)
class Group:
    """Workloads that stand on one set of machines, by their keys in `Summary.sheets`."""

    keys: tuple[str, ...]
    tenants: tuple[Tenant, ...]

    @property
    def gpus_per_machine(self) -> int:
        return self.tenants[0].placement.gpus_per_machine

    @property
    def machines(self) -> int:
        return machines_in(pack(self.tenants))


def groups_for(deployments: Mapping[str, Deployment], *, share: bool) -> list[Group]:
    """The deal's serving machines, in the order of each group's first workload. Add up `machines` for the order.

    Without `share` each workload is a group. With it, those on one chip with the same GPUs a machine form one, but
    GPUs that are already owned are never pooled.
    """
    members: dict[object, dict[str, Tenant]] = {}
    for key, deployment in deployments.items():
        size = deployment.service.gpus_per_machine(deployment.chip)
        pooled = share and not deployment.service.inputs.gpus
        tenant = Tenant(deployment.placement._replace(gpus_per_machine=size), spare_replicas(deployment))
        members.setdefault((deployment.chip.id, size) if pooled else key, {})[key] = tenant
    return [Group(tuple(group), tuple(group.values())) for group in members.values()]


def pack(tenants: Sequence[Tenant]) -> list[Load]:
    """What each machine holds when tenants share machines of one size.

    A replica that fits one machine is never split, one that spans machines keeps them whole, and no machine holds more
    of a tenant than it can lose. This is first-fit decreasing, so it may miss the very best packing, but it never takes
    more machines than the tenants do apart.
    """
    everyone = range(len(tenants))
    whole = [
        Load(tenants[index].machines, tuple(int(other == index) for other in everyone))
        for index in everyone
        if tenants[index].placement.spans_machines
    ]
    largest_first = sorted(
        (index for index in everyone if not tenants[index].placement.spans_machines),
        key=lambda index: -tenants[index].placement.gpus_per_replica,
    )
    # Replicas that must spread open machines anyway, and the rest may fit in beside them.
    spread_first = sorted(largest_first, key=lambda index: not tenants[index].most_on_a_machine)
    apart = [load for index in largest_first for load in _first_fit(tenants, [index])]
    return whole + min(apart, _first_fit(tenants, largest_first), _first_fit(tenants, spread_first), key=machines_in)


def machines_in(loads: Sequence[Load]) -> int:
    return sum(load.machines for load in loads)


def _first_fit(tenants: Sequence[Tenant], order: Sequence[int]) -> list[Load]:
    """Fills one machine, then repeats it for as long as the replicas last, since there may be millions."""
    left, loads = {index: tenants[index].placement.replicas for index in order}, []
    while any(left.values()):
        free, held = tenants[0].placement.gpus_per_machine, [0] * len(tenants)
        for index in order:
            size = tenants[index].placement.gpus_per_replica
            held[index] = min(left[index], free // size, tenants[index].most_on_a_machine or free)
            free -= held[index] * size
        repeats = min(left[index] // held[index] for index in order if held[index])
        left = {index: count - repeats * held[index] for index, count in left.items()}
        loads.append(Load(repeats, tuple(held)))
    return loads
