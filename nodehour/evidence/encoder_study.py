"""The throughput of embedders and speech-to-text models against measured runs."""

import re
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from nodehour.catalog import Chip, builtin_catalog
from nodehour.encoding import speed
from nodehour.encoding.shape import EncoderShape, speech_shape, text_shape
from nodehour.errors import InputError
from nodehour.evidence.study import FittedConstant, Measure, Study, Values, one_by_one

MEASURES = (
    Measure("items_per_s", "Texts/s", "texts/s"),
    Measure("audio_seconds_per_s", "Audio seconds/s", "× real time", range_from="items_per_s"),
    # These two repeat the first.
    Measure("input_tokens_per_s", "Tokens/s", "tokens/s", weight=0.01, range_from="items_per_s"),
    Measure("latency_ms", "A batch's time", "ms", weight=0.01, range_from="items_per_s", is_inverse=True),
)
CONSTANTS = (
    FittedConstant("matrix_efficiency", "share", "Of an H100's BF16 peak, in matrix products", 0.7, 0.2, 1, 0.15),
    FittedConstant("power_limit", "exponent", "How that falls with more TFLOPS per watt", 0.15, 0.01, 1, 0.5),
    FittedConstant("activation_passes", "passes", "Over a layer's hidden vector, in GPU memory", 20, 1, 200, 0.7),
    FittedConstant("unfused_passes", "ratio", "Those passes in a Python library, against a server", 3, 1, 20, 0.7),
    FittedConstant("layer_us", "µs", "A layer's launches, once per batch", 40, 1, 500, 0.7),
    FittedConstant("token_us", "µs", "The host's work for a token", 1, 0.05, 20, 0.7),
    FittedConstant("clip_s", "s", "The audio in a clip", 10, 2, 30, 0.5),
    FittedConstant("frames_per_s", "1/s", "That a speech model with no window reads", 25, 5, 100, 0.7),
    FittedConstant("decoder_layer_us", "µs", "A decoder's layer, per second of audio", 100, 5, 2_000, 1),
    FittedConstant("window_host_us", "µs", "The host's work for Whisper, per second of audio", 1_000, 50, 20_000, 1),
)
_USUAL_BATCH = 32
_LIBRARY = re.compile("transformers|pytorch|^$", re.IGNORECASE)


class EncoderSettings(BaseModel, frozen=True, allow_inf_nan=False):
    task: Literal["embedding", "encoder_forward", "reranking", "guard", "speech_to_text"]
    parameters: float = Field(ge=1e5, le=1e13)
    chip: str
    name: str = ""
    embedding_parameters: float = Field(0, ge=0)
    layers: int | None = Field(None, ge=1, le=10_000)
    decoder_layers: int | None = Field(None, ge=0, le=10_000)
    hidden: int | None = Field(None, ge=1, le=1_000_000)
    gpus: int = Field(1, ge=1, le=1_000_000)
    engine: str = ""
    input_tokens: float | None = Field(None, ge=1, le=1e7)
    max_input_tokens: float | None = Field(None, ge=1, le=1e7)
    batch: int = Field(_USUAL_BATCH, ge=1, le=1_000_000)


class EncoderCase(NamedTuple):
    row: EncoderSettings
    shape: EncoderShape
    chip: Chip
    tokens: float | None  # None for speech
    software: speed.Software


def _prepare(row: EncoderSettings) -> EncoderCase:
    chip = builtin_catalog().chip(row.chip, "chip")
    if row.task == "speech_to_text":
        shape = speech_shape(row.name, row.parameters, row.layers, row.hidden, row.decoder_layers)
        return EncoderCase(row, shape, chip, None, "library")
    if not (tokens := row.input_tokens or row.max_input_tokens):
        raise InputError("input_tokens", "missing; accepted: the mean length of a text, or else max_input_tokens")
    if row.embedding_parameters >= row.parameters:
        raise InputError("embedding_parameters", "got all of the parameters or more; accepted: a part of them")
    shape = text_shape(row.parameters, row.embedding_parameters, row.layers, row.hidden)
    served: speed.Software = "library" if _LIBRARY.search(row.engine) else "server"
    return EncoderCase(row, shape, chip, tokens, "graph" if row.task == "encoder_forward" else served)


def _predict(case: EncoderCase, constants: Values) -> dict[str, float]:
    row, shape, chip, tokens, software = case
    if tokens is None:
        return {"audio_seconds_per_s": row.gpus * speed.speech_time(shape, chip, constants).per_s}
    per_s = speed.text_time(shape, tokens, row.batch, chip, software, constants).per_s
    items = row.gpus * per_s
    return {"items_per_s": items, "input_tokens_per_s": items * tokens, "latency_ms": 1_000 * row.batch / per_s}


def _spread(case: EncoderCase) -> float:
    """Returns the range's widening. A run that gives only its longest text may have read far shorter ones."""
    return speed.spread(case.chip) * (2 if case.tokens and not case.row.input_tokens else 1)


def _describe(row: EncoderSettings) -> str:
    if row.task == "speech_to_text":
        return f"speech, {row.engine}"
    length = f"{row.input_tokens:,.0f}" if row.input_tokens else f"up to {row.max_input_tokens or 0:,.0f}"
    batch = [f"batch of {row.batch:,}"] * ("batch" in row.model_fields_set)
    return ", ".join([f"{length} tokens", *batch, row.engine or "software not stated"])


STUDY = Study(
    name="encoder",
    measures=MEASURES,
    constants=CONSTANTS,
    settings=EncoderSettings,
    prepare=_prepare,
    predict=_predict,
    kind=lambda case: f"text, {case.software}" if case.tokens else "speech",
    kind_title="Input and software",
    describe=_describe,
    set_up=("name", "chip", "engine"),
    spread=lambda _known: _spread,
    batch=one_by_one(_predict, MEASURES),
)
