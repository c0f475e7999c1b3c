"""A user's own training runs, read from a CSV file with the columns of data/measured/training_runs.csv."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from nodehour.catalog import Catalog
from nodehour.catalog.columns import Survey
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.catalog.table import open_table, survey_table
from nodehour.errors import InputError
from nodehour.scenario.cluster import Layout
from nodehour.scenario.messages import validated
from nodehour.scenario.training import MeasuredTraining
from nodehour.text import units


class _OwnRunRow(BaseModel, allow_inf_nan=False):
    tokens_per_s_per_gpu: float = Field(gt=0)
    name: str | None = None
    chip: str | None = None
    gpus: int | None = None
    model: str | None = None
    parameters: float | None = None
    active_parameters: float | None = None
    method: str | None = None
    sequence_length: int | None = None
    precision: str | None = None
    stack: str | None = None
    tp: int | None = None
    cp: int | None = None
    pp: int | None = None
    ep: int | None = None
    virtual_stages: int | None = None
    micro_batch: int | None = None
    global_batch: int | None = None
    zero_stage: int | None = None
    recompute: str | None = None


@dataclass(frozen=True)
class OwnRun:
    """`measured` holds the fields of `training.measured` that the row gives; the chip and GPUs may be missing."""

    label: str
    measured: dict[str, Any]


def survey_own_runs(content: bytes, name: str, choices: Choices) -> Survey:
    return survey_table(content, name, _OwnRunRow, choices)


def read_own_runs(content: bytes, name: str, catalog: Catalog, choices: Choices = NO_CHOICES) -> list[OwnRun]:
    table = open_table(content, name, _OwnRunRow, choices)
    if not table.records:
        raise InputError(name, "it has a header and no runs; accepted: a row for each run")
    runs = []
    for record in table.records:
        row = table.typed(record)
        try:
            measured = _measured(row, catalog)
        except InputError as error:
            raise table.error(record, error.field.rpartition(".")[2], error.problem) from None
        described = (row.name or row.model, row.chip, row.gpus and units.count(row.gpus, "GPU"))
        speed = f"{units.figure(row.tokens_per_s_per_gpu)} tokens/s per GPU"
        runs.append(
            OwnRun(f"Row {record.number}: " + ", ".join(str(part) for part in (*described, speed) if part), measured)
        )
    return runs


def _measured(row: _OwnRunRow, catalog: Catalog) -> dict[str, Any]:
    given = row.model_dump(exclude={"name"}, exclude_none=True)
    if layout := {name: given.pop(name) for name in Layout.model_fields if name in given}:
        given["layout"] = layout
    if row.chip:
        given["chip"] = catalog.chip(row.chip, "chip").id
    if row.model and (row.model in catalog.models or row.parameters is None):
        given = {name: value for name, value in given.items() if not name.endswith("parameters")}
        given["model"] = catalog.model(row.model, "model").id
    else:
        given.pop("model", None)
    if (row.precision or "").lower() == "fp16":
        given["precision"] = "bf16"  # the two run at one speed
    validated(MeasuredTraining, {"chip": "to be asked", "gpus": 1} | given)
    return given
