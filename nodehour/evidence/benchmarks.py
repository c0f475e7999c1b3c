"""Reads a user's own serving benchmarks from a file: a tool's results as JSON, or a table of runs."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pydantic import BaseModel

from nodehour.catalog.cells import is_known
from nodehour.catalog.columns import Survey
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.catalog.table import MAX_ROWS, find_table, open_table, survey_table
from nodehour.catalog.workbook import is_workbook
from nodehour.errors import InputError, check_size, quoted
from nodehour.evidence.benchmark_run import Benchmark, at, benchmark_run
from nodehour.evidence.client_results import from_aiperf, from_guidellm
from nodehour.evidence.engine_results import from_bench_serve, from_one_batch
from nodehour.text import units
from nodehour.text.saved import json_values, saved_text

MAX_BENCHMARK_BYTES = 50_000_000  # GuideLLM keeps every request
_ACCEPTED = "accepted: a result of vLLM, SGLang, GuideLLM, AIPerf or GenAI-Perf, or a CSV of runs"
_OPENS_LIST = re.compile(r"\s*+\[\s*+[\[\]{]")  # and not a title such as "[Draft] runs"
_FIELD_OF_COLUMN = {
    "output_tokens_per_s": "tokens_per_s",
    "concurrency": "users",
    "ttft_ms": "first_token_ms",
    "tpot_ms": "token_ms",
}


class _Row(BaseModel):
    output_tokens_per_s: float | None
    model: str = ""
    chip: str = ""
    gpus: int | None = None
    engine: str = ""
    weights: str = ""
    kv_cache: str = ""
    prompt_tokens: float | None = None
    output_tokens: float | None = None
    concurrency: float | None = None
    ttft_ms: float | None = None
    tpot_ms: float | None = None


class _SweepRow(BaseModel):
    """This is a row of the summary.csv of `vllm bench sweep`, whose columns are the keys of its results."""

    output_throughput: float | None
    completed: float | None
    total_output_tokens: float | None
    total_input_tokens: float | None = None
    num_prompts: float | None = None
    failed: float | None = None
    max_concurrency: float | None = None
    request_throughput: float | None = None
    mean_ttft_ms: float | None = None
    mean_tpot_ms: float | None = None
    request_rate: str = ""  # which may be "inf"
    model_id: str = ""
    backend: str = ""


def _is_sweep(content: bytes, name: str, choices: Choices) -> bool:
    return find_table(content, name, _SweepRow, choices).fit.is_complete


def survey_benchmarks(content: bytes, name: str, choices: Choices = NO_CHOICES) -> Survey | None:
    """Returns how a table's columns would be read, or None for a tool's own layout."""
    is_tools = _json_text(content, name) or _is_sweep(content, name, choices)
    return None if is_tools else survey_table(content, name, _Row, choices)


def _json_text(content: bytes, name: str) -> str | None:
    check_size(content, name, MAX_BENCHMARK_BYTES)
    text = "" if is_workbook(content) else saved_text(content, name).rstrip()
    is_json = text.lstrip().startswith(("{", "//", "/*")) or _OPENS_LIST.match(text) or '_throughput":' in text
    return text if is_json else None


def read_benchmarks(content: bytes, name: str, choices: Choices = NO_CHOICES) -> list[Benchmark]:
    """Returns every run in the file that produced tokens, of which there is at least one."""
    if text := _json_text(content, name):
        found = list(
            islice((run for each in _json_objects(text, name) for run in _from_json(each, name)), MAX_ROWS + 1)
        )
    else:
        found = list((_from_sweep if _is_sweep(content, name, choices) else _from_csv)(content, name, choices))
    if len(found) > MAX_ROWS:
        raise InputError(name, f"it has too many runs; accepted: up to {MAX_ROWS:,}")
    if runs := [run for run in found if "tokens_per_s" in run.known]:
        return runs
    failed = sum(run.failed for run in found)
    cause = "no run in it has an output throughput above zero" + f", and {units.count(failed, 'request')} failed" * (
        failed > 0
    )
    raise InputError(name, f"{cause}; accepted: a run that completed requests")


def _json_objects(text: str, name: str) -> Iterator[Any]:
    """Yields each result. vLLM appends one object straight after another, and SGLang writes one a line."""
    for parsed in json_values(text, name):
        yield from parsed if isinstance(parsed, list) else [parsed]


def _from_json(result: Any, name: str) -> Iterable[Benchmark]:
    if isinstance(at(result, "benchmarks"), list):
        return map(from_guidellm, result["benchmarks"])
    if at(result, "output_token_throughput") is not None:
        return [from_aiperf(result)]
    if at(result, "batch_size") and (at(result, "latency") or at(result, "total_latency")):
        return [from_one_batch(result)]
    if at(result, "output_throughput") is not None:
        return [from_bench_serve(result)]
    raise InputError(name, f"it has no output throughput; {_ACCEPTED}")


def _from_sweep(content: bytes, name: str, choices: Choices) -> Iterator[Benchmark]:
    table = open_table(content, name, _SweepRow, choices)
    for record in table.records:
        row = table.typed(record)
        filled = {column: cell for column, cell in record.cells.items() if cell}
        typed = {column: value for column, value in row if column in filled}
        rate = {"request_rate": row.request_rate.replace(",", ".")} if row.request_rate else {}
        yield from_bench_serve(filled | typed | rate)


def _from_csv(content: bytes, name: str, choices: Choices) -> Iterator[Benchmark]:
    table = open_table(content, name, _Row, choices)
    for record in table.records:
        if is_known(record.cells.get("output_tokens_per_s", "")):  # a run may have timed latency alone
            row = table.typed(record).model_dump()
            if negative := [column for column, cell in row.items() if isinstance(cell, int | float) and cell < 0]:
                raise table.error(record, negative[0], f"got {quoted(row[negative[0]])}; accepted: zero or more")
            yield benchmark_run("CSV", {_FIELD_OF_COLUMN.get(column, column): cell for column, cell in row.items()})
