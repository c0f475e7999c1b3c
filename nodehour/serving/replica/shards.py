"""Whether an engine can split a model's weights over a shape of replica."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from nodehour.model import Architecture, FormatName, Matrix, WeightFormat
from nodehour.scenario.engine import ENGINES
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.work import stored_format
from nodehour.text.rounding import round_up

_VLLM_VOCABULARY_STEP = 64  # SGLang pads further, until TP divides it
# TP splits these by their inputs, along which weights are grouped, and the others by their outputs.
_SPLIT_BY_INPUTS = ("o_proj", "down_proj", "out_proj", "wo_b")
# Engines pad or merge most matrices that they split by outputs, but check these against FP8's blocks.
_SPLIT_BY_BLOCKS_OF_OUTPUTS = ("q_b_proj", "kv_b_proj")


class _Split(NamedTuple):
    """This is a dimension that TP divides, and the number of weights along it that must stay together."""

    matrix: str
    width: int
    step: int
    unit: str
    is_of_experts: bool

    def problem(self, tp: int) -> str | None:
        if self.width % (self.step * tp) == 0:
            return None
        share = f"{self.width / tp / self.step:.6g}"
        wanted = f"whole {self.unit}s of {self.step} weights on each GPU"
        return f"needs {wanted}, and {self.matrix}'s {self.width:,} split {tp} ways make {share}"


def shape_problem(service: Service, shape: ReplicaShape) -> str | None:
    """Returns the engine's rule that this shape breaks, or None if the model loads in it."""
    engine = service.inputs.engine
    return _shape_problem(service.model.architecture, service.weights, engine.name, engine.group_size, shape)


def needs_expert_parallelism(service: Service, shape: ReplicaShape) -> bool:
    """Returns whether each GPU must hold whole experts, and not a slice of every one."""
    model, group_size = service.model.architecture, service.inputs.engine.group_size
    return shape.attention_dp or not _experts_slice(model, service.weights, group_size, shape.tp)


@lru_cache(maxsize=8192)
def _shape_problem(
    model: Architecture, weights: FormatName, engine: str, group_size: int | None, shape: ReplicaShape
) -> str | None:
    if shape.pp > len(model.layers):
        return f"{len(model.layers)} layers do not fill {shape.pp} pipeline stages"
    if shape.attention_dp and model.experts is None:
        return "data-parallel attention needs a mixture of experts"
    problem = _split_problem(model, weights, engine, group_size, shape.attention_tp)
    if not problem and model.experts and model.experts.count % shape.tp:
        count = f"{model.experts.count} experts"
        if shape.attention_dp:
            problem = f"gives each GPU as many experts, and {count} do not split {shape.tp} ways"
        elif not _experts_slice(model, weights, group_size, shape.tp):
            problem = f"splits experts by their number or their width, and neither divides by {shape.tp} for {count}"
    return problem and f"{ENGINES[engine]} {problem}"


@lru_cache(maxsize=2048)
def _split_problem(
    model: Architecture, weights: FormatName, engine: str, group_size: int | None, tp: int
) -> str | None:
    """Returns what stops all but the experts from being split `tp` ways, as a clause that follows the engine's name."""
    if uneven := model.tp_problem(tp):
        return f"gives each GPU an equal share, and {uneven}"
    if model.assumed:  # its widths are only typical
        return None
    padded = round_up(model.vocab_size, _VLLM_VOCABULARY_STEP)
    if engine == "vllm" and padded % tp:
        return f"splits the vocabulary evenly, and its {padded:,} entries, once padded, do not split {tp} ways"
    splits = (split for split in _splits(model, weights, group_size) if not split.is_of_experts)
    return next(filter(None, (split.problem(tp) for split in splits)), None)


def _experts_slice(model: Architecture, weights: FormatName, group_size: int | None, tp: int) -> bool:
    if model.experts and model.experts.width % tp:
        return False
    return not any(split.problem(tp) for split in _splits(model, weights, group_size) if split.is_of_experts)


@lru_cache(maxsize=256)
def _splits(model: Architecture, weights: FormatName, group_size: int | None) -> tuple[_Split, ...]:
    if weights == "bf16":
        return ()
    return tuple(
        split
        for layer, _ in model.layer_kinds
        for matrix in layer.matrices
        if matrix.max_shards is None
        for split in _splits_of(matrix, stored_format(model, weights, layer, matrix), group_size)
    )


def _splits_of(matrix: Matrix, stored: WeightFormat, group_size: int | None) -> Iterator[_Split]:
    if stored.name in ("bf16", "mxfp4"):  # engines pad MXFP4's shards
        return
    is_of_experts = matrix.role == "experts"
    if stored.block and matrix.name in _SPLIT_BY_BLOCKS_OF_OUTPUTS and matrix.outputs % stored.block[0] == 0:
        yield _Split(matrix.name, matrix.outputs, stored.block[0], "FP8 block", is_of_experts)
    step = stored.block[1] if stored.block else group_size or stored.group_size
    if step and matrix.name.endswith(_SPLIT_BY_INPUTS):
        unit = "FP8 block" if stored.block else f"{stored.name.upper()} group"
        # A checkpoint of a width that its usual group does not divide must have a smaller one.
        yield _Split(matrix.name, matrix.inputs, math.gcd(step, matrix.inputs), unit, is_of_experts)
