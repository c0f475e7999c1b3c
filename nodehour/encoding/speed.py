"""The time that one GPU takes to read a text or a second of audio. `encoder_study` fits the constants."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from nodehour.catalog import Chip
from nodehour.encoding.shape import EncoderShape
from nodehour.serving.replica.work import bf16_flops_per_s, peak_per_watt
from nodehour.text.units import TERA

Constants = Mapping[str, float]
# A bare compiled graph, an inference server, or a Python library that runs one operation after another.
Software = Literal["graph", "server", "library"]

WINDOW_FRAMES = 1_500  # Whisper's 30 s
_BYTES_PER_VALUE = 2
_MICRO = 1e-6
_MEASURED_ARCHITECTURES = ("Ampere", "Ada Lovelace", "Hopper")
_WIDER = 1.25


class Time(NamedTuple):
    """The seconds that one item takes, by where they go."""

    matrices: float
    memory: float  # moving activations between matrix products
    other: float  # launches, the host's work and a speech model's decoder

    @property
    def per_s(self) -> float:
        return 1 / sum(self)


def _pass(shape: EncoderShape, tokens: float, chip: Chip, software: Software, constants: Constants) -> Time:
    """Returns the time of one pass over so many tokens, in a batch that is large enough to keep the GPU busy."""
    efficiency = min(1, constants["matrix_efficiency"] / peak_per_watt(chip) ** constants["power_limit"])
    matrices = tokens * shape.flops_per_token(tokens) / (bf16_flops_per_s(chip) * efficiency)
    passes = constants["activation_passes"] * (constants["unfused_passes"] if software == "library" else 1)
    moved_bytes = tokens * shape.layers * shape.hidden * _BYTES_PER_VALUE * passes
    return Time(matrices, moved_bytes / (chip.bandwidth_tb_s * TERA), 0)


def text_time(
    shape: EncoderShape, tokens: float, batch: float, chip: Chip, software: Software, constants: Constants
) -> Time:
    """Returns the time for one text of a batch."""
    on_gpu, host = _pass(shape, tokens, chip, software, constants), tokens * constants["token_us"] * _MICRO
    # A server prepares the next batch while the GPU works, and a library waits for each in turn.
    waits = {"graph": 0, "server": max(0, host - sum(on_gpu)), "library": host}[software]
    return on_gpu._replace(other=waits + shape.layers * constants["layer_us"] * _MICRO / batch)


def speech_time(shape: EncoderShape, chip: Chip, constants: Constants) -> Time:
    """Returns the time for one second of audio, in short clips through a library, which is all that was measured."""
    clip_s = constants["clip_s"]
    frames = WINDOW_FRAMES if shape.reads_windows else constants["frames_per_s"] * clip_s
    clip = _pass(shape, frames, chip, "library", constants)
    other = shape.decoder_layers * constants["decoder_layer_us"] + shape.reads_windows * constants["window_host_us"]
    return Time(clip.matrices / clip_s, clip.memory / clip_s, other * _MICRO)


def is_like_a_measured_chip(chip: Chip) -> bool:
    return chip.architecture.startswith(_MEASURED_ARCHITECTURES)


def spread(chip: Chip) -> float:
    """Returns how many times wider than usual the range is on this chip, in logarithms."""
    return 1 if is_like_a_measured_chip(chip) else _WIDER
