"""A pool of GPUs, which is all that the host and the costs know of a workload's hardware."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.scenario.custom import Term
from nodehour.text.rounding import round_up
from nodehour.text.units import count
from nodehour.workload.placement import Placement
from nodehour.workload.stated import WorkloadId


class Period(NamedTuple):
    """When a pool is held. A service is ongoing and paid for by the month; a job is paid for once, for its term."""

    is_ongoing: bool
    term: Term | None = None  # None for a service with no commitment, and for a job that outlasts every term
    start: date | None = None


class Requests(NamedTuple):
    """The load that a pool's machines take in over their API port."""

    users: int = 0
    users_per_replica: int = 0
    prompt_tokens: int = 0
    user_tokens_per_s: float = 0
    kv_gb_per_request: float = 0


class Storage(NamedTuple):
    dataset_tb: float
    checkpoints_tb: float
    write_gb_per_s: float  # that the interval between checkpoints needs

    @property
    def total_tb(self) -> float:
        return self.dataset_tb + self.checkpoints_tb


class JobNeeds(NamedTuple):
    """What a job that reads a data set and writes checkpoints expects of the site."""

    spare_nodes: int = 0  # advised, and not ordered
    servers_per_rack: int | None = None  # as its layout assumes
    storage: Storage | None = None  # None where no model is named


@dataclass(frozen=True, kw_only=True)
class GpuPool:
    """GPUs of one chip that run replicas of one shape. A training job counts as one replica."""

    workload: WorkloadId
    name: str = ""  # among its workload's pools; the main one has none
    site: str = ""  # where a workload is at several; any other pool stands at the site for training and batch work
    times_carried: float | None = None  # how many times over its workload's pools at that site carry the whole peak
    shared_with: tuple[str, ...] = ()  # the names of the later uses that share its replicas
    chip: Chip
    placement: Placement  # on full machines, of the size that the workload was planned for
    period: Period
    model_name: str
    weights_gb: float
    load_gb_per_gpu: float
    offload_gb_per_gpu: float = 0
    each_gpu_loads_weights: bool = False  # into host RAM, at the same time
    owned_gpus: int | None = None
    most_replicas_per_machine: int | None = None  # where its own spares must cover the loss of a machine
    needs_site_spares: bool = False  # where the site's spares must cover it
    fills_free_gpus: bool = False  # of other workloads' machines, even where the deal shares none otherwise
    network_gbps: float | None = None  # what the predicted speed assumes for each GPU, between machines
    exchanges_caches: bool = False  # with another pool, which takes a compute fabric even where no replica spans
    network_field: str = ""  # the input that can set that rate
    network_is_stated: bool = False
    caveat: str = ""  # what a reader of the order should know about this count
    requests: Requests | None = None
    job: JobNeeds | None = None

    @property
    def title(self) -> str:
        names = self.shared_with
        others = f" and {names[0] if len(names) == 1 else count(len(names), 'other use')}" if names else ""
        return f"{self.workload.title}{others} {self.name}".rstrip()

    @property
    def machines(self) -> int:
        """The machines that it takes on its own: full ones, unless that risks more replicas than it can lose."""
        most = self.most_replicas_per_machine
        return max(self.placement.machines, round_up(self.placement.replicas / most) if most else 0)

    @property
    def gpus_paid_for(self) -> int:
        """The GPUs that are paid for. Stated hardware counts whole, even where the replicas leave some of it free."""
        return max(self.owned_gpus or 0, self.placement.gpus)


class Footprint(NamedTuple):
    """The racks and power that the site gives one workload's machines, with their switches and management."""

    racks: int
    kw: float
    is_estimated: bool
