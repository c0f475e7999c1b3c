"""The serving plan: the fewest GPUs that hold the users and meet the targets, or what owned GPUs can serve."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nodehour.catalog import Chip
from nodehour.rounding import round_up
from nodehour.scenario.serving import Serving
from nodehour.serving.layouts import other_shapes, replica_sizes, suits_machines, widest_tp
from nodehour.serving.memory import Memory, memory_for
from nodehour.serving.placement import Placement, replicas_held
from nodehour.serving.service import Service
from nodehour.serving.shape import Shape, model_problem
from nodehour.serving.speed import Calibration, Estimate, Speed, calibration_for, speed_for
from nodehour.serving.targets import (
    Verdict,
    at_least,
    latency_verdicts,
    throughput_to_hold,
    users_to_give,
    users_within_targets,
)

_FAR_SLOWER = 2  # times, for each user


@dataclass(frozen=True)
class Plan:
    service: Service
    chip: Chip
    shape: Shape
    placement: Placement  # spares included
    problem: str | None  # why the shape cannot run
    memory: Memory | None  # None exactly when there is a problem
    speed: Speed | None  # None where not one user fits
    most_users_per_replica: int  # within memory, and within the speed targets that can be met at all
    spare_replicas: int
    passed_over: "Plan | None" = None  # on fewer GPUs, but too slow for the search to choose it

    @property
    def working_replicas(self) -> int:
        """Those left after the failure that the plan must survive."""
        return max(1, self.placement.replicas - self.spare_replicas)

    @property
    def users_that_fit(self) -> int:
        return self.working_replicas * self.memory.users_that_fit if self.memory else 0

    @property
    def most_users(self) -> int:
        return self.working_replicas * self.most_users_per_replica

    @property
    def users_per_replica(self) -> int:
        """On the busiest replica. Where no users are stated, as many as it can take."""
        users = self.service.inputs.users
        if not users:
            return max(1, self.most_users_per_replica)
        return max(round_up(users / self.working_replicas), self.users_for_peak)

    @cached_property
    def users_for_peak(self) -> int:
        """On a replica. Requests that come at a set rate pile up until it answers them as fast; 0 with no such rate."""
        inputs = self.service.inputs
        if not (self.speed and inputs.peak_requests_per_s and self.target_tokens_per_s):
            return 0
        each = inputs.peak_requests_per_s * inputs.output_tokens / self.working_replicas
        return users_to_give(self.speed, each, self.most_users_per_replica)

    @property
    def users_per_cache(self) -> int:
        return round_up(self.users_per_replica / self.shape.caches)

    @cached_property
    def estimate(self) -> Estimate | None:
        """Of the busiest replica."""
        return self.speed.at(self.users_per_replica) if self.speed else None

    @cached_property
    def full_estimate(self) -> Estimate | None:
        """Of a replica with all the users that it can take."""
        return self.speed.at(self.most_users_per_replica) if self.speed else None

    @property
    def replica_tokens_per_s(self) -> float | None:
        return self.estimate.tokens_per_s.value if self.estimate else None

    @cached_property
    def target_tokens_per_s(self) -> float | None:
        return throughput_to_hold(self.service.inputs, self.speed)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """For each target that is set, by the name of its input."""
        if self.estimate is None or self.full_estimate is None:
            return {}
        verdicts, total = latency_verdicts(self.service.inputs, self.estimate), self.target_tokens_per_s
        if total:
            verdicts["target_tokens_per_s"] = at_least(self.full_estimate.tokens_per_s, total / self.working_replicas)
        return verdicts

    @property
    def worst_verdict(self) -> Verdict:
        return max(self.verdicts.values(), default=Verdict.MET)

    @cached_property
    def lone_verdicts(self) -> dict[str, Verdict]:
        """The best that this shape can do for each first-token or per-user target, however many replicas it has."""
        return latency_verdicts(self.service.inputs, self.speed.at(1)) if self.speed else {}

    @property
    def user_tokens_per_s(self) -> float:
        return self.estimate.user_tokens_per_s.value if self.estimate else 0

    @property
    def meets_targets(self) -> bool:
        return not any(self.verdicts.values())

    @property
    def has_users_at_target(self) -> bool:
        """Whether a first-token or per-user target is set, and `most_users` get it."""
        verdicts = latency_verdicts(self.service.inputs, self.full_estimate) if self.full_estimate else {}
        return bool(verdicts) and not any(verdicts.values())

    @property
    def holds_users(self) -> bool:
        return self.users_that_fit >= (self.service.inputs.users or 1)

    @property
    def has_spares(self) -> bool:
        return self.placement.replicas > self.spare_replicas

    @property
    def within_owned(self) -> bool:
        owned, placement = self.service.inputs.gpus, self.placement
        return not owned or placement.replicas <= replicas_held(owned, self.shape.gpus, placement.gpus_per_machine)

    @property
    def works(self) -> bool:
        """In memory, whatever its speed."""
        return self.holds_users and self.within_owned


def asks_for_plan(serving: Serving) -> bool:
    return any((serving.users, serving.gpus, serving.replicas, serving.engine.tp, serving.engine.pp))


def plan_for(service: Service, chip: Chip) -> Plan:
    """What is stated stands, even where it fails; the rest is searched."""
    chosen, cheapest = _search(service, chip)
    return replace(chosen, passed_over=cheapest) if cheapest.placement.gpus < chosen.placement.gpus else chosen


def cheaper_but_slower(plan: Plan) -> Plan | None:
    """The plan on fewer GPUs that the search passed over for its speed."""
    if plan.service.inputs.gpus or plan.service.inputs.user_tokens_per_s:
        return None
    return plan.passed_over


def _search(service: Service, chip: Chip) -> tuple[Plan, Plan]:
    """The plan, and the one that would rank first if any speed would do where no target is set."""
    inputs, engine, calibration = service.inputs, service.inputs.engine, calibration_for(service)
    plans = [] if engine.tp else list(_candidates(service, chip, calibration))
    if not plans:
        stated = _plan(service, chip, Shape(engine.tp or 1, engine.pp or 1, engine.attention_dp), calibration)
        return stated, stated
    usual = min((plan for plan in plans if plan.works), key=_rank, default=None)
    if usual is None:
        nearest = max(plans, key=lambda plan: (plan.within_owned, plan.users_that_fit, plan.shape.gpus))
        best = min(_other_plans(plans, calibration), key=_rank, default=nearest)
        return best, best
    # Another split must win on more than a tie-break, since the widest TP is the one that engines are tuned for.
    better = [plan for plan in _other_plans(plans, calibration, usual) if _rank(plan)[:-1] < _rank(usual)[:-1]]
    slowest = 0 if inputs.user_tokens_per_s else usual.user_tokens_per_s / _FAR_SLOWER
    chosen = min((plan for plan in better if plan.user_tokens_per_s >= slowest), key=_rank, default=usual)
    return chosen, min(better, key=_rank, default=usual)


def _other_plans(widest: list[Plan], calibration: Calibration | None, rival: Plan | None = None) -> Iterator[Plan]:
    """Those that work, among other splits of the same sizes, less some that cannot beat `rival`."""
    for each in widest:
        service, chip = each.service, each.chip
        # A split that cannot hold the weights is not mended by another of the same size.
        if each.memory and each.memory.total_bytes(0) < each.memory.capacity_bytes:
            for shape in other_shapes(service, each.shape):
                if rival is None or _may_beat(rival, shape, calibration):
                    plan = _plan(service, chip, shape, calibration)
                    if plan.works:
                        yield plan


def _may_beat(rival: Plan, shape: Shape, calibration: Calibration | None) -> bool:
    """Tries the one load that a replica would have to carry, which spares a search for the most it can."""
    service, inputs = rival.service, rival.service.inputs
    if not (rival.meets_targets and rival.has_spares):
        return True
    replicas = (inputs.gpus or rival.placement.gpus - 1) // shape.gpus
    if not replicas:
        return False
    users = round_up((inputs.users or (rival.most_users if inputs.gpus else 1)) / replicas)
    memory = memory_for(service, rival.chip, shape)
    if memory.users_that_fit < users:
        return False
    return not any(latency_verdicts(inputs, speed_for(service, memory, calibration).at(users)).values())


def _rank(plan: Plan) -> tuple[object, ...]:
    """Least first. The last item only breaks ties."""
    inputs = plan.service.inputs
    shortfall = (not plan.has_spares, plan.worst_verdict, sum(plan.verdicts.values()))
    if not inputs.gpus:
        return *shortfall, plan.placement.gpus, (plan.shape.pp, -plan.most_users)
    if inputs.users:
        return *shortfall, -min(plan.most_users, inputs.users), -plan.user_tokens_per_s, plan.placement.gpus
    return *shortfall, -plan.most_users, plan.placement.gpus


def one_replica(service: Service, chip: Chip, gpus: int) -> Plan | None:
    """A replica of this size with all the users that it can take."""
    shape, alone = widest_tp(service, chip, gpus), _with(service, replicas=1, redundancy="none")
    return _plan(alone, chip, shape, calibration_for(service)) if shape else None


def nearest_working(plan: Plan) -> Plan | None:
    """The plan that works while giving up least of what was stated."""
    service, chip, inputs = plan.service, plan.chip, plan.service.inputs
    any_count = _with(service, replicas=None, gpus=None)
    if plan.problem:
        # The valid shape closest in size to the one asked for.
        free = _with_any_shape(service)
        valid = [each for each in _candidates(free, chip, calibration_for(free)) if each.works]
        if valid:
            return min(valid, key=lambda each: (abs(each.placement.gpus - plan.placement.gpus), each.shape.pp))
    tries = [plan_for(each, chip) for each in (_with_any_shape(service), any_count, _with_any_shape(any_count))]
    if inputs.gpus and tries[0].works:
        return tries[0]
    return min((each for each in tries if each.works), key=lambda each: each.placement.gpus, default=None)


def unconstrained(plan: Plan) -> Plan:
    """The plan for the same demand, with no shape or hardware stated."""
    return plan_for(_with_any_shape(_with(plan.service, replicas=None, gpus=None)), plan.chip)


def speeds_of_any_shape(plan: Plan) -> list[Speed]:
    free = _with_any_shape(_with(plan.service, replicas=None, gpus=None))
    calibration = calibration_for(free)
    usual = list(_candidates(free, plan.chip, calibration))
    return [each.speed for each in (plan, *usual, *_other_plans(usual, calibration)) if each.speed]


def without_first_token_target(plan: Plan) -> Plan:
    return plan_for(_with(plan.service, first_token_s=None), plan.chip)


def _candidates(service: Service, chip: Chip, calibration: Calibration | None) -> Iterator[Plan]:
    """The widest TP for each replica size, smallest first.

    Pipelines and replicas across machines always save a little memory and cost speed, so they are tried only up to
    twice the smallest size that holds the users, or within a machine where they leave no owned GPU idle.
    """
    inputs, per_machine = service.inputs, service.gpus_per_machine(chip)
    smallest = None
    for gpus in replica_sizes(service, chip):
        oversized = smallest is not None and gpus > 2 * smallest
        if oversized and gpus > per_machine:
            return
        shape = widest_tp(service, chip, gpus)
        uses_all_owned = inputs.gpus and inputs.gpus % gpus == 0
        if shape is None or (oversized and shape.pp > (inputs.engine.pp or 1) and not uses_all_owned):
            continue
        plan = _plan(service, chip, shape, calibration)
        if smallest is None and plan.holds_users:
            smallest = gpus
        yield plan


def _plan(service: Service, chip: Chip, shape: Shape, calibration: Calibration | None) -> Plan:
    inputs, per_machine = service.inputs, service.gpus_per_machine(chip)
    problem = model_problem(service.model.architecture, shape)
    if not problem and not suits_machines(service, chip, shape.gpus):
        problem = f"{shape.gpus} GPUs neither divide a machine of {per_machine} nor fill whole machines"
    memory = None if problem else memory_for(service, chip, shape)
    speed = speed_for(service, memory, calibration) if memory and memory.users_that_fit else None
    most = users_within_targets(speed, inputs) if speed else 0
    if inputs.replicas or inputs.gpus:
        replicas = inputs.replicas or max(1, replicas_held(inputs.gpus or 0, shape.gpus, per_machine))
        placement, spare = with_spares_among(Placement(replicas, shape.gpus, per_machine), inputs.redundancy)
    else:
        needed = round_up((inputs.users or 1) / most) if most else 1
        if speed and (target := throughput_to_hold(inputs, speed)):
            needed = max(needed, round_up(target / speed.at(most).tokens_per_s.low))
        placement, spare = _with_spares_added(Placement(needed, shape.gpus, per_machine), inputs.redundancy)
    return Plan(service, chip, shape, placement, problem, memory, speed, most, spare)


def with_spares_among(stated: Placement, redundancy: str) -> tuple[Placement, int]:
    if redundancy == "server":
        return stated, min(stated.replicas, max(1, stated.gpus_per_machine // stated.gpus_per_replica))
    return stated, int(redundancy == "replica")


def _with_spares_added(needed: Placement, redundancy: str) -> tuple[Placement, int]:
    if redundancy == "server" and not needed.spans_machines:
        # Spread evenly over one more machine, the replicas leave fewer on any one than when packed.
        each = round_up(needed.replicas / needed.machines)
        return Placement(needed.replicas + each, needed.gpus_per_replica, each * needed.gpus_per_replica), each
    spare = int(redundancy != "none")
    return replace(needed, replicas=needed.replicas + spare), spare


def _with(service: Service, **changes: Any) -> Service:
    return replace(service, inputs=service.inputs.model_copy(update=changes))


def _with_any_shape(service: Service) -> Service:
    engine = service.inputs.engine
    attention_dp = engine.attention_dp and service.model.architecture.experts is not None
    return _with(service, engine=engine.model_copy(update={"tp": None, "pp": None, "attention_dp": attention_dp}))
