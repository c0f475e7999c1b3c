"""The rule of thumb held against what it leaves out: lengths, speed targets and spares."""

from nodehour.result.summary import Fix, State
from nodehour.result.worksheet import Worksheet
from nodehour.serving.desk import Desk
from nodehour.serving.placement import with_spares_among
from nodehour.serving.plan import ServingPlan, Verdict, plan_for
from nodehour.serving.replica.capacity import CAUTIOUS_FIRST
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.speed import MeasurementDoubt
from nodehour.serving.replica.support import refusal
from nodehour.serving.report import findings, speed_findings
from nodehour.serving.report.fixes import describe_with_gpus, eased_targets_fix, fix, shape_changes
from nodehour.text import units
from nodehour.text.rounding import within


def check_against_prediction(sheet: Worksheet, service: Service, desk: Desk, replica: ServingPlan | None) -> bool:
    """Returns whether the desk falls short, and records how. `replica` is one of the desk's, at full load."""
    inputs = service.inputs
    findings.check_context(sheet, service)
    if refusal(service, desk.chip):
        return True
    shortfalls = _shortfalls(service, desk, replica)
    if shortfalls:
        plan = plan_for(service, desk.chip)
        for code, (verdict, text) in shortfalls.items():
            # A starting shape claims nothing, so it is never insufficient.
            state: State = "insufficient" if verdict == Verdict.MISSED and desk.is_sized else "conditional"
            sheet.find(code, state, text, "State users at once for a full plan.", *_fixes(plan))
    if replica and replica.memory:
        findings.check_offload(sheet, replica.memory)
    known = replica.speed.calibration if replica and replica.speed else None
    # A low figure from an unstated number of users is a lightly loaded run, and only adds replicas.
    light_load = known and known.doubt == MeasurementDoubt.SLOW and not known.measured.users
    if not light_load or inputs.first_token_s or inputs.user_tokens_per_s:
        speed_findings.check_measurement(sheet, known)
    return bool(shortfalls)


def _shortfalls(service: Service, desk: Desk, replica: ServingPlan | None) -> dict[str, tuple[Verdict, str]]:
    inputs, replicas, target = service.inputs, desk.placement.replicas, service.inputs.target_tokens_per_s
    found: dict[str, tuple[Verdict, str]] = {}
    left = replicas - with_spares_among(desk.placement, inputs.redundancy)[1]
    needed = target / desk.replica_tokens_per_s if target and desk.replica_tokens_per_s else 1
    if left < min(needed, replicas):
        text = f"The rule of thumb adds no spare: losing a {inputs.redundancy} leaves {left:,} of its {replicas:,}"
        found["no_spare"] = Verdict.MISSED, f"{text} replicas." if replicas > 1 else f"{text} replica."
    if replica is None or replica.problem:
        size = units.count(desk.placement.gpus_per_replica, "GPU")
        return found | {"shape_invalid": (Verdict.UNLIKELY, f"No replica of {size} suits this model and machine.")}
    if not replica.holds_users:
        context = units.show(inputs.longest_tokens, "tokens")
        return found | {"memory_short": (Verdict.MISSED, f"Such a replica cannot hold even one user at {context}.")}
    for name in replica.out_of_reach:
        found[speed_findings.CODES[name]] = Verdict.MISSED, speed_findings.describe_best(replica, name)
    working = replicas if found else left
    if target:
        ends_missed = sum(not within(target, working * replica.most_tokens_per_s(end)) for end in CAUTIOUS_FIRST)
        if ends_missed:
            text = speed_findings.describe_throughput(replica, target, copies=working)
            found["throughput_short"] = Verdict(ends_missed), text
    return found


def _fixes(plan: ServingPlan) -> list[Fix]:
    """Returns fixes that adopt the plan for what is stated. Stating its shape makes it the answer."""
    if not plan.works:
        return []
    sized = fix(f"Use {describe_with_gpus(plan)}.", **shape_changes(plan.shape))
    if not plan.out_of_reach:
        return [sized]
    eased = eased_targets_fix(plan, plan.targets, plan.gpus)
    return [Fix(eased.text, {**sized.changes, **eased.changes})]
