"""Writes the serving desk and the plan down as lines."""

from nodehour import units
from nodehour.catalog import Chip
from nodehour.catalog.terms import with_hours
from nodehour.dates import day_after
from nodehour.rules import Rule
from nodehour.scenario.custom import Term
from nodehour.serving import rules
from nodehour.serving.desk import REPLICA_SIZES, Desk, is_measured
from nodehour.serving.placement import Placement
from nodehour.serving.plan import Plan
from nodehour.serving.service import Service
from nodehour.summary import Basis
from nodehour.worksheet import Worksheet


def add_desk(sheet: Worksheet, service: Service, desk: Desk) -> None:
    inputs, chip, placement, rate = service.inputs, desk.chip, desk.placement, desk.replica_tokens_per_s
    gpus, per_node = placement.gpus_per_replica, placement.gpus_per_machine
    sheet.add(rules.WEIGHTS, desk.weights_gb, parameters=service.model.parameters, width=desk.bytes_per_parameter)
    sheet.add(rules.REPLICA_MEMORY, desk.replica_memory_gb, weights=desk.weights_gb, headroom=inputs.headroom)
    rule = rules.DESK_GPUS_PER_REPLICA if gpus in REPLICA_SIZES else rules.DESK_NODES_PER_REPLICA
    sheet.add(rule, gpus, memory=desk.replica_memory_gb, label=chip.memory_gb, per_node=per_node)
    _add_rate(sheet, service, chip, gpus, rate)
    basis: Basis = "calculated" if desk.is_sized and is_measured(service, chip, gpus) else "to_confirm"
    sheet.add(
        rules.DESK_REPLICAS if desk.is_sized else rules.STARTING_REPLICAS,
        placement.replicas,
        basis,
        target=inputs.target_tokens_per_s,
        rate=rate,
        per_node=per_node,
        gpus=gpus,
    )
    _add_placement(sheet, rules.DESK_PLACEMENT, placement, basis)


def add_plan(sheet: Worksheet, plan: Plan) -> None:
    inputs, shape, placement = plan.service.inputs, plan.shape, plan.placement
    sheet.echo(inputs.engine, "tp", "pp", prefix=rules.PLAN.prefix)
    sheet.echo(inputs, "replicas", prefix=rules.PLAN.prefix)
    if inputs.engine.tp is None:
        sheet.add(rules.TP, shape.tp, gpus=shape.gpus, pp=shape.pp)
    if inputs.engine.pp is None:
        sheet.add(rules.PP, shape.pp, gpus=shape.gpus, tp=shape.tp)
    sheet.add(rules.PLAN_GPUS_PER_REPLICA, shape.gpus, tp=shape.tp, pp=shape.pp)
    fit, most = plan.memory.users_that_fit if plan.memory else 0, plan.most_users_per_replica
    working = plan.working_replicas
    sheet.add(rules.MOST_USERS_PER_REPLICA, most, fit=fit, fast=most)
    _add_replicas(sheet, plan)
    _add_placement(sheet, rules.PLAN_PLACEMENT, placement, "calculated")
    if inputs.users:
        rule = rules.USERS_PER_REPLICA_AT_PEAK if plan.users_for_peak else rules.USERS_PER_REPLICA
        sheet.add(rule, plan.users_per_replica, users=inputs.users, replicas=working, for_peak=plan.users_for_peak)
    sheet.add(rules.USERS_THAT_FIT, plan.users_that_fit, replicas=working, fit=fit)
    if plan.has_users_at_target:
        sheet.add(rules.MOST_USERS, plan.most_users, replicas=working, most=most)
    if inputs.gpus:
        sheet.add(rules.IDLE_GPUS, max(0, inputs.gpus - placement.gpus), owned=inputs.gpus, gpus=placement.gpus)


def _add_replicas(sheet: Worksheet, plan: Plan) -> None:
    inputs, replicas, spare = plan.service.inputs, plan.placement.replicas, plan.spare_replicas
    if inputs.replicas or inputs.gpus:
        if not inputs.replicas:
            rule = rules.REPLICAS_OWNED_UNEVEN if plan.problem else rules.REPLICAS_OWNED
            sheet.add(rule, replicas, owned=inputs.gpus, usable=plan.placement.gpus, gpus=plan.shape.gpus)
        if spare:
            sheet.add(rules.WORKING_OF_STATED, plan.working_replicas, replicas=replicas, spare=spare)
        return
    users, target, full = inputs.users or 1, plan.target_tokens_per_s, plan.full_estimate
    for_users, for_both = (
        (rules.WORKING, rules.WORKING_FOR_BOTH) if spare else (rules.PLAN_REPLICAS, rules.REPLICAS_FOR_BOTH)
    )
    sheet.add(
        for_both if target and full else for_users,
        plan.working_replicas,
        users=users,
        most=plan.most_users_per_replica or users,  # where not one user fits, more replicas would not help
        target=target,
        rate=full.tokens_per_s.low if full else None,
    )
    if spare:
        sheet.add(rules.REPLICAS_WITH_SPARES, replicas, working=plan.working_replicas, spare=spare)


def _add_rate(sheet: Worksheet, service: Service, chip: Chip, gpus: int, rate: float | None) -> None:
    measured, there = service.measured, service.measured_chip
    if rate and measured and there:
        sheet.add(
            rules.DESK_RATE,
            rate,
            "measured" if is_measured(service, chip, gpus) else "to_confirm",
            f"Your benchmark on {units.count(measured.gpus, f'{there.name} GPU')}",
            measured=measured.tokens_per_s,
            gpus=gpus,
            bandwidth=chip.bandwidth_tb_s,
            gpus_there=measured.gpus,
            bandwidth_there=there.bandwidth_tb_s,
        )


def _add_placement(sheet: Worksheet, three: tuple[Rule, Rule, Rule], placement: Placement, basis: Basis) -> None:
    gpus_rule, nodes_rule, spanning_rule = three
    for rule, value in (
        (gpus_rule, placement.gpus),
        (spanning_rule if placement.spans_machines else nodes_rule, placement.machines),
    ):
        sheet.add(
            rule,
            value,
            basis,
            replicas=placement.replicas,
            gpus=placement.gpus_per_replica,
            per_node=placement.gpus_per_machine,
        )


def add_term(sheet: Worksheet, service: Service, term: Term, gpus: int) -> None:
    start = service.inputs.start
    sheet.echo(service.inputs, "term", "start")
    sheet.assume("serving.term_hours", "Term length", term.hours, "h", "stated")
    sheet.add(rules.RESERVED, gpus * term.hours, gpus=gpus, hours=term.hours)
    end = start and day_after(start, term.hours)
    if end:
        sheet.add(rules.TERM_END, end, start=start, hours=term.hours)
    dates = f", {units.day(start)} to {units.day(end)}," if start and end else ""
    sheet.comparisons.append(
        f"The term of {with_hours(term)}{dates} reserves {units.show(gpus * term.hours, 'GPU-h')}."
    )
