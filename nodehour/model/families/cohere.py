"""Cohere's Command and North, whose attention and network run side by side behind one norm."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.config import Config
from nodehour.model.families import parts
from nodehour.model.families.family import family
from nodehour.model.feed_forward import Experts, FeedForward


def _cohere2(config: Config) -> Architecture:
    pattern = parts.all_but_every(config.size("sliding_window_pattern", 4))
    mixers = parts.windowed(config, parts.attention(config), pattern)
    return parts.architecture(config, parts.layers(config, mixers, parts.feed_forward(config), norm_vectors=1))


def _cohere2_moe(config: Config) -> Architecture:
    first = config.size("first_k_dense_replace", 0, least=0)
    in_dense = parts.all_but_every(config.size("prefix_dense_sliding_window_pattern", 1))
    in_routed = parts.all_but_every(config.size("sliding_window_pattern", 4))
    mixers = parts.windowed(
        config, parts.attention(config), lambda i: in_dense(i) if i < first else in_routed(i - first)
    )
    width = config.size("intermediate_size")
    experts = parts.experts(config, "num_experts", "intermediate_size")
    experts = replace(experts, shared_width=width * config.size("num_shared_experts", 0, least=0))
    dense = FeedForward(width=config.size("prefix_dense_intermediate_size", width))
    networks: list[FeedForward | Experts] = [experts if routed else dense for routed in parts.routed_layers(config)]
    return parts.architecture(config, parts.layers(config, mixers, networks, norm_vectors=1))


_DEFAULTS = {"max_position_embeddings": 8192, "sliding_window": 4096, "tie_word_embeddings": True}

FAMILIES = {
    "cohere2": family(_cohere2, None, **_DEFAULTS),
    "cohere2_moe": family(_cohere2_moe, None, **_DEFAULTS, head_dim=128, num_experts=8, num_experts_per_tok=2),
}
