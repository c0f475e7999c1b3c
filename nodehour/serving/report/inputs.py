"""A serving workload's inputs, as lines."""

from functools import cache, partial

from nodehour.catalog import Chip
from nodehour.catalog.chosen import record_chip, record_model, without_folder
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.serving import PRESET_FIELDS, MeasuredServing
from nodehour.serving.replica.service import Service
from nodehour.serving.report import (
    speed_tables,
)
from nodehour.serving.report.checkpoint_findings import check_checkpoint
from nodehour.serving.report.request_log import add_request_log

PLAN_INPUTS = (
    "preset",
    *PRESET_FIELDS,
    "shared_prefix_tokens",
    "longest_context_tokens",
    "response",
    "percentile",
    "confidence",
    "redundancy",
)


def record_inputs(sheet: Worksheet, service: Service, chip: Chip) -> None:
    inputs = service.inputs
    record_model(sheet, service.model)
    check_checkpoint(sheet, service)
    record_chip(sheet, inputs, chip, "memory_gb", "bandwidth_tb_s", "per_node", "per_workstation")
    sheet.assume("serving.weights", "Weights", service.weights.upper(), "", inputs.basis("weights"))
    sheet.echo(inputs, "headroom", *filter(inputs.stated, ("target_tokens_per_s", "users")))
    sheet.echo(inputs, "first_token_s", "user_tokens_per_s")
    sheet.echo(inputs, "gpus", "gpus_per_machine", *filter(inputs.stated, ["hours"]))
    add_request_log(sheet, inputs)
    if inputs.measured:
        names = (name for name in MeasuredServing.model_fields if name != "other_loads")
        name = inputs.measured.model
        shown = inputs.measured.model_copy(update={"model": name and without_folder(name, service.model)})
        sheet.echo(shown, *names, prefix="serving.measured")
    if service.measured and service.measured.other_loads:
        sheet.tables["measured_loads"] = cache(partial(speed_tables.measured_loads, service))
