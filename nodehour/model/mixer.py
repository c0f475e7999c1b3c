"""The base class of attention and recurrent layers. Each overrides the counts that are not zero for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from nodehour.model.matrix import Matrix


@dataclass(frozen=True, kw_only=True)
class Mixer(ABC):
    """The half of a layer that mixes tokens."""

    @abstractmethod
    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]: ...

    @abstractmethod
    def mixing_flops(self, sequence_length: int) -> tuple[int, int]:
        """One token's forward FLOPs for the scores and for the weighted sum, with no saving for the causal mask."""

    @abstractmethod
    def tp_problem(self, tp: int) -> str | None:
        """Why this cannot be split over `tp` GPUs, if it cannot."""

    @property
    def norm_parameters(self) -> int:
        return 0

    @property
    def other_parameters(self) -> int:
        """The parameters that are not in a matrix, a bias or a norm, such as convolutions and sinks."""
        return 0

    def kv_bytes_per_token(self, tp: int = 1, element_bytes: int = 2) -> int:
        """The cache bytes that one token adds on each GPU, as if the layer had no window."""
        return 0

    def kv_bytes(self, tokens: int, tp: int = 1, element_bytes: int = 2) -> int:
        """The cache bytes of one sequence on each GPU. A layer with a window keeps only that much."""
        return tokens * self.kv_bytes_per_token(tp, element_bytes)

    def state_bytes_per_gpu(self, tp: int = 1) -> int:
        """The bytes that one sequence holds on each GPU, whatever its length."""
        return 0


def uneven_split(count: int, what: str, tp: int) -> str | None:
    return f"{count} {what} do not split {tp} ways" if count % tp else None
