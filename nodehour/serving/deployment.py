"""One serving workload, sized: its plan, the GPUs that it asks for, and what it lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Catalog, Chip
from nodehour.scenario.presets import INSTANT_TOKENS_PER_S
from nodehour.scenario.serving import Serving
from nodehour.serving.comparing import PlansByChip
from nodehour.serving.desk import Desk, desk_for
from nodehour.serving.monthly_use import monthly_tokens
from nodehour.serving.placement import with_spares_among
from nodehour.serving.plan import ServingPlan, Verdict, asks_for_plan, one_replica, plan_for
from nodehour.serving.replica.memory import checkpoint_bytes
from nodehour.serving.replica.prefill import PrefillPool
from nodehour.serving.replica.service import Service, service_for
from nodehour.serving.replica.support import refusal
from nodehour.serving.replica.work import NETWORK_GB_S
from nodehour.text.units import GB
from nodehour.workload import (
    GpuPool,
    Hosting,
    MonthlyTokens,
    Period,
    Placement,
    Requests,
    Shortfall,
    WorkloadId,
    short_of,
)

_STARTING_SHAPE = "Until users or a benchmark are given, the serving GPUs are a starting shape, not a sizing."


@dataclass(frozen=True)
class Deployment:
    """A service on a chip: by the rule of thumb always, and by the plan once users or hardware are stated."""

    service: Service
    desk: Desk
    plan: ServingPlan | None
    period: Period
    site_adds_spares: bool
    is_for_hosts_machines: bool  # which differ in size from those that it would otherwise be planned for

    @property
    def chip(self) -> Chip:
        return self.desk.chip

    @property
    def placement(self) -> Placement:
        return (self.plan or self.desk).placement

    @property
    def gpus(self) -> int:
        """The GPUs of all its pools."""
        return self.plan.gpus if self.plan else self.desk.placement.gpus

    @property
    def at_each_site(self) -> tuple["Deployment", ...]:
        return (self,)

    def with_inputs(self, serving: Serving, catalog: Catalog) -> "Deployment":
        """Returns the workload sized afresh from other inputs, at the same sites."""
        return deploy(serving, catalog)

    @property
    def runs_on(self) -> "Deployment":
        """The deployment whose GPUs it pays for, which is itself unless it shares replicas or borrows them."""
        return self

    @property
    def share(self) -> float:
        """Its share of those GPUs, and of their cost."""
        return 1

    @property
    def borrows(self) -> bool:
        """Whether it runs on replicas that others leave idle."""
        return False

    @property
    def is_batch_work(self) -> bool:
        return bool(self.service.inputs.documents_per_night)

    @cached_property
    def plans_by_chip(self) -> PlansByChip | None:
        return PlansByChip(self.plan) if self.plan else None

    @cached_property
    def desk_replica(self) -> ServingPlan | None:
        """One of the rule of thumb's replicas, at full load."""
        return one_replica(self.service, self.chip, self.desk.placement.gpus_per_replica)

    @property
    def follows_demand(self) -> bool:
        return self.service.load.is_stated if self.plan else self.desk.is_sized

    @cached_property
    def monthly_tokens(self) -> MonthlyTokens | None:
        return monthly_tokens(self.service, self.plan)

    @cached_property
    def shortfalls(self) -> tuple[Shortfall, ...]:
        if refusal(self.service, self.chip):
            return (Shortfall("layout"),)
        return tuple(_plan_shortfalls(self.plan) if self.plan else _desk_shortfalls(self))

    @cached_property
    def pools(self) -> tuple[GpuPool, ...]:
        service, plan, desk, placement = self.service, self.plan, self.desk, self.placement
        inputs, memory = service.inputs, plan and plan.memory
        load_gb_per_gpu = desk.replica_memory_gb / placement.gpus_per_replica
        if plan and memory:
            load_gb_per_gpu = memory.total_bytes(plan.users_per_cache) / GB
        most_replicas = None
        if plan and inputs.redundancy == "server":
            as_planned = placement.gpus_per_machine // placement.gpus_per_replica
            most_replicas = max(1, min(as_planned, placement.replicas - plan.working_replicas))
        pool = GpuPool(
            workload=WorkloadId("serving", inputs.name or ""),
            chip=self.chip,
            placement=placement._replace(gpus_per_machine=service.gpus_per_machine(self.chip)),
            period=self.period,
            model_name=service.model.name,
            weights_gb=checkpoint_bytes(service) / GB if plan else desk.weights_gb,
            load_gb_per_gpu=load_gb_per_gpu,
            offload_gb_per_gpu=memory.offload_bytes / GB if memory else 0,
            owned_gpus=inputs.gpus,
            most_replicas_per_machine=most_replicas,
            needs_site_spares=self.site_adds_spares,
            network_gbps=8 * NETWORK_GB_S if plan and plan.shape.tp > placement.gpus_per_machine else None,
            caveat="" if plan or desk.is_sized else _STARTING_SHAPE,
            requests=_requests(service, plan),
        )
        return _split(pool, plan, plan.choice.prefill) if plan and plan.choice.prefill else (pool,)


def _split(whole: GpuPool, plan: ServingPlan, prefill: PrefillPool) -> tuple[GpuPool, GpuPool]:
    """Returns the decode pool, which has any owned GPUs that are idle, and the prefill pool."""
    reader, placement, owned = prefill.worker.candidate, prefill.placement, whole.owned_gpus
    assert reader.memory and whole.requests, "a worker holds a request"
    linked = replace(whole, network_gbps=8 * NETWORK_GB_S, exchanges_caches=True)
    per_machine = reader.service.gpus_per_machine(reader.chip)
    most_workers = max(1, min(placement.gpus_per_machine // placement.gpus_per_replica, prefill.spare_workers))
    return replace(linked, owned_gpus=owned and owned - placement.gpus), replace(
        linked,
        name="prefill",
        chip=reader.chip,
        placement=placement._replace(gpus_per_machine=per_machine),
        load_gb_per_gpu=reader.memory.total_bytes(1) / GB,
        owned_gpus=owned and placement.gpus,
        most_replicas_per_machine=whole.most_replicas_per_machine and most_workers,
        requests=whole.requests._replace(users=0, users_per_replica=0),  # they are counted once, with decode
    )


def deploy(serving: Serving, catalog: Catalog, hosting: Hosting | None = None) -> Deployment:
    """Returns the workload, planned for the machines that `hosting` describes, or else for the chip's usual node."""
    hosting, chip = hosting or Hosting(), catalog.chip(serving.chip, "serving.chip")
    service = service_for(serving, catalog)
    if hosting.site_adds_spares:
        service = service.with_inputs(redundancy="none")
    period = Period(True, catalog.term(serving.term, "serving.term") if serving.term else None, serving.start)

    def on_machines_of(gpus: int) -> Deployment:
        differs = gpus != service.gpus_per_machine(chip)
        there = service.with_inputs(gpus_per_machine=gpus) if differs else service
        plan = plan_for(there, chip) if asks_for_plan(there) else None
        return Deployment(there, desk_for(there, chip), plan, period, hosting.site_adds_spares, differs)

    # Slots left over are filled too, unless replicas are larger than a node: those divide badly over ten slots.
    in_nodes = hosting.machine_size(chip.gpus_per_machine, serving.gpus_per_machine)
    every_slot = hosting.machine_size(chip.gpus_per_machine, serving.gpus_per_machine or hosting.slots)
    filled = on_machines_of(every_slot)
    found = on_machines_of(in_nodes) if in_nodes < min(every_slot, filled.placement.gpus_per_replica) else filled
    has_pools = found.plan and found.plan.choice.prefill
    if hosting.site_adds_spares and (found.placement.spans_machines or has_pools):  # it shares no machine
        return deploy(serving, catalog, hosting._replace(site_adds_spares=False))
    return found


def _requests(service: Service, plan: ServingPlan | None) -> Requests:
    inputs, model = service.inputs, service.model.architecture
    kv_bytes = model.kv_bytes(inputs.context_tokens) / (2 if service.kv_cache == "fp8" else 1)
    return Requests(
        users=(plan.users or plan.users_that_fit) if plan else 0,
        users_per_replica=plan.users_per_replica if plan else 0,
        prompt_tokens=inputs.prompt_tokens,
        user_tokens_per_s=inputs.user_tokens_per_s or INSTANT_TOKENS_PER_S,
        kv_gb_per_request=(kv_bytes + model.state_bytes) / GB,
    )


def _plan_shortfalls(plan: ServingPlan) -> Iterator[Shortfall]:
    if plan.problem:
        yield Shortfall("layout")
    elif not plan.holds_users:
        yield Shortfall("gpu_memory", plan.load.users or 1, plan.users_that_fit)  # in users
    elif plan.out_of_reach:
        yield Shortfall("speed")
    elif plan.verdict == Verdict.MISSED:
        yield Shortfall("throughput", 1, plan.choice.times_carried(plan.load, plan.targets, "hopeful"))  # in loads
    if not plan.within_owned:
        yield Shortfall("gpus", plan.gpus, plan.service.inputs.gpus or 0)
    if not plan.has_spares:
        yield Shortfall("spares", plan.spare_replicas + 1, plan.placement.replicas)


def _desk_shortfalls(deployment: Deployment) -> Iterator[Shortfall]:
    """Yields what the rule of thumb's answer lacks. A starting shape claims nothing, so it lacks nothing."""
    desk, inputs = deployment.desk, deployment.service.inputs
    if not desk.is_sized:
        return
    replicas, replica = desk.placement.replicas, deployment.desk_replica
    if spares := with_spares_among(desk.placement, inputs.redundancy)[1]:
        yield Shortfall("spares", replicas + spares, replicas)
    if replica is None or replica.problem:
        return
    if not replica.holds_users:
        yield Shortfall("gpu_memory")
    elif replica.out_of_reach:
        yield Shortfall("speed")
    else:
        yield from short_of("throughput", inputs.target_tokens_per_s, replicas * replica.most_tokens_per_s("hopeful"))
