"""One weight matrix of a layer: the unit that is counted, quantised, split and given LoRA adapters."""

from dataclasses import dataclass
from typing import Literal

from nodehour.model.formats import BF16, WeightFormat

# "attention" covers Mamba and linear layers; "feed_forward" covers shared experts; "experts" are the routed ones.
# Routers are never quantised.
Role = Literal["attention", "feed_forward", "experts", "router"]


@dataclass(frozen=True)
class Matrix:
    name: str
    role: Role
    inputs: int
    outputs: int
    bias: bool = False
    count: int = 1  # one for each expert
    active_count: int = 1  # how many of those a token passes through
    max_shards: int | None = None  # tensor parallelism splits it at most this many ways, and copies it beyond
    format: WeightFormat = BF16

    @property
    def parameters(self) -> int:
        """The matrix's parameters without its bias, which stays at 16 bits."""
        return self.inputs * self.outputs * self.count

    @property
    def active_parameters(self) -> int:
        return self.inputs * self.outputs * self.active_count

    def parameters_per_gpu(self, tp: int) -> float:
        return self.parameters / min(tp, self.max_shards or tp)
