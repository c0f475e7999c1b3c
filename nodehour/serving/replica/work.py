"""What one GPU of a replica must read, compute and send, timed at the chip's labelled peaks. Nothing here is fitted."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from nodehour.catalog import Chip
from nodehour.catalog.engine_support import generation_of
from nodehour.model import (
    WEIGHT_FORMATS,
    Architecture,
    Attention,
    FormatName,
    LatentAttention,
    Layer,
    Matrix,
    WeightFormat,
)
from nodehour.model.mixer import Mixer
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.text.units import GB, TERA

_BF16 = WEIGHT_FORMATS["bf16"]
_ACTIVATION_BYTES = 2
_FEW_EXPERTS = 4  # for each token; choosing and sorting more takes kernels of its own
NETWORK_GB_S = 50  # one 400 Gb/s card per GPU
_SLOW_LINK_LATENCY = 3  # a hop over PCIe or a network, in hops over NVLink
# The H100's proportions stand in for figures that a chip does not give.
_FLOPS_PER_BYTE = 295
_TFLOPS_PER_WATT = 1.41
_MEMORY_TO_LINK = 7.4
_H100_TB_S = 3.35


@dataclass(frozen=True)
class ReplicaSetup:
    """A setup is one replica and the lengths of its requests."""

    model: Architecture
    weights: FormatName
    kv_cache: str
    chip: Chip
    shape: ReplicaShape
    gpus_per_machine: int
    prompt_tokens: int
    output_tokens: int
    engine: str = "vllm"
    engine_age_years: float = 0  # before 2025
    is_current_engine: bool = True  # of 2026, as those that a plan starts are
    gathers_prompts: bool = True  # where attention is data-parallel, so that its GPUs read theirs in the same steps
    cached_tokens: int = 0  # of each prompt, found in the prefix cache
    offload_bytes: float = 0  # on each GPU
    acceptance_length: float = 1  # the tokens that a step yields, with speculation


class ReplicaWork(NamedTuple):
    """This is a replica's work, in seconds over all layers and stages. Switches are 0 or 1, to serve as powers."""

    # For each step
    dense_read_s: float
    experts_read_s: float  # if every expert is used
    offload_read_s: float
    # For each token in a step
    dense_multiply_s: float
    experts_multiply_s: float
    activations_s: float
    routing_s: float
    link_s: float
    # For each sequence being decoded, at its mean length
    head_multiply_s: float
    cache_read_s: float
    attend_s: float
    # For each prompt token
    prompt_attend_s: float
    # The model
    layers: float
    expert_layers: float
    fp8_expert_layers: float
    fp4_layers: float  # whose dense products are made in FP4, and so need their inputs cast to blocks of it
    fine_expert_layers: float
    sparse_layers: float  # those that choose which tokens to attend to
    width: float  # of the hidden state, over the GPUs that split its matrices
    expert_skipped: float  # the chance that a token passes a given expert by
    dense_speed_up: float  # of the format's peak over the BF16 one
    experts_speed_up: float
    attend_speed_up: float  # in decoding, whose products are made in the format of the cache
    dense_unpacked: float  # the chip cannot multiply in the format, so it unpacks the weights to 16 bits
    experts_unpacked: float
    # The replica
    link_hops: float
    stages: float
    caches: float
    bandwidth: float  # of memory, in H100s
    peak_per_watt: float  # in H100s
    amd: float
    compiled: float  # TensorRT-LLM
    mixes_prompts: float  # with replies in one step, as all but SGLang do by default
    age_years: float
    tuned_cdna4: float  # latent attention on CDNA 4 in a current engine; those of 2025 were new to that generation
    # The requests
    prompt_tokens: float  # not found in the prefix cache
    output_tokens: float


def work_for(setup: ReplicaSetup) -> ReplicaWork:
    model, chip, shape = setup.model, setup.chip, setup.shape.split
    bandwidth, peak = chip.bandwidth_tb_s * TERA, bf16_flops_per_s(chip)
    dense, experts = (_matrices(model, setup.weights, shape, routed) for routed in (False, True))
    # A decode worker is handed the cache of all but the prompt's last token.
    cached = min(setup.prompt_tokens if setup.shape.pool == "decode" else setup.cached_tokens, setup.prompt_tokens - 1)
    fresh, context = setup.prompt_tokens - cached, setup.prompt_tokens + setup.output_tokens // 2
    mixers = [(layer.mixer, n) for layer, n in model.layer_kinds if layer.mixer]
    element_bytes = 1 if setup.kv_cache == "fp8" else 2
    cache_bytes = sum(n * _cache_bytes_read(mixer, context, shape.attention_tp, element_bytes) for mixer, n in mixers)
    # Two-point Gauss quadrature over the prompt: exact for full attention, and close for a window.
    places = [cached + math.ceil(fresh * share) for share in (0.2113, 0.7887)]
    prompt_flops = sum(n * sum(mixer.mixing_flops(place)) for mixer, n in mixers for place in places) / len(places)
    expert_layers = sum(n for layer, n in model.layer_kinds if layer.experts)
    routed = model.experts.active if model.experts else 0
    # One all-reduce follows each half of a layer.
    halves = sum(n * (bool(each.mixer) + bool(each.feed_forward or each.experts)) for each, n in model.layer_kinds)
    token_bytes = model.hidden_size * _ACTIVATION_BYTES
    sent_bytes = halves * token_bytes * 2 * (shape.tp - 1) / shape.tp
    link_gb_s, link_latency = link_of(chip, shape.tp, setup.gpus_per_machine)
    is_latent = any(isinstance(mixer, LatentAttention) for mixer, _ in mixers)
    sparse_layers = sum(n for mixer, n in mixers if getattr(mixer, "top_tokens", None))
    # Sparse attention's kernels unpack the entries that they gather.
    attends_in: FormatName = "fp8" if setup.kv_cache == "fp8" and not sparse_layers else "bf16"
    return ReplicaWork(
        dense_read_s=(dense.stored_bytes + 2 * model.head_matrix_parameters / shape.attention_tp) / bandwidth,
        experts_read_s=experts.stored_bytes / bandwidth,
        offload_read_s=setup.offload_bytes * shape.pp / (_pcie_gb_s(chip) * GB),
        dense_multiply_s=dense.flops / shape.caches / peak,
        experts_multiply_s=experts.flops / peak,
        activations_s=dense.activation_bytes / shape.caches / bandwidth,
        routing_s=expert_layers * routed * token_bytes / shape.caches / bandwidth,
        link_s=sent_bytes / (link_gb_s * GB),
        head_multiply_s=2 * model.head_matrix_parameters / shape.tp / peak,
        cache_read_s=cache_bytes / shape.caches / bandwidth,
        attend_s=sum(n * _decode_flops(mixer, context) for mixer, n in mixers) / shape.tp / peak,
        prompt_attend_s=prompt_flops / shape.tp / peak,
        layers=halves / 2,
        expert_layers=expert_layers,
        fp8_expert_layers=expert_layers if setup.weights == "fp8" else 0,
        fp4_layers=halves / 2 * dense.native_fp4_share(chip),
        fine_expert_layers=expert_layers if routed > _FEW_EXPERTS else 0,
        sparse_layers=sparse_layers,
        width=model.hidden_size / shape.attention_tp,
        expert_skipped=1 - routed / model.experts.count if model.experts else 1,
        dense_speed_up=dense.speed_up(chip),
        experts_speed_up=experts.speed_up(chip),
        attend_speed_up=_native_speed_up(chip, attends_in) or 1,
        dense_unpacked=dense.unpacked_share(chip),
        experts_unpacked=experts.unpacked_share(chip),
        link_hops=halves * link_latency * math.sqrt(math.log2(shape.tp)),
        stages=shape.pp,
        caches=shape.caches,
        bandwidth=chip.bandwidth_tb_s / _H100_TB_S,
        peak_per_watt=peak_per_watt(chip),
        amd=chip.vendor == "AMD",
        compiled=setup.engine == "trtllm",
        mixes_prompts=setup.engine != "sglang",
        age_years=setup.engine_age_years,
        tuned_cdna4=setup.is_current_engine and is_latent and generation_of(chip) == "CDNA 4",
        prompt_tokens=fresh,
        output_tokens=setup.output_tokens,
    )


def peak_per_watt(chip: Chip) -> float:
    """Returns the BF16 peak per watt, in H100s. The more a chip promises, the sooner its power limit slows it."""
    return bf16_flops_per_s(chip) / TERA / chip.power_w / _TFLOPS_PER_WATT if chip.power_w else 1


def bf16_flops_per_s(chip: Chip) -> float:
    """Returns the BF16 peak: as given, or a quarter of the FP4 one, or else in the H100's proportion to bandwidth."""
    return (chip.bf16_tflops or (chip.fp4_tflops or 0) / 4 or chip.bandwidth_tb_s * _FLOPS_PER_BYTE) * TERA


def _native_speed_up(chip: Chip, stored: FormatName) -> float | None:
    """Returns the format's peak over the BF16 one, or None where the chip must unpack it, as it does integers."""
    tflops = {"fp8": chip.fp8_tflops, "nvfp4": chip.fp4_tflops, "mxfp4": chip.fp4_tflops}.get(stored)
    return 1 if stored == "bf16" else tflops * TERA / bf16_flops_per_s(chip) if tflops else None


class _Matrices(NamedTuple):
    """These are the matrices on one GPU. FLOPs and activations are for one token."""

    stored_bytes: float
    activation_bytes: float
    flops_by_format: dict[FormatName, float]

    @property
    def flops(self) -> float:
        return sum(self.flops_by_format.values())

    def speed_up(self, chip: Chip) -> float:
        left = sum(flops / (_native_speed_up(chip, stored) or 1) for stored, flops in self.flops_by_format.items())
        return self.flops / left if left else 1

    def native_fp4_share(self, chip: Chip) -> float:
        fp4 = sum(self.flops_by_format.get(stored, 0) for stored in ("nvfp4", "mxfp4"))
        return fp4 / self.flops if fp4 and chip.fp4_tflops else 0

    def unpacked_share(self, chip: Chip) -> float:
        unpacked = sum(flops for stored, flops in self.flops_by_format.items() if not _native_speed_up(chip, stored))
        return unpacked / self.flops if unpacked else 0


@lru_cache(maxsize=2048)
def _matrices(model: Architecture, chosen: FormatName, shape: ReplicaShape, routed: bool) -> _Matrices:
    tp = shape.tp if routed else shape.attention_tp
    stored_bytes = activations = 0.0
    flops: dict[FormatName, float] = {}
    for layer, n in model.layer_kinds:
        for matrix in layer.matrices:
            if (matrix.role == "experts") == routed:
                stored, parameters = stored_format(model, chosen, layer, matrix), n * matrix.parameters_per_gpu(tp)
                stored_bytes += parameters * stored.bytes_per_parameter
                flops[stored.name] = flops.get(stored.name, 0) + 2 * parameters * matrix.active_count / matrix.count
                # The side that faces the hidden state is whole on every GPU; the other is split.
                split = (matrix.inputs + matrix.outputs - layer.hidden_size) / min(tp, matrix.max_shards or tp)
                activations += n * (layer.hidden_size + max(0, split))
    return _Matrices(stored_bytes, activations * _ACTIVATION_BYTES, flops)


def stored_format(model: Architecture, chosen: FormatName, layer: Layer, matrix: Matrix) -> WeightFormat:
    """Returns the format of one matrix when the model is served in the chosen one."""
    if chosen == model.quantisation.weights.name:
        return matrix.format
    # Published 4-bit checkpoints keep latent attention at 16 bits.
    kept = WEIGHT_FORMATS[chosen].bits == 4 and matrix.role == "attention" and isinstance(layer.mixer, LatentAttention)
    if kept and (model.family, chosen, matrix.name) == ("deepseek_v3", "nvfp4", "o_proj"):
        kept = False  # as in nvidia/DeepSeek-V3.1-NVFP4
    return _BF16 if kept or matrix.role == "router" else WEIGHT_FORMATS[chosen]


def usual_cache(model: Architecture, chosen: FormatName) -> Literal["bf16", "fp8"]:
    """Returns the cache's precision that the checkpoint declares, when the model is served in the chosen format."""
    # NVFP4 takes another checkpoint, and NVIDIA's declare an FP8 cache, which engines follow.
    takes_nvfp4_checkpoint = chosen == "nvfp4" != model.quantisation.weights.name
    return "fp8" if takes_nvfp4_checkpoint and model.generates else model.quantisation.kv_cache


def _cache_bytes_read(mixer: Mixer, context: int, tp: int, element_bytes: int) -> float:
    """Returns the bytes that a step reads. Sparse attention reads its index and few entries; a state is rewritten."""
    read = mixer.kv_bytes(context, tp, element_bytes)
    if isinstance(mixer, Attention | LatentAttention) and mixer.top_tokens and context > mixer.top_tokens:
        index_bytes = mixer.indexer.bytes_per_token if mixer.indexer else 0
        read = mixer.kv_bytes(mixer.top_tokens, tp, element_bytes) + (context - mixer.top_tokens) * index_bytes
    return read + 2 * mixer.state_bytes_per_gpu(tp)


def _decode_flops(mixer: Mixer, context: int) -> float:
    """Returns the FLOPs for one token. Latent attention decodes on the latent vector, which is wider than a head."""
    if isinstance(mixer, LatentAttention) and not mixer.expanded_cache:
        seen = min(context, mixer.top_tokens or context)
        wider = 2 * mixer.kv_rank - mixer.plain_size - mixer.value_size
        return sum(mixer.mixing_flops(context)) + 2 * seen * mixer.heads * wider
    return sum(mixer.mixing_flops(context))


def link_of(chip: Chip, tp: int, gpus_per_machine: int) -> tuple[float, float]:
    """Returns the GB/s between the GPUs of a TP group, and its latency in hops over NVLink."""
    domain = chip.link_domain_gpus or (chip.gpus_per_node if chip.checked == "user" else 1)
    if chip.link_gb_s and 1 < tp <= domain and (tp <= gpus_per_machine or domain > chip.gpus_per_node):
        # In a mesh each pair has its own link, so a smaller group leaves some unused.
        return chip.link_gb_s * ((tp - 1) / (domain - 1) if "mesh" in chip.link_kind else 1), 1
    if tp > gpus_per_machine:
        return NETWORK_GB_S, _SLOW_LINK_LATENCY
    if chip.checked == "user" and not chip.link_gb_s:
        return chip.bandwidth_tb_s * TERA / GB / _MEMORY_TO_LINK, 1
    return _pcie_gb_s(chip), _SLOW_LINK_LATENCY


def _pcie_gb_s(chip: Chip) -> float:
    """Returns the speed of sixteen lanes, one way."""
    return 2.0 ** ((chip.pcie_gen or 5) + 1)
