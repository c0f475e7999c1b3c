"""Configs of our own: one small enough to count by hand, and a small one of every family."""

from typing import Any

from nodehour.model.families import FAMILIES
from nodehour.model.families.multimodal import MULTIMODAL

TINY: dict[str, Any] = {
    "model_type": "llama",
    "hidden_size": 64,
    "num_hidden_layers": 4,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "intermediate_size": 96,
    "vocab_size": 1000,
    "max_position_embeddings": 512,
}
TINY_ATTENTION = 2 * 64 * 64 + 2 * 64 * 16
TINY_NETWORK = 3 * 64 * 96
TINY_PARAMETERS = 2 * 1000 * 64 + 4 * (TINY_ATTENTION + TINY_NETWORK) + 9 * 64

# The same model as Mistral's params.json states it.
PARAMS = {"dim": 64, "n_layers": 4, "n_heads": 8, "n_kv_heads": 2, "hidden_dim": 96, "vocab_size": 1000}
MOE = {"num_experts": 4, "num_experts_per_tok": 2}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512}

_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "first_k_dense_replace": 1}
_BLOCK = {"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 2.5}}
_OWN: dict[str, dict[str, Any]] = {
    "opt": {"ffn_dim": 256, "word_embed_proj_dim": 32},
    "gpt_neox": {"num_key_value_heads": None},
    "gemma4_text": {"enable_moe_block": True, "num_kv_shared_layers": 1, "vocab_size_per_layer_input": 1000},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "granitemoehybrid": {"layer_types": ["mamba", "attention"] * 2, "mamba_n_heads": 8},
    "nemotron_h": {"hybrid_override_pattern": "M*-E", "moe_latent_size": 16},
    "nemotron-nas": {"block_configs": [_BLOCK] * 3 + [_BLOCK | {"attention": {"no_op": True}}]},
    "chatglm": {"num_layers": 4, "ffn_hidden_size": 96, "padded_vocab_size": 1000},
    "qwen4_exp_text": {
        "ple_layer_ids": [2],
        "ngram_vocab_size_base": 100,
        "indexer_n_heads": 2,
        "indexer_head_dim": 8,
        "indexer_compress_ratio": 4,
        "indexer_budget": 16,
    },
    "minimax_m3_vl_text": {"sparse_attention_config": {"sparse_attention_freq": [0, 1, 1, 1], "sparse_topk_blocks": 2}},
    "lfm2": {"full_attn_idxs": [2]},
    "kimi_linear": {
        "linear_attn_config": {"num_heads": 4, "head_dim": 16, "kda_layers": [1, 2, 3], "full_attn_layers": [4]}
    },
}


def small(model_type: str, **changes: Any) -> dict[str, Any]:
    if model_type in MULTIMODAL:
        text = small(MULTIMODAL[model_type].text_family, **changes)
        return {"model_type": model_type, "text_config": text, "vision_config": {"hidden_size": 32}}
    return TINY | _EXPERTS | _OWN.get(model_type, {}) | {"model_type": model_type} | changes


MODEL_TYPES = [*FAMILIES, *MULTIMODAL]
