"""Llama and the dense families built like it."""

import math
from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention
from nodehour.model.config import MAX_CONTEXT, Config
from nodehour.model.families import parts
from nodehour.model.families.family import ModuleNames, family
from nodehour.model.feed_forward import FeedForward
from nodehour.model.layer import Layer


def _dense(config: Config, mixers: list[Attention], *, bias: bool = False, norm_vectors: int = 2) -> Architecture:
    return parts.architecture(config, parts.layers(config, mixers, parts.feed_forward(config, bias=bias), norm_vectors))


def _llama(config: Config) -> Architecture:
    return _dense(config, parts.windowed(config, parts.attention(config), parts.never), bias=config.flag("mlp_bias"))


def _mistral(config: Config) -> Architecture:
    return _dense(config, parts.windowed(config, parts.attention(config, bias=False), parts.always))


def _qwen_windows(config: Config, attention: Attention) -> list[Attention]:
    # Qwen2.5 states a sliding_window and leaves it switched off.
    if not config.flag("use_sliding_window"):
        return [attention for _ in parts.sliding_layers(config, parts.never)]
    first = config.size("max_window_layers", least=0)
    return parts.windowed(config, attention, lambda index: index >= first)


def _qwen2(config: Config) -> Architecture:
    return _dense(config, _qwen_windows(config, replace(parts.attention(config, bias=False), qkv_bias=True)))


def _qwen3(config: Config) -> Architecture:
    return _dense(config, _qwen_windows(config, parts.attention(config, "head")))


def _smollm3(config: Config) -> Architecture:
    period, slides = config.size("no_rope_layer_interval", 4), config.flag("use_sliding_window")
    mixers = parts.windowed(config, parts.attention(config), lambda index: slides and (index + 1) % period == 0)
    return _dense(config, mixers, bias=config.flag("mlp_bias"))


def _exaone4(config: Config) -> Architecture:
    pattern = config.get("sliding_window_pattern")  # a period, or letters such as "LLLG"
    period = len(pattern) if pattern and isinstance(pattern, str) else config.optional_size("sliding_window_pattern")
    attention = parts.attention(config, "head", bias=False)
    return _dense(config, parts.windowed(config, attention, parts.all_but_every(period or 4)))


def _chatglm(config: Config) -> Architecture:
    """ChatGLM and the first GLM-4, which have names of their own for most keys."""
    own_keys = _CHATGLM_KEYS | (
        {"num_key_value_heads": "multi_query_group_num"} if config.flag("multi_query_attention") else {}
    )
    config = config.with_keys(own_keys)
    attention = replace(parts.attention(config, bias=False), qkv_bias=config.flag("add_qkv_bias"))
    return _dense(config, parts.windowed(config, attention, parts.never))


def _olmo2(config: Config) -> Architecture:
    return _dense(config, parts.windowed(config, parts.attention(config, "full"), parts.never))


def _olmo3(config: Config) -> Architecture:
    return _dense(config, parts.windowed(config, parts.attention(config, "full"), parts.all_but_every(4)))


def _muse_glimmer(config: Config) -> Architecture:
    last = parts.layer_count(config) - 1
    attention = replace(parts.attention(config), output_gate=True)
    return _dense(config, parts.windowed(config, attention, lambda index: (last - index) % 4 != 0), norm_vectors=4)


def _mllama(config: Config) -> Architecture:
    """Llama 3.2 Vision, in which some layers attend to the image behind two gates. Its table has 8 more tokens."""
    parts.refuse_other_layer_kinds(config)
    text = parts.attention(config, bias=False)
    image = replace(text, source="image", qk_norm="head")
    crossing = set(config.items("cross_attention_layers", int))
    mixers = [image if index in crossing else text for index in range(parts.layer_count(config))]
    layers = parts.layers(config, mixers, parts.feed_forward(config))
    layers = [replace(layer, extra_parameters=2) if layer.mixer == image else layer for layer in layers]
    return replace(parts.architecture(config, layers, extra=8 * parts.hidden_size(config)), tied=False)


def _nemotron_nas(config: Config) -> Architecture:
    """Llama-Nemotron, in which each layer has its own widths, and some lack attention or a network."""
    parts.refuse_other_layer_kinds(config)
    blocks = config.children("block_configs").values()
    if len(blocks) != parts.layer_count(config):
        raise config.error("block_configs", f"an entry for each of {parts.layer_count(config)} layers")
    return parts.architecture(config, [_nemotron_nas_layer(config, block) for block in blocks])


def _nemotron_nas_layer(config: Config, block: Config) -> Layer:
    hidden = parts.hidden_size(config)
    attention, network = block.child("attention"), block.child("ffn")
    for half in (attention, network):
        if half.flag("replace_with_linear"):
            raise half.error("replace_with_linear", "false: a half replaced by one matrix is an unknown layer kind")
    mixer = feed_forward = None
    if not attention.flag("no_op"):
        mixer = parts.attention(config)
        group = parts.kv_head_count(attention, "n_heads_in_group", mixer.heads, fallback=0)
        window = attention.optional_size("window_length", most=MAX_CONTEXT)
        mixer = replace(mixer, kv_heads=mixer.heads // group, window=window)
    if not network.flag("no_op"):
        width = max(1, int(2 * network.number("ffn_mult", most=1000) * hidden / 3))
        feed_forward = FeedForward(width=math.ceil(width / 256) * 256, bias=config.flag("mlp_bias"))
    norms = (mixer is not None) + (feed_forward is not None)
    return Layer(hidden_size=hidden, mixer=mixer, feed_forward=feed_forward, norm_vectors=norms)


_CHATGLM_KEYS = {
    "num_hidden_layers": "num_layers",
    "head_dim": "kv_channels",
    "intermediate_size": "ffn_hidden_size",
    "vocab_size": "padded_vocab_size",
    "max_position_embeddings": "seq_length",
}
_QWEN2_VL = family(
    _qwen2, num_key_value_heads=8, max_position_embeddings=32768, sliding_window=4096, max_window_layers=80
)
_PHI3 = ModuleNames(
    renamed=dict.fromkeys(("q_proj", "k_proj", "v_proj"), "qkv_proj")
    | dict.fromkeys(("gate_proj", "up_proj"), "gate_up_proj")
)

FAMILIES = {
    "llama": family(_llama, max_position_embeddings=2048),
    "granite": family(_llama, max_position_embeddings=2048),
    "mistral": family(_mistral, num_key_value_heads=8, max_position_embeddings=131072, sliding_window=4096),
    "ministral3": family(_mistral, num_key_value_heads=8, head_dim=128, max_position_embeddings=262144),
    "smollm3": family(_smollm3, num_key_value_heads=4, max_position_embeddings=32768, tie_word_embeddings=True),
    "exaone4": family(_exaone4, num_key_value_heads=32, max_position_embeddings=2048, sliding_window=4096),
    "chatglm": family(_chatglm),
    "phi3": family(_mistral, _PHI3, max_position_embeddings=4096),
    "qwen2": family(
        _qwen2, num_key_value_heads=32, max_position_embeddings=32768, sliding_window=4096, max_window_layers=28
    ),
    "qwen2_vl_text": _QWEN2_VL,
    "qwen2_5_vl_text": _QWEN2_VL,
    "qwen3": family(
        _qwen3,
        num_key_value_heads=32,
        head_dim=128,
        max_position_embeddings=32768,
        sliding_window=4096,
        max_window_layers=28,
    ),
    "qwen3_vl_text": family(_qwen3, num_key_value_heads=32, head_dim=128, max_position_embeddings=128000),
    "olmo2": family(_olmo2, max_position_embeddings=2048),
    "olmo3": family(_olmo3, max_position_embeddings=2048, sliding_window=4096),
    "muse_glimmer_text": family(
        _muse_glimmer,
        ModuleNames(renamed={"output_gate": "gate_proj"}),
        num_key_value_heads=2,
        head_dim=128,
        max_position_embeddings=131072,
        sliding_window=2048,
    ),
    "mllama_text_model": family(
        _mllama, num_key_value_heads=8, max_position_embeddings=131072, cross_attention_layers=list(range(3, 40, 5))
    ),
    "nemotron-nas": family(_nemotron_nas),
}
