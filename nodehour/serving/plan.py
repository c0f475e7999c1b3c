"""The serving plan: the fewest GPUs that hold the users, or the most users that owned GPUs hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from nodehour.catalog import Chip
from nodehour.rounding import round_up
from nodehour.scenario.serving import Serving
from nodehour.serving.desk import replica_tokens_per_s
from nodehour.serving.memory import Memory, memory_for
from nodehour.serving.placement import Placement, replicas_held
from nodehour.serving.service import Service
from nodehour.serving.shape import Shape, fills_machines, model_problem

_MOST_MACHINES_PER_REPLICA = 64
_WIDEST_TP_ACROSS_MACHINES = 8


@dataclass(frozen=True)
class Plan:
    service: Service
    chip: Chip
    shape: Shape
    placement: Placement
    problem: str | None  # why the shape cannot run
    memory: Memory | None  # None exactly when there is a problem
    replica_tokens_per_s: float | None

    @property
    def users_that_fit(self) -> int:
        return self.placement.replicas * self.memory.users_that_fit if self.memory else 0

    @property
    def users_per_replica(self) -> int:
        """On the busiest replica. Where no users are stated, as many as fit."""
        users = self.service.inputs.users
        return (
            round_up(users / self.placement.replicas)
            if users
            else max(1, self.users_that_fit // self.placement.replicas)
        )

    @property
    def users_per_cache(self) -> int:
        return round_up(self.users_per_replica / self.shape.caches)

    @property
    def holds_users(self) -> bool:
        return self.users_that_fit >= (self.service.inputs.users or 1)

    @property
    def within_owned(self) -> bool:
        owned, placement = self.service.inputs.gpus, self.placement
        return not owned or placement.replicas <= replicas_held(owned, self.shape.gpus, placement.gpus_per_machine)

    @property
    def works(self) -> bool:
        return self.holds_users and self.within_owned


def asks_for_plan(serving: Serving) -> bool:
    return any((serving.users, serving.gpus, serving.replicas, serving.engine.tp, serving.engine.pp))


def plan_for(service: Service, chip: Chip) -> Plan:
    """What is stated stands, even where it fails; the rest is searched."""
    engine = service.inputs.engine
    stated = Shape(engine.tp or 1, engine.pp or 1, engine.attention_dp)
    plans = [] if engine.tp else list(_candidates(service, chip))
    if not plans:
        return _plan(service, chip, stated)
    working = [plan for plan in plans if plan.works]
    if not working:
        return max(plans, key=lambda plan: (plan.within_owned, plan.users_that_fit, plan.shape.gpus))
    if service.inputs.gpus:
        return max(working, key=lambda plan: (plan.users_that_fit, -plan.placement.gpus))
    return min(working, key=lambda plan: (plan.placement.gpus, plan.shape.pp, -plan.users_that_fit))


def nearest_working(plan: Plan) -> Plan | None:
    """The plan that works while giving up least of what was stated."""
    service, chip, inputs = plan.service, plan.chip, plan.service.inputs
    any_count = _with(service, replicas=None, gpus=None)
    if plan.problem:
        # The valid shape closest in size to the one asked for.
        free = _with_any_shape(service)
        valid = [each for each in _candidates(free, chip) if each.works]
        if valid:
            return min(valid, key=lambda each: (abs(each.placement.gpus - plan.placement.gpus), each.shape.pp))
    tries = [plan_for(each, chip) for each in (_with_any_shape(service), any_count, _with_any_shape(any_count))]
    if inputs.gpus and tries[0].works:
        return tries[0]
    return min((each for each in tries if each.works), key=lambda each: each.placement.gpus, default=None)


def _candidates(service: Service, chip: Chip) -> Iterator[Plan]:
    """One shape for each replica size, smallest first.

    Pipelines and replicas across machines always save a little memory and cost speed, so they are tried only up to
    twice the smallest size that holds the users.
    """
    inputs, per_machine = service.inputs, service.gpus_per_machine(chip)
    smallest = None
    for gpus in _replica_sizes(service, chip):
        oversized = smallest is not None and gpus > 2 * smallest
        if oversized and gpus > per_machine:
            return
        shape = _widest_tp(service, chip, gpus)
        if shape is None or (oversized and shape.pp > (inputs.engine.pp or 1)):
            continue
        plan = _plan(service, chip, shape)
        if smallest is None and plan.holds_users:
            smallest = gpus
        yield plan


def _replica_sizes(service: Service, chip: Chip) -> list[int]:
    per_machine, owned = service.gpus_per_machine(chip), service.inputs.gpus
    sizes = [gpus for gpus in range(1, per_machine) if _suits_machines(service, chip, gpus)]
    sizes += [machines * per_machine for machines in range(1, _MOST_MACHINES_PER_REPLICA + 1)]
    return [gpus for gpus in sizes if not owned or gpus <= owned]


def _suits_machines(service: Service, chip: Chip, gpus: int) -> bool:
    """Owned GPUs that fall short of a node may also be a machine of their own: six cards can form one replica."""
    inputs = service.inputs
    own_machine = inputs.gpus if not inputs.gpus_per_machine and (inputs.gpus or 0) < chip.gpus_per_node else None
    return fills_machines(gpus, service.gpus_per_machine(chip)) or bool(own_machine and own_machine % gpus == 0)


def _widest_tp(service: Service, chip: Chip, gpus: int) -> Shape | None:
    """TP as wide as the heads and the fast links allow, and pipeline stages for the rest."""
    engine, widest = service.inputs.engine, service.gpus_per_machine(chip)
    if (chip.link_domain_gpus or 0) > chip.gpus_per_node:
        widest = max(widest, _WIDEST_TP_ACROSS_MACHINES)
    shapes = (Shape(tp, gpus // tp, engine.attention_dp) for tp in range(min(gpus, widest), 0, -1) if gpus % tp == 0)
    allowed = (shape for shape in shapes if engine.pp in (None, shape.pp))
    return next((shape for shape in allowed if not model_problem(service.model.architecture, shape)), None)


def _plan(service: Service, chip: Chip, shape: Shape) -> Plan:
    inputs, per_machine = service.inputs, service.gpus_per_machine(chip)
    problem = model_problem(service.model.architecture, shape)
    if not problem and not _suits_machines(service, chip, shape.gpus):
        problem = f"{shape.gpus} GPUs neither divide a machine of {per_machine} nor fill whole machines"
    memory = None if problem else memory_for(service, chip, shape)
    rate = replica_tokens_per_s(service, chip, shape.gpus)
    if inputs.replicas:
        replicas = inputs.replicas
    elif inputs.gpus:
        replicas = max(1, replicas_held(inputs.gpus, shape.gpus, per_machine))
    else:
        for_users = round_up((inputs.users or 1) / memory.users_that_fit) if memory and memory.users_that_fit else 1
        for_speed = round_up(inputs.target_tokens_per_s / rate) if inputs.target_tokens_per_s and rate else 1
        replicas = max(for_users, for_speed)
    return Plan(service, chip, shape, Placement(replicas, shape.gpus, per_machine), problem, memory, rate)


def _with(service: Service, **changes: Any) -> Service:
    return replace(service, inputs=service.inputs.model_copy(update=changes))


def _with_any_shape(service: Service) -> Service:
    engine = service.inputs.engine
    attention_dp = engine.attention_dp and service.model.architecture.experts is not None
    return _with(service, engine=engine.model_copy(update={"tp": None, "pp": None, "attention_dp": attention_dp}))
