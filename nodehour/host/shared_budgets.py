"""The demand and the budgets of machines that several serving workloads share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.host.budgets import Budgets, Share
from nodehour.host.demand import Demand
from nodehour.host.sharing import Load, Tenant, machines_in, pack
from nodehour.workload import Placement

_NAMES_IN_A_TITLE = 3


@dataclass(frozen=True, kw_only=True)
class SharedDemand(Demand):
    """No member's replica spans machines. The placement gives only the GPUs in all and the size of a machine."""

    sharers: tuple[Demand, ...]

    @property
    def members(self) -> tuple[Demand, ...]:
        return self.sharers

    @cached_property
    def placed(self) -> list[Demand]:
        """The members, on machines of this size."""
        size = self.placement.gpus_per_machine
        return [replace(each, placement=each.placement._replace(gpus_per_machine=size)) for each in self.sharers]

    @cached_property
    def loads(self) -> list[Load]:
        return pack([Tenant(each.placement, each.spare_replicas) for each in self.placed])

    @property
    def machines(self) -> int:
        return machines_in(self.loads)

    @property
    def least_gpus_per_machine(self) -> int:
        return max(each.placement.gpus_per_replica for each in self.sharers)


def shared_demand(members: Sequence[Demand], gpus_per_machine: int) -> SharedDemand:
    """It takes the first member's keys, row ids and machine inputs."""
    first, titles = members[0], [each.title for each in members]
    if len(titles) > _NAMES_IN_A_TITLE:
        titles = [first.title, f"{len(titles) - 1} more"]
    return SharedDemand(
        sharers=tuple(members),
        workload="serving",
        key=first.key,
        title=" + ".join(titles),
        model_name=", ".join(dict.fromkeys(each.model_name for each in members)),
        chip=first.chip,
        placement=Placement(sum(each.placement.gpus for each in members), 1, gpus_per_machine),
        weights_gb=0,
        load_gb_per_gpu=0,
        stated_gpus_per_machine=gpus_per_machine if any(each.stated_gpus_per_machine for each in members) else None,
        users=sum(each.users for each in members),
    )


@dataclass(frozen=True)
class MixBudgets(Budgets):
    """Of a machine that holds this many replicas of each member."""

    demand: SharedDemand
    held: tuple[int, ...]

    @cached_property
    def shares(self) -> list[Share]:
        return [Share(each, count) for each, count in zip(self.demand.placed, self.held, strict=True) if count]


@dataclass(frozen=True)
class SharedBudgets(Budgets):
    """The machines are all built alike, so each budget is that of the machine whose mix of replicas needs most."""

    demand: SharedDemand

    @cached_property
    def mixes(self) -> list[MixBudgets]:
        return [
            MixBudgets(self.demand, self.host, self.stack, each.machines, each.replicas) for each in self.demand.loads
        ]

    def busiest(self, figure: Callable[[Budgets], float]) -> Budgets:
        return max(self.mixes, key=figure)

    @cached_property
    def shares(self) -> list[Share]:
        return self.busiest(lambda mix: mix.gpus).shares

    @cached_property
    def replicas(self) -> int:
        return max(mix.replicas for mix in self.mixes)

    @cached_property
    def users(self) -> int:
        return max(mix.users for mix in self.mixes)

    @cached_property
    def ram_parts_gb(self) -> dict[str, float]:
        return self.busiest(lambda mix: mix.ram_gb).ram_parts_gb

    @cached_property
    def core_parts(self) -> dict[str, int]:
        return self.busiest(lambda mix: mix.cores).core_parts

    @property
    def cores_with_tokenising(self) -> int:
        return max(mix.cores_with_tokenising for mix in self.mixes)

    @property
    def tokenising_tokens_per_s(self) -> float:
        return max(mix.tokenising_tokens_per_s for mix in self.mixes)

    @property
    def weights_gb(self) -> float:
        return max(mix.weights_gb for mix in self.mixes)

    @property
    def network_in_gbps(self) -> float:
        return max(mix.network_in_gbps for mix in self.mixes)

    @property
    def network_out_gbps(self) -> float:
        return max(mix.network_out_gbps for mix in self.mixes)
