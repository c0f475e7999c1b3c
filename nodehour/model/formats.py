"""How weights and the KV cache are stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

FormatName = Literal["bf16", "fp8", "int8", "int4", "nvfp4", "mxfp4"]

_BITS: dict[FormatName, int] = {"bf16": 16, "fp8": 8, "int8": 8, "int4": 4, "nvfp4": 4, "mxfp4": 4}


@dataclass(frozen=True)
class WeightFormat:
    """A width, and the metadata that each group of weights carries. "bf16" stands for either 16-bit type."""

    name: FormatName
    group_size: int | None = None  # None: a scale for each tensor or channel, too small to count
    scale_bytes: int = 0
    zero_point_bits: int = 0
    block: tuple[int, int] | None = None  # the outputs and inputs that share one scale, in block FP8

    @property
    def bits(self) -> int:
        return _BITS[self.name]

    @property
    def bytes_per_parameter(self) -> float:
        """The bytes of one weight, with its share of the group's scale and zero point."""
        metadata_bytes = (self.scale_bytes + self.zero_point_bits / 8) / self.group_size if self.group_size else 0
        return self.bits / 8 + metadata_bytes


BF16 = WeightFormat("bf16")

# The usual layout of each format, for when no checkpoint states its own.
WEIGHT_FORMATS: Mapping[FormatName, WeightFormat] = MappingProxyType(
    {
        "bf16": BF16,
        "fp8": WeightFormat("fp8"),
        "int8": WeightFormat("int8"),
        "int4": WeightFormat("int4", group_size=128, scale_bytes=2, zero_point_bits=4),
        "nvfp4": WeightFormat("nvfp4", group_size=16, scale_bytes=1),
        "mxfp4": WeightFormat("mxfp4", group_size=32, scale_bytes=1),
    }
)


@dataclass(frozen=True)
class Quantised:
    """The matrices of one layer, by name, that a checkpoint stores in one format."""

    format: WeightFormat
    matrices: tuple[str, ...]


@dataclass(frozen=True)
class Quantisation:
    """What a checkpoint declares as a whole. Each `Matrix` says how it is stored itself."""

    weights: WeightFormat = BF16  # the format of most quantised parameters
    kv_cache: Literal["bf16", "fp8"] = "bf16"  # what vLLM picks when left to itself
    head: WeightFormat = BF16
    method: str = ""  # its quant_method, such as "awq" or "modelopt"; empty if it declares none
    width_doubt: str = ""  # why the weights may be narrower than the 16 bits that are counted
