"""What each workload asks of its machines, whichever server they turn out to be."""

from dataclasses import dataclass
from typing import Literal

from nodehour.catalog import Chip
from nodehour.scenario.presets import INSTANT_TOKENS_PER_S
from nodehour.serving.deployment import Deployment
from nodehour.serving.replica.memory import checkpoint_bytes
from nodehour.serving.replica.work import NETWORK_GB_S
from nodehour.text.units import GB
from nodehour.training.cluster import Cluster
from nodehour.training.layout.setup import hardware_for
from nodehour.workload import Placement

_BF16_BYTES = 2


@dataclass(frozen=True, kw_only=True)
class Demand:
    """A training job counts as one replica with no users."""

    workload: Literal["serving", "training"]
    key: str = "serving"  # of its sheet; it also begins the ids of its rows in the bill
    title: str = "Serving"
    path: str = "serving"  # of its inputs
    model_name: str
    chip: Chip
    placement: Placement
    weights_gb: float
    load_gb_per_gpu: float
    offload_gb_per_gpu: float = 0
    stated_gpus_per_machine: int | None = None
    spare_replicas: int | None = None  # the most that one machine may hold, where its loss must be survived
    network_gbps: float | None = None  # what the predicted speed assumes for each GPU, between machines
    network_is_stated: bool = False
    users: int = 0
    users_per_replica: int = 0
    prompt_tokens: int = 0
    user_tokens_per_s: float = 0
    kv_gb_per_request: float = 0

    @property
    def members(self) -> tuple["Demand", ...]:
        """The workloads that it stands for."""
        return (self,)

    @property
    def least_gpus_per_machine(self) -> int:
        return 1

    @property
    def is_spread(self) -> bool:
        """Whether surviving the loss of a machine is what sets their number."""
        return len(self.members) == 1 and self.machines > self.placement.machines

    @property
    def machines(self) -> int:
        return self.placement.machines_if_spread(self.spare_replicas)


def spare_replicas(deployment: Deployment) -> int | None:
    """The most replicas that one machine may hold, where its loss must be survived."""
    plan = deployment.plan
    if plan is None or deployment.service.inputs.redundancy != "server":
        return None
    return max(1, plan.placement.replicas - plan.working_replicas)


def serving_demand(deployment: Deployment) -> Demand:
    service, plan, desk = deployment.service, deployment.plan, deployment.desk
    inputs, model, memory = service.inputs, service.model.architecture, plan and plan.memory
    kv_bytes = model.kv_bytes(inputs.context_tokens) / (2 if service.kv_cache == "fp8" else 1)
    return Demand(
        workload="serving",
        model_name=service.model.name,
        chip=deployment.chip,
        placement=deployment.placement,
        weights_gb=checkpoint_bytes(service) / GB if plan else desk.weights_gb,
        load_gb_per_gpu=(
            memory.total_bytes(plan.users_per_cache) / GB
            if plan and memory
            else desk.replica_memory_gb / deployment.placement.gpus_per_replica
        ),
        offload_gb_per_gpu=memory.offload_bytes / GB if memory else 0,
        stated_gpus_per_machine=inputs.gpus_per_machine,
        spare_replicas=spare_replicas(deployment),
        network_gbps=8 * NETWORK_GB_S if plan and plan.shape.tp > plan.placement.gpus_per_machine else None,
        users=(plan.users or plan.users_that_fit) if plan else 0,
        users_per_replica=plan.users_per_replica if plan else 0,
        prompt_tokens=inputs.prompt_tokens,
        user_tokens_per_s=inputs.user_tokens_per_s or INSTANT_TOKENS_PER_S,
        kv_gb_per_request=(kv_bytes + model.state_bytes) / GB,
    )


def training_demand(cluster: Cluster) -> Demand | None:
    """None while the run has no size."""
    if cluster.run is None:
        return None
    site = cluster.job.inputs.site
    # The network does not depend on the peak or the precision.
    machine = hardware_for(cluster.chip, 1, "bf16", site)
    return Demand(
        workload="training",
        key="training",
        title="Training",
        path="training",
        model_name=cluster.job.model.name,
        chip=cluster.chip,
        placement=Placement(1, cluster.run.gpus, cluster.chip.gpus_per_node),
        weights_gb=_BF16_BYTES * cluster.job.model.parameters / GB,
        load_gb_per_gpu=cluster.job.state_bytes / cluster.run.gpus / GB,
        network_gbps=round(machine.network_bytes_per_s * 8 / GB, 6),
        network_is_stated=site.network_gbps is not None,
    )
