"""The time of one training step. Its constants are fitted to measured runs: see evidence/training_study.py."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nodehour.training.layout.candidates import END_SLOTS
from nodehour.training.layout.memory import (
    ParametersHeld,
    layer_bytes_per_token,
    logit_bytes,
    loss_chunks,
    parameters_held,
    trained_share,
)
from nodehour.training.layout.offload import offload_seconds
from nodehour.training.layout.setup import EAGER, STACKS, TUNED, RunSetup
from nodehour.training.layout.shape import Numbers
from nodehour.training.layout.split import FULL, SELECTIVE, Split
from nodehour.training.layout.traffic import reductions, traffic_of

Constants = Mapping[str, float]
_A100_TFLOPS_PER_WATT = 312 / 400
_A100_FLOPS = 312e12
_PETA = 1e15
_ATTENTION_BACKWARD = 2.5  # forward passes: flash attention works the scores out again
_SELECTIVE_MATRIX_SHARE = 1 / 3  # of a forward pass: the matrix products whose results were not kept
_SCORE_TRAFFIC_BYTES = 14  # a head and pair of tokens in each pass without flash attention: product, softmax, dropout
_LOGIT_PASSES = 2  # each tensor of the loss is written and read
_DEQUANTISE_BYTES = 2.5  # a parameter in each pass: four bits read and sixteen written
_CHUNK_HEAD_BYTES = 4  # a parameter of the head, for each chunk of the loss: read in both passes
_CHUNK_GRADIENT_BYTES = 4  # and its gradient, read and written back
_LOOPED_EXPERT_KERNELS = 1 / 3  # of a dense layer's: about a dozen operations to its three dozen
# Under DeepSpeed's ZeRO-3, each matrix of each looped expert is gathered alone, and the GPU waits for it. The time is
# set by two reports, ms-swift's of Qwen3-30B-A3B on 16 A800s and XTuner's of DeepSeek V2 on 128 A100s.
_EXPERT_MATRICES, _BLOCKING_GATHER_S = 3, 1e-3


class TrainingStep(NamedTuple):
    """These are a step's seconds on the busiest GPU. Traffic counts only where compute does not hide it."""

    matrices: Numbers
    attention: Numbers
    memory_bound: Numbers
    launch: Numbers
    tensor: Numbers
    context: Numbers
    expert: Numbers
    pipeline: Numbers
    data: Numbers
    bubble: Numbers
    optimiser: Numbers
    offload: Numbers
    stragglers: Numbers

    @property
    def seconds(self) -> Numbers:
        return sum(self[1:], self[0])


def bubble_share(stages: Numbers, micro_batches: Numbers, virtual_stages: Numbers) -> Numbers:
    """Returns the idle share, (p − 1) ÷ (V m + p − 1) (arXiv 2104.04473). It is more if m is under p and V over 1."""
    busy = virtual_stages * micro_batches
    slots: Numbers = np.maximum(busy + stages - 1, virtual_stages * stages + micro_batches - 1)
    return 1 - busy / slots


def tokens_per_s_per_gpu(setup: RunSetup, split: Split, step: TrainingStep) -> Numbers:
    return split.global_batch * setup.recipe.sequence_length / (split.gpus * step.seconds)


def step_time(setup: RunSetup, split: Split, constants: Constants) -> TrainingStep:
    held, sustained = parameters_held(setup, split), _sustained_share(setup, constants)
    # These are for one micro-batch through one layer, forward and back.
    matrices = _matrix_seconds(setup, split, held, sustained, constants)
    attention = _attention_seconds(setup, split, sustained, constants)
    memory_bound = _memory_bound_seconds(setup, split, constants)
    on_gpu = matrices + attention + memory_bound
    launch = _launch_seconds(setup, split, on_gpu, constants)

    head = _head_seconds(setup, split, sustained)
    layers, heads = _busiest_stage(setup, split, on_gpu + launch, head)
    parts = (split.micro_batches * layers * part for part in (matrices, attention, memory_bound, launch))
    matrices, attention, memory_bound, launch = parts
    matrices = matrices + split.micro_batches * heads * head
    compute = matrices + attention + memory_bound + launch

    waits = _traffic_waits(setup, split, held, compute, attention, constants)
    busy = compute + waits["tensor"] + waits["context"] + waits["pipeline"] + waits["expert"]
    idle = bubble_share(split.pp, split.micro_batches, split.virtual_stages)
    bubble, stragglers = busy * idle / (1 - idle), constants["straggling"] * np.log2(split.gpus) * busy
    optimiser = _optimiser_seconds(setup, split, held, constants)
    offload = (
        offload_seconds(setup, split, held, compute, constants["link_share"])
        if np.count_nonzero(setup.recipe.offloads)
        else 0
    )
    rest = {"bubble": bubble, "optimiser": optimiser, "offload": offload, "stragglers": stragglers}
    return TrainingStep(matrices, attention, memory_bound, launch, **waits, **rest)


def _by_stack(setup: RunSetup, constants: Constants, name: str) -> Numbers:
    chosen: Numbers = np.array([constants[f"{name}_{stack}"] for stack in STACKS])[setup.recipe.stack]
    return chosen


def _sustained_share(setup: RunSetup, constants: Constants) -> Numbers:
    """Returns the share of the peak that a large product sustains. More TFLOPS per watt means more throttling."""
    hardware = setup.hardware
    throttled = np.maximum(1, hardware.tflops_per_watt / _A100_TFLOPS_PER_WATT) ** -constants["power_exponent"]
    # Stock kernels lag behind each new chip, and further on other vendors'; tuned ones are written for it.
    is_tuned = setup.recipe.stack == TUNED
    lag = np.maximum(1, hardware.bf16_flops / _A100_FLOPS) ** (constants["matrix_lag"] * (is_tuned - 1))
    vendor = np.where(is_tuned, constants["other_vendor_tuned"], constants["other_vendor"])
    share: Numbers = constants["matrix_share"] * throttled * lag * np.where(hardware.is_nvidia, 1, vendor)
    return share


def _matrix_seconds(
    setup: RunSetup, split: Split, held: ParametersHeld, sustained: Numbers, constants: Constants
) -> Numbers:
    shape, hardware, recipe = setup
    tokens = split.micro_batch * recipe.sequence_length / split.cp
    full, selective = split.recompute == FULL, split.recompute == SELECTIVE
    # Frozen weights need no gradient of their own, which saves one pass of the three.
    passes = 2 + recipe.trains_all + full + selective * recipe.flash_attention * _SELECTIVE_MATRIX_SHARE
    gain = (hardware.matrix_flops / hardware.bf16_flops) ** _by_stack(setup, constants, "low_precision")
    # A product runs at full speed only if it fills the chip: a faster chip needs a larger one, and TP cuts it up.
    narrowness = 1 + constants["half_speed_width"] * np.sqrt(split.tp * hardware.matrix_flops / _PETA) / shape.hidden
    tokens_per_expert = tokens * split.ep * np.maximum(1, shape.routes) / shape.experts
    expert_flops = shape.expert_flops_per_layer * (1 + constants["half_speed_tokens"] / tokens_per_expert)
    flops = tokens * (shape.dense_flops_per_layer + expert_flops) / split.tp
    weight_bytes = held.unsharded / held.layers * (2 + recipe.is_quantised * _DEQUANTISE_BYTES)
    weight_traffic = constants["weight_passes"] * weight_bytes / hardware.memory_bytes_per_s
    seconds: Numbers = passes * (flops * narrowness / (hardware.bf16_flops * gain * sustained) + weight_traffic)
    return seconds


def _attention_seconds(setup: RunSetup, split: Split, sustained: Numbers, constants: Constants) -> Numbers:
    shape, hardware, recipe = setup
    tokens = split.micro_batch * recipe.sequence_length / split.cp
    full, selective = split.recompute == FULL, split.recompute == SELECTIVE
    # Attention kernels lag further behind each new chip than matrix products do.
    lag = np.maximum(1, hardware.bf16_flops / _A100_FLOPS) ** -_by_stack(setup, constants, "attention_lag")
    passes = 1 + _ATTENTION_BACKWARD + full + selective * (1 - recipe.flash_attention)
    shortness = 1 + constants["half_speed_sequence"] / recipe.sequence_length
    rate = hardware.bf16_flops * sustained * _by_stack(setup, constants, "attention_share") * lag / shortness
    scores = (1 - recipe.flash_attention) * _SCORE_TRAFFIC_BYTES * shape.heads * recipe.sequence_length
    per_token = shape.attention_flops_per_layer / rate + scores / hardware.memory_bytes_per_s
    seconds: Numbers = passes * tokens / split.tp * per_token
    return seconds


def _memory_bound_seconds(setup: RunSetup, split: Split, constants: Constants) -> Numbers:
    shape, hardware, recipe = setup
    tokens = split.micro_batch * recipe.sequence_length / split.cp
    quantising = (hardware.matrix_flops > hardware.bf16_flops) * constants["quantising_passes"]
    moved = (_by_stack(setup, constants, "activation_passes") + quantising) * layer_bytes_per_token(setup)
    routed = _by_stack(setup, constants, "routing_passes") * 2 * shape.routes * shape.hidden
    return (1 + (split.recompute == FULL) / 3) * tokens / split.tp * (moved + routed) / hardware.memory_bytes_per_s


def _launch_seconds(setup: RunSetup, split: Split, on_gpu: Numbers, constants: Constants) -> Numbers:
    """Returns the wait for the CPU, which launches kernels ahead of the GPU and so shows mostly when it is slower."""
    shape, _, recipe = setup
    full, expert_share = split.recompute == FULL, shape.expert_layers / shape.layers
    launch = _by_stack(setup, constants, "launch") * 1e-3 * (1 + full / 3)
    on_cpu = launch * (1 + constants["expert_kernels"] * expert_share)
    if np.count_nonzero(
        looped := (recipe.stack == EAGER) * expert_share * shape.experts
    ):  # eager code runs them one by one
        gathers = (
            _EXPERT_MATRICES * (2 + full + recipe.trains_all) * (split.zero_stage == 3) * (split.expert_replicas > 1)
        )
        on_cpu = on_cpu + looped / split.ep * (_LOOPED_EXPERT_KERNELS * launch + gathers * _BLOCKING_GATHER_S)
    seconds: Numbers = np.hypot(on_cpu, on_gpu) - on_gpu + constants["kernel_gaps"] * on_cpu
    return seconds


def _head_seconds(setup: RunSetup, split: Split, sustained: Numbers) -> Numbers:
    """Returns one micro-batch's time in the output head and the loss, which stay in BF16."""
    shape, hardware, recipe = setup
    flops = (2 + recipe.trains_all) * 2 * shape.head_parameters
    moved = _LOGIT_PASSES * logit_bytes(setup) * shape.vocabulary
    per_token = flops / (hardware.bf16_flops * sustained) + moved / hardware.memory_bytes_per_s
    tokens = split.micro_batch * recipe.sequence_length / (split.cp * split.tp)
    seconds: Numbers = tokens * per_token
    if np.count_nonzero(recipe.chunks_loss):
        each_chunk = (_CHUNK_HEAD_BYTES + recipe.trains_all * _CHUNK_GRADIENT_BYTES) * shape.head_parameters / split.tp
        seconds = seconds + recipe.chunks_loss * loss_chunks(setup, tokens) * each_chunk / hardware.memory_bytes_per_s
    return seconds


def _busiest_stage(setup: RunSetup, split: Split, layer: Numbers, head: Numbers) -> tuple[Numbers, Numbers]:
    """Returns its layers, and 1 if it has the head. The head takes a layer's place where that is quicker."""
    even = np.ceil(setup.shape.layers / split.pp)
    slots = np.ceil((setup.shape.layers + END_SLOTS) / split.pp)
    takes_place = (split.pp > 1) & (slots == even)
    layer_is_slower = takes_place & (layer > head)
    return even - (takes_place & (layer <= head)), 1 - layer_is_slower


def _traffic_waits(
    setup: RunSetup, split: Split, held: ParametersHeld, compute: Numbers, attention: Numbers, constants: Constants
) -> dict[str, Numbers]:
    """Returns the seconds that compute waits for each kind of traffic. CP hides behind attention, DP behind compute."""
    flows = traffic_of(setup, split, held)
    tensor, context, pipeline, expert, data = (flow.seconds / constants["link_share"] for flow in flows)
    # However little it carries, a collective takes a time that grows with its group.
    latency = constants["collective_latency"] * 1e-6 * held.layers
    tensor = tensor + 4 * split.micro_batches * latency * np.log2(split.tp)
    reduced = reductions(split)
    data = data + reduced * np.where(split.zero_stage == 3, 3, 1) * latency * np.log2(split.replicas)
    exposed = _by_stack(setup, constants, "exposed")
    # A reduction can start only in the micro-batch that finishes its gradients.
    cover = constants["data_cover"] * compute * reduced / split.micro_batches
    return {
        "tensor": exposed * tensor,
        "context": _unhidden_seconds(context, attention, constants),
        "pipeline": exposed * pipeline,
        "expert": constants["expert_exposed"] * exposed * expert,
        "data": _unhidden_seconds(data, cover, constants),
    }


def _unhidden_seconds(traffic: Numbers, cover: Numbers, constants: Constants) -> Numbers:
    """Returns what traffic adds to the compute beside it. Even hidden, it takes cores and bandwidth from it."""
    added: Numbers = np.hypot(traffic, cover) - cover + constants["overlap_cost"] * traffic
    return added


def _optimiser_seconds(setup: RunSetup, split: Split, held: ParametersHeld, constants: Constants) -> Numbers:
    recipe = setup.recipe
    updated = (
        (1 - recipe.offloads_optimiser)
        * trained_share(setup)
        * np.where(split.zero_stage >= 1, held.shard, held.unsharded)
    )
    width = recipe.weight_bytes + recipe.gradient_bytes + recipe.optimiser_bytes
    seconds: Numbers = constants["optimiser_passes"] * updated * width / setup.hardware.memory_bytes_per_s
    return seconds
