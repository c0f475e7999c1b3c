"""The `vllm serve` command for one replica of a plan, and the `vllm bench serve` command that measures it."""

import re
import shlex

from nodehour.rounding import round_up
from nodehour.serving.memory import Memory
from nodehour.serving.plan import Plan
from nodehour.serving.timing import BENCHMARK_WAVES
from nodehour.units import GIB

# Requests of one length would move in step, and wait far longer for a first token than real ones do.
_LENGTHS_VARY_BY = 0.1
MODEL_PLACEHOLDER = "YOUR_MODEL"
# Anything else could be read as a flag, or is a path on its author's machine.
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def needs_other_checkpoint(plan: Plan) -> bool:
    """vLLM can quantise 16-bit weights to FP8 as it loads; any other change of format needs a checkpoint made in it."""
    stored, chosen = plan.service.model.architecture.quantisation.weights.name, plan.service.weights
    return chosen != stored and (stored, chosen) != ("bf16", "fp8")


def serve_command(plan: Plan, memory: Memory) -> str:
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
        "--max-model-len": service.inputs.context_tokens,
        "--max-num-seqs": plan.users_per_cache,
        # vLLM refuses a batch of fewer tokens than sequences.
        "--max-num-batched-tokens": max(memory.runtime.batch_tokens, plan.users_per_cache),
        "--gpu-memory-utilization": f"{engines_share:.4g}",
        "--block-size": engine.block_tokens,
        "--quantization": at_load and "fp8",
        "--kv-cache-dtype": "fp8" if memory.quantised_cache else checkpoint.kv_cache == "fp8" and "bfloat16",
        "--cpu-offload-gb": memory.offload_bytes > 0 and f"{memory.offload_bytes / GIB:.4g}",
    }
    return _lines([["vllm", "serve", _served_model(plan)], *_words(flags)])


def bench_command(plan: Plan) -> str:
    """The load that the prediction is for. Its metadata tell the importer what the result would not say."""
    service, inputs, users = plan.service, plan.service.inputs, plan.users_per_replica
    prefix = min(inputs.shared_prefix_tokens, inputs.prompt_tokens - 1)
    longest = prefix + sum(
        round_up(tokens * (1 + _LENGTHS_VARY_BY)) for tokens in (inputs.prompt_tokens - prefix, inputs.output_tokens)
    )
    varies = longest <= (service.model.architecture.max_context or longest)
    flags: dict[str, object] = {
        "--model": _served_model(plan),
        "--dataset-name": "random",
        "--random-prefix-len": prefix > 0 and prefix,
        "--random-input-len": inputs.prompt_tokens - prefix,
        "--random-output-len": inputs.output_tokens,
        "--random-range-ratio": varies and _LENGTHS_VARY_BY,
        "--ignore-eos": True,
        "--max-concurrency": users,
        "--num-prompts": BENCHMARK_WAVES * users,
        "--save-result": True,
    }
    known = {"chip": plan.chip.id, "gpus": plan.shape.gpus, "weights": service.weights, "kv_cache": service.kv_cache}
    metadata = [f"{name}={value}" for name, value in {**known, "shared_prefix_tokens": prefix}.items()]
    command = _lines([["vllm", "bench", "serve"], *_words(flags), ["--metadata", *metadata]])
    return command + (f"\n# Lengths vary, so launch the replica with --max-model-len {longest}" if varies else "")


def _served_model(plan: Plan) -> str:
    hub_id = plan.service.model.hub_id
    if needs_other_checkpoint(plan):
        return f"YOUR_{plan.service.weights.upper()}_CHECKPOINT"
    return hub_id if hub_id and _HUB_ID.fullmatch(hub_id) else MODEL_PLACEHOLDER


def _words(flags: dict[str, object]) -> list[list[str]]:
    return [[flag] if value is True else [flag, str(value)] for flag, value in flags.items() if value is not False]


def _lines(words: list[list[str]]) -> str:
    return " \\\n  ".join(map(shlex.join, words))


def _experts_split_badly(plan: Plan) -> bool:
    """Block-FP8 shards must be multiples of 128 wide; Qwen3-235B-FP8 at TP 8 gives 192."""
    model, tp = plan.service.model.architecture, plan.shape.tp
    block_fp8 = plan.service.weights == model.quantisation.weights.name == "fp8"
    return bool(block_fp8 and tp > 1 and model.experts and model.experts.width % (128 * tp))
