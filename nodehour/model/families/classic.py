"""GPT-2 and its kin: LayerNorm, biases and a plain feed-forward network."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.config import MAX_CONTEXT, Config
from nodehour.model.families import parts
from nodehour.model.families.family import ModuleNames, family
from nodehour.model.feed_forward import FeedForward
from nodehour.model.layer import Layer


def _layers(config: Config, width: int, *, bias: bool = True, attention_bias: bool | None = None) -> list[Layer]:
    attention = parts.attention(config, bias=bias if attention_bias is None else attention_bias)
    network = FeedForward(width=width, gated=False, bias=bias)
    return parts.layers(config, parts.windowed(config, attention, parts.never), network, norm_vectors=4)


def _gpt2(config: Config) -> Architecture:
    if config.flag("add_cross_attention"):
        raise config.error("add_cross_attention", "false: only decoder-only models are read")
    hidden = parts.hidden_size(config)
    positions = config.size(config.key_used("max_position_embeddings", "n_positions"), most=MAX_CONTEXT)
    layers = _layers(config, config.size("n_inner", 4 * hidden))
    return parts.architecture(config, layers, final_norm_vectors=2, extra=positions * hidden)


def _gpt_neox(config: Config) -> Architecture:
    layers = _layers(config, config.size("intermediate_size"), attention_bias=config.flag("attention_bias"))
    return parts.architecture(config, layers, final_norm_vectors=2)


def _bloom(config: Config) -> Architecture:
    # A second LayerNorm outside the layers follows the embedding.
    return parts.architecture(config, _layers(config, 4 * parts.hidden_size(config)), final_norm_vectors=4)


def _opt(config: Config) -> Architecture:
    hidden = parts.hidden_size(config)
    norm = 2 if config.flag("layer_norm_elementwise_affine") else 0
    layers = _layers(config, config.size("ffn_dim"), bias=config.flag("enable_bias"))
    positions = config.size("max_position_embeddings", most=MAX_CONTEXT) + 2  # its table starts two rows in
    # OPT-350M has a narrow embedding, projected in and out, and no final norm.
    embedding_size = config.size("word_embed_proj_dim", hidden)
    narrow = embedding_size != hidden
    has_final_norm = config.flag("do_layer_norm_before") and not config.flag("_remove_final_layer_norm")
    model = parts.architecture(
        config,
        [replace(layer, norm_vectors=2 * norm) for layer in layers],
        final_norm_vectors=norm if has_final_norm else 0,
        extra=positions * hidden + (2 * embedding_size * hidden if narrow else 0),
    )
    return replace(model, embedding_size=embedding_size if narrow else None)


def _falcon(config: Config) -> Architecture:
    # Falcon-7B has one KV head and one norm a layer; Falcon-40B's "new" decoder has grouped heads and two norms.
    new, bias = config.flag("new_decoder_architecture"), config.flag("bias")
    attention = parts.attention(config, bias=bias)
    kv_heads = 1 if config.flag("multi_query") else attention.heads
    if new:
        kv_heads = parts.kv_head_count(config, "num_kv_heads", attention.heads, fallback=attention.heads)
    norms = config.size("num_ln_in_parallel_attn", 2 if new else 1, most=2) if config.flag("parallel_attn") else 2
    network = FeedForward(width=config.size("ffn_hidden_size", 4 * parts.hidden_size(config)), gated=False, bias=bias)
    mixers = parts.windowed(config, replace(attention, kv_heads=kv_heads), parts.never)
    return parts.architecture(config, parts.layers(config, mixers, network, 2 * norms), final_norm_vectors=2)


def _names(qkv: str, output: str, up: str, down: str) -> dict[str, str]:
    return {"q_proj": qkv, "k_proj": qkv, "v_proj": qkv, "o_proj": output, "up_proj": up, "down_proj": down}


_FUSED = _names("query_key_value", "dense", "dense_h_to_4h", "dense_4h_to_h")
_BLOOM = ModuleNames(prefixes=("transformer.",), stack="h", attention="self_attention", renamed=_FUSED)
_GPT2 = replace(_BLOOM, attention="attn", renamed=_names("c_attn", "c_proj", "c_fc", "c_proj"))
_NEOX = ModuleNames(prefixes=("gpt_neox.",), attention="attention", renamed=_FUSED)
_OPT = ModuleNames(
    prefixes=("model.decoder.",), feed_forward="", renamed={"o_proj": "out_proj", "up_proj": "fc1", "down_proj": "fc2"}
)

FAMILIES = {
    "gpt2": family(_gpt2, _GPT2, max_position_embeddings=1024, tie_word_embeddings=True),
    "gpt_neox": family(_gpt_neox, _NEOX, max_position_embeddings=2048, attention_bias=True),
    "bloom": family(_bloom, _BLOOM, tie_word_embeddings=True),
    "opt": family(
        _opt,
        _OPT,
        max_position_embeddings=2048,
        tie_word_embeddings=True,
        enable_bias=True,
        do_layer_norm_before=True,
        layer_norm_elementwise_affine=True,
    ),
    "falcon": family(
        _falcon, _BLOOM, max_position_embeddings=2048, tie_word_embeddings=True, multi_query=True, parallel_attn=True
    ),
}
