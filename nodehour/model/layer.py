"""One layer of a model, and its counts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.formats import Quantised
from nodehour.model.matrix import Matrix, Role
from nodehour.model.mixer import Mixer, uneven_split


class Quantisable(NamedTuple):
    """The parameters in the layers' linear and expert matrices. Shared experts count as feed-forward."""

    attention: int
    feed_forward: int
    experts: int

    @property
    def total(self) -> int:
        return sum(self)


class Flops(NamedTuple):
    """The forward FLOPs of one token. A multiply-add counts as two."""

    projections: int
    attention_scores: int
    attention_sum: int
    feed_forward: int
    head: int

    @property
    def total(self) -> int:
        return sum(self)


@dataclass(frozen=True, kw_only=True)
class Layer:
    """One layer: a mixer, a dense network and experts. Any may be absent, as Nemotron-H has one in each layer."""

    hidden_size: int
    mixer: Mixer | None = None
    feed_forward: FeedForward | None = None
    experts: Experts | None = None
    norm_vectors: int = 2  # of the hidden size; a LayerNorm is two, its weight and its bias
    extra_parameters: int = 0  # a family's own small additions, which stay at 16 bits
    extra_state_bytes: int = 0  # of one sequence, whole on every GPU
    quantised: tuple[Quantised, ...] = ()

    @cached_property
    def matrices(self) -> tuple[Matrix, ...]:
        """The layer's weight matrices, each with the format that the checkpoint stores it in."""
        formats = {name: group.format for group in self.quantised for name in group.matrices}
        return tuple(
            replace(matrix, format=formats[matrix.name]) if matrix.name in formats else matrix
            for part in (self.mixer, self.feed_forward, self.experts)
            if part
            for matrix in part.matrices(self.hidden_size)
        )

    @cached_property
    def norm_parameters(self) -> int:
        return self.norm_vectors * self.hidden_size + (self.mixer.norm_parameters if self.mixer else 0)

    @cached_property
    def parameters(self) -> int:
        return self._parameters_outside_matrices + sum((m.inputs + m.bias) * m.outputs * m.count for m in self.matrices)

    @cached_property
    def active_parameters(self) -> int:
        return self._parameters_outside_matrices + sum(
            (m.inputs + m.bias) * m.outputs * m.active_count for m in self.matrices
        )

    @cached_property
    def quantisable(self) -> Quantisable:
        def of(role: Role) -> int:
            return sum(matrix.parameters for matrix in self.matrices if matrix.role == role)

        return Quantisable(of("attention"), of("feed_forward"), of("experts"))

    def copied_parameters_per_gpu(self, tp: int) -> float:
        """The parameters that each GPU holds beyond an even share, because TP copies some matrices."""
        return sum(m.parameters_per_gpu(tp) - m.parameters / tp for m in self.matrices if m.max_shards)

    def checkpoint_bytes_per_gpu(self, tp: int = 1) -> float:
        """The bytes of weights on each GPU, as the checkpoint stores them, with their scales and zero points."""
        in_matrices = sum(m.parameters_per_gpu(tp) * m.format.bytes_per_parameter for m in self.matrices)
        return in_matrices + 2 * (self.parameters - sum(m.parameters for m in self.matrices)) / tp

    def kv_bytes_per_token(self, tp: int = 1, element_bytes: int = 2) -> int:
        return self.mixer.kv_bytes_per_token(tp, element_bytes) if self.mixer else 0

    def kv_bytes(self, tokens: int, tp: int = 1, element_bytes: int = 2) -> int:
        return self.mixer.kv_bytes(tokens, tp, element_bytes) if self.mixer else 0

    def state_bytes_per_gpu(self, tp: int = 1) -> int:
        return self.extra_state_bytes + (self.mixer.state_bytes_per_gpu(tp) if self.mixer else 0)

    def tp_problem(self, tp: int) -> str | None:
        # Experts are left out: where their width does not split, expert parallelism serves instead.
        width = self.feed_forward.width if self.feed_forward else 0
        return (self.mixer.tp_problem(tp) if self.mixer else None) or uneven_split(width, "feed-forward units", tp)

    def forward_flops_per_token(self, sequence_length: int) -> Flops:
        scores, weighted_sum = self.mixer.mixing_flops(sequence_length) if self.mixer else (0, 0)
        return Flops(2 * self.quantisable.attention, scores, weighted_sum, self._feed_forward_flops, head=0)

    @cached_property
    def _feed_forward_flops(self) -> int:
        return 2 * sum(matrix.active_parameters for matrix in self.matrices if matrix.role != "attention")

    @property
    def _parameters_outside_matrices(self) -> int:
        return self.norm_parameters + self.extra_parameters + (self.mixer.other_parameters if self.mixer else 0)
