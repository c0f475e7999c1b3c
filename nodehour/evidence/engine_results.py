"""Reads the results of the benchmarks that come with vLLM and SGLang."""

from collections.abc import Mapping
from itertools import dropwhile
from typing import Any, NamedTuple

from nodehour.evidence.benchmark_run import Benchmark, at, benchmark_run, per, positive, times
from nodehour.text import units

_METADATA = ("chip", "gpus", "weights", "kv_cache", "engine", "shared_prefix_tokens")  # which our command passes
_SWEPT_LOADS = ("run_number", "max_concurrency", "request_rate", "num_prompts", "burstiness", "seed")
# SGLang's names for a quantisation, by the first of these that they contain.
_FORMAT_BY_PART = {
    "mxfp4": "mxfp4",
    "fp4": "nvfp4",
    **dict.fromkeys(("awq", "gptq", "w4a", "int4"), "int4"),
    "fp8": "fp8",
    "int8": "int8",
}


class _Server(NamedTuple):
    known: Mapping[str, Any]
    replicas: float = 1
    cautions: tuple[str, ...] = ()


def from_bench_serve(result: Mapping[str, Any]) -> Benchmark:
    """Returns a run of `vllm bench serve`, or of SGLang's benchmark, which began as its copy and keeps its names."""
    is_sglang, server = "input_throughput" in result, _sglang_server(result)
    completed, rate = positive(result.get("completed")), positive(result.get("request_rate"))
    output = per(result.get("total_output_tokens"), completed)
    is_ramped = bool(result.get("ramp_up_strategy"))
    is_paced = bool(rate) or is_ramped or result.get("request_rate") == "trace"
    users = (not is_paced and positive(result.get("max_concurrency"))) or _users_in_flight(result, output)
    backend = result.get("backend")
    given = {
        "tokens_per_s": per(result.get("output_throughput"), server.replicas),
        "model": result.get("model_id"),
        "engine": "sglang" if isinstance(backend, str) and backend.startswith("sglang") else backend,
        "users": per(users and min(users, completed or users), server.replicas),
        "prompt_tokens": per(result.get("total_input_tokens"), completed),
        "output_tokens": output,
        "first_token_ms": result.get("mean_ttft_ms"),
        "token_ms": result.get("mean_tpot_ms"),
        **server.known,
        **{name: result[name] for name in _METADATA if result.get(name)},
    }
    if result.get("dataset_name") == "generated-shared-prefix":
        mean_share = (1 + (positive(result.get("gsp_range_ratio", 1)) or 0)) / 2
        given["shared_prefix_tokens"] = times(result.get("gsp_system_prompt_len"), mean_share)
    ramp = "The rate was ramped up, so these are means over light and heavy load, and not those of any steady one."
    return benchmark_run(
        "SGLang" if is_sglang else "vLLM",
        given,
        rate=rate,
        failed=_failed(result),
        cautions=(*server.cautions, *[ramp] * is_ramped),
        variant=_swept_settings(result),
    )


def _users_in_flight(result: Mapping[str, Any], output_tokens: float | None) -> float | None:
    """Returns their mean number, as SGLang states it or else by Little's law."""
    first_ms, token_ms = (positive(result.get(f"mean_{name}_ms")) or 0 for name in ("ttft", "tpot"))
    seconds = (first_ms + token_ms * max(0, (output_tokens or 0) - 1)) / 1e3
    return positive(result.get("concurrency")) or times(seconds, result.get("request_throughput"))


def _failed(result: Mapping[str, Any]) -> float | None:
    if result.get("failed") is not None or result.get("completed") is None:
        return positive(result.get("failed"))
    return positive((positive(result.get("num_prompts")) or 0) - (positive(result["completed"]) or 0))


def _swept_settings(result: Mapping[str, Any]) -> str:
    """Returns the settings that vLLM's sweep writes after the run's number, but for those of the load."""
    swept = dropwhile(lambda name: name != "run_number", result)
    return ", ".join(f"{name}={result[name]}" for name in swept if name not in _SWEPT_LOADS)


def _sglang_server(result: Mapping[str, Any]) -> _Server:
    info = result.get("server_info")
    if not isinstance(info, dict) or not info:
        return _Server({})
    pools = [each for role in ("prefill", "decode") if isinstance(info.get(role), list) for each in info[role]]
    last = pools[-1] if pools else info
    cautions, quantisation = [], str(at(last, "quantization"))
    known = {
        "model": at(last, "model_path") or at(last, "served_model_name"),
        "engine": "sglang",
        "gpus": sum((_gpus(each) or 0) * _replicas(each) for each in pools) if pools else _gpus(info),
        "weights": next((name for part, name in _FORMAT_BY_PART.items() if part in quantisation), None),
        "kv_cache": at(last, "kv_cache_dtype"),
    }
    replicas = 1 if pools else _replicas(info)
    if pools:
        cautions.append("Prefill and decode ran on separate GPUs, which are counted together as one replica.")
    if replicas > 1:
        cautions.append(f"The server ran {units.count(replicas, 'replica')}, and these are the figures for one.")
    if at(last, "speculative_algorithm"):
        accepted = positive(result.get("accept_length"))
        gain = f", with {units.figure(accepted, 3)} tokens per step" if accepted else ""
        cautions.append(f"It used speculative decoding{gain}. The printed command does not, and would be slower.")
    return _Server(known, replicas, tuple(cautions))


def _gpus(info: Any) -> float | None:
    return times(at(info, "tp_size"), at(info, "pp_size") or 1)


def _replicas(info: Any) -> float:
    """Returns `dp_size`, unless that counts the groups of data-parallel attention, as it did before SGLang 1.0."""
    return 1 if at(info, "enable_dp_attention") else max(1, positive(at(info, "dp_size")) or 1)


def from_one_batch(result: Mapping[str, Any]) -> Benchmark:
    """Returns a run of SGLang's `one_batch` or `one_batch_server`, whose own throughputs leave out prefill."""
    users, output = result["batch_size"], result.get("output_len")
    tokens = positive(result.get("total_output_tokens")) or times(users, output)
    token_s = positive(result.get("median_decode_latency")) or per(users, result.get("output_throughput"))
    given = {
        "tokens_per_s": per(tokens, result.get("latency") or result.get("total_latency")),
        "engine": "sglang",
        "users": users,
        "prompt_tokens": result.get("input_len"),
        "output_tokens": output,
        "first_token_ms": times(result.get("last_ttft") or result.get("prefill_latency"), 1e3),
        "token_ms": times(token_s, 1e3),
        "static_batch": True,
    }
    return benchmark_run("SGLang", given, variant=result.get("run_name"))
