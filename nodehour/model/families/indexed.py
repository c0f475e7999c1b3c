"""Families whose attention reads only the blocks of tokens that an indexer picks."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Indexer
from nodehour.model.config import Config
from nodehour.model.families import parts
from nodehour.model.families.family import MIXTRAL_NAMES, ModuleNames, family
from nodehour.model.families.hybrid import DELTA_NAMES, QWEN_MOE_DEFAULTS, STATE_BYTES, delta_attention, qwen_mixers
from nodehour.model.families.latent import hyper_connection_parameters, indexed_latent_attention
from nodehour.model.families.mixtures import QWEN_NAMES, deepseek_networks, qwen_networks
from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.mixer import Mixer
from nodehour.text import units

_MINIMAX_KEYS = {
    "index_n_heads": "sparse_num_index_heads",
    "index_head_dim": "sparse_index_dim",
    "index_block_size": "sparse_block_size",
    "index_topk_blocks": "sparse_topk_blocks",
}
_MAX_STREAMS = 64


def _minimax_m3(config: Config) -> Architecture:
    count, full = parts.layer_count(config), parts.attention(config, "head", bias=False)
    # The published files keep these in an object of their own; transformers saves them at the top level.
    nested = config.has("sparse_attention_config")
    sizes = config.child("sparse_attention_config").with_keys(_MINIMAX_KEYS) if nested else config
    indexed = replace(
        full,
        top_tokens=sizes.size("index_topk_blocks", 16) * sizes.size("index_block_size", 128),
        indexer=Indexer(heads=sizes.size("index_n_heads", 4), head_size=sizes.size("index_head_dim", 128), fp8=False),
    )
    mixers = (
        config.per_layer("layer_types", count, {"full_attention": full, "indexed_attention": indexed})
        or sizes.per_layer("sparse_attention_freq", count, {0: full, 1: indexed})
        or [full] * count
    )
    shared_width = config.size("shared_intermediate_size", 3072, least=0)
    experts = parts.experts(config, "num_local_experts", "intermediate_size", shared_width)
    dense = FeedForward(width=config.size("dense_intermediate_size", 12288))
    networks: list[FeedForward | Experts] = [experts if routed else dense for routed in parts.routed_layers(config)]
    return parts.architecture(config, parts.layers(config, mixers, networks))


def _glm5_next(config: Config) -> Architecture:
    """GLM-5.3-Flash: Kimi's delta attention in three layers of four, and DeepSeek's sparse attention in the fourth."""
    nested = config.has("linear_attn_config")
    flat_keys = {
        "num_heads": "linear_num_heads",
        "head_dim": "linear_head_dim",
        "short_conv_kernel_size": "linear_conv_kernel_dim",
    }
    linear = delta_attention(config.child("linear_attn_config") if nested else config.with_keys(flat_keys))
    indexed = indexed_latent_attention(config, tokens_per_key=config.size("index_kpool", 16))
    attends = dict.fromkeys(("full_attention", "indexed_attention", "deepseek_sparse_attention"), True)
    stated = config.per_layer("layer_types", len(indexed), attends | {"linear_attention": False})
    mixers: list[Mixer] = [
        attention if (stated[index] if stated else index % 4 == 3) else linear
        for index, attention in enumerate(indexed)
    ]
    extra = hyper_connection_parameters(config)
    layers = [
        replace(layer, extra_parameters=extra) for layer in parts.layers(config, mixers, deepseek_networks(config))
    ]
    return parts.architecture(config, layers)


def _qwen4(config: Config) -> Architecture:
    """Qwen3.8-Flash-Next: Qwen3.5 with indexed attention, several residual streams and a table of n-grams."""
    full = replace(parts.attention(config, "head"), output_gate=True)
    if config.has("indexer_n_heads"):
        indexer = Indexer(
            heads=config.size("indexer_n_heads"),
            head_size=config.size("indexer_head_dim"),
            tokens_per_key=config.size("indexer_compress_ratio"),
            fp8=False,
        )
        config.size("indexer_kv_heads", 1, most=1)
        full = replace(full, top_tokens=config.size("indexer_budget"), indexer=indexer)
    mixers = qwen_mixers(config, config.choice("mamba_ssm_dtype", STATE_BYTES), full)
    streams, hidden = config.size("hc_count", 4, most=_MAX_STREAMS), parts.hidden_size(config)
    # The streams are normed and mixed through two thin matrices before each half of a layer, and before the head.
    mixing = streams * hidden * (1 + 2 * config.size("hc_lowrank", 320))
    layers = parts.layers(config, mixers, qwen_networks(config, shared=True), norm_vectors=0)
    layers = [replace(layer, extra_parameters=2 * (mixing + streams * streams * hidden)) for layer in layers]

    entry, kernel = config.size("ple_embed_dim", hidden), config.size("ple_conv_kernel_size", 4)
    looking_up = {number - 1 for number in config.items("ple_layer_ids", int) if 0 < number <= len(layers)}
    for index in looking_up:
        projections = entry * hidden * (streams + 1) + streams * hidden * (3 + kernel)
        layers[index] = replace(
            layers[index],
            extra_parameters=layers[index].extra_parameters + projections,
            extra_state_bytes=2 * streams * hidden * (kernel - 1) * config.size("ngram_size", 3),
        )
    # Each table's rows are the next prime above this base, which adds about one part in 100,000.
    tables = len(looking_up) * entry * config.size("ngram_vocab_size_base", 20_000_000, most=2**32)
    model = replace(parts.architecture(config, layers, final_norm_vectors=0, extra=mixing), ngram_parameters=tables)
    if not tables:
        return model
    return model.with_doubt(
        f"Its n-gram table, {units.compact(tables)} parameters, is counted in GPU memory. vLLM keeps that table in "
        "host RAM by default, which may need fewer GPUs and needs that much more RAM."
    )


_MINIMAX_NAMES = {"indexer.wq": "index_q_proj", "indexer.wk": "index_k_proj"}
_QWEN_INDEXER = dict.fromkeys(("indexer.wq", "indexer.wk"), "indexer.index_qk_proj")

FAMILIES = {
    "minimax_m3_vl_text": family(
        _minimax_m3,
        replace(MIXTRAL_NAMES, renamed={**MIXTRAL_NAMES.renamed, **_MINIMAX_NAMES}),
        num_key_value_heads=4,
        head_dim=128,
        max_position_embeddings=524288,
        num_local_experts=128,
        num_experts_per_tok=4,
    ),
    "glm5_next_text": family(
        _glm5_next,
        ModuleNames(recurrent="self_attn", renamed=DELTA_NAMES),
        q_lora_rank=1536,
        kv_lora_rank=512,
        qk_nope_head_dim=256,
        qk_rope_head_dim=0,
        v_head_dim=256,
        index_n_heads=32,
        index_head_dim=128,
        index_topk=2048,
        num_heads=64,
        head_dim=128,
        hc_mult=4,
        first_k_dense_replace=3,
        n_routed_experts=288,
        n_shared_experts=1,
        num_experts_per_tok=8,
        moe_intermediate_size=2048,
        max_position_embeddings=1048576,
    ),
    "qwen4_exp_text": family(
        _qwen4,
        replace(QWEN_NAMES, renamed={**QWEN_NAMES.renamed, **_QWEN_INDEXER}),
        **QWEN_MOE_DEFAULTS,
        num_experts=512,
        num_experts_per_tok=10,
    ),
}
