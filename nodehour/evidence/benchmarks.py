"""Reads a user's own serving benchmarks: the results of vLLM, SGLang, GuideLLM and AIPerf, or a CSV of runs."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pydantic import BaseModel

from nodehour.catalog.cells import is_known
from nodehour.catalog.columns import Survey
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.catalog.table import MAX_ROWS, open_table, survey_table
from nodehour.catalog.workbook import is_workbook
from nodehour.errors import InputError, check_size, quoted
from nodehour.evidence.serving_study import engine_name, weight_name
from nodehour.scenario.engine import ENGINES, KV_CACHES
from nodehour.scenario.fields import field_spec
from nodehour.scenario.serving import MeasuredServing
from nodehour.text import units
from nodehour.text.saved import json_values, saved_text

MAX_BENCHMARK_BYTES = 50_000_000  # GuideLLM keeps every request
_ACCEPTED = "accepted: a result of vllm bench serve, SGLang's bench_serving, GuideLLM or AIPerf, or a CSV of runs"
_MS_IN = {"ms": 1, "s": 1e3, "sec": 1e3, "us": 1e-3, "ns": 1e-6}
_OPENS_LIST = re.compile(r"\s*+\[\s*+[\[\]{]")  # and not a title such as "[Draft] runs"
_COUNTS = ("gpus", "users", "prompt_tokens", "output_tokens")


@dataclass(frozen=True)
class Benchmark:
    tool: str
    known: Mapping[str, Any]  # those fields of `MeasuredServing` that the file gives; the user is asked for the rest
    cautions: tuple[str, ...] = ()

    def __str__(self) -> str:
        known = self.known
        parts = [units.show(known["tokens_per_s"], "tokens/s")]
        if "users" in known:
            parts.append(f"{units.count(known['users'], 'user')} at once")
        if "prompt_tokens" in known and "output_tokens" in known:
            parts.append(f"{known['prompt_tokens']:,} tokens in and {known['output_tokens']:,} out")
        return ", ".join([*parts, *(known[name] for name in ("model", "chip") if name in known)])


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


def survey_benchmarks(content: bytes, name: str, choices: Choices = NO_CHOICES) -> Survey | None:
    """How a table's columns would be read, or None for a tool's JSON."""
    return None if _json_text(content, name) else survey_table(content, name, _Row, choices)


def _json_text(content: bytes, name: str) -> str | None:
    check_size(content, name, MAX_BENCHMARK_BYTES)
    text = "" if is_workbook(content) else saved_text(content, name).rstrip()
    is_json = text.lstrip().startswith(("{", "//", "/*")) or _OPENS_LIST.match(text) or '_throughput":' in text
    return text if is_json else None


def read_benchmarks(content: bytes, name: str, choices: Choices = NO_CHOICES) -> list[Benchmark]:
    """Every run in the file that produced tokens; there is at least one."""
    if text := _json_text(content, name):
        found = list(
            islice((run for each in _json_objects(text, name) for run in _from_json(each, name)), MAX_ROWS + 1)
        )
    else:
        found = list(_from_csv(content, name, choices))
    if len(found) > MAX_ROWS:
        raise InputError(name, f"it has too many runs; accepted: up to {MAX_ROWS:,}")
    if runs := [run for run in found if "tokens_per_s" in run.known]:
        return runs
    raise InputError(name, "no run in it has an output throughput above zero; accepted: a run that completed requests")


def _json_objects(text: str, name: str) -> Iterator[Any]:
    """vLLM appends one object straight after another, and SGLang writes one a line."""
    for parsed in json_values(text, name):
        yield from parsed if isinstance(parsed, list) else [parsed]


def _from_json(result: Any, name: str) -> Iterable[Benchmark]:
    if isinstance(_at(result, "benchmarks"), list):
        return map(_from_guidellm, result["benchmarks"])
    if _at(result, "output_token_throughput") is not None:
        return [_from_aiperf(result)]
    if _at(result, "output_throughput") is not None:
        return [_from_bench_serve(result)]
    raise InputError(name, f"it has no output throughput; {_ACCEPTED}")


def _from_bench_serve(result: Mapping[str, Any]) -> Benchmark:
    """SGLang's benchmark began as a copy of vLLM's, and keeps its names."""
    sglang = "input_throughput" in result
    completed, rate = _number(result.get("completed")), _number(result.get("request_rate"))
    prompt, output = (_per(result.get(f"total_{side}_tokens"), completed) for side in ("input", "output"))
    first_ms, token_ms = _number(result.get("mean_ttft_ms")), _number(result.get("mean_tpot_ms"))
    users = None if rate else _number(result.get("max_concurrency"))
    if not users:
        # Little's law gives the mean number in flight.
        seconds = ((first_ms or 0) + (token_ms or 0) * max(0, (output or 0) - 1)) / 1e3
        users = _number(result.get("concurrency")) or seconds * (_number(result.get("request_throughput")) or 0)
    return _benchmark(
        "SGLang" if sglang else "vLLM",
        rate,
        _number(result.get("failed")),
        # The printed command passes these as metadata.
        **{name: result.get(name) for name in ("chip", "gpus", "weights", "kv_cache", "shared_prefix_tokens")},
        tokens_per_s=result["output_throughput"],
        model=result.get("model_id"),
        engine=result.get("backend"),
        users=min(users, completed or users),
        prompt_tokens=prompt,
        output_tokens=output,
        first_token_ms=first_ms,
        token_ms=token_ms,
    )


def _from_guidellm(run: Any) -> Benchmark:
    def mean(metric: str) -> Any:
        return _at(run, "metrics", metric, "successful", "mean")

    strategy = _at(run, "config", "strategy") or _at(run, "args", "strategy")
    return _benchmark(
        "GuideLLM",
        _number(_at(strategy, "rate")),
        _number(_at(run, "metrics", "request_totals", "errored")),
        tokens_per_s=mean("output_tokens_per_second"),
        model=_at(run, "config", "backend", "model"),
        users=_at(strategy, "streams") or mean("request_concurrency"),
        prompt_tokens=mean("prompt_token_count"),
        output_tokens=mean("output_token_count"),
        first_token_ms=mean("time_to_first_token_ms"),
        token_ms=mean("inter_token_latency_ms"),  # its "time per output token" includes the first
    )


def _from_aiperf(result: Mapping[str, Any]) -> Benchmark:
    def mean_ms(metric: str) -> float | None:
        mean, unit = _number(_at(result, metric, "avg")), _MS_IN.get(str(_at(result, metric, "unit")))
        return mean * unit if mean and unit else None

    load, models = _at(result, "input_config", "loadgen"), _at(result, "input_config", "endpoint", "model_names")
    return _benchmark(
        "AIPerf",
        _number(_at(load, "request_rate")),
        _number(_at(result, "error_request_count", "avg")),
        tokens_per_s=_at(result, "output_token_throughput", "avg"),
        model=models[0] if isinstance(models, list) and models else None,
        users=_at(load, "concurrency") or _at(result, "effective_concurrency", "avg"),
        prompt_tokens=_at(result, "input_sequence_length", "avg"),
        output_tokens=_at(result, "output_sequence_length", "avg"),
        first_token_ms=mean_ms("time_to_first_token"),
        token_ms=mean_ms("inter_token_latency"),
    )


def _from_csv(content: bytes, name: str, choices: Choices) -> Iterator[Benchmark]:
    table = open_table(content, name, _Row, choices)
    renamed = {
        "output_tokens_per_s": "tokens_per_s",
        "concurrency": "users",
        "ttft_ms": "first_token_ms",
        "tpot_ms": "token_ms",
    }
    for record in table.records:
        if is_known(record.cells.get("output_tokens_per_s", "")):  # a run may have timed latency alone
            row = table.typed(record).model_dump()
            if negative := [column for column, cell in row.items() if isinstance(cell, int | float) and cell < 0]:
                raise table.error(record, negative[0], f"got {quoted(row[negative[0]])}; accepted: zero or more")
            yield _benchmark("CSV", None, None, **{renamed.get(column, column): cell for column, cell in row.items()})


def _benchmark(tool: str, request_rate: float | None, failed: float | None, **given: Any) -> Benchmark:
    choices: dict[str, tuple[Callable[[str], str], Mapping[str, str]]] = {
        "engine": (engine_name, ENGINES),
        "weights": (weight_name, field_spec(MeasuredServing, "weights").choices),
        "kv_cache": (weight_name, KV_CACHES),
    }
    known: dict[str, Any] = {}
    for name, value in given.items():
        if name in choices:
            usual_name, accepted = choices[name]
            known[name] = usual_name(value) if isinstance(value, str) and usual_name(value) in accepted else None
        elif name in ("model", "chip"):
            known[name] = " ".join(value.split())[:200] if isinstance(value, str) and value.isprintable() else None
        elif number := _number(value):
            known[name] = max(1, round(number)) if name in _COUNTS or name.endswith("_tokens") else _rounded(number)
    cautions = []
    if request_rate:
        cautions.append(
            f"Requests were paced at {units.figure(request_rate, 3)} a second, so this may be the load that was "
            "offered, not the most that the replica can do."
        )
    if failed:
        cautions.append(f"{units.count(failed, 'request')} failed.")
    return Benchmark(tool, {name: value for name, value in known.items() if value}, tuple(cautions))


def _at(node: Any, *path: str) -> Any:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def _number(given: Any) -> float | None:
    """None unless it is finite and above zero. Metadata and an unlimited rate arrive as text."""
    try:
        number = math.nan if isinstance(given, bool) else float(given)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 < number < math.inf else None


def _per(total: Any, count: float | None) -> float | None:
    return (_number(total) or 0) / count if count else None


def _rounded(number: float) -> float:
    """Six digits keep a link short."""
    return units.significant(number, 6)
