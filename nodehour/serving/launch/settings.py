"""What any engine must be told to run one replica of a plan."""

import json
import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from nodehour.model import Architecture, CompressedAttention, LatentAttention
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.memory import ReplicaMemory, memory_for
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.work import usual_cache
from nodehour.text.rounding import round_up

PORT = 8000
_LIMIT_OVER_MEAN = 4  # the traces behind the presets have a p99 of 2 to 7 times the mean prompt
_PEAK_OVER_MEAN = 2  # requests that arrive at random reach about this many times their mean number
# Anything else could be read as a flag, or is a path on its author's machine.
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
# Neither vLLM 0.36 nor transformers 5.27 has both the config and the tokenizer of these families.
_WITH_OWN_CODE = frozenset(
    ("baichuan", "bailing_moe", "chatglm", "hunyuan", "internlm2", "mimo", "minicpm", "nemotron-nas")
) | {"kimi_k2", "kimi_k25", "kimi_k3"}
_SPARSE_BLOCK_TOKENS, _COMPRESSED_BLOCK_TOKENS = 64, 256


def quantises_at_load(service: Service) -> bool:
    """Returns whether the engine makes FP8 weights from 16-bit ones as it loads, which vLLM and SGLang can."""
    stored = service.model.architecture.quantisation.weights.name
    return (stored, service.weights) == ("bf16", "fp8") and service.inputs.engine.name != "trtllm"


def needs_other_checkpoint(service: Service) -> bool:
    return service.weights != service.model.architecture.quantisation.weights.name and not quantises_at_load(service)


def runs_checkpoints_code(model: Architecture) -> bool:
    return model.family in _WITH_OWN_CODE


@dataclass(frozen=True)
class Launch:
    """These are the settings for one replica of a plan whose memory holds its users."""

    plan: ServingPlan
    memory: ReplicaMemory

    @property
    def model(self) -> Architecture:
        return self.plan.service.model.architecture

    @property
    def engine(self) -> str:
        return self.memory.engine.name

    @property
    def shape(self) -> ReplicaShape:
        """Returns the replica's shape. A prefill worker is given the drafts of the workers that it feeds."""
        return self.memory.shape._replace(drafts=self.plan.shape.drafts)

    @property
    def prefill(self) -> "Launch | None":
        """Returns the settings for a prefill worker, if the plan has any."""
        pool = self.plan.choice.prefill
        memory = pool and pool.worker.candidate.memory
        return Launch(self.plan, memory) if memory else None

    @property
    def nodes(self) -> int:
        pool = self.plan.choice.prefill if self.shape.pool == "prefill" else None
        return round_up(self.shape.gpus / (pool.placement.gpus_per_machine if pool else self.plan.search.per_machine))

    @property
    def gpus_per_node(self) -> int:
        return self.shape.gpus // self.nodes

    @property
    def checkpoint(self) -> str:
        """Returns the model's Hugging Face id, or a placeholder where it has none or is in another format."""
        service = self.plan.service
        if needs_other_checkpoint(service):
            return f"YOUR_{service.weights.upper()}_CHECKPOINT"
        hub_id = service.model.hub_id
        return hub_id if hub_id and _HUB_ID.fullmatch(hub_id) else "YOUR_MODEL"

    @property
    def overrides_fp8_cache(self) -> bool:
        """Returns whether the plan has a 16-bit cache where the engine, left to itself, would take FP8."""
        return usual_cache(self.model, self.plan.service.weights) == "fp8" and not self.memory.quantised_cache

    @cached_property
    def length_limit(self) -> int:
        """Returns the longest request, or else several times the mean, within the model's limit and what fits."""
        plan, inputs = self.plan, self.plan.service.inputs
        if inputs.longest_context_tokens:
            return inputs.longest_context_tokens
        mean = inputs.context_tokens
        wanted = max(mean, min(_LIMIT_OVER_MEAN * mean, self.model.max_context or _LIMIT_OVER_MEAN * mean))

        def is_too_long(tokens: int) -> bool:
            pools = filter(None, (plan.memory, self.prefill.memory if self.prefill else None))
            return not all(
                memory_for(plan.service, each.chip, each.shape, tokens=tokens).users_that_fit for each in pools
            )

        if not is_too_long(wanted):
            return wanted
        return mean + bisect_left(range(mean + 1, wanted + 1), True, key=is_too_long)

    @property
    def context_override(self) -> str | None:
        """Returns the JSON that raises the config's limit to its YaRN block's, which vLLM and SGLang do not do."""
        model = self.model
        if not model.context_before_yarn or self.length_limit <= model.context_before_yarn:
            return None
        limit = {"max_position_embeddings": model.max_context}
        return json.dumps({"text_config": limit} if model.non_language_parameters else limit)

    @cached_property
    def sequences(self) -> int:
        """Returns the most requests that run at once in each of the replica's caches."""
        plan, memory = self.plan, self.memory
        slots = memory.users_that_fit // self.shape.caches
        if self.shape.pool == "prefill":
            return min(slots, memory.runtime.batch_sequences)
        if not plan.load.is_rate:
            return plan.users_per_cache
        return min(slots, max(memory.runtime.batch_sequences, _PEAK_OVER_MEAN * plan.users_per_cache))

    @property
    def batch_tokens(self) -> int:
        """Returns the most tokens in a step, which engines want to be no fewer than the sequences."""
        whole_prompt = 0 if self.model.generates else self.length_limit  # an encoder cannot read one in parts
        return max(self.memory.runtime.batch_tokens, self.sequences * (1 + self.shape.drafts), whole_prompt)

    @property
    def block_tokens(self) -> int | None:
        """Returns the cache's block if it is stated and the model's attention takes it. Otherwise the engine picks."""
        engine, attention = self.memory.engine, self.model.attention
        is_sparse = isinstance(attention, LatentAttention) and attention.top_tokens
        step = _SPARSE_BLOCK_TOKENS if is_sparse else 1
        step = _COMPRESSED_BLOCK_TOKENS if isinstance(attention, CompressedAttention) else step
        return engine.block_tokens if engine.stated("block_tokens") and engine.block_tokens % step == 0 else None

    @property
    def bytes_kept_for_others(self) -> float:
        """Returns the GPU memory that other programs take, which the engine must leave."""
        return self.memory.runtime.reserved_bytes + self.memory.retrieval_bytes
