"""The kinds of attention that keep a cache for each token."""

from dataclasses import dataclass
from typing import Literal

from nodehour.model.matrix import Matrix
from nodehour.model.mixer import Mixer, uneven_split

_SCALE_BLOCK, _SCALE_BYTES = 128, 4  # sparse attention's FP8 caches keep an FP32 scale for each 128 values


@dataclass(frozen=True, kw_only=True)
class Indexer:
    """The small attention that picks the tokens for sparse attention (DeepSeek V3.2). Every GPU caches its keys."""

    heads: int
    head_size: int
    tokens_per_key: int = 1  # more where neighbouring tokens are pooled into one key
    fp8: bool = True  # whether its keys are FP8 or 16-bit, whatever the main cache is

    @property
    def bytes_per_token(self) -> int:
        """The bytes that one token adds to the cache of keys."""
        key_bytes = _scaled_fp8_bytes(self.head_size) if self.fp8 else 2 * self.head_size
        return -(-key_bytes // self.tokens_per_key)

    def flops(self, tokens: int) -> int:
        """The FLOPs to score this many earlier tokens."""
        return 2 * (tokens // self.tokens_per_key) * self.heads * self.head_size

    def query_matrices(self, hidden_size: int, query_inputs: int) -> tuple[Matrix, ...]:
        return (
            _copied("indexer.wq_b", query_inputs, self.heads * self.head_size),
            _copied("indexer.weights_proj", hidden_size, self.heads),
        )


@dataclass(frozen=True, kw_only=True)
class Attention(Mixer):
    """Multi-head, grouped or multi-query attention, over all tokens, a sliding window or a chunk."""

    heads: int
    kv_heads: int
    head_size: int
    value_size: int
    window: int | None = None
    chunked: bool = False  # the window is a fixed chunk, not a sliding one (Llama 4)
    qkv_bias: bool = False
    output_bias: bool = False
    qk_norm: Literal["head", "full"] | None = None  # one weight vector for all heads, or one across them
    output_gate: bool = False  # Qwen3-Next
    sinks: bool = False  # a learnt logit for each head (gpt-oss)
    keys_are_values: bool = False  # no V matrix, though vLLM still caches both (Gemma 4)
    # "shared" reads an earlier layer's cache (Gemma 4 E2B); "image" attends to an image, not the text (Llama 3.2).
    # "uncached" attends to its own keys and keeps none, as an encoder does.
    source: Literal["own", "shared", "image", "uncached"] = "own"
    top_tokens: int | None = None  # sparse attention reads only this many tokens (MiniMax-M3)
    indexer: Indexer | None = None

    def kv_heads_per_gpu(self, tp: int) -> int:
        return max(1, self.kv_heads // tp)

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        def reading(name: str, outputs: int, max_shards: int | None = None) -> Matrix:
            return Matrix(name, "attention", hidden_size, outputs, self.qkv_bias, max_shards=max_shards)

        found = [reading("q_proj", self.heads * self.head_size)]
        if self.source != "shared":
            found.append(reading("k_proj", self.kv_heads * self.head_size, self.kv_heads))
            if not self.keys_are_values:
                found.append(reading("v_proj", self.kv_heads * self.value_size, self.kv_heads))
        if self.output_gate:
            found.append(reading("output_gate", self.heads * self.value_size))
        if self.indexer:
            found.append(_copied("indexer.wq", hidden_size, self.indexer.heads * self.indexer.head_size))
            found.append(_copied("indexer.wk", hidden_size, self.indexer.head_size))
        return (*found, Matrix("o_proj", "attention", self.heads * self.value_size, hidden_size, self.output_bias))

    @property
    def norm_parameters(self) -> int:
        if self.qk_norm == "full":
            return (self.heads + self.kv_heads) * self.head_size
        if self.qk_norm == "head":
            return self.head_size * (1 if self.source == "shared" else 2)
        return 0

    @property
    def other_parameters(self) -> int:
        """The sinks, and the indexer's two norms."""
        return (self.heads if self.sinks else 0) + (2 * self.indexer.head_size if self.indexer else 0)

    def mixing_flops(self, sequence_length: int) -> tuple[int, int]:
        seen = 0 if self.source == "image" else self._within_window(sequence_length)
        seen = min(seen, self.top_tokens or seen)
        choosing = self.indexer.flops(sequence_length) if self.indexer else 0
        return 2 * seen * self.heads * self.head_size + choosing, 2 * seen * self.heads * self.value_size

    def kv_bytes_per_token(self, tp: int = 1, element_bytes: int = 2) -> int:
        if self.source != "own":
            return 0
        index_bytes = self.indexer.bytes_per_token if self.indexer else 0
        return self.kv_heads_per_gpu(tp) * (self.head_size + self.value_size) * element_bytes + index_bytes

    def kv_bytes(self, tokens: int, tp: int = 1, element_bytes: int = 2) -> int:
        return self._within_window(tokens) * self.kv_bytes_per_token(tp, element_bytes)

    def tp_problem(self, tp: int) -> str | None:
        kv_problem = uneven_split(self.kv_heads, "KV heads", tp) if tp % self.kv_heads else None
        return uneven_split(self.heads, "query heads", tp) or kv_problem

    def _within_window(self, tokens: int) -> int:
        return min(tokens, self.window or tokens)


@dataclass(frozen=True, kw_only=True)
class LatentAttention(Mixer):
    """Multi-head latent attention: one small vector a token, whole on every GPU."""

    heads: int
    query_rank: int | None
    kv_rank: int
    plain_size: int  # the part of a key without rotary position
    rotary_size: int
    value_size: int
    bias: bool = False
    output_gate: bool = False  # Kimi K3
    expanded_cache: bool = False  # vLLM caches MiniCPM3's whole keys, and values padded to match
    top_tokens: int | None = None  # sparse attention reads only this many tokens
    indexer: Indexer | None = None  # None in a sparse layer that reuses an earlier choice (GLM-5.2)

    @property
    def head_size(self) -> int:
        return self.plain_size + self.rotary_size

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        queries, values = self.heads * self.head_size, self.heads * self.value_size
        if self.query_rank:
            found = [
                _copied("q_a_proj", hidden_size, self.query_rank, self.bias),
                Matrix("q_b_proj", "attention", self.query_rank, queries),
            ]
        else:
            found = [Matrix("q_proj", "attention", hidden_size, queries)]
        found += [
            _copied("kv_a_proj_with_mqa", hidden_size, self.kv_rank + self.rotary_size, self.bias),
            Matrix("kv_b_proj", "attention", self.kv_rank, self.heads * self.plain_size + values),
            Matrix("o_proj", "attention", values, hidden_size, self.bias),
        ]
        if self.output_gate:
            found.append(Matrix("g_proj", "attention", hidden_size, values))
        if self.indexer:
            found += self.indexer.query_matrices(hidden_size, self.query_rank or hidden_size)
            found.append(_copied("indexer.wk", hidden_size, self.indexer.head_size))
            if self.indexer.tokens_per_key > 1:  # GLM-5.3-Flash weighs the tokens that it pools
                found.append(_copied("indexer.compressor.gate", hidden_size, self.indexer.head_size))
        return tuple(found)

    @property
    def other_parameters(self) -> int:
        """The position biases of an indexer that pools tokens."""
        indexer = self.indexer
        return indexer.tokens_per_key * indexer.head_size if indexer and indexer.tokens_per_key > 1 else 0

    @property
    def norm_parameters(self) -> int:
        return (self.query_rank or 0) + self.kv_rank + (2 * self.indexer.head_size if self.indexer else 0)

    def mixing_flops(self, sequence_length: int) -> tuple[int, int]:
        seen = min(sequence_length, self.top_tokens or sequence_length)
        choosing = self.indexer.flops(sequence_length) if self.indexer else 0
        return 2 * seen * self.heads * self.head_size + choosing, 2 * seen * self.heads * self.value_size

    def kv_bytes_per_token(self, tp: int = 1, element_bytes: int = 2) -> int:
        if self.expanded_cache:
            return max(1, self.heads // tp) * 2 * self.head_size * element_bytes
        if self.top_tokens and element_bytes == 1:  # the rotary part stays at 16 bits: 656 bytes, not 576
            entry_bytes = _scaled_fp8_bytes(self.kv_rank) + 2 * self.rotary_size
        else:
            entry_bytes = (self.kv_rank + self.rotary_size) * element_bytes
        return entry_bytes + (self.indexer.bytes_per_token if self.indexer else 0)

    def tp_problem(self, tp: int) -> str | None:
        return uneven_split(self.heads, "query heads", tp)


@dataclass(frozen=True, kw_only=True)
class CompressedAttention(Mixer):
    """DeepSeek V4: one KV head over a short window, plus one compressed entry for each `ratio` earlier tokens."""

    heads: int
    head_size: int
    rotary_size: int
    query_rank: int
    output_rank: int
    output_groups: int
    window: int
    ratio: int | None = None  # None: the window alone
    top_tokens: int | None = None
    indexer: Indexer | None = None

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        queries, grouped = self.heads * self.head_size, self.output_groups * self.output_rank
        found = [
            _copied("wq_a", hidden_size, self.query_rank),
            Matrix("wq_b", "attention", self.query_rank, queries),
            _copied("wkv", hidden_size, self.head_size),
            Matrix("wo_a", "attention", queries // self.output_groups, grouped),
            Matrix("wo_b", "attention", grouped, hidden_size),
        ]
        for name, size in self._compressors:
            found += [_copied(f"{name}.{part}", hidden_size, size * self._overlap) for part in ("wkv", "wgate")]
        if self.indexer:
            found += self.indexer.query_matrices(hidden_size, self.query_rank)
        return tuple(found)

    @property
    def norm_parameters(self) -> int:
        return self.query_rank + self.head_size + sum(size for _, size in self._compressors)

    @property
    def other_parameters(self) -> int:
        """A sink for each head, and each compressor's position biases."""
        return self.heads + sum((self.ratio or 0) * size * self._overlap for _, size in self._compressors)

    def mixing_flops(self, sequence_length: int) -> tuple[int, int]:
        entries = sequence_length // self.ratio if self.ratio else 0
        seen = min(sequence_length, self.window) + min(entries, self.top_tokens or entries)
        choosing = self.indexer.flops(entries) if self.indexer else 0
        return 2 * seen * self.heads * self.head_size + choosing, 2 * seen * self.heads * self.head_size

    def kv_bytes_per_token(self, tp: int = 1, element_bytes: int = 2) -> int:
        """The bytes that one token adds to the compressed entries, which alone grow with the sequence."""
        return -(-self._compressed_bytes(element_bytes) // self.ratio) if self.ratio else 0

    def kv_bytes(self, tokens: int, tp: int = 1, element_bytes: int = 2) -> int:
        entries = tokens // self.ratio if self.ratio else 0
        window_bytes = min(tokens, self.window) * self._entry_bytes(element_bytes)
        return window_bytes + entries * self._compressed_bytes(element_bytes)

    def tp_problem(self, tp: int) -> str | None:
        return uneven_split(self.heads, "query heads", tp) or uneven_split(self.output_groups, "output groups", tp)

    @property
    def _compressors(self) -> list[tuple[str, int]]:
        own = [("compressor", self.head_size)] if self.ratio else []
        return own + ([("indexer.compressor", self.indexer.head_size)] if self.indexer else [])

    @property
    def _overlap(self) -> int:
        """The multiple of the compressors' width: 2 in layers with an indexer, which compress overlapping spans."""
        return 2 if self.indexer else 1

    def _entry_bytes(self, element_bytes: int) -> int:
        if element_bytes != 1:
            return self.head_size * element_bytes
        # FP8 values, a 16-bit rotary part and a scale byte for each 64 of the head: 584 bytes.
        return self.head_size + self.rotary_size + -(-self.head_size // 64)

    def _compressed_bytes(self, element_bytes: int) -> int:
        return self._entry_bytes(element_bytes) + (self.indexer.bytes_per_token if self.indexer else 0)


def _copied(name: str, inputs: int, outputs: int, bias: bool = False) -> Matrix:
    return Matrix(name, "attention", inputs, outputs, bias, max_shards=1)


def _scaled_fp8_bytes(values: int) -> int:
    return values + -(-values // _SCALE_BLOCK) * _SCALE_BYTES
