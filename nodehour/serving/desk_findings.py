"""The rule of thumb held against what it leaves out: lengths, speed targets and spares."""

from nodehour import units
from nodehour.serving import findings, speed_findings
from nodehour.serving.desk import Desk
from nodehour.serving.placement import with_spares_among
from nodehour.serving.plan import Plan
from nodehour.serving.search import plan_for
from nodehour.serving.service import Service
from nodehour.serving.speed import Doubt
from nodehour.serving.targets import Verdict, at_least, latency_verdicts
from nodehour.summary import State
from nodehour.worksheet import Worksheet


def check_against_prediction(sheet: Worksheet, service: Service, desk: Desk, replica: Plan | None) -> bool:
    """`replica` is one of the desk's, with all the users it can take. Returns whether the desk falls short."""
    inputs = service.inputs
    findings.check_context(sheet, service)
    shortfalls = _shortfalls(service, desk, replica)
    if shortfalls:
        plan = plan_for(service, desk.chip)
        for code, (verdict, text) in shortfalls.items():
            # A starting shape claims nothing, so it is never insufficient.
            state: State = "insufficient" if verdict == Verdict.MISSED and desk.is_sized else "conditional"
            sheet.find(code, state, text, _fix(plan))
    if replica and replica.memory:
        findings.check_offload(sheet, replica.memory)
    known = replica.speed.calibration if replica and replica.speed else None
    # A low figure from an unstated number of users is a lightly loaded run, and only adds replicas.
    light_load = known and known.doubt == Doubt.SLOW and not known.measured.users
    if not light_load or inputs.first_token_s or inputs.user_tokens_per_s:
        speed_findings.check_measurement(sheet, known)
    return bool(shortfalls)


def _shortfalls(service: Service, desk: Desk, replica: Plan | None) -> dict[str, tuple[Verdict, str]]:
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
    if replica.full_estimate is None:
        context = units.show(inputs.context_tokens, "tokens")
        return found | {"memory_short": (Verdict.MISSED, f"Such a replica cannot hold even one user at {context}.")}
    estimate = replica.full_estimate
    verdicts, working = latency_verdicts(inputs, estimate), replicas if found else left
    if target:
        verdicts["target_tokens_per_s"] = at_least(estimate.tokens_per_s, target / working)
    for name, verdict in verdicts.items():
        if verdict:
            code, text = speed_findings.describe_miss(inputs, name, estimate, estimate, working)
            found[code] = verdict, text
    return found


def _fix(plan: Plan) -> str:
    if not plan.works:
        return findings.nearest_fix(plan)
    if not plan.meets_targets:
        return f"No plan on {plan.chip.name} is sure to meet every target: ease them, or change the chip."
    return f"What is stated takes {findings.describe_with_gpus(plan)}. State users at once for a full plan."
