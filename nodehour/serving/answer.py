"""The one sentence that heads the Serving page."""

from nodehour import units
from nodehour.scenario.serving import Serving
from nodehour.serving.desk import Desk
from nodehour.serving.plan import Plan
from nodehour.serving.service import Service
from nodehour.serving.targets import Verdict


def desk_answer(service: Service, desk: Desk, falls_short: bool) -> str:
    placement, target = desk.placement, service.inputs.target_tokens_per_s
    gpus = units.count(placement.gpus, f"{desk.chip.name} GPU")
    if desk.is_sized and falls_short:
        return f"The rule of thumb gives {gpus}, as {placement}, but that may not meet all that is stated."
    if desk.is_sized and target:
        return f"Serving {units.show(target, 'tokens/s')} takes {gpus}, as {placement}."
    return f"Start with {gpus}, as {placement}: a starting shape, not a sizing."


def plan_answer(plan: Plan) -> str:
    inputs, placement = plan.service.inputs, plan.placement
    gpus = units.count(placement.gpus, f"{plan.chip.name} GPU")
    context = units.show(inputs.context_tokens, "tokens")
    if plan.problem:
        return f"{plan.shape} cannot run this model: {plan.problem}."
    if not plan.within_owned:
        return f"This shape takes {gpus}, more than the {inputs.gpus:,} owned."
    if inputs.gpus and inputs.gpus > placement.gpus:
        gpus = f"{placement.gpus:,} of the {units.count(inputs.gpus, f'{plan.chip.name} GPU')}"
    if not plan.users_that_fit and inputs.engine.tp:
        return f"A replica of {plan.shape} on {plan.chip.name} cannot hold this model with even one user at {context}."
    if not plan.users_that_fit:
        return f"{gpus} cannot hold this model with even one user at {context}."
    hold = "holds" if placement.gpus == 1 else "hold"
    shape = "" if placement.gpus == 1 else ", as one replica" if placement.replicas == 1 else f", as {placement}"
    if not plan.holds_users:
        return f"{gpus} {hold} only {plan.users_that_fit:,} of the {inputs.users:,} users at {context} each."
    if plan.spare_replicas and plan.has_spares:
        machines = f" on {placement.machines:,} machines" if inputs.redundancy == "server" else ""
        shape += f"{machines} with {plan.spare_replicas:,} spare"
    serve = "serves" if placement.gpus == 1 else "serve"
    if any(plan.lone_verdicts.values()):
        users = units.count(inputs.users or plan.most_users, "user")
        return f"{_out_of_reach(plan)}, {gpus} {hold} {users} at {context} each{shape}."
    if plan.has_users_at_target and plan.most_users < (inputs.users or 0):
        return f"{gpus} {serve} only {plan.most_users:,} of the {inputs.users:,} users {_at_speed(inputs)}."
    to_spare = inputs.gpus and plan.meets_targets
    users = units.count(inputs.users if inputs.users and not to_spare else plan.most_users, "user")
    served = f"{serve} {users} {_at_speed(inputs)}" if plan.has_users_at_target else f"{hold} {users} at {context} each"
    if plan.meets_targets and plan.target_tokens_per_s:
        served += f" and can give {units.show(plan.target_tokens_per_s, 'tokens/s')} in all"
    verdict = plan.worst_verdict
    caveat = {Verdict.MET: "", Verdict.MISSED: ", but not at the speed wanted"}.get(verdict, ", but may be too slow")
    return f"{gpus} {served}{shape}{caveat}."


def _out_of_reach(plan: Plan) -> str:
    """Opens the answer where even a lone user is not sure of a target, and says what the count then stands for."""
    inputs, worst = plan.service.inputs, max(plan.lone_verdicts.values())
    wanted = {
        "first_token_s": f"a first token within {units.show(inputs.first_token_s or 0, 's')}",
        "user_tokens_per_s": f"{units.show(inputs.user_tokens_per_s or 0, 'tokens/s')} a user",
    }
    # Every target that was set aside is named; failing those, the ones held only at the predicted speed.
    missed = [wanted[name] for name, each in plan.lone_verdicts.items() if each >= min(worst, Verdict.UNLIKELY)]
    cannot = {Verdict.LIKELY: "is not sure to", Verdict.UNLIKELY: "is unlikely to"}.get(worst, "cannot")
    subject = (
        f"{plan.shape} on {plan.chip.name}" if inputs.engine.tp or inputs.engine.pp or inputs.gpus else plan.chip.name
    )
    opening = f"{subject} {cannot} give {' or '.join(missed)}"
    if inputs.gpus or inputs.replicas:
        return f"{opening}; speed aside"
    if worst == Verdict.LIKELY:
        return f"{opening}; sized with no margin on the predicted speed"
    if kept := [wanted[name] for name in plan.lone_verdicts if wanted[name] not in missed]:
        return f"{opening}; sized only for {kept[0]}"
    return f"{opening}; sized without {'that target' if len(missed) == 1 else 'those targets'}"


def _at_speed(inputs: Serving) -> str:
    if inputs.user_tokens_per_s:
        return f"at {units.show(inputs.user_tokens_per_s, 'tokens/s')} or more"
    return f"with a first token within {units.show(inputs.first_token_s or 0, 's')}"
