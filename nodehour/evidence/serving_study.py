"""Fits the model of serving speed to data/measured/serving_runs.csv."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field

from nodehour.catalog import builtin_catalog
from nodehour.errors import InputError
from nodehour.evidence.study import BatchPredictor, FittedConstant, Measure, Study, Values
from nodehour.model import FormatName
from nodehour.scenario.spelling import spelling_key
from nodehour.serving.replica.runs import BenchmarkKind, PublisherCounts, model_kind
from nodehour.serving.replica.runtime import default_batch
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.timing import BENCHMARK_WAVES, SpeedConstants, TimedReplica, Timing
from nodehour.serving.replica.weights import weights_for
from nodehour.serving.replica.work import ReplicaSetup, ReplicaWork, usual_cache, work_for
from nodehour.text import units

_PRESENT_YEAR, _OLDEST_YEAR = 2025, 2023
_VLLM_REWRITTEN = (0, 8)  # its second engine became the default; the first is one of 2024, whenever it is run
_LONG_RUN_REQUESTS = 3_000  # where a saturated run does not say
_SEQUENCE_LIMIT, _OLD_VLLM_SEQUENCE_LIMIT = 2_048, 256
# Benchmarks give the engine nearly all of the memory.
_MEMORY_SHARE, _RUNTIME_BYTES, _LEAST_CACHE_SHARE = 0.95, 3e9, 0.02
_WEIGHT_NAMES = {
    **dict.fromkeys(("fp16", "float16", "bfloat16"), "bf16"),
    **dict.fromkeys(("awq", "gptq", "w4a16"), "int4"),
    **dict.fromkeys(("fp8_e4m3", "fp8_e5m2", "mxfp8"), "fp8"),
    "w8a16": "int8",
    "fp4": "nvfp4",
}

_SHARE, _TIMES, _US = "share of peak", "×", "µs"
CONSTANTS = (
    FittedConstant("weight_bandwidth", _SHARE, "Memory bandwidth reached in reading weights", 0.8, 0.4, 1, 0.1),
    FittedConstant("cache_bandwidth", _SHARE, "The same in reading the KV cache", 0.8, 0.3, 1, 0.15),
    FittedConstant(
        "matrix_efficiency", _SHARE, "Arithmetic reached in large BF16 products on an H100", 0.7, 0.2, 1, 0.15
    ),
    FittedConstant(
        "power_limit", "exponent", "How that falls as a chip promises more TFLOPS per watt", 0.15, 0.01, 1, 0.5
    ),
    FittedConstant("attention_efficiency", _SHARE, "Arithmetic reached in attention", 0.5, 0.1, 1, 0.2),
    FittedConstant("link_efficiency", _SHARE, "Link bandwidth reached in an all-reduce", 0.6, 0.1, 1, 0.25),
    FittedConstant(
        "overlap", "exponent", "Reading and multiplying add at 1, and overlap fully at infinity", 1.5, 1, 6, 0.15
    ),
    FittedConstant(
        "low_precision_gain", "exponent", "How much of FP8's and FP4's higher peak is reached", 0.8, 0.2, 1, 0.2
    ),
    FittedConstant(
        "unpacked_bandwidth", _TIMES, "Reading weights in a format that the chip must unpack", 0.9, 0.3, 1, 0.15
    ),
    FittedConstant("unpacked_efficiency", _TIMES, "Multiplying by such weights", 0.8, 0.2, 1, 0.2),
    FittedConstant("expert_efficiency", _TIMES, "Multiplying in experts, against dense matrices", 0.7, 0.2, 1, 0.25),
    FittedConstant("unpacked_experts", _TIMES, "That again, for experts that the chip must unpack", 0.6, 0.1, 1, 0.4),
    FittedConstant(
        "half_speed_width", "hidden units", "The width on one GPU that halves a product's speed", 200, 5, 5e3, 0.7
    ),
    FittedConstant(
        "tile_tokens", "tokens", "The most by which a batch is padded to fill a product's tiles", 64, 1, 2e3, 0.7
    ),
    FittedConstant("activation_passes", "passes", "Trips of each activation through memory", 2, 0.2, 10, 0.35),
    FittedConstant(
        "routing_passes", "passes", "Trips of a token through memory for each expert it visits", 8, 1, 60, 0.5
    ),
    FittedConstant("layer_us", _US, "Small kernels in each layer of a step", 40, 5, 300, 0.25),
    FittedConstant("expert_layer_us", _US, "More in a layer with experts", 30, 1, 300, 0.25),
    FittedConstant("fine_expert_layer_us", _US, "More again where a token visits over four experts", 30, 1, 300, 0.35),
    FittedConstant("fp8_expert_layer_us", _US, "More again to quantise FP8 experts' inputs", 30, 1, 300, 0.35),
    FittedConstant("fp4_layer_us", _US, "More to cast the inputs of a layer's four products to FP4", 16, 1, 100, 0.35),
    FittedConstant("indexer_us", _US, "More in a layer that chooses the tokens it attends to", 60, 1, 500, 0.5),
    FittedConstant(
        "small_kernel_gain", "exponent", "How the small kernels quicken with memory bandwidth", 0.15, 0.001, 1, 0.7
    ),
    FittedConstant("all_reduce_us", _US, "Latency of an all-reduce between two GPUs", 8, 1, 60, 0.25),
    FittedConstant(
        "uncaptured_launch", _TIMES, "The small kernels when the CPU launches each, for a prompt", 10, 1, 80, 0.35
    ),
    FittedConstant("sequence_us", _US, "CPU time for each sequence in a step", 15, 1, 300, 0.35),
    FittedConstant("request_ms", "ms", "CPU time to admit a request", 2, 0.1, 30, 0.5),
    FittedConstant("api_ms", "ms", "From the client to the engine and back", 15, 1, 100, 0.35),
    FittedConstant("steps_waited", "steps", "What a new request waits on a busy replica", 2, 0.5, 8, 0.25),
    FittedConstant("opening_wait", "share", "Of the other prompts, waited for when all users start", 0.5, 0.1, 1, 0.25),
    FittedConstant("closing_idle", "requests", "What each user stands idle as a benchmark ends", 0.4, 0.05, 2, 0.35),
    FittedConstant("amd_bandwidth", _TIMES, "Reading and attention on AMD, against NVIDIA", 0.9, 0.3, 1.2, 0.15),
    FittedConstant("amd_matrices", _TIMES, "Multiplying on AMD, against NVIDIA", 0.7, 0.2, 1.2, 0.25),
    FittedConstant("amd_layers", _TIMES, "The time of small kernels on AMD, against NVIDIA", 1.2, 0.5, 4, 0.25),
    FittedConstant("tuned_cdna4_layers", _TIMES, "That again, for latent attention on CDNA 4 in 2026", 1, 0.3, 2, 0.7),
    FittedConstant(
        "compiled_matrices", _TIMES, "Multiplying in TensorRT-LLM, against other engines", 1.1, 0.7, 1.6, 0.15
    ),
    FittedConstant("compiled_layers", _TIMES, "The time of small kernels in TensorRT-LLM, likewise", 0.85, 0.3, 2, 0.2),
    FittedConstant("compiled_host", _TIMES, "CPU time in TensorRT-LLM, against other engines", 0.5, 0.05, 2, 0.5),
    FittedConstant("yearly_gain", "× a year", "Overheads, and AMD's kernels, for each year before 2025", 2, 1, 5, 0.25),
    FittedConstant(
        "dated_launch", "exponent", "How much of that applies to launching a prompt's kernels", 0.3, 0.01, 1, 0.7
    ),
)


def weight_name(given: Any) -> Any:
    return _WEIGHT_NAMES.get(given.lower(), given.lower()) if isinstance(given, str) else given


def engine_name(given: str) -> str:
    return re.sub(r"\W|_", "", spelling_key(given)).replace("tensorrt", "trt")


Size = Annotated[int, Field(ge=1, le=4_096)]
_Amount = Annotated[float, Field(ge=1, le=1e8)]


class ServingSettings(BaseModel, frozen=True):
    model: str
    chip: str
    gpus: Size | None = None
    tp: Size | None = None
    pp: Size = 1
    attention_dp: bool = False
    engine: str = "vllm"
    engine_version: str = ""
    year: int = _PRESENT_YEAR
    weights: Annotated[FormatName | None, BeforeValidator(weight_name)] = None
    kv_cache: str = ""
    prompt_tokens: _Amount
    output_tokens: _Amount
    load: BenchmarkKind | None = None
    concurrency: _Amount | None = None
    requests: _Amount | None = None
    latency_statistic: Literal["mean", "median", "not stated"] = "mean"

    @property
    def kind_of_load(self) -> BenchmarkKind:
        return self.load or ("closed_loop" if self.concurrency else "saturated")

    @property
    def engine_age_years(self) -> int:
        version = tuple(map(int, re.findall(r"\d{1,6}", self.engine_version)[:2]))
        first_vllm = engine_name(self.engine) == "vllm" and (0, 0) < version < _VLLM_REWRITTEN
        return max(first_vllm, _PRESENT_YEAR - max(self.year, _OLDEST_YEAR))


@dataclass(frozen=True)
class ServingCase:
    setup: ReplicaSetup
    work: ReplicaWork
    load: BenchmarkKind
    median: bool  # of the latencies, in place of their mean
    # For each copy
    users: float
    seats: float
    requests: float
    copies: float


def prepare(run: ServingSettings) -> ServingCase:
    return case_of(run, setup_of(run))


def setup_of(run: ServingSettings) -> ReplicaSetup:
    catalog, load = builtin_catalog(), run.kind_of_load
    model, chip = catalog.model(run.model, "model").architecture, catalog.chip(run.chip, "chip")
    if load != "saturated" and not run.concurrency:
        raise InputError("concurrency", f"it is blank, and a {load} run needs it")
    # With data-parallel attention, tables give TP either as the whole group or as 1.
    tp = run.tp if run.tp and not (run.attention_dp and run.tp == 1) else max(1, (run.gpus or 1) // run.pp)
    if (run.gpus or 0) % (tp * run.pp):
        raise InputError("gpus", f"got {run.gpus}; accepted: a multiple of tp × pp, which is {tp * run.pp}")
    if run.pp > len(model.layers):
        raise InputError("pp", f"got {run.pp}; accepted: up to the model's {len(model.layers)} layers")
    weights = run.weights or model.quantisation.weights.name
    # Other defaults for the cache differ between engines and their versions.
    kv_cache = run.kv_cache.lower() or (usual_cache(model, weights) if weights == "nvfp4" else "bf16")
    return ReplicaSetup(
        model=model,
        weights=weights,
        kv_cache="fp8" if kv_cache.startswith("fp8") else "bf16",
        chip=chip,
        shape=ReplicaShape(tp, run.pp, run.attention_dp and model.experts is not None),
        gpus_per_machine=chip.per_node or tp * run.pp,
        prompt_tokens=round(run.prompt_tokens),
        output_tokens=round(run.output_tokens),
        engine=engine_name(run.engine),
        engine_age_years=run.engine_age_years,
        is_current_engine=run.year > _PRESENT_YEAR,
    )


def case_of(run: ServingSettings, setup: ReplicaSetup, *, shares_prompt: bool = False) -> ServingCase:
    # Any further GPUs hold data-parallel copies behind the same endpoint.
    load, copies = run.kind_of_load, max(1, (run.gpus or 0) // setup.shape.gpus)
    users = (load != "saturated" and run.concurrency) or run.requests or _LONG_RUN_REQUESTS
    requests = max(users, run.requests or BENCHMARK_WAVES * users) if load == "closed_loop" else users
    busy = min(copies, users)
    median = run.latency_statistic == "median"
    seats = _seats(replace(setup, prompt_tokens=1) if shares_prompt else setup)
    return ServingCase(setup, work_for(setup), load, median, users / busy, seats, requests / busy, busy)


def _seats(setup: ReplicaSetup) -> float:
    """Returns how many sequences run at once: what the cache holds, up to the engine's own limit."""
    model, chip, shape = setup.model, setup.chip, setup.shape
    weights = weights_for(model, setup.weights, shape.split)
    weights_bytes = sum(count * stored.bytes_per_parameter for stored, count in weights.parameters_by_format) / shape.tp
    # The run did fit, so the label is read generously, as binary GB less what the driver keeps.
    memory_bytes = (chip.visible_gib or 0.98 * chip.memory_gb) * units.GIB
    if weights_bytes > 1.1 * memory_bytes:
        needed = units.show(weights_bytes / units.GB, "GB")
        raise InputError(
            "gpus", f"the weights alone take {needed} on each of {shape.gpus}, more than a {chip.name} has"
        )
    pool_bytes = max(_MEMORY_SHARE * memory_bytes - weights_bytes - _RUNTIME_BYTES, _LEAST_CACHE_SHARE * memory_bytes)
    # TensorRT-LLM reserves a whole reply at the start; the others grow the cache, and evict when it is full.
    tokens = setup.prompt_tokens + setup.output_tokens * (4 if setup.engine == "trtllm" else 3) // 4
    cache_bytes = model.kv_bytes(tokens, shape.attention_tp, 1 if setup.kv_cache == "fp8" else 2)
    sequence_bytes = max(1, cache_bytes + model.state_bytes_per_gpu(shape.attention_tp)) / shape.pp
    limit = _SEQUENCE_LIMIT
    if setup.engine == "vllm":
        limit = _OLD_VLLM_SEQUENCE_LIMIT if setup.engine_age_years else default_batch(chip)[1]
    return max(1, shape.caches * min(limit, pool_bytes / sequence_bytes))


def predict(case: ServingCase, constants: Values) -> Values:
    replica = TimedReplica(case.work, SpeedConstants(**constants))
    if case.load == "closed_loop":
        return timing_columns(
            replica.closed_loop(case.users, case.seats, case.requests, median=case.median), case.copies
        )
    return timing_columns(replica.all_at_once(case.requests, case.seats), case.copies)


def timing_columns(timing: Timing, copies: Any) -> dict[str, Any]:
    first_token_s, token_s, tokens_per_s = timing
    return {"output_tokens_per_s": copies * tokens_per_s, "tpot_ms": 1e3 * token_s, "ttft_ms": 1e3 * first_token_s}


def batch(cases: Sequence[ServingCase]) -> BatchPredictor:
    work = ReplicaWork(*np.array([case.work for case in cases], dtype=float).T.copy())
    loads = [
        (case.load == "closed_loop", case.median, case.users, case.seats, case.requests, case.copies) for case in cases
    ]
    closed, median, users, seats, requests, copies = np.array(loads).T.copy()

    def predict_all(constants: Values) -> dict[str, Any]:
        replica = TimedReplica(work, SpeedConstants(**constants))
        either = replica.closed_loop(users, seats, requests, median=median), replica.all_at_once(requests, seats)
        return timing_columns(Timing(*np.where(closed, *either)), copies)

    return predict_all


def _counts_of(known: Sequence[tuple[str, ServingCase]]) -> PublisherCounts:
    return PublisherCounts.of((publisher, case.setup, case.load) for publisher, case in known)


def publisher_counts() -> PublisherCounts:
    return _counts_of([(run.publisher, run.case) for run in STUDY.runs if run.case])


def spread(known: Sequence[tuple[str, ServingCase]]) -> Callable[[ServingCase], float]:
    evidence = _counts_of(known)
    return lambda case: evidence.spread(case.setup, case.load)


def describe(run: ServingSettings) -> str:
    loads = {"closed_loop": "{:,.0f} at once", "static_batch": "a batch of {:,.0f}", "saturated": "saturated"}
    load = loads[run.kind_of_load].format(run.concurrency)
    return (
        f"{units.count(run.gpus or 1, 'GPU')}, {run.engine}, {(run.weights or '').upper()}, "
        f"{run.prompt_tokens:,.0f} in and {run.output_tokens:,.0f} out, {load}"
    )


def _measure(column: str, label: str, unit: str, weight: float = 1) -> Measure:
    return Measure(column, label, unit, weight, {"aiconfigurator": f"aiconfigurator_{column}"})


STUDY = Study(
    name="serving",
    measures=(
        _measure("output_tokens_per_s", "Output tokens/s", "tokens/s"),
        _measure("tpot_ms", "Time per output token", "ms"),
        _measure("ttft_ms", "Time to first token", "ms", 0.3),  # a mean that a warm-up or one stall can double
    ),
    constants=CONSTANTS,
    settings=ServingSettings,
    prepare=prepare,
    predict=predict,
    kind=lambda case: model_kind(case.setup.model),
    describe=describe,
    set_up=("name", "chip", "engine", "engine_version", "weights", "kv_cache", "tp", "pp", "attention_dp"),
    spread=spread,
    has_outliers=True,
    batch=batch,
)
