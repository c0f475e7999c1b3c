"""Reads the results of benchmark clients that work with any engine: GuideLLM, AIPerf and GenAI-Perf."""

from collections.abc import Mapping
from typing import Any

from nodehour.evidence.benchmark_run import Benchmark, at, benchmark_run, positive, times

_MS_IN = {"ms": 1, "s": 1e3, "sec": 1e3, "us": 1e-3, "ns": 1e-6}


def from_guidellm(run: Any) -> Benchmark:
    """Returns one benchmark of a report. Its throughput and users count the requests that the run's end cut short."""

    def mean(metric: str, among: str = "successful") -> Any:
        return at(run, "metrics", metric, among, "mean") or at(run, "metrics", metric, "successful", "mean")

    strategy = at(run, "config", "strategy") or at(run, "args", "strategy")
    totals = at(run, "metrics", "request_totals") or at(run, "request_totals")
    given = {
        "tokens_per_s": mean("output_tokens_per_second", "total"),
        "model": at(run, "config", "backend", "model") or at(run, "worker", "backend_model"),
        "users": at(strategy, "streams") or mean("request_concurrency", "total"),
        "prompt_tokens": mean("prompt_token_count"),
        "output_tokens": mean("output_token_count"),
        "first_token_ms": mean("time_to_first_token_ms"),
        "token_ms": mean("inter_token_latency_ms"),  # its "time per output token" includes the first
    }
    return benchmark_run("GuideLLM", given, rate=positive(at(strategy, "rate")), failed=positive(at(totals, "errored")))


def from_aiperf(result: Mapping[str, Any]) -> Benchmark:
    """Returns a run of AIPerf, or of GenAI-Perf, whose metrics it keeps."""

    def mean_ms(metric: str) -> float | None:
        return times(at(result, metric, "avg"), _MS_IN.get(str(at(result, metric, "unit"))))

    config = result.get("input_config")
    load = _load(config)
    rate = positive(at(load, "rate") or at(load, "request_rate"))
    is_closed_loop = not rate and at(load, "type") in (None, "concurrency")
    in_flight = times(at(result, "request_throughput", "avg"), mean_ms("request_latency"), 1e-3)
    given = {
        "tokens_per_s": at(result, "output_token_throughput", "avg"),
        "model": _model(config),
        "users": (is_closed_loop and at(load, "concurrency"))
        or at(result, "effective_concurrency", "avg")
        or in_flight,
        "prompt_tokens": at(result, "input_sequence_length", "avg"),
        "output_tokens": at(result, "output_sequence_length", "avg"),
        "shared_prefix_tokens": _prefix_tokens(config),
        "first_token_ms": mean_ms("time_to_first_token"),
        "token_ms": mean_ms("inter_token_latency"),
    }
    doubts = {
        "Requests followed a schedule, so this may be only the load that was offered.": not (rate or is_closed_loop),
        "The run was cancelled before its end.": result.get("was_cancelled") is True,
    }
    is_genai_perf = at(config, "perf_analyzer") or at(config, "subcommand")
    return benchmark_run(
        "GenAI-Perf" if is_genai_perf else "AIPerf",
        given,
        rate=rate,
        failed=positive(at(result, "error_request_count", "avg")),
        cautions=(text for text, holds in doubts.items() if holds),
    )


def _load(config: Any) -> Any:
    """Returns the part of the config that sets the load, or None where the figures are of several phases."""
    if isinstance(phases := at(config, "phases"), list):  # from AIPerf 0.9 on
        measured = [each for each in phases if not at(each, "exclude_from_results") and at(each, "kind") != "warmup"]
        return measured[0] if len(measured) == 1 else None
    return at(config, "loadgen") or at(config, "perf_analyzer", "stimulus") or config


def _model(config: Any) -> str | None:
    """Returns the served name, unless that is an alias and the tokenizer has a Hugging Face id."""
    places: tuple[tuple[str | int, ...], ...] = (
        ("models", "items", 0, "name"),
        ("endpoint", "model_names", 0),
        ("model_names", 0),
        ("model", 0),
        ("tokenizer", "name"),
    )
    names = [name for place in places if isinstance(name := at(config, *place), str) and name]
    return next((name for name in names if name.count("/") == 1), names[0] if names else None)


def _prefix_tokens(config: Any) -> Any:
    pool = at(config, "datasets", 0, "prefix_prompts")
    earlier = at(config, "input", "prompt", "prefix_prompt") or at(config, "input", "prefix_prompt")
    shared = pool or earlier
    has_pool = at(shared, "pool_size") or at(shared, "num")
    return at(shared, "length") if has_pool else at(shared, "shared_system_length")
