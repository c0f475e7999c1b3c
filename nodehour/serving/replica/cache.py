"""The KV cache and recurrent state on the fullest GPU of a replica."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from nodehour.model import Architecture, Attention, Layer
from nodehour.serving.replica.shape import ReplicaShape, stages


class Cache(NamedTuple):
    bytes_per_token: int  # over every caching layer, with no window capped
    growing_bytes_per_token: int  # over the layers that keep the whole of this sequence
    window_bytes_per_sequence: int  # the layers that keep only its end; a shared prefix saves nothing there
    state_bytes_per_sequence: int
    layers: int
    heads: int  # over all the caching layers


@lru_cache(maxsize=8192)
def cache_for(model: Architecture, shape: ReplicaShape, element_bytes: int, tokens: int) -> Cache:
    """The cache's sizes, each from the stage where it is largest: the tightest stage sets a pipeline's capacity."""
    tp, by_stage = shape.attention_tp, stages(model, shape.pp)
    if isinstance(model.attention, Attention) and model.attention.source == "uncached":
        # An encoder keeps no cache, but a request in flight holds the keys and values of the layer that it is in.
        in_flight = replace(model.attention, source="own").kv_bytes_per_token(tp, element_bytes)
        return Cache(in_flight, in_flight, 0, 0, layers=1, heads=model.attention.kv_heads_per_gpu(tp))

    def most(measure: Callable[[Layer], int]) -> int:
        by_layer = {id(layer): measure(layer) for layer, _ in model.layer_kinds}
        return max(sum(n * by_layer[id(layer)] for layer, n in stage) for stage in by_stage)

    def per_token(layer: Layer) -> int:
        return layer.kv_bytes_per_token(tp, element_bytes)

    def growing(layer: Layer) -> int:
        capped = isinstance(layer.mixer, Attention) and (layer.mixer.window or tokens) < tokens
        return 0 if capped else per_token(layer)

    def heads(layer: Layer) -> int:
        return layer.mixer.kv_heads_per_gpu(tp) if isinstance(layer.mixer, Attention) else 1

    return Cache(
        bytes_per_token=most(per_token),
        growing_bytes_per_token=most(growing),
        window_bytes_per_sequence=most(
            lambda layer: max(0, layer.kv_bytes(tokens, tp, element_bytes) - growing(layer) * tokens)
        ),
        state_bytes_per_sequence=most(lambda layer: layer.state_bytes_per_gpu(tp)),
        layers=most(lambda layer: per_token(layer) > 0),
        heads=most(lambda layer: heads(layer) if per_token(layer) else 0),
    )
