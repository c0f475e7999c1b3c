"""A config.json becomes an `Architecture`, which gives parameters, FLOPs and cache sizes."""

from collections.abc import Mapping
from typing import Any

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention, CompressedAttention, Indexer, LatentAttention
from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.formats import WEIGHT_FORMATS, FormatName, Quantisation, WeightFormat
from nodehour.model.layer import Flops, Layer, Quantisable
from nodehour.model.matrix import Matrix
from nodehour.model.recurrent import LinearAttention, Mamba, Mamba2, ShortConvolution
from nodehour.model.typed_shape import shape_config
from nodehour.model.typical import typical_dense

__all__ = [
    "WEIGHT_FORMATS",
    "Architecture",
    "Attention",
    "CompressedAttention",
    "Experts",
    "FeedForward",
    "Flops",
    "FormatName",
    "Indexer",
    "LatentAttention",
    "Layer",
    "LinearAttention",
    "Mamba",
    "Mamba2",
    "Matrix",
    "Quantisable",
    "Quantisation",
    "ShortConvolution",
    "WeightFormat",
    "read_model",
    "shape_config",
    "typical_dense",
]


def read_model(config: Mapping[str, Any]) -> Architecture:
    """The `Architecture` that a model's config describes. A config that cannot be read raises `InputError`."""
    from nodehour.model.reader import read_config  # late, since a catalogue model needs none of the families

    return read_config(config)
