"""The weights on the fullest GPU of a replica, with their scales and padding."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from nodehour.model import WEIGHT_FORMATS, Architecture, FormatName, Layer, Matrix, WeightFormat
from nodehour.scenario.engine import Engine
from nodehour.serving.replica.shape import ReplicaShape, Stage, stages
from nodehour.text.rounding import round_up

_BF16 = WEIGHT_FORMATS["bf16"]
_MXFP4_WIDTH_STEP = 128


class Weights(NamedTuple):
    """Counts are for a whole pipeline stage, copies included, so that dividing by TP gives one GPU's."""

    parameters_by_format: tuple[tuple[WeightFormat, float], ...]
    padding_parameters: float
    tp: int

    @property
    def bytes_per_gpu(self) -> float:
        return sum(count * stored.bits / 8 for stored, count in self.parameters_by_format) / self.tp

    @property
    def padding_bytes_per_gpu(self) -> float:
        return self.padding_parameters * WEIGHT_FORMATS["mxfp4"].bytes_per_parameter / self.tp

    @property
    def quantised_bytes_per_gpu(self) -> float:
        return sum(count * stored.bits / 8 for stored, count in self.parameters_by_format if stored != _BF16) / self.tp

    def groups(self, engine: Engine) -> list[tuple[WeightFormat, float]]:
        """The quantised weights that carry scales, in the layout that the engine's settings give them."""
        laid_out = (
            (_regrouped(stored, engine), count) for stored, count in self.parameters_by_format if stored != _BF16
        )
        return [(stored, count) for stored, count in laid_out if stored.group_size]

    def metadata_bytes_per_gpu(self, engine: Engine) -> float:
        if engine.metadata_share is not None:
            return self.quantised_bytes_per_gpu * engine.metadata_share
        return (
            sum(
                math.ceil(count / (stored.group_size or 1)) * (stored.scale_bytes + stored.zero_point_bits / 8)
                for stored, count in self.groups(engine)
            )
            / self.tp
        )


@lru_cache(maxsize=2048)
def weights_for(model: Architecture, chosen: FormatName, shape: ReplicaShape, hidden_step: int = 256) -> Weights:
    """The heaviest stage plus all that is never quantised, which is a safe bound for a pipeline.

    In the checkpoint's own format its exclusions hold; in any other, every quantisable matrix takes the chosen width.
    """
    imposed = None if chosen == model.quantisation.weights.name else WEIGHT_FORMATS[chosen]
    # Everything outside the quantisable matrices: embeddings, head, norms, routers, biases and vision towers.
    outside: defaultdict[WeightFormat, float] = defaultdict(float)
    routers = [(m, n) for layer, n in model.layer_kinds for m in layer.matrices if m.role == "router"]
    loose = (
        model.parameters - model.quantisable.total - model.head_parameters - sum(n * m.parameters for m, n in routers)
    )
    outside[_BF16] += loose * shape.caches + sum(n * _with_copies(m, shape) for m, n in routers)
    outside[_BF16 if imposed else model.quantisation.head] += model.head_parameters * shape.caches

    by_layer = {id(layer): _layer_weights(layer, imposed, shape, hidden_step) for layer, _ in model.layer_kinds}

    def stage_weights(stage: Stage) -> Weights:
        counts = outside.copy()
        for layer, n in stage:
            for stored, count in by_layer[id(layer)].parameters_by_format:
                counts[stored] += n * count
        padding = sum(n * by_layer[id(layer)].padding_parameters for layer, n in stage)
        return Weights(tuple(sorted(counts.items(), key=lambda pair: -pair[1])), padding, shape.tp)

    return max(map(stage_weights, stages(model, shape.pp)), key=lambda stage: stage.bytes_per_gpu)


def _layer_weights(layer: Layer, imposed: WeightFormat | None, shape: ReplicaShape, hidden_step: int) -> Weights:
    counts: defaultdict[WeightFormat, float] = defaultdict(float)
    padding = 0.0
    for matrix in layer.matrices:
        if matrix.role != "router":
            stored = imposed or matrix.format
            counts[stored] += _with_copies(matrix, shape)
            if stored.name == "mxfp4" and matrix.role == "experts" and layer.experts:
                hidden, width = layer.experts.latent_size or layer.hidden_size, layer.experts.width / shape.attention_tp
                padded = round_up(hidden, hidden_step) * round_up(width, _MXFP4_WIDTH_STEP)
                padding += matrix.parameters * (padded / (hidden * width) - 1)
    return Weights(tuple(counts.items()), padding, shape.tp)


def _with_copies(matrix: Matrix, shape: ReplicaShape) -> float:
    return shape.tp * matrix.parameters_per_gpu(shape.tp if matrix.role == "experts" else shape.attention_tp)


def _regrouped(stored: WeightFormat, engine: Engine) -> WeightFormat:
    stated = {
        name: getattr(engine, name) for name in ("group_size", "scale_bytes", "zero_point_bits") if engine.stated(name)
    }
    if stated and not stored.group_size:
        stored = replace(stored, group_size=128, scale_bytes=2)
    return replace(stored, **stated)
