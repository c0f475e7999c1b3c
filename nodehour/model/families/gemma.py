"""Gemma, from the first to the fourth."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention
from nodehour.model.config import Config
from nodehour.model.families import parts
from nodehour.model.families.family import ModuleNames, family
from nodehour.model.feed_forward import FeedForward
from nodehour.model.layer import Layer


def _gemma(config: Config) -> Architecture:
    mixers = parts.windowed(config, parts.attention(config), parts.never)
    return parts.architecture(config, parts.layers(config, mixers, parts.feed_forward(config)))


def _gemma2(config: Config) -> Architecture:
    mixers = parts.windowed(config, parts.attention(config), parts.all_but_every(2))
    return parts.architecture(config, parts.layers(config, mixers, parts.feed_forward(config), norm_vectors=4))


def _gemma3(config: Config) -> Architecture:
    pattern = parts.all_but_every(config.size("sliding_window_pattern", 6))
    mixers = parts.windowed(config, parts.attention(config, "head"), pattern)
    return parts.architecture(config, parts.layers(config, mixers, parts.feed_forward(config), norm_vectors=4))


def _gemma4(config: Config) -> Architecture:
    hidden, width = parts.hidden_size(config), config.size("intermediate_size")
    # Gemma 4 E2B and E4B feed each layer from a second embedding table, through two thin matrices and a norm.
    side = config.optional_size("hidden_size_per_layer_input") or 0
    # Gemma 4 26B runs experts beside the dense network, with three more norms and a scaled router.
    experts = parts.experts(config, "num_experts", "moe_intermediate_size") if config.flag("enable_moe_block") else None
    # Gemma 4 E2B doubles the network in the layers that have no K and V.
    shared_width = width * (2 if config.flag("use_double_wide_mlp") else 1)
    layers = [
        Layer(
            hidden_size=hidden,
            mixer=mixer,
            feed_forward=FeedForward(width=shared_width if mixer.source == "shared" else width),
            experts=experts,
            norm_vectors=4 + (3 if experts else 0) + (1 if side else 0),
            extra_parameters=2 * hidden * side + (hidden + experts.count if experts else 0),
        )
        for mixer in _gemma4_attention(config)
    ]
    side_table = len(layers) * side * (config.size("vocab_size_per_layer_input", least=0) + hidden) + side
    return parts.architecture(config, layers, extra=side_table)


def _gemma4_attention(config: Config) -> list[Attention]:
    base = parts.attention(config, "head")
    sliding = replace(base, window=parts.window(config))
    full = replace(base, keys_are_values=config.flag("attention_k_eq_v"))
    # The published files give the full layers' sizes once; transformers saves them layer by layer.
    by_layer = config.children("per_layer_config") if config.has("per_layer_config") else None
    if by_layer is None:
        full = _resized(full, config, "global_head_dim", "num_global_key_value_heads" if full.keys_are_values else None)
    overrides = {key.lstrip("0") or "0": fields for key, fields in (by_layer or {}).items()}

    slides = [*parts.sliding_layers(config, parts.all_but_every(6))[:-1], False]  # the last layer is always full
    first_shared = len(slides) - config.size("num_kv_shared_layers", 0, least=0, most=len(slides) - 1)
    mixers = []
    for index, layer_slides in enumerate(slides):
        mixer = sliding if layer_slides else full
        if str(index) in overrides:
            mixer = _resized(mixer, overrides[str(index)], "head_dim", "num_key_value_heads")
        mixers.append(replace(mixer, source="shared") if index >= first_shared else mixer)
    return mixers


def _resized(attention: Attention, config: Config, size_key: str, kv_heads_key: str | None) -> Attention:
    size, kv_heads = config.size(size_key, attention.head_size), attention.kv_heads
    if kv_heads_key:
        kv_heads = parts.kv_head_count(config, kv_heads_key, attention.heads, fallback=kv_heads)
    return replace(attention, head_size=size, value_size=size, kv_heads=kv_heads)


_ALL = {"head_dim": 256, "tie_word_embeddings": True}

FAMILIES = {
    "gemma": family(_gemma, None, **_ALL, num_key_value_heads=16, max_position_embeddings=8192),
    "gemma2": family(_gemma2, None, **_ALL, num_key_value_heads=4, max_position_embeddings=8192, sliding_window=4096),
    # Gemma 3's published files leave out whatever equals the default, even the heads and the vocabulary.
    "gemma3_text": family(
        _gemma3,
        None,
        **_ALL,
        num_attention_heads=8,
        num_key_value_heads=4,
        vocab_size=262208,
        max_position_embeddings=131072,
        sliding_window=4096,
    ),
    "gemma4_text": family(
        _gemma4,
        ModuleNames(experts=""),
        **_ALL,
        num_key_value_heads=4,
        global_head_dim=512,
        max_position_embeddings=131072,
        sliding_window=512,
        hidden_size_per_layer_input=256,
        vocab_size_per_layer_input=262144,
    ),
    "gemma4_unified_text": family(
        _gemma4,
        None,
        **_ALL,
        num_key_value_heads=4,
        global_head_dim=512,
        max_position_embeddings=262144,
        sliding_window=1024,
        vocab_size_per_layer_input=0,
    ),
}
