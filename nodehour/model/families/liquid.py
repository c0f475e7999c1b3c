"""Liquid's LFM2, which has a short convolution in place of attention in most layers."""

from nodehour.model.architecture import Architecture
from nodehour.model.config import Config
from nodehour.model.families import parts
from nodehour.model.families.family import ModuleNames, family
from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.mixer import Mixer
from nodehour.model.recurrent import ShortConvolution
from nodehour.text.rounding import round_up


def _lfm2(config: Config) -> Architecture:
    width = config.size(config.key_used("block_ff_dim", "intermediate_size"))
    if config.flag("block_auto_adjust_ff_dim"):
        width = max(1, 2 * width // 3)
        if config.has("block_ffn_dim_multiplier"):
            scaled = max(1, int(width * config.number("block_ffn_dim_multiplier", most=1000)))
            width = round_up(scaled, config.size("block_multiple_of", 256))
    return _architecture(config, FeedForward(width=width))


def _lfm2_moe(config: Config) -> Architecture:
    experts, dense = parts.experts(config, "num_experts", "moe_intermediate_size"), parts.feed_forward(config)
    return _architecture(
        config, [experts if routed else dense for routed in parts.routed_layers(config, "num_dense_layers")]
    )


def _architecture(config: Config, networks: FeedForward | list[FeedForward | Experts]) -> Architecture:
    count, attention = parts.layer_count(config), parts.attention(config, "head", bias=False)
    convolution = ShortConvolution(
        width=parts.hidden_size(config), kernel=config.size("conv_L_cache", 3), bias=config.flag("conv_bias")
    )
    kinds: dict[str, Mixer] = {"full_attention": attention, "conv": convolution}
    attending = set(config.items("full_attn_idxs", int) if config.has("full_attn_idxs") else range(count))
    mixers = config.per_layer("layer_types", count, kinds)
    mixers = mixers or [attention if index in attending else convolution for index in range(count)]
    config = config.with_keys({"tie_word_embeddings": config.key_used("tie_embedding", "tie_word_embeddings")})
    return parts.architecture(config, parts.layers(config, mixers, networks))


_NAMES = ModuleNames(
    recurrent="conv",
    feed_forward="feed_forward",
    experts="feed_forward",
    renamed={"o_proj": "out_proj", "gate_proj": "w1", "down_proj": "w2", "up_proj": "w3"},
)
_DEFAULTS = {"num_key_value_heads": 8, "max_position_embeddings": 128000, "tie_word_embeddings": True}

FAMILIES = {
    "lfm2": family(_lfm2, _NAMES, **_DEFAULTS, block_auto_adjust_ff_dim=True, block_ffn_dim_multiplier=1.0),
    "lfm2_moe": family(
        _lfm2_moe,
        _NAMES,
        **_DEFAULTS,
        num_dense_layers=2,
        num_experts=32,
        num_experts_per_tok=4,
        moe_intermediate_size=1792,
    ),
}
