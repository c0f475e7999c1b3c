"""Peak training memory on the busiest GPU."""

from typing import NamedTuple

import numpy as np

from nodehour.text.units import GB
from nodehour.training.layout.setup import EAGER, RunSetup
from nodehour.training.layout.shape import Numbers
from nodehour.training.layout.split import FULL, SELECTIVE, Split

# By stack. Eager keeps BF16 logits, an FP32 copy, the log-softmax and its gradient; a compiler fuses one FP32 tensor
# away; a tuned loss works in place and keeps the logits and their gradient.
LOGIT_BYTES = np.array([14, 10, 4])
# For each unit of the hidden size: the input and output of two norms, and in eager mode their FP32 intermediates.
_NORM_BYTES = np.array([16, 8, 8])
# Under autocast the residual stream is FP32, and in eager mode each of five matrices keeps its own BF16 cast.
_AUTOCAST_BYTES = np.array([10, 4, 4])
_GATED_TENSORS = np.array([4, 3, 3])  # gate, up and their product; unfused, the activation too
_SCORE_BYTES = 5  # a head and pair of tokens, without flash attention (arXiv 2205.05198)
_SELECTIVE_SHARE = 0.5  # every second matrix product is kept
_BACKWARD_LAYERS = 1.5  # the layer being differentiated, and gradients of half its size
_GATHERED_LAYERS = 2  # ZeRO-3 holds the layer in use and fetches the next
CONTEXT_BYTES = 0.8 * GB  # as in pytorch_memory.csv
NCCL_BYTES = 2 * GB
ALLOCATOR_SLACK = 0.02  # with expandable segments; the default allocator can strand ten times as much
MOST_SHARE_FILLED = 0.85  # of a GPU; the rest is room for what an allocator strands


class ParametersHeld(NamedTuple):
    """These are the layers and parameters on the busiest GPU."""

    layers: Numbers
    dense: Numbers
    experts: Numbers
    shard: Numbers  # its part of both, once ZeRO has shared them out

    @property
    def unsharded(self) -> Numbers:
        return self.dense + self.experts


class TrainingMemory(NamedTuple):
    """These are the bytes on the busiest GPU at its peak."""

    weights: Numbers
    gradients: Numbers
    optimiser: Numbers
    activations: Numbers
    logits: Numbers
    runtime: Numbers

    @property
    def tensors(self) -> Numbers:
        """Returns the bytes that PyTorch reports as allocated."""
        return self.weights + self.gradients + self.optimiser + self.activations + self.logits

    @property
    def total(self) -> Numbers:
        return self.tensors + self.runtime


class MemoryTerms(NamedTuple):
    """These are the intermediate figures of the memory model, which the working shows."""

    weight_parameters: Numbers
    weight_bytes: Numbers
    gathered_bytes: Numbers
    cast_bytes: Numbers
    gradient_parameters: Numbers
    step_bytes: Numbers
    optimiser_parameters: Numbers
    tokens: Numbers
    layers_in_flight: Numbers
    kept_bytes: Numbers
    backward_bytes: Numbers
    logit_bytes: Numbers


def parameters_held(setup: RunSetup, split: Split) -> ParametersHeld:
    shape = setup.shape
    layers = np.ceil(shape.layers / split.pp)
    stage_share = layers / shape.layers
    in_layers = shape.parameters - shape.outside_parameters - shape.expert_parameters
    outside = np.where(split.pp > 1, shape.embedding_parameters, shape.outside_parameters)
    dense = (in_layers * stage_share + outside) / split.tp
    experts = shape.expert_parameters * stage_share
    shard = (dense + experts / split.tp) / split.replicas
    return ParametersHeld(layers, dense, experts / split.expert_ways, shard)


def trained_share(setup: RunSetup) -> float:
    return setup.recipe.trains_all + setup.recipe.adapter_parameters / setup.shape.parameters


def layer_bytes_per_token(setup: RunSetup) -> Numbers:
    """Returns what a layer keeps for the backward pass: 32 h if classic, which is Korthikanti's 34 h less dropout."""
    shape, _, recipe = setup
    norms = (_NORM_BYTES[recipe.stack] + recipe.autocast * _AUTOCAST_BYTES[recipe.stack]) * shape.hidden
    feed_forward = _GATED_TENSORS[recipe.stack] * shape.gated_width + 2 * shape.plain_width
    routed = shape.routes * shape.hidden
    kept: Numbers = norms + 2 * (shape.attention_width + feed_forward + routed)
    return kept


def memory_terms(setup: RunSetup, split: Split) -> MemoryTerms:
    shape, _, recipe = setup
    held, trained = parameters_held(setup, split), trained_share(setup)
    weights, gradients, optimiser = (
        np.where(split.zero_stage >= stage, held.shard, held.unsharded) for stage in (3, 2, 1)
    )
    # In a pipeline, ZeRO-2 keeps a virtual stage's gradients whole until its round of micro-batches is through.
    unreduced = (split.zero_stage == 2) * (split.pp > 1) * held.unsharded / split.virtual_stages
    gradients = np.maximum(gradients, unreduced)
    gathered = 2 * held.unsharded * np.minimum(1, _GATHERED_LAYERS / held.layers)
    is_gathered = (split.zero_stage == 3) & (split.replicas > 1)

    layer = layer_bytes_per_token(setup)
    scores = (1 - recipe.flash_attention) * _SCORE_BYTES * shape.heads * recipe.sequence_length
    selective = layer * (_SELECTIVE_SHARE if recipe.flash_attention else 1)
    kept = np.where(split.recompute == SELECTIVE, selective, layer + scores)
    # The first stage starts a micro-batch for each stage before one comes back; interleaving starts more.
    started = split.pp + (split.virtual_stages > 1) * (split.pp - 1) / split.virtual_stages
    return MemoryTerms(
        weight_parameters=weights,
        weight_bytes=recipe.frozen_bytes + trained * recipe.weight_bytes,
        gathered_bytes=is_gathered * gathered,
        cast_bytes=np.where(is_gathered, 0, 2 * recipe.autocast * held.unsharded),
        gradient_parameters=trained * gradients,
        # An unfused Adam step makes one more tensor the size of the weights that it updates.
        step_bytes=(recipe.stack == EAGER) * trained * optimiser * recipe.weight_bytes,
        optimiser_parameters=trained * optimiser,
        tokens=split.micro_batch * recipe.sequence_length / (split.cp * split.tp),
        layers_in_flight=held.layers * np.minimum(split.micro_batches, started),
        kept_bytes=np.where(split.recompute == FULL, (2 + 2 * recipe.autocast) * shape.hidden, kept),
        backward_bytes=_BACKWARD_LAYERS * (layer + scores) - (split.recompute != FULL) * kept,
        logit_bytes=LOGIT_BYTES[recipe.stack],
    )


def peak_memory(setup: RunSetup, split: Split) -> TrainingMemory:
    """Returns the peak. In a pipeline it counts the first stage's activations and the last's logits, to be safe."""
    terms, recipe = memory_terms(setup, split), setup.recipe
    logits = terms.tokens * setup.shape.vocabulary * terms.logit_bytes
    # The logits are freed before the first layer is differentiated, so the two share their room.
    in_backward = np.maximum(0, terms.tokens * terms.backward_bytes - logits)
    activations = terms.tokens * terms.layers_in_flight * terms.kept_bytes + in_backward + terms.cast_bytes
    # The step's scratch comes when the activations are gone. So do the gradients, unless they are accumulated.
    gradients = terms.gradient_parameters * recipe.gradient_bytes
    accumulated = (split.micro_batches > 1) * gradients
    gradients = np.maximum(accumulated, gradients + terms.step_bytes - activations - logits)
    weights = terms.weight_parameters * terms.weight_bytes + terms.gathered_bytes
    optimiser = terms.optimiser_parameters * recipe.optimiser_bytes
    slack = ALLOCATOR_SLACK * (weights + gradients + optimiser + activations + logits)
    runtime = CONTEXT_BYTES + (split.gpus > 1) * NCCL_BYTES + slack
    return TrainingMemory(weights, gradients, optimiser, activations, logits, runtime)
