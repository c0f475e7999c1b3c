"""A model that is known only by its parameter count."""

import math
from dataclasses import replace
from functools import lru_cache

from nodehour.errors import InputError, quoted
from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention
from nodehour.model.feed_forward import FeedForward
from nodehour.model.layer import Layer

_FEWEST_PARAMETERS, _MOST_PARAMETERS = 1e6, 1e13
_KV_HEADS, _VOCAB_SIZE = 8, 128_256  # Llama 3's, at every size
_MOST_IN_EMBEDDINGS = 0.3  # a small model gets a smaller vocabulary

# Parameters, hidden size, query heads and feed-forward width. Rows with no model named continue the trend.
_TYPICAL_SIZES = (
    (1e6, 128, 8, 384),
    (1e7, 256, 8, 768),
    (6e7, 512, 8, 1536),
    (3.5e8, 1024, 16, 3072),
    (1.3e9, 2048, 32, 8192),  # Llama 3.2 1B
    (3.2e9, 3072, 24, 8192),  # Llama 3.2 3B
    (8e9, 4096, 32, 14336),  # Llama 3.1 8B
    (14e9, 5120, 40, 14336),
    (32e9, 5120, 40, 27648),  # Qwen2.5 32B
    (70e9, 8192, 64, 28672),  # Llama 3.1 70B
    (175e9, 12288, 96, 40960),
    (405e9, 16384, 128, 53248),  # Llama 3.1 405B
    (1.2e12, 24576, 192, 81920),
    (3e12, 32768, 256, 114688),
    (1e13, 49152, 384, 172032),
)


def typical_dense(parameters: float) -> Architecture:
    """A Llama-like shape with exactly this many parameters, marked as assumed and with no context limit."""
    if not isinstance(parameters, int | float) or not _FEWEST_PARAMETERS <= parameters <= _MOST_PARAMETERS:
        raise InputError("parameters", f"got {quoted(parameters)}; expected a number from 1 million to 10 trillion")
    return _typical_dense(round(parameters))


@lru_cache(maxsize=256)
def _typical_dense(parameters: int) -> Architecture:
    """A model as wide as the nearest typical size, whose depth, network and vocabulary make up the exact count."""
    _, hidden, heads, width = min(_TYPICAL_SIZES, key=lambda row: abs(math.log(row[0] / parameters)))
    attention = Attention(heads=heads, kv_heads=_KV_HEADS, head_size=hidden // heads, value_size=hidden // heads)
    layer = Layer(hidden_size=hidden, mixer=attention, feed_forward=FeedForward(width=width))

    in_layers = parameters - min(2 * hidden * _VOCAB_SIZE, _MOST_IN_EMBEDDINGS * parameters)
    depth = round(in_layers / layer.parameters)
    exact_width = width + (in_layers / depth - layer.parameters) / (3 * hidden)
    # A multiple of the heads, so that any TP which splits them splits this too.
    layer = replace(layer, feed_forward=FeedForward(width=round(exact_width / heads) * heads))

    vocab_size, remainder = divmod(parameters - depth * layer.parameters - hidden, 2 * hidden)
    return Architecture(
        family="llama",
        hidden_size=hidden,
        vocab_size=vocab_size,
        max_context=None,
        layers=(layer,) * depth,
        extra_parameters=remainder,
        assumed=True,
    )
