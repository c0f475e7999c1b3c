"""Writes the serving desk and the plan down as lines."""

from typing import Any

from nodehour.catalog import Chip
from nodehour.catalog.terms import with_hours
from nodehour.result.rules import Rule
from nodehour.result.summary import Basis
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.custom import Term
from nodehour.serving.choice import ShapeChoice
from nodehour.serving.desk import REPLICA_SIZES, Desk, is_measured
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.speed import MOST_UTILISATION
from nodehour.serving.report import rules
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.workload import Placement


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
        target=service.wanted_tokens_per_s,
        rate=rate,
        per_node=per_node,
        gpus=gpus,
    )
    _add_placement(sheet, rules.DESK_PLACEMENT, placement, basis)


def add_plan(sheet: Worksheet, plan: ServingPlan) -> None:
    inputs, shape, placement = plan.service.inputs, plan.shape, plan.placement
    sheet.echo(inputs.engine, "tp", "pp", prefix=rules.PLAN.prefix)
    sheet.echo(inputs, "replicas", prefix=rules.PLAN.prefix)
    if inputs.engine.tp is None:
        sheet.add(rules.TP, shape.tp, gpus=shape.gpus, pp=shape.pp)
    if inputs.engine.pp is None:
        sheet.add(rules.PP, shape.pp, gpus=shape.gpus, tp=shape.tp)
    sheet.add(rules.PLAN_GPUS_PER_REPLICA, shape.gpus, tp=shape.tp, pp=shape.pp)
    fit, working = plan.choice.candidate.slots, plan.working_replicas
    (_add_rate_capacity if plan.load.is_rate else _add_user_capacity)(sheet, plan, fit)
    _add_replicas(sheet, plan)
    if not plan.choice.prefill:  # technique_lines.py adds up two pools
        _add_placement(sheet, rules.PLAN_PLACEMENT, placement, "calculated")
    if counts := plan.counts:
        gpus = (counts.expected.gpus, counts.hopeful.gpus, counts.cautious.gpus)
        rule = rules.EXPECTED_IN_POOLS if counts.expected.prefill else rules.EXPECTED_GPUS
        sheet.predict(rule, *gpus, **replicas_and_gpus(counts.expected))
        rule = rules.CAUTIOUS_IN_POOLS if counts.cautious.prefill else rules.CAUTIOUS_GPUS
        sheet.add(rule, gpus[-1], "calculated", "", **replicas_and_gpus(counts.cautious))
    sheet.add(rules.USERS_THAT_FIT, plan.users_that_fit, replicas=working, fit=fit)
    if plan.targets.names and plan.most_users:
        rule = rules.MOST_USERS_IN_POOLS if plan.choice.prefill else rules.MOST_USERS
        sheet.add(rule, plan.most_users, replicas=working, most=plan.most_users_per_replica, read=plan.most_users)
    if inputs.gpus:
        sheet.add(rules.IDLE_GPUS, max(0, inputs.gpus - plan.gpus), owned=inputs.gpus, gpus=plan.gpus)


def replicas_and_gpus(choice: ShapeChoice) -> dict[str, Any]:
    placement = choice.placement
    return {"replicas": placement.replicas, "gpus": placement.gpus_per_replica, "prefill": choice.gpus - placement.gpus}


def _add_user_capacity(sheet: Worksheet, plan: ServingPlan, fit: int) -> None:
    most, users = plan.most_users_per_replica, plan.load.users
    sheet.add(rules.MOST_USERS_PER_REPLICA, most, fit=fit, fast=most)
    if users:
        sheet.add(rules.USERS_PER_REPLICA, plan.users_per_replica, users=users, replicas=plan.working_replicas)


def _add_rate_capacity(sheet: Worksheet, plan: ServingPlan, fit: int) -> None:
    speed, busiest, most = plan.speed, plan.estimate, plan.capacity()
    if not (speed and busiest and most):
        sheet.add(rules.MOST_USERS_PER_REPLICA, 0, fit=fit, fast=0)
        return
    sustained, full = MOST_UTILISATION * speed.sustained_requests_per_s(fit), speed.at(most)
    sheet.add(rules.MOST_REQUESTS_PER_REPLICA, most, sustained=sustained, fast=most)
    for rule, users, estimate in (
        (rules.MOST_USERS_AT_RATE, plan.most_users_per_replica, full),
        (rules.USERS_PER_REPLICA_AT_RATE, plan.users_per_replica, busiest),
    ):
        sheet.add(rule, users, fit=fit, rate=estimate.load, seconds=estimate.users / estimate.load)


def _add_replicas(sheet: Worksheet, plan: ServingPlan) -> None:
    inputs, replicas, spare = plan.service.inputs, plan.placement.replicas, plan.spare_replicas
    if inputs.replicas or inputs.gpus:
        if not inputs.replicas:
            is_even = replicas == max(1, (inputs.gpus or 0) // plan.shape.gpus)
            rule = rules.REPLICAS_OWNED if is_even else rules.REPLICAS_OWNED_UNEVEN
            sheet.add(rule, replicas, owned=inputs.gpus, usable=plan.placement.gpus, gpus=plan.shape.gpus)
        if spare:
            sheet.add(rules.WORKING_OF_STATED, plan.working_replicas, replicas=replicas, spare=spare)
        return
    load, working, most = plan.load, plan.working_replicas, plan.capacity()
    if load.is_rate:
        rule = rules.WORKING_FOR_RATE if spare else rules.REPLICAS_FOR_RATE
    elif load.tokens_per_s and most:
        rule = rules.WORKING_FOR_BOTH if spare else rules.REPLICAS_FOR_BOTH
    else:
        rule = rules.WORKING if spare else rules.PLAN_REPLICAS
    sheet.add(
        rule,
        working,
        users=load.size,
        requests=load.size,
        most=most or load.size,  # where not one request fits, more replicas would not help
        target=load.tokens_per_s,
        rate=plan.choice.candidate.tokens_per_s(plan.targets, inputs.confidence),
    )
    if spare:
        sheet.add(rules.REPLICAS_WITH_SPARES, replicas, working=working, spare=spare)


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
