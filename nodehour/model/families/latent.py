"""DeepSeek and the families that took up its latent attention."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.attention import CompressedAttention, Indexer, LatentAttention
from nodehour.model.config import MAX_CONTEXT, Config
from nodehour.model.families import parts
from nodehour.model.families.family import ModuleNames, family
from nodehour.model.families.mixtures import deepseek_experts, deepseek_networks
from nodehour.model.formats import Quantisation

_FP8_CACHE = Quantisation(kv_cache="fp8")  # vLLM's default for DeepSeek V3.2 and V4, whatever the weights are


def latent_attention(config: Config) -> LatentAttention:
    heads = parts.head_count(config)
    config.pass_over("num_key_value_heads", "head_dim", "qk_head_dim")
    return LatentAttention(
        heads=heads,
        query_rank=config.optional_size("q_lora_rank"),  # DeepSeek-V2-Lite has none
        kv_rank=config.size("kv_lora_rank"),
        plain_size=config.size("qk_nope_head_dim"),
        rotary_size=config.size("qk_rope_head_dim", least=0),
        value_size=config.size("v_head_dim", parts.hidden_size(config) // heads),  # MiniCPM3 leaves it out
        bias=config.flag("attention_bias"),
    )


def in_every_layer(config: Config, attention: LatentAttention) -> list[LatentAttention]:
    parts.refuse_other_layer_kinds(config)
    return [attention] * parts.layer_count(config)


def _indexer(config: Config, tokens_per_key: int = 1) -> Indexer:
    heads, size = config.size("index_n_heads"), config.size("index_head_dim")
    return Indexer(heads=heads, head_size=size, tokens_per_key=tokens_per_key)


def indexed_latent_attention(config: Config, tokens_per_key: int = 1) -> list[LatentAttention]:
    """Each layer's sparse latent attention, with an indexer of its own or none."""
    reusing = replace(latent_attention(config), top_tokens=config.size("index_topk"))
    owning = replace(reusing, indexer=_indexer(config, tokens_per_key))
    return [owning if owns else reusing for owns in _owns_indexer(config)]


def hyper_connection_parameters(config: Config) -> int:
    """The parameters with which a layer mixes its several residual streams, before each of its halves."""
    streams = config.size("hc_mult", most=64)
    return 2 * ((2 + streams) * streams * (streams * parts.hidden_size(config) + 1) + 3)


def _deepseek(config: Config) -> Architecture:
    mixers = in_every_layer(config, latent_attention(config))
    return parts.architecture(config, parts.layers(config, mixers, deepseek_networks(config)))


def _minicpm3(config: Config) -> Architecture:
    mixers = in_every_layer(config, replace(latent_attention(config), expanded_cache=True))
    return parts.architecture(
        config, parts.layers(config, mixers, parts.feed_forward(config, bias=config.flag("mlp_bias")))
    )


def sparse_in_every_layer(config: Config) -> list[LatentAttention]:
    kinds = dict.fromkeys(("deepseek_sparse_attention", "indexed_attention"), True)
    config.per_layer("layer_types", parts.layer_count(config), kinds)
    return indexed_latent_attention(config)


def _sparse_latent(config: Config) -> Architecture:
    return parts.architecture(config, parts.layers(config, sparse_in_every_layer(config), deepseek_networks(config)))


def _owns_indexer(config: Config) -> list[bool]:
    """Whether each layer runs its own indexer. In GLM-5.2 one in four does, and there are three ways to say so."""
    layers, meanings = parts.layer_count(config), {"full": True, "shared": False, "F": True, "S": False}
    stated = config.per_layer(config.key_used("indexer_types", "index_topk_pattern"), layers, meanings)
    period, offset = config.optional_size("index_topk_freq") or 1, config.size("index_skip_topk_offset", 2, least=0)
    return stated or [index < offset or (index + 1 - offset) % period == 0 for index in range(layers)]


def _deepseek_v32(config: Config) -> Architecture:
    return replace(_sparse_latent(config), quantisation=_FP8_CACHE)


def _deepseek_v4(config: Config) -> Architecture:
    layers = parts.layers(config, _compressed_attention(config), deepseek_experts(config))
    layers = [replace(layer, extra_parameters=hyper_connection_parameters(config)) for layer in layers]
    streams = config.size("hc_mult")  # they are mixed once more before the head
    inputs = streams * parts.hidden_size(config) + 1
    reason = (
        "DeepSeek V4's KV cache is worked out from its window and compression ratios, leaves out the compressors' "
        "running state, and has not been checked against an engine."
    )
    model = parts.architecture(config, layers, extra=streams * inputs + 1)
    return replace(model, quantisation=_FP8_CACHE, to_confirm=(reason,))


def _compressed_attention(config: Config) -> list[CompressedAttention]:
    heads, layers = parts.head_count(config), parts.layer_count(config)
    config.pass_over("num_key_value_heads", "num_hash_layers", "hc_sinkhorn_iters")
    local = CompressedAttention(
        heads=heads,
        head_size=config.size("head_dim"),
        rotary_size=config.size("qk_rope_head_dim", least=0),
        query_rank=config.size("q_lora_rank"),
        output_rank=config.size("o_lora_rank"),
        output_groups=parts.kv_head_count(config, "o_groups", heads, fallback=8),
        window=config.size("sliding_window", most=MAX_CONTEXT),
    )
    rates = config.child("compress_rates")
    sparse_ratio, heavy_ratio = rates.size("compressed_sparse_attention"), rates.size("heavily_compressed_attention")
    sparse = replace(local, ratio=sparse_ratio, top_tokens=config.size("index_topk"), indexer=_indexer(config))
    heavy = replace(local, ratio=heavy_ratio)
    named = {"sliding_attention": local, "compressed_sparse_attention": sparse, "heavily_compressed_attention": heavy}
    return (
        config.per_layer("layer_types", layers, named)
        or config.per_layer("compress_ratios", layers, {0: local, 4: sparse, 128: heavy})
        or [sparse if index > 2 and index % 2 else heavy for index in range(layers)]
    )


LATENT_DEFAULTS = {"kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}
_EXPERTS = {"n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8, "moe_intermediate_size": 2048}
_V3 = {**LATENT_DEFAULTS, **_EXPERTS, "q_lora_rank": 1536, "first_k_dense_replace": 3}
_INDEXED = {"index_n_heads": 64, "index_head_dim": 128, "index_topk": 2048}
_GLM = {**_V3, **_INDEXED, "q_lora_rank": 2048, "qk_nope_head_dim": 192, "v_head_dim": 256, "index_n_heads": 32}
_MISTRAL = {**_V3, "q_lora_rank": 1024, "kv_lora_rank": 256, "qk_nope_head_dim": 64, "first_k_dense_replace": 0}
_MISTRAL |= {"n_routed_experts": 128, "num_experts_per_tok": 4}

FAMILIES = {
    "deepseek_v2": family(
        _deepseek,
        None,
        **LATENT_DEFAULTS,
        q_lora_rank=1536,
        n_routed_experts=64,
        n_shared_experts=2,
        max_position_embeddings=2048,
    ),
    "deepseek_v3": family(_deepseek, None, **_V3, max_position_embeddings=4096),
    "mistral4": family(_deepseek, None, **_MISTRAL, max_position_embeddings=1048576),
    "kimi_k2": family(_deepseek, None, **_V3, max_position_embeddings=4096),
    "deepseek_v32": family(_deepseek_v32, None, **_V3, **_INDEXED, max_position_embeddings=163840),
    "glm_moe_dsa": family(_sparse_latent, None, **_GLM, max_position_embeddings=202752),
    "deepseek_v4": family(
        _deepseek_v4,
        ModuleNames(attention="attn", experts="ffn", shared="ffn.shared_experts"),
        **{**_EXPERTS, **_INDEXED, "num_experts_per_tok": 6, "index_topk": 512},
        head_dim=512,
        qk_rope_head_dim=64,
        q_lora_rank=1024,
        o_lora_rank=1024,
        sliding_window=128,
        compress_rates={"compressed_sparse_attention": 4, "heavily_compressed_attention": 128},
        hc_mult=4,
        max_position_embeddings=1048576,
    ),
    "minicpm3": family(
        _minicpm3,
        q_lora_rank=768,
        kv_lora_rank=256,
        qk_nope_head_dim=64,
        qk_rope_head_dim=32,
        max_position_embeddings=32768,
        tie_word_embeddings=True,
    ),
}
