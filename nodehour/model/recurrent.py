"""The kinds of layer that hold a fixed state for each sequence in place of a KV cache."""

from abc import abstractmethod
from dataclasses import dataclass

from nodehour.model.matrix import Matrix
from nodehour.model.mixer import Mixer, uneven_split


@dataclass(frozen=True, kw_only=True)
class Recurrent(Mixer):
    """A mixer with a short convolution, whose last inputs are kept at 16 bits, and a recurrent state."""

    kernel: int
    state_element_bytes: int = 2

    @abstractmethod
    def _channels_per_gpu(self, tp: int) -> int: ...

    @property
    @abstractmethod
    def _state_elements(self) -> int: ...

    def state_bytes_per_gpu(self, tp: int = 1) -> int:
        convolution_bytes = self._channels_per_gpu(tp) * (self.kernel - 1) * 2
        return convolution_bytes + self._state_elements * self.state_element_bytes // tp

    def mixing_flops(self, sequence_length: int) -> tuple[int, int]:
        """The FLOPs to update the state and to read it. Each takes one multiply-add per element."""
        return 2 * self._state_elements, 2 * self._state_elements


@dataclass(frozen=True, kw_only=True)
class ShortConvolution(Recurrent):
    """A gated convolution with no other state, as in LFM2."""

    width: int
    bias: bool = False

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        return (
            Matrix("in_proj", "attention", hidden_size, 3 * self.width, self.bias),
            Matrix("out_proj", "attention", self.width, hidden_size, self.bias),
        )

    @property
    def other_parameters(self) -> int:
        return self.width * (self.kernel + self.bias)

    def tp_problem(self, tp: int) -> str | None:
        return uneven_split(self.width, "convolution channels", tp)

    def _channels_per_gpu(self, tp: int) -> int:
        return self.width // tp

    @property
    def _state_elements(self) -> int:
        return 0


@dataclass(frozen=True, kw_only=True)
class Mamba(Recurrent):
    """A Mamba layer, with the three inner norms that Jamba adds."""

    width: int
    state_size: int
    step_rank: int
    bias: bool = False
    convolution_bias: bool = True

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        return (
            Matrix("in_proj", "attention", hidden_size, 2 * self.width, self.bias),
            Matrix("x_proj", "attention", self.width, self.step_rank + 2 * self.state_size),
            Matrix("dt_proj", "attention", self.step_rank, self.width, bias=True),
            Matrix("out_proj", "attention", self.width, hidden_size, self.bias),
        )

    @property
    def norm_parameters(self) -> int:
        return self.step_rank + 2 * self.state_size

    @property
    def other_parameters(self) -> int:
        """The parameters of the convolution, A and D."""
        return self.width * (self.kernel + self.convolution_bias + self.state_size + 1)

    def tp_problem(self, tp: int) -> str | None:
        return uneven_split(self.width, "Mamba channels", tp)

    def _channels_per_gpu(self, tp: int) -> int:
        return self.width // tp

    @property
    def _state_elements(self) -> int:
        return self.width * self.state_size


@dataclass(frozen=True, kw_only=True)
class Mamba2(Recurrent):
    """A Mamba-2 layer."""

    heads: int
    head_size: int
    state_size: int
    groups: int
    bias: bool = False
    convolution_bias: bool = True

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        width = self.heads * self.head_size
        return (
            Matrix("in_proj", "attention", hidden_size, width + self._channels_per_gpu(1) + self.heads, self.bias),
            Matrix("out_proj", "attention", width, hidden_size, self.bias),
        )

    @property
    def norm_parameters(self) -> int:
        return self.heads * self.head_size

    @property
    def other_parameters(self) -> int:
        """The parameters of the convolution, and of each head's A, D and step bias."""
        return self._channels_per_gpu(1) * (self.kernel + self.convolution_bias) + 3 * self.heads

    def tp_problem(self, tp: int) -> str | None:
        # A lone group is copied to every GPU (Granite 4.0).
        group_problem = uneven_split(self.groups, "Mamba groups", tp) if self.groups > 1 else None
        return uneven_split(self.heads, "Mamba heads", tp) or group_problem

    def _channels_per_gpu(self, tp: int) -> int:
        return self.heads * self.head_size // tp + 2 * max(1, self.groups // tp) * self.state_size

    @property
    def _state_elements(self) -> int:
        return self.heads * self.head_size * self.state_size


@dataclass(frozen=True, kw_only=True)
class LinearAttention(Recurrent):
    """Gated DeltaNet, or Kimi Delta Attention, which decays each channel on its own."""

    key_heads: int
    value_heads: int
    key_size: int
    value_size: int
    channel_decay: bool = False
    low_rank_gate: bool = False

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        values = self.value_heads * self.value_size

        def projection(name: str, outputs: int, low_rank: bool = False) -> tuple[Matrix, ...]:
            if not low_rank:
                return (Matrix(name, "attention", hidden_size, outputs),)
            return (
                Matrix(f"{name}_down", "attention", hidden_size, self.key_size, max_shards=1),
                Matrix(f"{name}_up", "attention", self.key_size, outputs),
            )

        return (
            *projection("in_proj_qkv", self._channels_per_gpu(1)),
            *projection("in_proj_z", values, self.low_rank_gate),
            *projection("in_proj_b", self.value_heads),
            *projection("in_proj_a", self._decays, self.channel_decay),
            Matrix("out_proj", "attention", values, hidden_size),
        )

    @property
    def norm_parameters(self) -> int:
        return self.value_size

    @property
    def other_parameters(self) -> int:
        """The parameters of the convolution, A and the decay's bias."""
        return self._channels_per_gpu(1) * self.kernel + self.value_heads + self._decays

    def tp_problem(self, tp: int) -> str | None:
        key_problem = uneven_split(self.key_heads, "linear-attention key heads", tp)
        return key_problem or uneven_split(self.value_heads, "linear-attention value heads", tp)

    @property
    def _decays(self) -> int:
        return self.value_heads * (self.key_size if self.channel_decay else 1)

    def _channels_per_gpu(self, tp: int) -> int:
        return (2 * self.key_heads * self.key_size + self.value_heads * self.value_size) // tp

    @property
    def _state_elements(self) -> int:
        return self.value_heads * self.key_size * self.value_size
