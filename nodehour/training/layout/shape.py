"""A model reduced to the few numbers that training memory and speed depend on."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from numpy.typing import NDArray

from nodehour.model import Architecture, Attention, Experts, LatentAttention, Layer, typical_dense
from nodehour.scenario.training import LoraTargets

# The same formulas take one figure, or an array of them for a search or a fit.
Numbers = float | NDArray[Any]
_ACTIVE_EXPERTS = 8  # as in DeepSeek-V3, Qwen3 and Kimi K2
# From the modelling code of transformers: Gemma's norms scale in FP32, and these families pass the logits through tanh.
_FP32_NORM_FAMILIES, _CAPPED_LOGIT_FAMILIES = ("gemma",), ("gemma2", "gemma4", "muse_glimmer")
_FEWEST_EXPERTS, _MOST_EXPERTS = 32, 4_096


class ModelShape(NamedTuple):
    """A shape's widths and FLOPs are means over the layers. Widths count the values that one token leaves behind."""

    layers: float
    hidden: float
    vocabulary: float  # the logits of one token
    parameters: float
    embedding_parameters: float  # one table
    head_parameters: float  # tied or not
    outside_parameters: float  # embedding, head and towers
    expert_parameters: float  # all the routed experts
    quantisable_parameters: float
    adapter_parameters_per_rank: float
    dense_flops_per_layer: float  # forward, per token, in matrices that every token passes through
    expert_flops_per_layer: float
    attention_flops_per_layer: float  # with the causal mask's saving
    heads: float
    attention_width: float  # Q, K, V and the result
    kv_width: float
    extra_norm_width: float  # of norms beyond the usual two: after each block, and on Q and K
    has_fp32_norms: bool
    caps_logits: bool
    gated_width: float  # of the feed-forward networks that a token passes through
    plain_width: float
    experts: float
    routes: float  # experts that a token is sent to
    expert_layers: float


@lru_cache(maxsize=256)
def shape_of(model: Architecture, sequence_length: int, targets: LoraTargets = "attention") -> ModelShape:
    depth = len(model.layers)
    totals: defaultdict[str, float] = defaultdict(float)
    for layer, count in model.layer_kinds:
        for name, figure in (_widths(layer) | _flops(layer, sequence_length)).items():
            totals[name] += count * figure
    means: dict[str, Any] = {name: total / depth for name, total in totals.items()}
    adapters = sum(count * _adapter_parameters_per_rank(layer, targets) for layer, count in model.layer_kinds)
    return ModelShape(
        layers=depth,
        hidden=model.hidden_size,
        vocabulary=model.logits,
        parameters=model.parameters,
        embedding_parameters=model.embedding_parameters,
        head_parameters=model.head_matrix_parameters,
        outside_parameters=model.parameters - sum(count * layer.parameters for layer, count in model.layer_kinds),
        expert_parameters=model.quantisable.experts,
        quantisable_parameters=model.quantisable.total,
        adapter_parameters_per_rank=float(adapters),
        has_fp32_norms=model.family.startswith(_FP32_NORM_FAMILIES),
        caps_logits=model.family.startswith(_CAPPED_LOGIT_FAMILIES),
        heads=model.attention.heads if model.attention else 0,
        experts=model.experts.count if model.experts else 1,
        expert_layers=sum(count for layer, count in model.layer_kinds if layer.experts),
        **means,
    )


def _widths(layer: Layer) -> dict[str, float]:
    mixer, experts = layer.mixer, layer.experts
    if isinstance(mixer, Attention):
        kv = mixer.kv_heads * (mixer.head_size + mixer.value_size)
        attention = mixer.heads * (mixer.head_size + mixer.value_size) + kv
    elif isinstance(mixer, LatentAttention):  # training expands the latent vector into every head's K and V
        kv = mixer.heads * (mixer.head_size + mixer.value_size)
        attention = 2 * kv
    else:
        kv, attention = layer.kv_bytes_per_token() // 2, 4 * layer.hidden_size if mixer else 0
    networks = [(layer.feed_forward.gated, layer.feed_forward.width)] if layer.feed_forward else []
    if experts:
        networks.append((experts.gated, experts.active * experts.width + experts.shared_width))
    gated, plain = (sum(width for is_gated, width in networks if is_gated == kind) for kind in (True, False))
    routes = experts.active if experts else 0
    # Plain networks come with LayerNorm, whose further vectors are biases and not norms.
    norms = max(0, layer.norm_vectors - 2) * layer.hidden_size if gated else 0
    if isinstance(mixer, Attention) and mixer.qk_norm:
        norms += (mixer.heads + mixer.kv_heads) * mixer.head_size
    return {
        "attention_width": attention,
        "kv_width": kv,
        "extra_norm_width": norms,
        "gated_width": gated,
        "plain_width": plain,
        "routes": routes,
    }


def _flops(layer: Layer, sequence_length: int) -> dict[str, float]:
    flops = layer.forward_flops_per_token(sequence_length)
    routed = 2 * sum(matrix.active_parameters for matrix in layer.matrices if matrix.role == "experts")
    # Under a causal mask the mean token sees half of the sequence.
    masked = layer.forward_flops_per_token(max(1, sequence_length // 2))
    return {
        "dense_flops_per_layer": flops.projections + flops.feed_forward - routed,
        "expert_flops_per_layer": routed,
        "attention_flops_per_layer": masked.attention_scores + masked.attention_sum,
    }


def _adapter_parameters_per_rank(layer: Layer, targets: LoraTargets) -> int:
    roles = ("attention",) if targets == "attention" else ("attention", "feed_forward", "experts")
    return sum((matrix.inputs + matrix.outputs) * matrix.count for matrix in layer.matrices if matrix.role in roles)


@lru_cache(maxsize=64)
def typical_mixture(parameters: float, active_parameters: float) -> Architecture:
    """Returns a mixture with these two sizes: a typical dense model of the active size, with experts added."""
    dense = typical_dense(active_parameters)
    layer, depth = dense.layers[0], len(dense.layers)
    assert layer.feed_forward
    used = layer.feed_forward.width
    held = used + (parameters - active_parameters) / (depth * 3 * dense.hidden_size)
    count = min(_MOST_EXPERTS, max(_FEWEST_EXPERTS, _ACTIVE_EXPERTS * round(held / used)))
    # The router takes one row for each expert, and the gated network three for each unit of its width.
    experts = Experts(count=count, active=max(1, round(count * used / held)), width=int(held / count - 1 / 3))
    layer = replace(layer, feed_forward=None, experts=experts)
    mixture = replace(dense, layers=(layer,) * depth)
    return replace(mixture, extra_parameters=mixture.extra_parameters + round(parameters) - mixture.parameters)
