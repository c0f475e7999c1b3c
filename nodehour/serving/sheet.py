"""The serving part of a summary."""

from functools import cache, partial

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import record_chip, record_model
from nodehour.scenario.serving import PRESET_FIELDS, Measured
from nodehour.serving import findings, lines, memory_rules, rules, speed_findings, speed_lines, speed_tables, tables
from nodehour.serving.answer import desk_answer, plan_answer
from nodehour.serving.command import bench_command, serve_command
from nodehour.serving.demand_lines import DEMAND, add_demand, check_in_flight
from nodehour.serving.deployment import Deployment
from nodehour.serving.desk_findings import check_against_prediction
from nodehour.serving.memory_lines import add_memory
from nodehour.serving.plan import Plan
from nodehour.serving.retrieval import check_retrieval, left_out
from nodehour.serving.search import one_replica
from nodehour.serving.service import Service
from nodehour.serving.speed import Estimate, Speed
from nodehour.summary import Sheet
from nodehour.worksheet import Worksheet

SERVING_CHAPTERS = (DEMAND, rules.DESK, rules.PLAN, speed_lines.SPEED, memory_rules.MEMORY, rules.TERM)
_PLAN_INPUTS = ("preset", *PRESET_FIELDS, "response", "redundancy")
_DESK_HEADLINE = tuple(f"serving_desk.{name}" for name in ("gpus", "replicas", "replica_memory_gb", "nodes"))
_SPEED_HEADLINE = (speed_lines.FIRST_TOKEN.key, speed_lines.USER_RATE.key, speed_lines.REPLICA_RATE.key)
_MEMORY_HEADLINE = ("serving_plan.gpus", "serving_plan.replicas", rules.USERS_THAT_FIT.key, memory_rules.TOTAL.key)


def serving_sheet(deployment: Deployment, catalog: Catalog) -> Sheet:
    service, desk, plan, chip = deployment.service, deployment.desk, deployment.plan, deployment.chip
    sheet = Worksheet("serving")
    _record_inputs(sheet, service, chip)
    if plan:
        _fill_from_plan(sheet, plan, catalog)
        findings.explain_difference(sheet, plan, desk)
        answer = plan_answer(plan)
    else:
        findings.check_desk(sheet, service, desk)
        sheet.echo(service.inputs, *filter(service.inputs.stated, _PLAN_INPUTS))
        replica = one_replica(service, chip, desk.placement.gpus_per_replica)
        _predict_for_desk(sheet, replica)
        answer = desk_answer(service, desk, check_against_prediction(sheet, service, desk, replica))
        for name, chips in _chip_lists(catalog, chip).items():
            sheet.tables[name] = partial(tables.desk_chips, service, chip, chips)
        sheet.tables["vram"] = partial(tables.desk_vram, service, chip, catalog)
    check_retrieval(sheet, service.inputs, has_plan=plan is not None)
    lines.add_desk(sheet, service, desk)
    gpus = deployment.placement.gpus
    if service.inputs.term:
        lines.add_term(sheet, service, catalog.term(service.inputs.term, "serving.term"), gpus)
    return sheet.finish(answer, gpus=gpus, headline=_headline(plan), left_out=left_out(service.inputs))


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
    sheet.echo(inputs, "headroom", *filter(inputs.stated, ("target_tokens_per_s", "users")))
    sheet.echo(inputs, "first_token_s", "user_tokens_per_s")
    add_demand(sheet, inputs)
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
        sheet.tables[name] = cache(partial(tables.plan_chips, plans, chips))  # a search on each chip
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
    check_in_flight(sheet, plan)
    sheet.tables["load_curve"] = partial(speed_tables.load_curve, plan, speed)
    sheet.tables["token_time"] = partial(speed_tables.token_time, speed, estimate)
    sheet.tables["nearest_runs"] = partial(speed_tables.nearest, speed, estimate)
    sheet.tables["benchmark"] = lambda: [{"command": bench_command(plan)}]
