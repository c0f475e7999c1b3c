"""SLMTrainBench's rows: the extract that ships, or the full catalogue by upload or download."""

import json
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from nodehour.catalog.columns import Survey
from nodehour.catalog.download import Download, Subject, download
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.catalog.table import MAX_BYTES, open_table, read_table, survey_table
from nodehour.errors import InputError

DATA_SET = "FAIRC/SLMTrainBench"
FILE_NAME = "benchmark_catalog.csv"
CREDIT = (
    "Tavish Mankash, Vardhaman Kalloli, Keshava Prasad and Deepan Muthirayan (2026), When Peak Floating-Point "
    f"Throughput Misleads, SLMTrainBench 1.0.0, CC BY 4.0, https://huggingface.co/datasets/{DATA_SET}"
)
MAX_DISTINCT = 100  # GPUs, models or contexts: the page works out, and draws, their products
_Positive = Annotated[float, Field(ge=1e-3, le=1e15)]


class BenchRun(BaseModel, frozen=True):
    gpu_name: str
    status: Literal["complete", "oom", "oom_during_model_build"]
    model_label: str = ""
    actual_unique_parameters: _Positive | None = None
    sequence_length: Annotated[int, Field(ge=1, le=10**9)] | None = None
    batch_size: Annotated[int, Field(ge=1, le=10**9)] | None = None
    stable: bool = True
    tokens_per_second: _Positive | None = None
    model_flops_utilization_pct: _Positive | None = None
    peak_allocated_gb: Annotated[float, Field(ge=0, le=1e6)] | None = None

    @model_validator(mode="after")
    def _a_complete_run_has_its_figures(self) -> Self:
        for name in BenchRun.model_fields if self.status == "complete" else ():
            if name != "stable" and not getattr(self, name):
                raise InputError(name, "it is blank, and a complete run needs it")
        return self


class BenchPrice(BaseModel, frozen=True):
    provider: str
    gpu_name: str
    usd_per_gpu_hour: float
    kind: str
    same_board: bool
    as_of: str


@cache
def extract() -> tuple[BenchRun, ...]:
    return read_table("measured/slmtrainbench.csv", BenchRun)


@cache
def prices() -> tuple[BenchPrice, ...]:
    return read_table("measured/slmtrainbench_prices.csv", BenchPrice)


def survey_runs(content: bytes, name: str, choices: Choices) -> Survey:
    return survey_table(content, name, BenchRun, choices)


def read_runs(content: bytes, name: str, choices: Choices = NO_CHOICES) -> tuple[BenchRun, ...]:
    runs = open_table(content, name, BenchRun, choices).rows()
    if not any(run.status == "complete" for run in runs):
        raise InputError(name, "it has no complete run; accepted: SLMTrainBench's benchmark_catalog.csv")
    for column in ("gpu_name", "model_label", "sequence_length"):
        if len({getattr(run, column) for run in runs}) > MAX_DISTINCT:
            raise InputError(f"{name}, column {column}", f"got too many values; accepted: up to {MAX_DISTINCT}")
    return runs


def download_runs(*, timeout_s: float = 30, endpoint: str | None = None) -> tuple[BenchRun, ...]:
    def fetch(hub: Download) -> bytes:
        from huggingface_hub import constants, hf_hub_url  # slow to import, and seldom needed

        # The file is found by name, so that it may move between the data set's folders.
        listing = hub.get(f"{endpoint or constants.ENDPOINT}/api/datasets/{DATA_SET}", "list of files", MAX_BYTES)
        paths = [each["rfilename"] for each in json.loads(listing).get("siblings", [])] if listing else []
        path = min((path for path in paths if path.rpartition("/")[2] == FILE_NAME), key=len, default=FILE_NAME)
        content = hub.get(hf_hub_url(DATA_SET, path, repo_type="dataset", endpoint=endpoint), FILE_NAME, MAX_BYTES)
        if content is None:
            raise InputError("data set", f"{FILE_NAME} was not found in {DATA_SET}; upload it instead")
        return content

    return read_runs(
        download(Subject("data set", DATA_SET, f"upload {FILE_NAME} instead"), timeout_s, fetch), FILE_NAME
    )
