"""The one sentence that heads the Serving page."""

from collections.abc import Sequence

from nodehour.scenario.serving import Serving
from nodehour.serving.desk import Desk
from nodehour.serving.plan import ServingPlan, Verdict
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.targets import Targets
from nodehour.serving.report.speed_findings import best_figure
from nodehour.serving.report.support_findings import describe_obstacle
from nodehour.serving.usage import OtherUsage, requests_per_employee
from nodehour.text import units


def desk_answer(service: Service, desk: Desk, falls_short: bool) -> str:
    placement, target = desk.placement, service.inputs.target_tokens_per_s
    gpus = units.count(placement.gpus, f"{desk.chip.name} GPU")
    if desk.is_sized and falls_short:
        gives = f"{gpus} for {service.model.title}, as {placement}"
        return f"The rule of thumb gives {gives}, but that may not meet all that is stated."
    if desk.is_sized and target:
        return f"Serving {service.model.title} at {units.show(target, 'tokens/s')} takes {gpus}, as {placement}."
    return f"Start with {gpus} for {service.model.title}, as {placement}: a starting shape, not a sizing."


def plan_answer(plan: ServingPlan, usage: OtherUsage | None = None) -> str:
    inputs, gpus = plan.service.inputs, gpus_in_words(plan)
    if plan.refusal:
        return describe_obstacle(plan.refusal, plan.chip)
    if plan.problem:
        return f"{plan.shape} cannot run {plan.service.model.title}: {plan.problem}."
    if not plan.within_owned:
        return f"This shape takes {gpus}, more than the {inputs.gpus:,} owned."
    if inputs.gpus and inputs.gpus > plan.gpus:
        gpus = f"{plan.gpus:,} of the {units.count(inputs.gpus, f'{plan.chip.name} GPU')}"
    if not plan.holds_users:
        return _does_not_fit(plan, gpus)
    if plan.out_of_reach:
        return _out_of_reach(plan, gpus)
    if not plan.meets_targets:
        return _falls_short(plan, gpus)
    return f"{_carries(plan, gpus)}{_shape(plan)}.{usage_assumed(inputs, [usage] if usage else [])}"


def gpus_in_words(plan: ServingPlan) -> str:
    prefill = plan.choice.prefill
    if prefill and (other := prefill.worker.candidate.chip).id != plan.chip.id:
        return f"{plan.placement.gpus:,} {plan.chip.name} and {prefill.placement.gpus:,} {other.name} GPUs"
    return units.count(plan.gpus, f"{plan.chip.name} GPU")


def _verb(plan: ServingPlan, verb: str) -> str:
    return verb + "s" * (plan.gpus == 1)


def _serve(plan: ServingPlan) -> str:
    """Returns the words before the demand, which is people or else an amount of work."""
    inputs = plan.service.inputs
    is_people = inputs.users or inputs.staff or not (inputs.token_fields or inputs.requests_per_s or plan.load.is_rate)
    return f"{_verb(plan, 'serve')} {plan.service.model.title} {'to' if is_people else 'for'}"


def _does_not_fit(plan: ServingPlan, gpus: str) -> str:
    inputs, model = plan.service.inputs, plan.service.model.title
    if plan.users_that_fit:
        context = units.show(inputs.context_tokens, "tokens")
        held = f"only {plan.users_that_fit:,} of the {plan.users:,} users at {context} each"
        if 0 < plan.most_users < plan.users_that_fit and not plan.out_of_reach:
            held += f", and {_verb(plan, 'serve')} about {plan.most_users:,}{at_speed(plan)}"
        return f"Beside {model}, {gpus} {_verb(plan, 'hold')} {held}."
    subject = f"A replica of {plan.shape} on {plan.chip.name}" if inputs.engine.tp else gpus
    return f"{subject} cannot hold {model} with even one user at {units.show(inputs.longest_tokens, 'tokens')}."


def _out_of_reach(plan: ServingPlan, gpus: str) -> str:
    """Returns a sentence with the best that the chip can do, and the count for a target a little short of that."""
    inputs, names = plan.service.inputs, plan.out_of_reach
    subject = f"{plan.shape} on {plan.chip.name}" if inputs.engine.tp else gpus if inputs.gpus else plan.chip.name
    wanted, best = " or ".join(map(Targets.of(inputs).wanted, names)), (best_figure(plan, name) for name in names)
    opening = f"For {plan.service.model.title}, {subject} cannot give {wanted}: the best is {' and '.join(best)}."
    if plan.is_on_stated_hardware:
        return opening
    return f"{opening} For {' and '.join(map(plan.targets.figure, names))}, it takes {gpus}."


def _falls_short(plan: ServingPlan, gpus: str) -> str:
    share = plan.choice.times_carried(plan.load, plan.targets, "expected")
    only = "only about" if plan.verdict == Verdict.MISSED else "perhaps only"
    if plan.load.users and plan.most_users < plan.load.users:
        served = f"{plan.most_users:,} of the {plan.load.users:,} users"
    else:
        served = f"{units.percent(share)} of {demand_in_words(plan.service)}"
    return f"{gpus} {_serve(plan)} {only} {served}{at_speed(plan)}."


def _carries(plan: ServingPlan, gpus: str) -> str:
    inputs, load = plan.service.inputs, plan.load
    if load.is_rate or (load.users and not inputs.users):
        return f"{gpus} {_serve(plan)} {demand_in_words(plan.service)}{at_speed(plan)}"
    users = units.count(load.users if load.users and not inputs.gpus else plan.most_users, "user")
    if plan.targets.names:
        served = f"{_serve(plan)} {users}{at_speed(plan)}"
    else:
        context = units.show(inputs.context_tokens, "tokens")
        served = f"{_verb(plan, 'hold')} {plan.service.model.title} and {users} at {context} each"
    total = f" and can give {units.show(load.tokens_per_s, 'tokens/s')} in all" if load.tokens_per_s else ""
    return f"{gpus} {served}{total}"


def demand_in_words(service: Service, times: float | None = None) -> str:
    """Returns the demand in the buyer's own units. Scaled so many times, it keeps only two digits."""
    inputs = service.inputs

    def amount(name: str) -> float:
        stated: float = getattr(inputs, name)
        return stated if times is None else units.significant(times * stated, 2)

    if inputs.staff and not inputs.users:
        return f"{round(amount('staff')):,} staff"
    if inputs.token_fields:
        totals = zip(inputs.token_fields, ("in", "out"), strict=True)
        tokens = [f"{units.compact(amount(name))} tokens {way}" for name, way in totals if inputs.stated(name)]
        return f"{' and '.join(tokens)} per {inputs.token_period}"
    if inputs.documents_per_night:
        return f"{units.count(round(amount('documents_per_night')), 'document')} per night"
    if inputs.requests_per_day:
        return f"{units.count(amount('requests_per_day'), 'request')} per day"
    if inputs.requests_per_s:
        return f"{units.count(amount('requests_per_s'), 'request')} per second"
    return units.show(service.load.tokens_per_s or 0, "tokens/s")


def demand_served(service: Service) -> str:
    """Returns the words that follow "serve the model", such as "to 2,000 staff". They are empty with no demand."""
    inputs = service.inputs
    if inputs.users:
        return f"to {units.count(inputs.users, 'user')} at once"
    return f"{'to' if inputs.staff else 'at'} {demand_in_words(service)}" if service.load.is_stated else ""


def at_speed(plan: ServingPlan) -> str:
    targets, percentile = plan.targets, plan.service.inputs.percentile
    at = "" if percentile == "mean" else f" ({percentile})"
    if targets.user_tokens_per_s:
        return f" at {targets.figure('user_tokens_per_s')} or more{at}"
    return f" with {targets.wanted('first_token_s')}{at}" if targets.first_token_s else ""


def _shape(plan: ServingPlan) -> str:
    placement = plan.placement
    if prefill := plan.choice.prefill:
        spares = plan.spare_replicas + prefill.spare_workers
        spare = f", {units.count(spares, 'spare worker')} included" if spares else ""
        if (reader := prefill.worker.candidate.chip).id != plan.chip.id:
            return f", with the {reader.name} for prefill{spare}"
        return f", with {prefill.placement.gpus:,} for prefill and {placement.gpus:,} for decode{spare}"
    shape = "" if placement.gpus == 1 else ", as one replica" if placement.replicas == 1 else f", as {placement}"
    if plan.spare_replicas and plan.has_spares:
        machines = f" on {placement.machines:,} machines" if plan.service.inputs.redundancy == "server" else ""
        shape += f"{machines} with {plan.spare_replicas:,} spare"
    return shape


def usage_assumed(inputs: Serving, at_each_site: Sequence[OtherUsage]) -> str:
    if not at_each_site:
        return ""
    assumed = units.count(units.significant(requests_per_employee(inputs), 2), "request")
    light = units.count(sum(each.light.gpus for each in at_each_site), "GPU")
    heavy = sum(each.heavy.gpus for each in at_each_site)
    if all(each.light.gpus == each.heavy.gpus for each in at_each_site):
        return f" That assumes {assumed} per day per employee; light and heavy use both take {light}."
    return f" That assumes {assumed} per day per employee; light use takes {light}, and heavy use {heavy:,}."
