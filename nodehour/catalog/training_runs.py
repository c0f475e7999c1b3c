"""Published training runs: steady speeds, and the GPU-hours of whole runs."""

import csv
from functools import cache

from pydantic import BaseModel

from nodehour.catalog.paths import DATA
from nodehour.catalog.table import read_table
from nodehour.scenario.training_software import Stack


class TrainingBenchmark(BaseModel, frozen=True):
    publisher: str
    source_url: str
    name: str
    active_parameters: float
    experts: int | None = None
    sequence_length: int
    chip: str
    gpus: int
    precision: str
    stack: Stack
    tokens_per_s_per_gpu: float


class WholeRun(BaseModel, frozen=True):
    name: str
    credit: str
    parameters: float
    active_parameters: float
    tokens: float
    tokens_are: str = ""
    sequence_length: int | None = None
    chip: str
    gpus: int | None = None
    gpu_hours: float
    days: float | None = None
    leaves_out_downtime: bool = False
    source_url: str


@cache
def training_runs() -> tuple[TrainingBenchmark, ...]:
    """Returns the published runs. Every sizing needs them, so they skip the checks that `read_table` makes."""
    with (DATA / "measured/training_runs.csv").open(encoding="utf-8-sig", newline="") as file:
        return tuple(
            TrainingBenchmark.model_validate(row | {"experts": row["experts"] or None}) for row in csv.DictReader(file)
        )


@cache
def whole_runs() -> tuple[WholeRun, ...]:
    return read_table("measured/whole_runs.csv", WholeRun)
