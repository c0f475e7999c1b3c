"""A row of a table of training runs, turned into what the step-time model takes."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from nodehour.catalog import builtin_catalog
from nodehour.errors import InputError, quoted
from nodehour.model import Architecture, Attention, Experts, FeedForward, Layer, typical_dense
from nodehour.scenario.cluster import Layout, Recompute, Topology
from nodehour.scenario.messages import validated
from nodehour.scenario.training import Precision
from nodehour.scenario.training_software import Stack
from nodehour.scenario.workload import MAX_GPUS
from nodehour.training.layout.candidates import STEP_TOKENS, STEP_TOKENS_PER_GPU, LayoutProblem, candidates
from nodehour.training.layout.memory import peak_memory
from nodehour.training.layout.search import suits_batch
from nodehour.training.layout.setup import RunSetup, hardware_for, recipe_for
from nodehour.training.layout.shape import shape_of, typical_mixture
from nodehour.training.layout.similarity import RunFeatures, run_features
from nodehour.training.layout.split import Split

_FIRST_YEAR_OF_FLASH_ATTENTION = 2023  # in the training frameworks; the paper is of mid-2022
_USUAL_HEAD_SIZE, _USUAL_VOCABULARY = 128, 50_000
_NEARLY_LEANEST = 1.1
# When a row's settings contradict one another, as few as will do are given up, in this order.
_LEAST_TRUSTED_FIRST = ("virtual_stages", "micro_batch", "global_batch", "ep", "cp", "pp", "tp")

_Parameters = Annotated[float, Field(ge=1e6, le=1e13)]
_Count = Annotated[int, Field(ge=1, le=10**8)]


class TrainingSettings(BaseModel, frozen=True, allow_inf_nan=False):
    model: str | None = None
    parameters: _Parameters | None = None
    active_parameters: _Parameters | None = None
    layers: Annotated[int, Field(ge=1, le=10_000)] | None = None
    hidden: _Count | None = None
    heads: _Count | None = None
    kv_heads: _Count | None = None
    ffn: _Count | None = None
    vocab: _Count | None = None
    experts: Annotated[int, Field(ge=0, le=10**6)] | None = None
    experts_active: Annotated[int, Field(ge=0, le=10**6)] | None = None
    sequence_length: _Count
    chip: str
    gpus: Annotated[int, Field(ge=1, le=MAX_GPUS)]
    precision: Literal["bf16", "fp16", "fp8", "fp4"] = "bf16"
    stack: Stack = "standard"
    year: int | None = None
    tp: int | None = None
    pp: int | None = None
    cp: int | None = None
    ep: int | None = None
    virtual_stages: int | None = None
    zero_stage: int | None = None
    recompute: Recompute | None = None
    micro_batch: int | None = None
    global_batch: int | None = None


@dataclass(frozen=True)
class TrainingCase:
    setup: RunSetup
    splits: Split  # those that the row leaves open; the fastest is taken
    features: RunFeatures
    searched: bool


def prepare(row: TrainingSettings) -> TrainingCase:
    model, chip = architecture_of(row), builtin_catalog().chip(row.chip, "chip")
    if chip.bf16_tflops is None:
        raise InputError("chip", f"got {quoted(row.chip)}, which has no published BF16 peak")
    precision: Precision = "bf16" if row.precision == "fp16" else row.precision
    shape = shape_of(model, row.sequence_length)
    recipe = recipe_for(
        shape,
        sequence_length=row.sequence_length,
        stack=row.stack,
        state_format="autocast" if row.stack == "eager" else "mixed",
    )
    if row.year and row.year < _FIRST_YEAR_OF_FLASH_ATTENTION:
        recipe = recipe._replace(flash_attention=False)
    setup = RunSetup(shape, hardware_for(chip, chip.bf16_tflops, precision, Topology()), recipe)
    features = run_features(
        chip,
        row.gpus,
        model.active_parameters,
        row.sequence_length,
        precision,
        row.stack,
        has_experts=model.experts is not None,
    )
    return TrainingCase(setup, _open_splits(row, model, setup), features, row.gpus > 1 and not (row.tp or row.pp))


def _open_splits(row: TrainingSettings, model: Architecture, setup: RunSetup) -> Split:
    """Returns the layouts that the row leaves open. The run did fit, so if none seems to, the smallest stand."""
    stated = validated(Layout, row.model_dump(include=set(Layout.model_fields)))
    step_tokens = row.global_batch * row.sequence_length if row.global_batch else STEP_TOKENS
    problem = LayoutProblem(model, setup, stated, step_tokens, 0 if row.global_batch else STEP_TOKENS_PER_GPU)
    doubted = (
        names for count in range(len(_LEAST_TRUSTED_FIRST) + 1) for names in combinations(_LEAST_TRUSTED_FIRST, count)
    )
    kept = (problem.with_stated(dict.fromkeys(names)) for names in doubted)
    splits = next(found for each in kept if (found := candidates(each, row.gpus)).size)
    memory = np.asarray(peak_memory(setup, splits).total)
    fits = memory <= setup.hardware.memory_bytes
    fits = fits if fits.any() else memory <= _NEARLY_LEANEST * memory.min()
    return splits.where(fits & suits_batch(problem, row.gpus, splits, fits))


def architecture_of(row: TrainingSettings) -> Architecture:
    catalog = builtin_catalog()
    if row.model and (row.model in catalog.models or row.parameters is None):
        return catalog.model(row.model, "model").architecture
    if row.parameters is None:
        raise InputError("parameters", "missing; accepted: the model's size, or its catalogue id under model")
    if row.layers and row.hidden and row.ffn:
        heads = row.heads or max(1, row.hidden // _USUAL_HEAD_SIZE)
        experts = (row.experts, min(row.experts, row.experts_active or 1)) if row.experts and row.experts > 1 else None
        vocabulary = row.vocab or _USUAL_VOCABULARY
        shape = (row.layers, row.hidden, heads, row.kv_heads or heads, row.ffn, vocabulary)
        built = _closest_architecture(row.parameters, row.active_parameters, shape, experts)
        # Without the heads, nothing is known against the row's TP.
        return built if row.heads or not row.tp else _with_heads_for_tp(built, row.tp)
    if row.active_parameters and row.active_parameters < row.parameters:
        return typical_mixture(row.parameters, row.active_parameters)
    return typical_dense(row.parameters)


def _with_heads_for_tp(model: Architecture, tp: int) -> Architecture:
    layer = model.layers[0]
    if model.tp_problem(tp) is None or not isinstance(layer.mixer, Attention):
        return model
    heads = -(-layer.mixer.heads // tp) * tp
    size = max(1, model.hidden_size // heads)
    mixer = Attention(heads=heads, kv_heads=heads, head_size=size, value_size=size)
    return replace(model, layers=(replace(layer, mixer=mixer),) * len(model.layers))


@lru_cache(maxsize=512)
def _closest_architecture(
    parameters: float, active: float | None, shape: tuple[int, int, int, int, int, int], experts: tuple[int, int] | None
) -> Architecture:
    """Returns the model whose size best matches. That settles gating, tying, the head size and any shared experts."""
    layers, hidden, heads, kv_heads, width, vocabulary = shape

    def model(head_size: int, gated: bool, tied: bool, shared_width: int = 0) -> Architecture:
        mixer = Attention(heads=heads, kv_heads=kv_heads, head_size=head_size, value_size=head_size)
        layer = Layer(hidden_size=hidden, mixer=mixer, feed_forward=FeedForward(width=width, gated=gated))
        if experts:
            routed = Experts(count=experts[0], active=experts[1], width=width, gated=gated, shared_width=shared_width)
            layer = replace(layer, feed_forward=None, experts=routed)
        return Architecture(
            family="row",
            hidden_size=hidden,
            vocab_size=vocabulary,
            max_context=None,
            layers=(layer,) * layers,
            tied=tied,
        )

    sizes = (max(1, hidden // heads), _USUAL_HEAD_SIZE)
    guesses = [(size, gated, tied) for size in sizes for gated in (True, False) for tied in (False, True)]
    size, gated, tied = min(guesses, key=lambda guess: abs(model(*guess).parameters - parameters))
    if not experts or not active:
        return model(size, gated, tied)
    missing = (active - model(size, gated, tied).active_parameters) / (layers * hidden * (2 + gated))
    return model(size, gated, tied, max(0, round(missing)))
