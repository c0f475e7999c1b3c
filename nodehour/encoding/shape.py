"""The few figures of a model that its speed and memory follow from."""

import math
import re
from typing import NamedTuple

from nodehour.catalog import Catalog
from nodehour.catalog.chosen import choose_model
from nodehour.catalog.encoder_models import encoder_models, usual_models
from nodehour.errors import InputError, quoted
from nodehour.model import Architecture
from nodehour.scenario.encoding import Encoder, Task

_BYTES_PER_VALUE = 2
_LAYER_IN_SQUARES = 12  # a layer's parameters ÷ hidden², with a feed-forward four times as wide
_HIDDEN_PER_LAYER = 48  # between BERT base, at 64, and BERT large, at 43
_DECODER_LAYER_IN_SQUARES = 16  # with cross-attention
_NO_ATTENTION_DECODER = re.compile("parakeet|ctc|rnnt|tdt", re.IGNORECASE)


class EncoderShape(NamedTuple):
    body_parameters: float  # that each token or frame of the input is multiplied by
    layers: float
    hidden: float
    weights_bytes: float
    max_tokens: int | None = None  # a longer text is read in pieces
    cache_bytes_per_token: float = 0
    decoder_layers: float = 0  # of a speech model that writes token by token
    reads_windows: bool = False  # of 30 s, however short the clip, as Whisper does

    def flops_per_token(self, tokens: float) -> float:
        return 2 * self.body_parameters + 4 * self.layers * self.hidden * min(tokens, self.max_tokens or tokens)


class ChosenEncoder(NamedTuple):
    name: str
    source: str
    parameters: float
    shape: EncoderShape
    to_confirm: tuple[str, ...] = ()


def text_shape(parameters: float, in_tables: float, layers: float | None, hidden: float | None) -> EncoderShape:
    """Returns a text model's shape. A depth or a width that is not known is taken to be in BERT's proportions."""
    body = parameters - in_tables
    squares = body / _LAYER_IN_SQUARES
    hidden = hidden or (math.sqrt(squares / layers) if layers else math.cbrt(squares * _HIDDEN_PER_LAYER))
    return EncoderShape(body, layers or squares / hidden**2, hidden, _BYTES_PER_VALUE * parameters)


def speech_shape(
    name: str, parameters: float, layers: float | None, hidden: float | None, decoder_layers: float | None
) -> EncoderShape:
    """Returns a speech model's shape. Its name tells a CTC model or a transducer, and one with a shape is a Whisper."""
    shape = text_shape(parameters, 0, layers, hidden)
    if layers and hidden and decoder_layers:
        body, cache = _LAYER_IN_SQUARES * layers * hidden**2, 2 * _BYTES_PER_VALUE * decoder_layers * hidden
        return shape._replace(
            body_parameters=body, decoder_layers=decoder_layers, cache_bytes_per_token=cache, reads_windows=True
        )
    if _NO_ATTENTION_DECODER.search(name):
        return shape
    # As many layers in the decoder as in the encoder.
    share = _LAYER_IN_SQUARES / (_LAYER_IN_SQUARES + _DECODER_LAYER_IN_SQUARES)
    half = text_shape(share * parameters, 0, None, None)
    return half._replace(weights_bytes=shape.weights_bytes, decoder_layers=half.layers)


def _shape_of(model: Architecture) -> EncoderShape:
    flops = model.forward_flops_per_token(1)
    body, weights = (flops.projections + flops.feed_forward) / 2, model.checkpoint_bytes_per_gpu()
    cache = model.kv_bytes_per_token()
    return EncoderShape(body, len(model.layers), model.hidden_size, weights, model.max_context, cache)


def choose_encoder(inputs: Encoder, task: Task, catalog: Catalog) -> ChosenEncoder:
    """Returns the model that the inputs name: a usual one, any language model of the catalogue, a config or a size."""
    path, row = f"encoding.{task}", encoder_models().get((inputs.model or "").lower())
    if row and (row.task == "speech") != (task == "speech"):
        raise InputError(f"{path}.model", f"got {quoted(row.id)}; accepted: {', '.join(usual_models(task))}")
    if row and row.parameters:
        if task == "speech":
            shape = speech_shape(row.id, row.parameters, row.layers, row.hidden, row.decoder_layers)
        else:
            shape = text_shape(row.parameters, row.table_parameters, row.layers, row.hidden)
            shape = shape._replace(max_tokens=row.max_tokens, cache_bytes_per_token=row.cache_bytes_per_token)
        return ChosenEncoder(row.id, row.source_url, row.parameters, shape)
    if task == "speech":
        given = next(name for name in ("model", "config", "parameters") if inputs.stated(name))
        accepted = f"as `model`, one of {', '.join(usual_models(task))}, with your own measured_per_s if yours differs"
        raise InputError(f"{path}.{given}", f"got {quoted(getattr(inputs, given))}; accepted: {accepted}")
    try:
        model = choose_model(inputs, catalog, path)
    except InputError as error:
        usual = f". The usual ones are {', '.join(usual_models(task))}" * bool(inputs.model)
        raise InputError(error.field, error.problem + usual) from None
    shape = text_shape(model.parameters, 0, None, None) if inputs.parameters else _shape_of(model.architecture)
    return ChosenEncoder(model.name, model.source, model.parameters, shape, model.architecture.to_confirm)
