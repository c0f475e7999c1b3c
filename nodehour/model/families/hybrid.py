"""Families that put Mamba or linear attention in most layers."""

import math
from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention
from nodehour.model.config import Config
from nodehour.model.families import parts
from nodehour.model.families.family import MIXTRAL_NAMES, ModuleNames, family
from nodehour.model.families.latent import LATENT_DEFAULTS, latent_attention
from nodehour.model.families.mixtures import QWEN_NAMES, deepseek_networks, qwen_networks
from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.layer import Layer
from nodehour.model.mixer import Mixer
from nodehour.model.recurrent import LinearAttention, Mamba, Mamba2

STATE_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2, "auto": 2}
# Whether a layer attends. transformers now saves the first two names as the last two.
_ATTENDS = {"attention": True, "mamba": False, "full_attention": True, "linear_attention": False}


def qwen_mixers(config: Config, state_element_bytes: int, full: Attention | None = None) -> list[Mixer]:
    """Each layer's mixer: Gated DeltaNet, with `full` attention in every few."""
    kinds = {"full_attention": True, "linear_attention": False} | ({"indexed_attention": True} if full else {})
    full = full or replace(parts.attention(config, "head"), output_gate=config.flag("attn_output_gate"))
    linear = LinearAttention(
        key_heads=config.size("linear_num_key_heads", 16),
        value_heads=config.size("linear_num_value_heads", 32),
        key_size=config.size("linear_key_head_dim", 128),
        value_size=config.size("linear_value_head_dim", 128),
        kernel=config.size("linear_conv_kernel_dim", 4),
        state_element_bytes=state_element_bytes,
    )
    layers, period = parts.layer_count(config), config.size("full_attention_interval", 4)
    attends = config.per_layer("layer_types", layers, kinds)
    return [full if each else linear for each in attends or [(i + 1) % period == 0 for i in range(layers)]]


def _qwen3_5(config: Config) -> Architecture:
    mixers = qwen_mixers(config, config.choice("mamba_ssm_dtype", STATE_BYTES))
    return parts.architecture(config, parts.layers(config, mixers, parts.feed_forward(config)))


def _qwen3_5_moe(config: Config) -> Architecture:
    mixers = qwen_mixers(config, config.choice("mamba_ssm_dtype", STATE_BYTES))
    return parts.architecture(config, parts.layers(config, mixers, qwen_networks(config, shared=True)))


def _qwen3_next(config: Config) -> Architecture:
    return parts.architecture(config, parts.layers(config, qwen_mixers(config, 2), qwen_networks(config, shared=True)))


def _jamba(config: Config) -> Architecture:
    hidden = parts.hidden_size(config)
    automatic_rank = config.get("mamba_dt_rank") in (None, "auto")
    mamba = Mamba(
        width=config.size("mamba_expand", 2) * hidden,
        state_size=config.size("mamba_d_state", 16),
        step_rank=math.ceil(hidden / 16) if automatic_rank else config.size("mamba_dt_rank"),
        kernel=config.size("mamba_d_conv", 4),
        bias=config.flag("mamba_proj_bias"),
        convolution_bias=config.flag("mamba_conv_bias"),
    )

    def periodic(name: str) -> list[bool]:
        period = config.size(f"{name}_layer_period")
        offset = config.size(f"{name}_layer_offset", least=0, most=period - 1)
        return [index % period == offset for index in range(parts.layer_count(config))]

    attention, dense = parts.attention(config, bias=False), parts.feed_forward(config)
    # One expert is a dense network, with no router.
    routed = parts.experts(config, "num_experts", "intermediate_size") if config.size("num_experts") > 1 else dense
    attends = config.per_layer("layer_types", parts.layer_count(config), _ATTENDS) or periodic("attn")
    mixers = [attention if each else mamba for each in attends]
    return parts.architecture(
        config, parts.layers(config, mixers, [routed if each else dense for each in periodic("expert")])
    )


def _granite_hybrid(config: Config) -> Architecture:
    layers, heads = parts.layer_count(config), config.size("mamba_n_heads", 128)
    width = config.size("mamba_expand", 2) * parts.hidden_size(config)
    if width % heads:
        raise config.error("mamba_n_heads", f"a number that divides the Mamba width of {width:,}")
    mamba = Mamba2(
        heads=heads,
        head_size=width // heads,
        state_size=config.size("mamba_d_state", 256),
        groups=config.size("mamba_n_groups", 1),
        kernel=config.size("mamba_d_conv", 4),
        bias=config.flag("mamba_proj_bias"),
        convolution_bias=config.flag("mamba_conv_bias"),
    )
    attention = parts.attention(config)
    attends = config.per_layer(config.key_used("layer_types", "layers_block_type"), layers, _ATTENDS)
    shared_width = config.size("shared_intermediate_size", 1024)
    network: FeedForward | Experts = FeedForward(width=shared_width)  # Granite 4.0 Micro has no routed experts
    if config.optional_size("num_local_experts"):
        network = parts.experts(config, "num_local_experts", "intermediate_size", shared_width)
    mixers = [attention if each else mamba for each in attends or [False] * layers]
    return parts.architecture(config, parts.layers(config, mixers, network))


def _nemotron_h(config: Config) -> Architecture:
    """Nemotron-H, whose layers each hold one part. Its pattern sets the depth, as Nemotron 3 Ultra states none."""
    names = {"M": "mamba", "*": "attention", "-": "mlp", "E": "moe"}
    names |= {name: name for name in names.values()} | {"linear_attention": "mamba", "full_attention": "attention"}
    key = config.key_used("layers_block_type", "layer_types", "hybrid_override_pattern")
    kinds = config.per_layer(key, None, names)
    if kinds is None:
        raise config.error("hybrid_override_pattern", "a letter for each layer, or a list in layers_block_type")
    if config.has("num_hidden_layers") and parts.layer_count(config) != len(kinds):
        raise config.error("num_hidden_layers", f"{len(kinds)}, the length of {key}")
    layers = {kind: _nemotron_layer(config, kind) for kind in dict.fromkeys(kinds)}
    # Neither transformers nor vLLM ties this family's head, whatever the config says.
    return replace(parts.architecture(config, [layers[kind] for kind in kinds]), tied=False)


def _nemotron_layer(config: Config, kind: str) -> Layer:
    empty = Layer(hidden_size=parts.hidden_size(config), norm_vectors=1)
    if kind == "attention":
        return replace(empty, mixer=parts.attention(config, bias=False))
    if kind == "mlp":
        network = parts.feed_forward(config, bias=config.flag("mlp_bias"))
        return replace(empty, feed_forward=replace(network, gated=False))
    if kind == "moe":
        shared_width = config.size("moe_shared_expert_intermediate_size", 7688)
        experts = parts.experts(config, "n_routed_experts", "moe_intermediate_size", shared_width)
        latent_size = config.optional_size("moe_latent_size")
        return replace(empty, experts=replace(experts, gated=False, latent_size=latent_size))
    mamba = Mamba2(
        heads=config.size("mamba_num_heads", 128),
        head_size=config.size("mamba_head_dim", 64),
        state_size=config.size("ssm_state_size", 128),
        groups=config.size(config.key_used("mamba_n_groups", "n_groups"), 8),
        kernel=config.size(config.key_used("mamba_d_conv", "conv_kernel"), 4),
        bias=config.flag("use_bias"),
        convolution_bias=config.flag(config.key_used("use_conv_bias", "mamba_conv_bias")),
        state_element_bytes=config.choice("mamba_ssm_cache_dtype", STATE_BYTES),
    )
    return replace(empty, mixer=mamba)


def delta_attention(shape: Config) -> LinearAttention:
    """Kimi Delta Attention, from a config's linear_attn_config."""
    heads, size = shape.size("num_heads"), shape.size("head_dim")
    return LinearAttention(
        key_heads=heads,
        value_heads=heads,
        key_size=size,
        value_size=size,
        kernel=shape.size("short_conv_kernel_size", 4),
        state_element_bytes=4,
        channel_decay=True,
        low_rank_gate=not shape.flag("use_full_rank_gate"),
    )


def _kimi_linear(config: Config) -> Architecture:
    """Kimi Linear, and Kimi K3, which adds output gates, narrow experts and attention over earlier layers."""
    hidden, shape = parts.hidden_size(config), config.child("linear_attn_config")
    linear = delta_attention(shape)
    full = replace(latent_attention(config), output_gate=config.flag("mla_use_output_gate"))
    numbers = range(1, parts.layer_count(config) + 1)  # these lists count from 1
    by_number: dict[int, Mixer] = dict.fromkeys(shape.items("full_attn_layers", int), full)
    by_number |= dict.fromkeys(shape.items("kda_layers", int), linear)
    stated = config.per_layer("layer_types", len(numbers), {"full_attention": full, "linear_attention": linear})
    by_number.update(enumerate(stated or [], start=1))
    if any(number not in by_number for number in numbers):
        raise shape.error("kda_layers", "every layer that full_attn_layers leaves out")

    latent_size = config.optional_size("routed_expert_hidden_size")
    latent_norm = (latent_size or 0) if config.flag("latent_moe_use_norm") else 0
    networks = [replace(n, latent_size=latent_size) if isinstance(n, Experts) else n for n in deepseek_networks(config)]
    # Attention over earlier layers takes a norm and a query vector, before each half of a layer and before the head.
    residual = 1 if config.optional_size("attn_res_block_size") else 0
    layers = [
        replace(layer, extra_parameters=2 * residual * hidden + (latent_norm if layer.experts else 0))
        for layer in parts.layers(config, [by_number[number] for number in numbers], networks, 2 + 2 * residual)
    ]
    return parts.architecture(config, layers, final_norm_vectors=1 + residual, extra=residual * hidden)


_QWEN = {"head_dim": 256, "attn_output_gate": True, "max_position_embeddings": 32768, "mamba_ssm_dtype": "auto"}
QWEN_MOE_DEFAULTS = {
    **_QWEN,
    "num_key_value_heads": 2,
    "moe_intermediate_size": 512,
    "shared_expert_intermediate_size": 512,
}
_NEXT_FUSED = dict.fromkeys(("in_proj_qkv", "in_proj_z"), "in_proj_qkvz")
_NEXT_FUSED |= dict.fromkeys(("in_proj_a", "in_proj_b"), "in_proj_ba")
_GRANITE = ModuleNames(
    recurrent="mamba",
    feed_forward="shared_mlp",
    experts="block_sparse_moe",
    shared="shared_mlp",
    renamed={"gate_proj": "input_linear", "up_proj": "input_linear", "down_proj": "output_linear"},
)
_NEMOTRON = ModuleNames(
    prefixes=("backbone.", "model."),
    attention="mixer",
    recurrent="mixer",
    feed_forward="mixer",
    experts="mixer",
    shared="mixer.shared_experts",
    renamed={"latent_down": "fc1_latent_proj", "latent_up": "fc2_latent_proj"},
)
DELTA_NAMES = {
    "in_proj_qkv": "q_proj",
    "in_proj_b": "b_proj",
    "in_proj_a_down": "f_a_proj",
    "in_proj_a_up": "f_b_proj",
    "in_proj_z": "g_proj",
    "in_proj_z_down": "g_a_proj",
    "in_proj_z_up": "g_b_proj",
    "out_proj": "o_proj",
}
_KIMI_LATENT = {"latent_down": "routed_expert_down_proj", "latent_up": "routed_expert_up_proj"}

FAMILIES = {
    "qwen3_next": family(
        _qwen3_next,
        replace(QWEN_NAMES, renamed={**QWEN_NAMES.renamed, **_NEXT_FUSED}),
        **QWEN_MOE_DEFAULTS,
        num_experts=512,
        num_experts_per_tok=10,
    ),
    "qwen3_5_text": family(_qwen3_5, QWEN_NAMES, **_QWEN, num_key_value_heads=4),
    "qwen3_5_moe_text": family(_qwen3_5_moe, QWEN_NAMES, **QWEN_MOE_DEFAULTS, num_experts=256, num_experts_per_tok=8),
    "jamba": family(
        _jamba,
        ModuleNames(recurrent="mamba", feed_forward="feed_forward", experts="feed_forward"),
        num_key_value_heads=8,
        max_position_embeddings=262144,
        num_experts=16,
        num_experts_per_tok=2,
        attn_layer_period=8,
        attn_layer_offset=4,
        expert_layer_period=2,
        expert_layer_offset=1,
        mamba_conv_bias=True,
    ),
    "granitemoehybrid": family(
        _granite_hybrid,
        _GRANITE,
        max_position_embeddings=2048,
        num_local_experts=8,
        num_experts_per_tok=2,
        mamba_conv_bias=True,
    ),
    "nemotron_h": family(
        _nemotron_h,
        _NEMOTRON,
        head_dim=128,  # Nemotron-H 56B states only attention_head_dim, which transformers does not read
        num_key_value_heads=8,
        max_position_embeddings=4096,
        n_routed_experts=8,
        num_experts_per_tok=2,
        moe_intermediate_size=7688,
        use_conv_bias=True,
        mamba_ssm_cache_dtype="float32",
    ),
    "kimi_linear": family(
        _kimi_linear,
        replace(MIXTRAL_NAMES, recurrent="self_attn", renamed={**MIXTRAL_NAMES.renamed, **_KIMI_LATENT, **DELTA_NAMES}),
        **LATENT_DEFAULTS,
        first_k_dense_replace=1,
        n_shared_experts=1,
        max_position_embeddings=1048576,
    ),
}
