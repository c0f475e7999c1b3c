"""Peak training memory on the busiest GPU."""

from typing import NamedTuple

import numpy as np

from nodehour.text.units import GB, GIB
from nodehour.training.layout.setup import EAGER, RunSetup
from nodehour.training.layout.shape import Numbers
from nodehour.training.layout.split import FULL, SELECTIVE, Split

# By stack. Eager keeps BF16 logits, an FP32 copy, the log-softmax and its gradient; a compiler fuses one FP32 tensor
# away; a tuned loss works in place and keeps the logits and their gradient.
_LOGIT_BYTES = np.array([14, 10, 4])
_CAPPED_LOGIT_BYTES = 2  # tanh keeps its result
# A chunked loss works on an eighth of the tokens at a time, as torchtune's does, and on 4 GiB at most, as Unsloth's.
_LOSS_CHUNKS, _MOST_CHUNK_BYTES = 8, 4 * GIB
# For each unit of the hidden size: the input and output of two norms, and in eager mode their FP32 intermediates.
_NORM_BYTES = np.array([16, 8, 8])
_EXTRA_NORM_BYTES = np.array([6, 2, 2])  # the same for a further norm, whose output no matrix keeps
_FP32_NORM_BYTES = np.array([2, 0, 0])  # more for every norm that keeps its normalised values in FP32
# Under autocast the residual stream is FP32, and in eager mode each of five matrices keeps its own BF16 cast.
_AUTOCAST_BYTES = np.array([10, 4, 4])
_GATED_TENSORS = np.array([4, 3, 3])  # gate, up and their product; unfused, the activation too
_SCORE_BYTES = 5  # a head and pair of tokens, without flash attention (arXiv 2205.05198)
_SELECTIVE_SHARE = 0.5  # every second matrix product is kept
_BACKWARD_LAYERS = 1.5  # the layer being differentiated, and gradients of half its size
_GATHERED_LAYERS = 2  # ZeRO-3 holds the layer in use and fetches the next
_OFFLOADED_LAYERS_HELD = 2  # of activations or gradients: those in use, and those on their way to or from the host
# DeepSpeed reduces gradients through two buckets of `reduce_bucket_size` elements.
_BUCKETS, _BUCKET_PARAMETERS = 2, 5e8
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

    own_parameters: Numbers  # those whose weights it keeps, on the GPU or in host RAM
    weight_parameters: Numbers
    weight_bytes: Numbers
    gathered_bytes: Numbers
    cast_bytes: Numbers
    gradient_parameters: Numbers
    bucket_bytes: Numbers
    accumulates: Numbers  # whether gradients are held beside the activations
    step_bytes: Numbers
    updated_parameters: Numbers
    optimiser_parameters: Numbers
    tokens: Numbers
    layers_in_flight: Numbers
    layers_held: Numbers
    kept_bytes: Numbers
    backward_bytes: Numbers
    loss_tokens: Numbers
    logit_bytes: Numbers


def parameters_held(setup: RunSetup, split: Split) -> ParametersHeld:
    shape = setup.shape
    layers = np.ceil(shape.layers / split.pp)
    stage_share = layers / shape.layers
    in_layers = shape.parameters - shape.outside_parameters - shape.expert_parameters
    outside = np.where(split.pp > 1, shape.embedding_parameters, shape.outside_parameters)
    dense = (in_layers * stage_share + outside) / split.tp
    if not np.count_nonzero(shape.expert_parameters):
        return ParametersHeld(layers, dense, 0, dense / split.replicas)
    experts = shape.expert_parameters * stage_share
    shard = (dense + experts / split.tp) / split.replicas
    return ParametersHeld(layers, dense, experts / split.expert_ways, shard)


def trained_share(setup: RunSetup) -> float:
    return setup.recipe.trains_all + setup.recipe.adapter_parameters / setup.shape.parameters


def layer_bytes_per_token(setup: RunSetup) -> Numbers:
    """Returns what a layer keeps for the backward pass: 32 h if classic, which is Korthikanti's 34 h less dropout."""
    shape, _, recipe = setup
    norms = (_NORM_BYTES[recipe.stack] + recipe.autocast * _AUTOCAST_BYTES[recipe.stack]) * shape.hidden
    norms = norms + _EXTRA_NORM_BYTES[recipe.stack] * shape.extra_norm_width
    norms = norms + shape.has_fp32_norms * _FP32_NORM_BYTES[recipe.stack] * (2 * shape.hidden + shape.extra_norm_width)
    feed_forward = _GATED_TENSORS[recipe.stack] * shape.gated_width + 2 * shape.plain_width
    routed = shape.routes * shape.hidden
    kept: Numbers = norms + 2 * (shape.attention_width + feed_forward + routed)
    return kept


def logit_bytes(setup: RunSetup) -> Numbers:
    width: Numbers = _LOGIT_BYTES[setup.recipe.stack] + _CAPPED_LOGIT_BYTES * setup.shape.caps_logits
    return width


def loss_chunks(setup: RunSetup, tokens: Numbers) -> Numbers:
    """Returns how many pieces a chunked loss cuts these tokens into."""
    chunks: Numbers = np.maximum(_LOSS_CHUNKS, tokens * setup.shape.vocabulary * logit_bytes(setup) / _MOST_CHUNK_BYTES)
    return chunks


def memory_terms(setup: RunSetup, split: Split) -> MemoryTerms:
    shape, _, recipe = setup
    held, trained = parameters_held(setup, split), trained_share(setup)
    weights, gradients, optimiser = (
        np.where(split.zero_stage >= stage, held.shard, held.unsharded) for stage in (3, 2, 1)
    )
    # In a pipeline, ZeRO-2 keeps a virtual stage's gradients whole until its round of micro-batches is through.
    is_unreduced = (split.zero_stage == 2) & (split.pp > 1)
    gradients = np.maximum(gradients, is_unreduced * held.unsharded / split.virtual_stages)
    if recipe.offloads_optimiser:
        leave_early = (split.zero_stage >= 2) & (split.pp == 1) | (split.replicas == 1)
        in_transit = held.unsharded * np.minimum(1, _OFFLOADED_LAYERS_HELD / held.layers)
        gradients = np.where(leave_early, np.minimum(gradients, in_transit), gradients)
    gathered = 2 * held.unsharded * np.minimum(1, _GATHERED_LAYERS / held.layers)
    is_gathered = (split.zero_stage == 3) & (split.replicas > 1) | recipe.offloads_weights
    is_eager = recipe.stack == EAGER
    bucket_bytes: Numbers = 0
    if is_eager:  # its wrappers shard layer by layer, and gather the embedding and the head for the whole step
        gathered = np.minimum(gathered + 2 * shape.outside_parameters / split.tp, 2 * held.unsharded)
    if is_eager and recipe.master_bytes > recipe.weight_bytes:  # FP32 master weights there mean DeepSpeed
        bucket = min(_BUCKET_PARAMETERS, trained * shape.parameters)
        bucket_bytes = (split.replicas > 1) * _BUCKETS * bucket * recipe.gradient_bytes

    layer = layer_bytes_per_token(setup)
    input_bytes: Numbers = (2 + 2 * recipe.autocast) * shape.hidden
    cast_bytes: Numbers = np.where(is_gathered, 0, 2 * held.unsharded) if recipe.autocast else 0
    if recipe.upcasts_frozen:  # sharding needs one type for all the weights, so sharded runs skip the upcast
        is_upcast = np.logical_not(is_gathered)
        layer = layer + is_upcast * _AUTOCAST_BYTES[recipe.stack] * shape.hidden
        input_bytes = input_bytes * (1 + is_upcast)
        cast_bytes = is_upcast * 2 * (shape.outside_parameters + shape.head_parameters) / split.tp
    scores = (1 - recipe.flash_attention) * _SCORE_BYTES * shape.heads * recipe.sequence_length
    selective = layer * (_SELECTIVE_SHARE if recipe.flash_attention else 1)
    kept = np.where(split.recompute == SELECTIVE, selective, layer + scores)
    # The first stage starts a micro-batch for each stage before one comes back; interleaving starts more.
    started = split.pp + (split.virtual_stages > 1) * (split.pp - 1) / split.virtual_stages
    in_flight = held.layers * np.minimum(split.micro_batches, started)
    tokens = split.micro_batch * recipe.sequence_length / (split.cp * split.tp)
    updated = trained * optimiser
    on_gpu = 0 if recipe.offloads_optimiser else updated
    return MemoryTerms(
        own_parameters=weights,
        weight_parameters=0 if recipe.offloads_weights else weights,
        weight_bytes=recipe.frozen_bytes + trained * recipe.weight_bytes,
        gathered_bytes=is_gathered * gathered,
        cast_bytes=cast_bytes,
        gradient_parameters=trained * gradients,
        bucket_bytes=bucket_bytes,
        accumulates=(split.micro_batches > 1) | recipe.offloads_optimiser,
        # An unfused Adam step makes one more tensor the size of the weights that it updates. ZeRO-3 steps piece by
        # piece, and comes to the 18 bytes per parameter of DeepSpeed's estimator.
        step_bytes=np.where(is_gathered, recipe.weight_bytes, recipe.master_bytes) * on_gpu if is_eager else 0,
        updated_parameters=updated,
        optimiser_parameters=on_gpu,
        tokens=tokens,
        layers_in_flight=in_flight,
        layers_held=np.minimum(in_flight, _OFFLOADED_LAYERS_HELD) if recipe.offloads_activations else in_flight,
        kept_bytes=np.where(split.recompute == FULL, input_bytes, kept),
        backward_bytes=_BACKWARD_LAYERS * (layer + scores) - (split.recompute != FULL) * kept,
        loss_tokens=tokens / loss_chunks(setup, tokens) if recipe.chunks_loss else tokens,
        logit_bytes=logit_bytes(setup),
    )


def peak_memory(setup: RunSetup, split: Split) -> TrainingMemory:
    """Returns the peak. In a pipeline it counts the first stage's activations and the last's logits, to be safe."""
    terms, recipe = memory_terms(setup, split), setup.recipe
    logits = terms.loss_tokens * setup.shape.vocabulary * terms.logit_bytes
    # The logits are freed before the first layer is differentiated, so the two share their room.
    in_backward = np.maximum(0, terms.tokens * terms.backward_bytes - logits)
    activations = terms.tokens * terms.layers_held * terms.kept_bytes + in_backward + terms.cast_bytes
    # The step's scratch comes when the activations are gone. So do the gradients, unless they are accumulated.
    gradients = terms.gradient_parameters * recipe.gradient_bytes
    accumulated = terms.accumulates * gradients
    gradients = np.maximum(accumulated, gradients + terms.step_bytes - activations - logits) + terms.bucket_bytes
    weights = terms.weight_parameters * terms.weight_bytes + terms.gathered_bytes
    optimiser = terms.optimiser_parameters * recipe.optimiser_bytes
    slack = ALLOCATOR_SLACK * (weights + gradients + optimiser + activations + logits)
    runtime = CONTEXT_BYTES + (split.gpus > 1) * NCCL_BYTES + slack
    return TrainingMemory(weights, gradients, optimiser, activations, logits, runtime)
