"""A model's shape, and every count that follows from it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from types import MappingProxyType

from nodehour.model.attention import Attention, CompressedAttention, LatentAttention
from nodehour.model.feed_forward import Experts
from nodehour.model.formats import BF16, Quantisation, WeightFormat
from nodehour.model.layer import Flops, Layer, Quantisable


@lru_cache(maxsize=4096)
def _shared_instance(layer: Layer) -> Layer:
    """The one instance of all equal layers, so that they share cached counts and compare quickly."""
    return layer


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A model's shape. It is frozen, and cheap to hash and compare, so that it can key a cache.

    `tp` is the tensor-parallel size, and `element_bytes` the width of the KV cache: 2, or 1 for FP8.
    """

    family: str
    hidden_size: int
    vocab_size: int
    max_context: int | None  # None where the config gives no limit (BLOOM)
    layers: tuple[Layer, ...] = field(repr=False)
    context_before_yarn: int | None = None  # the config's own limit, where its YaRN block gives a higher one
    tied: bool = False
    labels: int | None = None  # the scores of a classifier or reward model; 0 in an embedder; None with a language head
    embedding_size: int | None = None  # where it is not the hidden size (OPT-350M)
    final_norm_vectors: int = 1  # of the hidden size, outside the layers
    extra_parameters: int = 0  # language parameters outside layers, embedding and head, such as learnt positions
    ngram_parameters: int = 0  # lookup tables, of which a token reads a few rows; they are not active
    non_language_parameters: int = 0  # vision and audio towers and their projectors
    mtp_layers: int = 0  # multi-token-prediction layers, which load only to draft tokens for speculation
    quantisation: Quantisation = field(default_factory=Quantisation)
    assumed: bool = False  # a typical shape for a bare parameter count
    to_confirm: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(map(_shared_instance, self.layers)))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        # Integers only: a string's hash differs between processes, and this value survives pickling.
        return hash((self.parameters, self.hidden_size, len(self.layers), self.quantisation.weights.bits))

    def with_doubt(self, reason: str) -> "Architecture":
        """The same model, with one more reason to confirm it."""
        return replace(self, to_confirm=(*self.to_confirm, reason))

    @cached_property
    def layer_kinds(self) -> tuple[tuple[Layer, int], ...]:
        """Each distinct layer with its count, commonest first. Sums over these are quicker than over all layers."""
        return tuple(Counter(self.layers).most_common())

    @cached_property
    def attention(self) -> Attention | LatentAttention | CompressedAttention | None:
        """The commonest attention, for its `heads` and `head_size`. Other layers may differ."""
        mixers = (layer.mixer for layer, _ in self.layer_kinds)
        return next((m for m in mixers if isinstance(m, Attention | LatentAttention | CompressedAttention)), None)

    @cached_property
    def experts(self) -> Experts | None:
        """The commonest set of experts; None in a dense model."""
        return next((layer.experts for layer, _ in self.layer_kinds if layer.experts), None)

    @property
    def embedding_parameters(self) -> int:
        """The parameters of the input token table."""
        return self.vocab_size * (self.embedding_size or self.hidden_size)

    @property
    def generates(self) -> bool:
        """Whether the model writes tokens. Embedders, reward models and classifiers do not."""
        return self.labels is None

    @property
    def logits(self) -> int:
        """The values that the head gives for one token."""
        return self.vocab_size if self.labels is None else self.labels

    @property
    def head_matrix_parameters(self) -> int:
        """The parameters that the head multiplies by, whether or not they are tied to the embedding."""
        return self.logits * (self.embedding_size or self.hidden_size)

    @property
    def head_parameters(self) -> int:
        """The parameters of the output head, which has none of its own when it is tied to the embedding."""
        return 0 if self.tied and self.generates else self.head_matrix_parameters

    @cached_property
    def parameters(self) -> int:
        """The parameters that an engine loads. It does not load multi-token-prediction layers."""
        return self.language_parameters + self.non_language_parameters

    @cached_property
    def language_parameters(self) -> int:
        return self._parameters_outside_layers + sum(n * layer.parameters for layer, n in self.layer_kinds)

    @cached_property
    def active_parameters(self) -> int:
        """The language parameters less the experts that a token skips. Embeddings are included."""
        in_layers = sum(n * layer.active_parameters for layer, n in self.layer_kinds)
        return self._parameters_outside_layers - self.ngram_parameters + in_layers

    @cached_property
    def norm_parameters(self) -> int:
        in_layers = sum(n * layer.norm_parameters for layer, n in self.layer_kinds)
        return in_layers + self.final_norm_vectors * self.hidden_size

    @cached_property
    def quantisable(self) -> Quantisable:
        by_kind = ([n * part for part in layer.quantisable] for layer, n in self.layer_kinds)
        return Quantisable(*map(sum, zip(*by_kind, strict=True)))

    @property
    def quantised_parameters(self) -> Mapping[WeightFormat, int]:
        """The parameters that the checkpoint stores below 16 bits, by format, once its exclusions are applied."""
        return MappingProxyType(self._quantised_parameters)

    def copied_parameters_per_gpu(self, tp: int) -> float:
        """The parameters that each GPU holds beyond an even share, because TP copies some matrices."""
        return sum(n * layer.copied_parameters_per_gpu(tp) for layer, n in self.layer_kinds)

    def checkpoint_bytes_per_gpu(self, tp: int = 1) -> float:
        """The bytes of weights on each GPU, with scales, zero points and copies, but no kernel's padding."""
        head_bytes = self.head_parameters * self.quantisation.head.bytes_per_parameter
        rest_bytes = 2 * (self._parameters_outside_layers - self.head_parameters + self.non_language_parameters)
        layer_bytes = sum(n * layer.checkpoint_bytes_per_gpu(tp) for layer, n in self.layer_kinds)
        return layer_bytes + (head_bytes + rest_bytes) / tp

    def kv_bytes_per_token(self, tp: int = 1, element_bytes: int = 2) -> int:
        """The cache bytes that one token adds on each GPU, as if no layer had a window."""
        return sum(n * layer.kv_bytes_per_token(tp, element_bytes) for layer, n in self.layer_kinds)

    def kv_bytes(self, tokens: int, tp: int = 1, element_bytes: int = 2) -> int:
        """The cache bytes of one sequence on each GPU. A layer with a window or a chunk keeps only that much."""
        return sum(n * layer.kv_bytes(tokens, tp, element_bytes) for layer, n in self.layer_kinds)

    @cached_property
    def state_bytes(self) -> int:
        """The bytes of fixed state that one sequence holds in recurrent layers, without an engine's padding."""
        return self.state_bytes_per_gpu(1)

    def state_bytes_per_gpu(self, tp: int) -> int:
        return sum(n * layer.state_bytes_per_gpu(tp) for layer, n in self.layer_kinds)

    def tp_problem(self, tp: int) -> str | None:
        """Why the model cannot be split over `tp` GPUs ("28 query heads do not split 8 ways"); None if it can."""
        if tp < 1:
            return "tensor parallelism needs at least one GPU"
        return next(filter(None, (layer.tp_problem(tp) for layer, _ in self.layer_kinds)), None)

    def forward_flops_per_token(self, sequence_length: int) -> Flops:
        """The forward FLOPs of one token, by part, with no saving for the causal mask. Training takes three times."""
        by_kind = ([n * f for f in layer.forward_flops_per_token(sequence_length)] for layer, n in self.layer_kinds)
        return Flops(*map(sum, zip(*by_kind, strict=True)))._replace(head=2 * self.head_matrix_parameters)

    @property
    def _parameters_outside_layers(self) -> int:
        final_norms = self.final_norm_vectors * self.hidden_size
        others = self.extra_parameters + self.ngram_parameters
        return self.embedding_parameters + self.head_parameters + final_norms + others

    @cached_property
    def _quantised_parameters(self) -> dict[WeightFormat, int]:
        counts = Counter({self.quantisation.head: self.head_parameters})
        for layer, n in self.layer_kinds:
            for matrix in layer.matrices:
                counts[matrix.format] += n * matrix.parameters
        return {stored: count for stored, count in counts.most_common() if count and stored != BF16}
