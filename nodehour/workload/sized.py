"""What sizing any kind of workload must give."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from nodehour.result.ranged import Ranged
from nodehour.text.rounding import within
from nodehour.workload.pool import GpuPool

Resource = Literal[
    # Of a workload.
    "layout", "gpu_memory", "gpus", "spares", "speed", "throughput", "start", "window", "term",
    # Of its machines.
    "chip", "gpu_slots", "machines", "ram", "cores", "storage", "ram_limit", "cores_limit", "storage_limit",
    "tokenising", "logical_cpus", "drive_bays", "port", "startup", "fabric_ports",
    # Of the site.
    "rack_power", "rack_height", "software_nodes", "software_limit", "software_chip", "licence",
    # Of the whole deal.
    "budget", "site_power",
]  # fmt: skip


class Shortfall(NamedTuple):
    """A resource of which there is too little, which makes its part of the deal insufficient.

    The figures are in the resource's own unit. One that is either there or not has a need of 1 and a capacity of 0.
    """

    resource: Resource
    need: float = 1
    capacity: float = 0

    @property
    def gap(self) -> float:
        return self.need - self.capacity


def short_of(resource: Resource, need: float | None, capacity: float | None) -> Iterator[Shortfall]:
    """Yields the shortfall, if both figures are known and there is one."""
    if need is not None and capacity is not None and not within(need, capacity):
        yield Shortfall(resource, need, capacity)


class MonthlyTokens(NamedTuple):
    """A month's tokens. `peak_tokens_per_s` is what they were worked out from, where they are not stated."""

    tokens_in: Ranged
    tokens_out: Ranged
    peak_tokens_per_s: Ranged | None = None
    cached_share: float = 0  # of the tokens in


class SizedWorkload(Protocol):
    @property
    def pools(self) -> Sequence[GpuPool]:
        """The GPUs that it asks for. There are none while it has no size."""

    @property
    def shortfalls(self) -> Sequence[Shortfall]: ...

    @property
    def follows_demand(self) -> bool:
        """Whether its GPUs are held against a stated demand, and are not only a shape."""

    @property
    def monthly_tokens(self) -> MonthlyTokens | None:
        """The traffic that an API could carry in its place, where that is known."""


@runtime_checkable
class Sharer(Protocol):
    """A sharer is a workload that may run on GPUs which another asks for."""

    @property
    def pools_used(self) -> Sequence[GpuPool]: ...


def pools_used_by(workload: SizedWorkload) -> Sequence[GpuPool]:
    """Returns the pools that it runs on, whether it asks for them or another does."""
    return workload.pools_used if isinstance(workload, Sharer) else workload.pools


def is_service(workload: SizedWorkload) -> bool:
    """Returns whether it runs on and on, where a job ends."""
    return any(pool.period.is_ongoing for pool in pools_used_by(workload))
