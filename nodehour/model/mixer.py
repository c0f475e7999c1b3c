"""What every kind of attention or recurrence can be asked. A kind overrides the answers that are not zero."""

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
        """Forward FLOPs a token for the scores, and for the weighted sum. No saving is taken for the causal mask."""

    @abstractmethod
    def tp_problem(self, tp: int) -> str | None:
        """Why this cannot be split over `tp` GPUs, if it cannot."""

    @property
    def norm_parameters(self) -> int:
        return 0

    @property
    def other_parameters(self) -> int:
        """Convolutions, sinks and the like: neither a matrix, its bias nor a norm."""
        return 0

    def kv_bytes_per_token(self, tp: int = 1, element_bytes: int = 2) -> int:
        """On each GPU, ignoring any window."""
        return 0

    def kv_bytes(self, tokens: int, tp: int = 1, element_bytes: int = 2) -> int:
        """For one sequence on each GPU, capped at any window."""
        return tokens * self.kv_bytes_per_token(tp, element_bytes)

    def state_bytes_per_gpu(self, tp: int = 1) -> int:
        """What one sequence holds whatever its length."""
        return 0


def uneven_split(count: int, what: str, tp: int) -> str | None:
    return f"{count} {what} do not split {tp} ways" if count % tp else None
