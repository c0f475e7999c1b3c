"""The `vllm serve` command for one replica of a plan, and the `vllm bench serve` command that measures it."""

import re
import shlex
from bisect import bisect_left

from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.memory import ReplicaMemory, memory_for
from nodehour.serving.replica.timing import BENCHMARK_WAVES
from nodehour.text.rounding import round_up
from nodehour.text.units import GIB

# Requests of one length would move in step, and wait far longer for a first token than real ones do.
_LENGTHS_VARY_BY = 0.1
_LIMIT_OVER_MEAN = 4  # the traces behind the presets have a p99 of 2 to 7 times the mean prompt
_SWING = 2  # requests that arrive at random reach about this many times their mean number
_FEWEST_REQUESTS = 200
MODEL_PLACEHOLDER = "YOUR_MODEL"
# Anything else could be read as a flag, or is a path on its author's machine.
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def needs_other_checkpoint(plan: ServingPlan) -> bool:
    """vLLM can quantise 16-bit weights to FP8 as it loads; any other change of format needs a checkpoint made in it."""
    stored, chosen = plan.service.model.architecture.quantisation.weights.name, plan.service.weights
    return chosen != stored and (stored, chosen) != ("bf16", "fp8")


def length_limit(plan: ServingPlan) -> int:
    """The longest request, or else several times the mean, within the model's limit and what a replica holds."""
    inputs = plan.service.inputs
    if inputs.longest_context_tokens:
        return inputs.longest_context_tokens
    mean = inputs.context_tokens
    wanted = max(
        mean, min(_LIMIT_OVER_MEAN * mean, plan.service.model.architecture.max_context or _LIMIT_OVER_MEAN * mean)
    )

    def is_too_long(tokens: int) -> bool:
        return not memory_for(plan.service, plan.chip, plan.shape, tokens=tokens).users_that_fit

    return mean + bisect_left(range(mean + 1, wanted + 1), True, key=is_too_long) if is_too_long(wanted) else wanted


def _sequence_limit(plan: ServingPlan, memory: ReplicaMemory) -> int:
    if not plan.load.is_rate:
        return plan.users_per_cache
    slots = memory.users_that_fit // plan.shape.caches
    return min(slots, max(memory.runtime.batch_sequences, _SWING * plan.users_per_cache))


def serve_command(plan: ServingPlan, memory: ReplicaMemory) -> str:
    """For a POSIX shell. Settings that vLLM's versions default differently are always spelled out."""
    service, shape, engine = plan.service, plan.shape, memory.engine
    checkpoint = service.model.architecture.quantisation
    at_load = service.weights != checkpoint.weights.name and not needs_other_checkpoint(plan)
    others_bytes = memory.runtime.reserved_bytes + memory.retrieval_bytes
    engines_share = engine.memory_utilisation - others_bytes / plan.chip.visible_bytes
    flags: dict[str, object] = {
        "--data-parallel-size" if shape.attention_dp else "--tensor-parallel-size": shape.tp,
        "--enable-expert-parallel": shape.attention_dp or _experts_split_badly(plan),
        "--pipeline-parallel-size": shape.pp > 1 and shape.pp,
        "--max-model-len": length_limit(plan),
        "--max-num-seqs": (sequences := _sequence_limit(plan, memory)),
        # vLLM refuses a batch of fewer tokens than sequences.
        "--max-num-batched-tokens": max(memory.runtime.batch_tokens, sequences),
        "--gpu-memory-utilization": f"{engines_share:.4g}",
        "--block-size": engine.block_tokens,
        "--quantization": at_load and "fp8",
        "--kv-cache-dtype": "fp8" if memory.quantised_cache else checkpoint.kv_cache == "fp8" and "bfloat16",
        "--cpu-offload-gb": memory.offload_bytes > 0 and f"{memory.offload_bytes / GIB:.4g}",
    }
    return _lines([["vllm", "serve", _served_model(plan)], *_words(flags)])


def bench_command(plan: ServingPlan) -> str:
    """The plan's load, within the limits of `serve_command`. Its metadata are for the importer."""
    service, inputs, users = plan.service, plan.service.inputs, plan.users_per_replica
    prefix = inputs.cached_tokens  # one prefix that every prompt shares stands for the hits
    longest = prefix + sum(
        round_up(tokens * (1 + _LENGTHS_VARY_BY)) for tokens in (inputs.prompt_tokens - prefix, inputs.output_tokens)
    )
    varies = longest <= length_limit(plan)
    rate = plan.load.is_rate and plan.estimate is not None and f"{plan.estimate.load:.4g}"
    flags: dict[str, object] = {
        "--model": _served_model(plan),
        "--dataset-name": "random",
        "--random-prefix-len": prefix > 0 and prefix,
        "--random-input-len": inputs.prompt_tokens - prefix,
        "--random-output-len": inputs.output_tokens,
        "--random-range-ratio": varies and _LENGTHS_VARY_BY,
        "--ignore-eos": True,
        "--request-rate": rate,
        "--max-concurrency": not rate and users,
        "--num-prompts": max(BENCHMARK_WAVES * users, _FEWEST_REQUESTS if rate else 1),
        "--metric-percentiles": inputs.percentile != "mean" and inputs.percentile.removeprefix("p"),
        "--save-result": True,
    }
    known = {"chip": plan.chip.id, "gpus": plan.shape.gpus, "weights": service.weights, "kv_cache": service.kv_cache}
    metadata = [f"{name}={value}" for name, value in {**known, "shared_prefix_tokens": prefix}.items()]
    return _lines([["vllm", "bench", "serve"], *_words(flags), ["--metadata", *metadata]])


def _served_model(plan: ServingPlan) -> str:
    hub_id = plan.service.model.hub_id
    if needs_other_checkpoint(plan):
        return f"YOUR_{plan.service.weights.upper()}_CHECKPOINT"
    return hub_id if hub_id and _HUB_ID.fullmatch(hub_id) else MODEL_PLACEHOLDER


def _words(flags: dict[str, object]) -> list[list[str]]:
    return [[flag] if value is True else [flag, str(value)] for flag, value in flags.items() if value is not False]


def _lines(words: list[list[str]]) -> str:
    return " \\\n  ".join(map(shlex.join, words))


def _experts_split_badly(plan: ServingPlan) -> bool:
    """Block-FP8 shards must be multiples of 128 wide; Qwen3-235B-FP8 at TP 8 gives 192."""
    model, tp = plan.service.model.architecture, plan.shape.tp
    block_fp8 = plan.service.weights == model.quantisation.weights.name == "fp8"
    return bool(block_fp8 and tp > 1 and model.experts and model.experts.width % (128 * tp))
