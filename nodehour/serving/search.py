"""The search for the fewest GPUs that hold the users and meet the targets, or for what owned GPUs can serve."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nodehour.catalog import Chip
from nodehour.rounding import round_up
from nodehour.scenario.serving import Serving
from nodehour.serving.layouts import other_shapes, replica_sizes, suits_machines, widest_tp
from nodehour.serving.memory import memory_for
from nodehour.serving.placement import Placement, replicas_held, with_spares_added, with_spares_among
from nodehour.serving.plan import Plan
from nodehour.serving.service import Service
from nodehour.serving.shape import Shape, model_problem
from nodehour.serving.speed import Calibration, Speed, calibration_for, speed_for
from nodehour.serving.targets import (
    latency_verdicts,
    throughput_to_hold,
    users_within_targets,
)

_FAR_SLOWER = 2  # times, for each user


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
        placement, spare = with_spares_added(Placement(needed, shape.gpus, per_machine), inputs.redundancy)
    return Plan(service, chip, shape, placement, problem, memory, speed, most, spare)


def _with(service: Service, **changes: Any) -> Service:
    return service._replace(inputs=service.inputs.model_copy(update=changes))


def _with_any_shape(service: Service) -> Service:
    engine = service.inputs.engine
    attention_dp = engine.attention_dp and service.model.architecture.experts is not None
    return _with(service, engine=engine.model_copy(update={"tp": None, "pp": None, "attention_dp": attention_dp}))
