"""The serving part of a summary."""

from dataclasses import dataclass
from functools import partial

from nodehour import units
from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import record_chip, record_model
from nodehour.scenario.serving import PRESET_FIELDS, Measured, Serving
from nodehour.serving import findings, lines, memory_rules, rules, speed_findings, speed_lines, speed_tables, tables
from nodehour.serving.command import bench_command, serve_command
from nodehour.serving.desk import Desk, desk_for
from nodehour.serving.desk_findings import check_against_prediction
from nodehour.serving.memory_lines import add_memory
from nodehour.serving.placement import Placement
from nodehour.serving.plan import Plan, asks_for_plan, one_replica, plan_for
from nodehour.serving.service import Service, service_for
from nodehour.serving.speed import Estimate, Speed
from nodehour.serving.targets import Verdict
from nodehour.summary import Sheet
from nodehour.worksheet import Worksheet

SERVING_CHAPTERS = (rules.DESK, rules.PLAN, speed_lines.SPEED, memory_rules.MEMORY, rules.TERM)
_PLAN_INPUTS = ("preset", *PRESET_FIELDS, "response", "redundancy")
_DESK_HEADLINE = tuple(f"serving_desk.{name}" for name in ("gpus", "replicas", "replica_memory_gb", "nodes"))
_SPEED_HEADLINE = (speed_lines.FIRST_TOKEN.key, speed_lines.USER_RATE.key, speed_lines.REPLICA_RATE.key)
_MEMORY_HEADLINE = ("serving_plan.gpus", "serving_plan.replicas", rules.USERS_THAT_FIT.key, memory_rules.TOTAL.key)


@dataclass(frozen=True)
class Deployment:
    """A service on a chip: by the rule of thumb always, and by the plan once users or hardware are stated."""

    service: Service
    desk: Desk
    plan: Plan | None

    @property
    def chip(self) -> Chip:
        return self.desk.chip

    @property
    def placement(self) -> Placement:
        return (self.plan or self.desk).placement


def deploy(serving: Serving, catalog: Catalog) -> Deployment:
    service, chip = service_for(serving, catalog), catalog.chip(serving.chip, "serving.chip")
    return Deployment(service, desk_for(service, chip), plan_for(service, chip) if asks_for_plan(serving) else None)


def serving_sheet(deployment: Deployment, catalog: Catalog) -> Sheet:
    service, desk, plan, chip = deployment.service, deployment.desk, deployment.plan, deployment.chip
    sheet = Worksheet("serving")
    _record_inputs(sheet, service, chip)
    if plan:
        _fill_from_plan(sheet, plan, catalog)
        findings.explain_difference(sheet, plan, desk)
        answer = _plan_answer(plan)
    else:
        findings.check_desk(sheet, service, desk)
        sheet.echo(service.inputs, *filter(service.inputs.stated, _PLAN_INPUTS))
        replica = one_replica(service, chip, desk.placement.gpus_per_replica)
        _predict_for_desk(sheet, replica)
        answer = _desk_answer(service, desk, check_against_prediction(sheet, service, desk, replica))
        for name, chips in _chip_lists(catalog, chip).items():
            sheet.tables[name] = partial(tables.desk_chips, service, chip, chips)
        sheet.tables["vram"] = partial(tables.desk_vram, service, chip, catalog)
    lines.add_desk(sheet, service, desk)
    gpus = deployment.placement.gpus
    if service.inputs.term:
        lines.add_term(sheet, service, catalog.term(service.inputs.term, "serving.term"), gpus)
    return sheet.finish(answer, gpus=gpus, headline=_headline(plan), left_out=rules.LEFT_OUT)


def _headline(plan: Plan | None) -> tuple[str, ...]:
    if plan is None:
        return _DESK_HEADLINE
    return ("serving_plan.gpus", *_SPEED_HEADLINE) if plan.holds_users else _MEMORY_HEADLINE


def _chip_lists(catalog: Catalog, chosen: Chip) -> dict[str, list[Chip]]:
    return {"chips": list(catalog.chips.values()), "leading_chips": catalog.leading_chips(chosen)}


def _predict_for_desk(sheet: Worksheet, replica: Plan | None) -> None:
    if replica and replica.speed and replica.estimate:
        speed_lines.add_speed(sheet, replica.speed, replica.estimate)
        speed_findings.compare_with_desk(sheet, replica.speed, replica.estimate)
        sheet.tables["benchmark"] = lambda: [{"command": bench_command(replica)}]


def _record_inputs(sheet: Worksheet, service: Service, chip: Chip) -> None:
    inputs = service.inputs
    record_model(sheet, service.model)
    record_chip(sheet, inputs, chip, "memory_gb", "bandwidth_tb_s", "per_node")
    sheet.assume("serving.weights", "Weights", service.weights.upper(), "", inputs.basis("weights"))
    sheet.echo(inputs, "headroom", "target_tokens_per_s", "users", "first_token_s", "user_tokens_per_s")
    sheet.echo(inputs, "gpus", "gpus_per_machine")
    if inputs.measured:
        sheet.echo(inputs.measured, *Measured.model_fields, prefix="serving.measured")


def _fill_from_plan(sheet: Worksheet, plan: Plan, catalog: Catalog) -> None:
    service, memory = plan.service, plan.memory
    sheet.echo(service.inputs, *_PLAN_INPUTS)
    lines.add_plan(sheet, plan)
    findings.check_plan(sheet, plan)
    plans = tables.PlansByChip(plan)
    for name, chips in _chip_lists(catalog, plan.chip).items():
        sheet.tables[name] = partial(tables.plan_chips, plans, chips)
    if plan.speed and plan.estimate and plan.holds_users:
        _fill_from_speed(sheet, plan, plan.speed, plan.estimate)
    if memory:
        add_memory(sheet, service, memory, plan.users_per_cache)
        sheet.command = serve_command(plan, memory) if plan.holds_users else ""
        sheet.tables["vram"] = partial(tables.plan_vram, plans, catalog)
        sheet.tables["users_by_context"] = partial(tables.users_by_context, plan)
        sheet.tables["users_by_share"] = partial(tables.users_by_share, plan, memory)


def _fill_from_speed(sheet: Worksheet, plan: Plan, speed: Speed, estimate: Estimate) -> None:
    sheet.echo(plan.service.inputs.engine, "name", prefix="serving.engine")
    speed_lines.add_speed(sheet, speed, estimate)
    speed_lines.add_capacity(sheet, plan)
    speed_findings.check_speed(sheet, plan, speed, estimate)
    sheet.tables["load_curve"] = partial(speed_tables.load_curve, plan, speed)
    sheet.tables["token_time"] = partial(speed_tables.token_time, speed, estimate)
    sheet.tables["nearest_runs"] = partial(speed_tables.nearest, speed, estimate)
    sheet.tables["benchmark"] = lambda: [{"command": bench_command(plan)}]


def _desk_answer(service: Service, desk: Desk, falls_short: bool) -> str:
    placement, target = desk.placement, service.inputs.target_tokens_per_s
    gpus = units.count(placement.gpus, f"{desk.chip.name} GPU")
    if desk.is_sized and falls_short:
        return f"The rule of thumb gives {gpus}, as {placement}, but that may not meet all that is stated."
    if desk.is_sized and target:
        return f"Serving {units.show(target, 'tokens/s')} takes {gpus}, as {placement}."
    return f"Start with {gpus}, as {placement}: a starting shape, not a sizing."


def _plan_answer(plan: Plan) -> str:
    inputs, placement = plan.service.inputs, plan.placement
    gpus = units.count(placement.gpus, f"{plan.chip.name} GPU")
    context = units.show(inputs.prompt_tokens + inputs.output_tokens, "tokens")
    if plan.problem:
        return f"{plan.shape} cannot run this model: {plan.problem}."
    if not plan.within_owned:
        return f"This shape takes {gpus}, more than the {inputs.gpus:,} owned."
    if inputs.gpus and inputs.gpus > placement.gpus:
        gpus = f"{placement.gpus:,} of the {units.count(inputs.gpus, f'{plan.chip.name} GPU')}"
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
    if plan.meets_targets and inputs.target_tokens_per_s:
        served += f" and can give {units.show(inputs.target_tokens_per_s, 'tokens/s')} in all"
    verdict = max(plan.verdicts.values(), default=Verdict.MET)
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
    return f"{opening}; sized without {'that target' if len(missed) == 1 else 'those targets'}"


def _at_speed(inputs: Serving) -> str:
    if inputs.user_tokens_per_s:
        return f"at {units.show(inputs.user_tokens_per_s, 'tokens/s')} or more"
    return f"with a first token within {units.show(inputs.first_token_s or 0, 's')}"
