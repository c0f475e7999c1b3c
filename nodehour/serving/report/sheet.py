"""The serving part of a summary."""

from functools import cache, partial

from nodehour.catalog import Catalog, Chip
from nodehour.result.summary import Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.serving.comparing import PlansByChip
from nodehour.serving.deployment import Deployment
from nodehour.serving.launch.commands import launch_text
from nodehour.serving.launch.settings import Launch
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.speed import Estimate, Speed
from nodehour.serving.replica.support import refusal
from nodehour.serving.replica.techniques import NARROWEST_SPREAD
from nodehour.serving.report import (
    findings,
    frontier_rows,
    lines,
    memory_rules,
    rules,
    speed_findings,
    speed_lines,
    speed_tables,
    tables,
)
from nodehour.serving.report.answer import desk_answer, plan_answer
from nodehour.serving.report.count_findings import check_count
from nodehour.serving.report.demand_lines import DEMAND, add_demand
from nodehour.serving.report.desk_findings import check_against_prediction
from nodehour.serving.report.inputs import PLAN_INPUTS, record_inputs
from nodehour.serving.report.launch import add_launch
from nodehour.serving.report.memory_lines import add_memory
from nodehour.serving.report.retrieval import check_retrieval, left_out
from nodehour.serving.report.support_findings import check_support, obstacle_headline
from nodehour.serving.report.technique_lines import TECHNIQUE_CHAPTER, add_techniques
from nodehour.serving.usage import other_usage
from nodehour.text.units import count

SERVING_CHAPTERS = (
    DEMAND,
    rules.DESK,
    rules.PLAN,
    TECHNIQUE_CHAPTER,
    speed_lines.SPEED,
    memory_rules.MEMORY,
    rules.TERM,
)
_DESK_HEADLINE = tuple(f"serving_desk.{name}" for name in ("gpus", "replicas", "replica_memory_gb", "nodes"))
_MEAN_SPEEDS = (speed_lines.FIRST_TOKEN.key, speed_lines.USER_RATE.key)
_PERCENTILE_SPEEDS = (speed_lines.PERCENTILE_FIRST_TOKEN.key, speed_lines.PERCENTILE_USER_RATE.key)
_MEMORY_HEADLINE = ("serving_plan.gpus", "serving_plan.replicas", rules.USERS_THAT_FIT.key, memory_rules.TOTAL.key)


def serving_sheet(deployment: Deployment, catalog: Catalog) -> Sheet:
    service, desk, plan, chip = deployment.service, deployment.desk, deployment.plan, deployment.chip
    sheet = Worksheet("serving")
    record_inputs(sheet, service, chip)
    check_support(sheet, service, chip, catalog)
    if plan and (plans := deployment.plans_by_chip):
        usage = other_usage(plan)
        add_demand(sheet, plan, usage)
        _fill_from_plan(sheet, plans, catalog)
        if not plan.refusal:
            findings.explain_difference(sheet, plan, desk)
        answer = plan_answer(plan, usage)
    else:
        findings.check_desk(sheet, service, desk)
        sheet.echo(service.inputs, *filter(service.inputs.stated, PLAN_INPUTS))
        replica = deployment.desk_replica
        _predict_for_desk(sheet, replica, desk.placement.replicas)
        answer = desk_answer(service, desk, check_against_prediction(sheet, service, desk, replica))
        for name, chips in _chip_lists(catalog, chip).items():
            sheet.tables[name] = partial(tables.desk_chips, service, chip, chips)
        sheet.tables["vram"] = partial(tables.desk_vram, service, chip, catalog)
    check_retrieval(sheet, service.inputs, has_plan=plan is not None)
    lines.add_desk(sheet, service, desk)
    gpus = deployment.gpus
    if term := deployment.period.term:
        lines.add_term(sheet, service, term, gpus)
    if deployment.is_for_hosts_machines:
        each = count(service.gpus_per_machine(chip), "GPU")
        sheet.comparisons.append(f"It is planned for the host's machines, of {each} each.")
    if deployment.site_adds_spares:
        sheet.echo(service.with_inputs(redundancy="server").inputs, "redundancy")
        sheet.comparisons.append("Its spares are shared with other workloads, and the Host and Deal pages add them.")
    if refused := refusal(service, chip):
        return sheet.finish(
            f"{obstacle_headline(refused, chip)}.", gpus=None, headline=(), left_out=left_out(service.inputs)
        )
    # A target that is out of reach leaves no count to buy. The lines are those of the nearest target in reach.
    if plan and plan.out_of_reach and not plan.is_on_stated_hardware:
        return sheet.finish(answer, gpus=None, headline=(), left_out=left_out(service.inputs))
    return sheet.finish(answer, gpus=gpus, headline=_headline(plan), left_out=left_out(service.inputs))


def _headline(plan: ServingPlan | None) -> tuple[str, ...]:
    if plan is None:
        return _DESK_HEADLINE
    if not plan.holds_users:
        return _MEMORY_HEADLINE
    inputs, counts = plan.service.inputs, plan.counts
    has_range = counts and counts.hopeful.gpus < counts.cautious.gpus
    is_expected = has_range and inputs.confidence == "expected" and not plan.is_on_stated_hardware
    gpus = rules.EXPECTED_GPUS.key if is_expected else "serving_plan.gpus"
    speeds = _MEAN_SPEEDS if inputs.percentile == "mean" else _PERCENTILE_SPEEDS
    if not plan.service.model.architecture.generates:
        return gpus, speeds[0], *["serving_demand.users"] * plan.load.is_rate
    return (
        gpus,
        *speeds,
        "serving_demand.users" if plan.load.is_rate else speed_lines.REPLICA_RATE.key,
    )


def _chip_lists(catalog: Catalog, chosen: Chip) -> dict[str, list[Chip]]:
    return {"chips": catalog.compared_chips(chosen), "leading_chips": catalog.leading_chips(chosen)}


def _predict_for_desk(sheet: Worksheet, replica: ServingPlan | None, replicas: int) -> None:
    if replica and replica.memory and replica.speed and replica.estimate and not replica.refusal:
        speed_lines.add_speed(sheet, replica.speed, replica.estimate, replica.service.inputs.percentile)
        speed_findings.compare_with_desk(sheet, replica.speed, replica.estimate)
        add_launch(sheet, Launch(replica, replica.memory), replicas)


def _fill_from_plan(sheet: Worksheet, plans: PlansByChip, catalog: Catalog) -> None:
    plan = plans.chosen
    service, memory = plan.service, plan.memory
    sheet.echo(service.inputs, *PLAN_INPUTS)
    lines.add_plan(sheet, plan)
    add_techniques(sheet, plan)
    findings.check_plan(sheet, plan)
    for name, chips in _chip_lists(catalog, plan.chip).items():
        sheet.tables[name] = cache(partial(tables.plan_chips, plans, chips))  # a search on each chip
    starts = plan.holds_users and not plan.refusal
    if plan.speed and plan.estimate and starts:
        _fill_from_speed(sheet, plan, plan.speed, plan.estimate)
        _offer_frontiers(sheet, plan, catalog)
    if memory:
        add_memory(sheet, service, memory, plan.users_per_cache)
        if starts:
            launch = Launch(plan, memory)
            sheet.command = launch_text(launch)
            add_launch(sheet, launch, plan.placement.replicas)
        sheet.tables["vram"] = partial(tables.plan_vram, plans, catalog)
        sheet.tables["users_by_context"] = partial(tables.users_by_context, plan)
        sheet.tables["users_by_share"] = partial(tables.users_by_share, plan, memory)


def _offer_frontiers(sheet: Worksheet, plan: ServingPlan, catalog: Catalog) -> None:
    """Offers the curves by chip, and those by technique where a deal is large enough for them or has asked for one."""
    model, inputs = plan.service.model.architecture, plan.service.inputs
    if not model.generates:
        return
    sheet.tables["frontier_by_chip"] = cache(partial(frontier_rows.by_chip, plan, catalog))
    if plan.techniques or inputs.stated("techniques") or (model.experts and plan.gpus > NARROWEST_SPREAD):
        sheet.tables["frontier_by_technique"] = cache(partial(frontier_rows.by_technique, plan, catalog))


def _fill_from_speed(sheet: Worksheet, plan: ServingPlan, speed: Speed, estimate: Estimate) -> None:
    sheet.echo(plan.service.inputs.engine, "name", prefix="serving.engine")
    speed_lines.add_speed(sheet, speed, estimate, plan.service.inputs.percentile)
    speed_lines.add_capacity(sheet, plan)
    check_count(sheet, plan, estimate)
    speed_findings.check_speed(sheet, plan, speed, estimate)
    if plan.service.model.architecture.generates:
        sheet.tables["load_curve"] = partial(speed_tables.load_curve, plan, speed)
    sheet.tables["token_time"] = partial(speed_tables.token_time, speed, estimate)
    sheet.tables["nearest_runs"] = partial(speed_tables.nearest, speed, estimate)
