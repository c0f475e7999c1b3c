"""The memory of the fullest GPU in a replica: what each part takes, and how many users fit."""

from dataclasses import dataclass
from functools import cached_property

from nodehour.catalog import Chip
from nodehour.catalog.fitted import RuntimeMemory, runtime_memory
from nodehour.scenario.engine import Engine
from nodehour.serving.replica.cache import Cache, cache_for
from nodehour.serving.replica.drafting import with_draft_layer
from nodehour.serving.replica.runtime import Runtime, all_to_all_bytes, runtime_for
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.weights import Weights, weights_for
from nodehour.text.rounding import round_down, round_up
from nodehour.text.units import GB

KV_SCALE_BYTES = 4


@dataclass(frozen=True)
class ReplicaMemory:
    """This is one GPU's memory. `users` are those in its cache: the replica's, unless attention is data-parallel."""

    chip: Chip
    engine: Engine
    shape: ReplicaShape
    weights: Weights
    cache: Cache
    runtime: Runtime
    tower_copy_bytes: float
    retrieval_bytes: float
    all_to_all_bytes: float
    quantised_cache: bool
    blocks_per_sequence: int
    shared_blocks: int

    @property
    def capacity_bytes(self) -> float:
        return self.chip.visible_bytes * self.engine.memory_utilisation

    @cached_property
    def metadata_bytes(self) -> float:
        return self.weights.metadata_bytes_per_gpu(self.engine)

    @property
    def offload_bytes(self) -> float:
        return min(self.engine.offload_gb * GB, self.weights.bytes_per_gpu)

    def blocks(self, users: int) -> int:
        return self.shared_blocks + users * (self.blocks_per_sequence - self.shared_blocks)

    def kv_uncapped_bytes(self, users: int) -> int:
        return self.blocks(users) * self.engine.block_tokens * self.cache.bytes_per_token

    def kv_capped_bytes(self, users: int) -> int:
        growing = self.blocks(users) * self.engine.block_tokens * self.cache.growing_bytes_per_token
        return growing + users * self.cache.window_bytes_per_sequence

    @property
    def caps_windows(self) -> bool:
        # DeepSeek V4's window has no uncapped form: its long-range cache is the compressed one.
        return self.engine.windows == "capped" or not self.has_capped_layers

    @property
    def has_capped_layers(self) -> bool:
        return self.cache.growing_bytes_per_token < self.cache.bytes_per_token

    def kv_data_bytes(self, users: int) -> int:
        return self.kv_capped_bytes(users) if self.caps_windows else self.kv_uncapped_bytes(users)

    @property
    def scaled_tensors(self) -> int:
        """Returns the layers or heads that keep one scale for keys and one for values."""
        by_kind = {"tensor": self.cache.layers, "head": self.cache.heads, "group": 0}
        return by_kind[self.engine.kv_scales] if self.quantised_cache else 0

    @property
    def _scale_bytes_per_value(self) -> float:
        grouped = self.quantised_cache and self.engine.kv_scales == "group"
        return KV_SCALE_BYTES / self.engine.kv_group_size if grouped else 0

    @property
    def bytes_per_token_with_scales(self) -> float:
        return self.cache.bytes_per_token * (1 + self._scale_bytes_per_value)

    def kv_scale_bytes(self, users: int) -> float:
        return 2 * self.scaled_tensors * KV_SCALE_BYTES + self.kv_data_bytes(users) * self._scale_bytes_per_value

    def state_bytes(self, users: int) -> int:
        return users * self.cache.state_bytes_per_sequence

    def block_table_bytes(self, users: int) -> int:
        return users * self.blocks_per_sequence * self.engine.block_entry_bytes

    def cache_bytes(self, users: int) -> float:
        return (
            self.kv_data_bytes(users)
            + self.kv_scale_bytes(users)
            + self.state_bytes(users)
            + self.block_table_bytes(users)
        )

    @cached_property
    def resident_bytes(self) -> float:
        """Returns the bytes that are held before any batch runs."""
        weights = (
            self.weights.bytes_per_gpu
            + self.metadata_bytes
            + self.weights.padding_bytes_per_gpu
            + self.tower_copy_bytes
        )
        runtime = self.runtime.context_bytes + self.runtime.nccl_bytes + self.runtime.reserved_bytes
        return weights - self.offload_bytes + runtime + self.retrieval_bytes + self.all_to_all_bytes

    def total_bytes(self, users: int) -> float:
        return self.resident_bytes + self.runtime.tensor_buffer_bytes(users) + self.cache_bytes(users)

    def kv_pool_bytes(self, users: int) -> int:
        return max(0, round(self.capacity_bytes - self.resident_bytes - self.runtime.tensor_buffer_bytes(users)))

    @cached_property
    def _empty_cache_bytes(self) -> float:
        return self.cache_bytes(0)

    @cached_property
    def bytes_per_user(self) -> float:
        return self.cache_bytes(1) - self._empty_cache_bytes

    def free_bytes(self, share_of_vram: float) -> float:
        """Returns the bytes that are left for users' caches and the logits."""
        fixed = self.resident_bytes + self.runtime.activation_bytes + self._empty_cache_bytes
        return self.chip.visible_bytes * share_of_vram - fixed

    def users_at(self, share_of_vram: float) -> int:
        """Returns the users that the replica holds. The logits buffer is for a default batch, and grows beyond it."""
        free, logits = self.free_bytes(share_of_vram), self.runtime.logits_bytes_per_sequence
        within_batch = (free - self.runtime.batch_sequences * logits) / self.bytes_per_user
        beyond_batch = free / (self.bytes_per_user + logits)
        return max(0, round_down(min(within_batch, beyond_batch))) * self.shape.caches

    @cached_property
    def users_that_fit(self) -> int:
        return self.users_at(self.engine.memory_utilisation)


def memory_for(
    service: Service, chip: Chip, shape: ReplicaShape, *, tokens: int | None = None, fitted: RuntimeMemory | None = None
) -> ReplicaMemory:
    """Returns the memory of the fullest GPU. `tokens` replaces the workload's context, to ask about another length."""
    inputs, engine, model = service.inputs, service.inputs.engine, service.model.architecture
    tokens = tokens or inputs.context_tokens
    blocks = round_up(tokens / engine.block_tokens)
    quantised_cache = service.kv_cache == "fp8"
    # Where engines differ, the budget takes the larger: MXFP4 padded to 256, and a whole vision tower on each GPU.
    budget = engine.runtime == "budget"
    hidden_step = 256 if budget else 128
    tower_bytes = 2 * model.non_language_parameters if budget else 0
    held, split = (with_draft_layer(model) if shape.drafts else model), shape.split
    cache = cache_for(held, split, 1 if quantised_cache else 2, blocks * engine.block_tokens)
    if shape.drafts:  # a recurrent layer keeps a state for each draft, to go back to the last one accepted
        cache = cache._replace(state_bytes_per_sequence=(1 + shape.drafts) * cache.state_bytes_per_sequence)
    return ReplicaMemory(
        chip=chip,
        engine=engine,
        shape=shape,
        weights=weights_for(held, service.weights, split, hidden_step),
        cache=cache,
        runtime=runtime_for(model, chip, engine, shape.gpus, fitted or runtime_memory()),
        tower_copy_bytes=tower_bytes * (1 - 1 / shape.attention_tp),
        retrieval_bytes=inputs.retrieval_gb * GB,
        all_to_all_bytes=all_to_all_bytes(model, shape) if shape.attention_dp else 0,
        quantised_cache=quantised_cache,
        blocks_per_sequence=blocks,
        shared_blocks=min(inputs.shared_prefix_tokens, tokens - 1) // engine.block_tokens,
    )


def checkpoint_bytes(service: Service) -> float:
    """Returns the size of one copy of the weights on disk."""
    weights = weights_for(service.model.architecture, service.weights, ReplicaShape(1, 1))
    return weights.bytes_per_gpu + weights.metadata_bytes_per_gpu(service.inputs.engine)
