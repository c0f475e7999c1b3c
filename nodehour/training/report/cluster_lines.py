"""The layout, its traffic, the site and its failures, written down as lines."""

from typing import Any

from nodehour.result.worksheet import Worksheet
from nodehour.scenario.cluster import Topology
from nodehour.scenario.fields import field_spec
from nodehour.text.rounding import round_up
from nodehour.text.units import GB, SECONDS_PER_HOUR
from nodehour.training.failures import HARDWARE_SHARE, Failures, failures_of
from nodehour.training.layout.memory import parameters_held
from nodehour.training.layout.search import LayoutChoice
from nodehour.training.layout.setup import trained_parameters
from nodehour.training.layout.speed import bubble_share
from nodehour.training.layout.split import FULL, RECOMPUTES, Split
from nodehour.training.layout.traffic import data_bytes_per_parameter, ring_factor, traffic_of
from nodehour.training.report import cluster_rules as rules
from nodehour.training.run import TrainingRun
from nodehour.workload import Footprint

SMALLEST_MARGIN = 1e-3  # below it, a share of the margin means nothing


def add_layout(sheet: Worksheet, run: TrainingRun, layout: LayoutChoice) -> None:
    inputs, split = run.job.inputs, layout.split
    figures: dict[str, Any] = split._asdict() | {"recompute": RECOMPUTES[int(split.recompute)]}
    for name, rule in rules.SEARCHED.items():
        if inputs.layout.stated(name):
            sheet.assume(rule.key, rule.label, figures[name], rule.unit, "stated")
        elif name != "ep" or run.job.architecture.experts:
            sheet.add(rule, figures[name], found=figures[name])
    batch, idle = int(split.global_batch), float(bubble_share(split.pp, split.micro_batches, split.virtual_stages))
    sheet.add(rules.COPY_WITH_EXPERTS if split.ep > 1 else rules.COPY, int(split.copy_gpus), **figures)
    sheet.add(rules.DATA_PARALLEL, int(split.dp), gpus=run.gpus, **figures)
    if inputs.layout.global_batch:
        sheet.assume(rules.BATCH.key, rules.BATCH.label, batch, "", "stated")
    else:
        sheet.add(rules.BATCH, batch, rounds=int(split.micro_batches), **figures)
    sheet.add(rules.STEP_TOKENS, batch * inputs.sequence_length, batch=batch, sequence=inputs.sequence_length)
    sheet.add(rules.MICRO_BATCHES, int(split.micro_batches), batch=batch, **figures)
    is_starved = split.virtual_stages > 1 and split.micro_batches < split.pp
    sheet.add(rules.STARVED_BUBBLE if is_starved else rules.BUBBLE, idle, **figures)
    sheet.add(rules.SPEEDUP, float(split.pp) * (1 - idle), idle=idle, **figures)
    sheet.add(rules.RING, float(ring_factor(split.dp)), **figures)
    _add_traffic(sheet, run, split)


def _add_traffic(sheet: Worksheet, run: TrainingRun, split: Split) -> None:
    shape, _, recipe = setup = run.problem.setup
    held = parameters_held(setup, split)
    figures = split._asdict() | {
        "passes": 2 + (split.recompute == FULL),
        "layers": held.layers,
        "tokens": split.micro_batches * split.micro_batch * recipe.sequence_length / split.cp,
        "hidden": shape.hidden,
        "kv_width": shape.kv_width,
        "routes": shape.routes,
        "width": data_bytes_per_parameter(setup, split),
        "dense": held.dense,
        "experts": held.experts,
        "replicas": split.replicas,
        "expert_replicas": split.expert_replicas,
    }
    operands: dict[str, Any] = {name: float(figure) for name, figure in figures.items()}
    for kind, flow in traffic_of(setup, split, held)._asdict().items():
        if flow.sent_bytes:
            sent, time = rules.TRAFFIC[kind]
            sheet.add(sent, float(flow.sent_bytes) / GB, **operands)
            sheet.add(time, float(flow.seconds), traffic=float(flow.sent_bytes) / GB, rate=float(flow.bytes_per_s) / GB)


def add_site(sheet: Worksheet, run: TrainingRun, footprint: Footprint | None) -> None:
    site, hardware = run.job.inputs.site, run.problem.setup.hardware
    failures = failures_of(run.problem.setup, run.gpus, site)
    in_use = site.model_copy(
        update={
            "network_gbps": hardware.network_bytes_per_s * 8 / GB,
            "servers_per_rack": hardware.servers_per_rack,
            "racks_per_pod": hardware.racks_per_pod,
            "write_gb_per_s": failures.write_gb_per_s,
        }
    )
    for name, value in in_use:
        field = field_spec(Topology, name)
        if value is not None:
            sheet.assume(f"cluster.{name}", field.label, value, field.unit, site.basis(name))
    pods = round_up(run.gpus / hardware.pod_gpus)
    sheet.add(rules.PODS, pods, nodes=run.nodes, servers=hardware.servers_per_rack, per_pod=hardware.racks_per_pod)
    if watts := run.chip.power_w:
        sheet.add(rules.GPU_POWER, run.gpus * watts / 1_000, gpus=run.gpus, watts=watts)
    if footprint:
        for rule, figure in ((rules.RACKS, footprint.racks), (rules.POWER, footprint.kw)):
            sheet.add(rule, figure, "to_confirm" if footprint.is_estimated else "calculated", site=figure)
    else:
        servers = hardware.servers_per_rack
        sheet.add(
            rules.RACKS_AS_LAID_OUT, round_up(run.nodes / servers), "to_confirm", nodes=run.nodes, servers=servers
        )
    _add_failures(sheet, run, failures)


def _add_failures(sheet: Worksheet, run: TrainingRun, failures: Failures) -> None:
    inputs, setup, checkpoint_gb = run.job.inputs, run.problem.setup, failures.checkpoint_bytes / GB
    hours: dict[str, Any] = {
        "between": failures.hours_between,
        "save": failures.save_hours,
        "restart": failures.restart_hours,
        "interval": failures.interval_hours,
        "repair": failures.repair_hours,
    }
    sheet.add(rules.BETWEEN, failures.hours_between, rate=inputs.site.stops_per_1000_node_days, gpus=run.gpus)
    sheet.add(rules.STOPS, run.wall_clock_hours / failures.hours_between, wall_clock=run.wall_clock_hours, **hours)
    width = setup.recipe.weight_bytes + setup.recipe.optimiser_bytes
    sheet.add(rules.CHECKPOINT, checkpoint_gb, trained=trained_parameters(setup.shape, setup.recipe), width=width)
    save_s = failures.save_hours * SECONDS_PER_HOUR
    sheet.add(rules.SAVE, save_s, checkpoint=checkpoint_gb, write=failures.write_gb_per_s)
    minutes = inputs.site.checkpoint_minutes
    sheet.add(rules.STATED_INTERVAL if minutes else rules.INTERVAL, failures.interval_hours, minutes=minutes, **hours)
    sheet.add(rules.EFFECTIVE, failures.effective_share, **hours)
    sheet.add(rules.EXTRA_TIME, failures.extra_time, effective=failures.effective_share)
    if inputs.margin >= SMALLEST_MARGIN:
        sheet.add(
            rules.MARGIN_TAKEN, failures.extra_time / inputs.margin, extra=failures.extra_time, margin=inputs.margin
        )
    sheet.add(rules.IN_REPAIR, failures.nodes_in_repair, hardware=HARDWARE_SHARE, **hours)
    sheet.add(rules.SPARES, failures.spare_nodes, in_repair=failures.nodes_in_repair)
