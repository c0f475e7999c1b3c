"""Caches and active parameters of the newer catalogue models, worked out by hand or as their makers publish them."""

import pytest

import nodehour
from nodehour.catalog.models import builtin_models

TOKENS = 32768


def builtin(model_id):
    return builtin_models()[model_id].architecture


@pytest.mark.parametrize(
    ("model_id", "kv_bytes", "state_bytes"),
    [
        ("arcee-ai/Trinity-Large-Base", (15 * TOKENS + 45 * 4096) * 8 * 128 * 4, 0),
        ("CohereLabs/c4ai-command-r7b-12-2024", (8 * TOKENS + 24 * 4096) * 8 * 128 * 4, 0),
        ("CohereLabs/North-Mini-Code-1.0", (13 * TOKENS + 36 * 4096) * 4 * 128 * 4, 0),
        ("LGAI-EXAONE/EXAONE-4.0-32B", (16 * TOKENS + 48 * 4096) * 8 * 128 * 4, 0),
        ("google/gemma-4-12B-it", (8 * TOKENS * 512 + 40 * 1024 * 8 * 256) * 4, 0),
        ("LiquidAI/LFM2.5-1.2B-Thinking", 6 * TOKENS * 8 * 64 * 4, 10 * 2048 * 2 * 2),
        ("mistralai/Mistral-Small-4-119B-2603", 36 * TOKENS * (256 + 64) * 2, 0),
        ("intfloat/multilingual-e5-large", 0, 0),
        # vLLM keeps 16-bit index keys for these two, and one for each four tokens of Qwen's.
        ("nvidia/MiniMax-M3-NVFP4", TOKENS * (60 * 4 * 128 * 4 + 57 * 128 * 2), 0),
        (
            "Qwen/Qwen3.8-Flash-Next",
            12 * TOKENS * (2 * 256 * 4 + 128 * 2 // 4),
            36 * (48 * 128 * 128 * 4 + 80 * 128 * 3 * 2) + 4 * 2560 * 9 * 2,
        ),
        ("zai-org/GLM-5.3-Flash", 11 * TOKENS * (512 * 2 + 132 // 4), 34 * (64 * 128 * 128 * 4 + 3 * 8192 * 3 * 2)),
    ],
)
def test_cache_and_state(model_id, kv_bytes, state_bytes):
    assert (builtin(model_id).kv_bytes(TOKENS), builtin(model_id).state_bytes) == (kv_bytes, state_bytes)


@pytest.mark.parametrize(
    ("model_id", "skipped"),
    [
        ("allenai/OLMoE-1B-7B-0924", 16 * 56 * 3 * 2048 * 1024),
        ("arcee-ai/Trinity-Large-Base", 54 * 252 * 3 * 3072 * 3072),
        ("CohereLabs/North-Mini-Code-1.0", 48 * 120 * 3 * 2048 * 768),
        ("LiquidAI/LFM2.5-8B-A1B", 22 * 28 * 3 * 2048 * 1792),
        ("mistralai/Mistral-Small-4-119B-2603", 36 * 124 * 3 * 4096 * 2048),
        ("nvidia/MiniMax-M3-NVFP4", 57 * 124 * 3 * 6144 * 3072),
        ("tencent/Hunyuan-A13B-Instruct", 32 * 56 * 3 * 4096 * 3072),
        ("zai-org/GLM-5.3-Flash", 42 * 280 * 3 * 4096 * 2048),
        ("Qwen/Qwen3.8-Flash-Next", 48 * 502 * 3 * 2560 * 640 + 20_000_000 * 2560),
    ],
)
def test_the_parameters_that_a_token_skips(model_id, skipped):
    model = builtin(model_id)
    assert model.language_parameters - model.active_parameters == skipped


def test_indexed_attention_costs_little_more_past_its_budget():
    attention = builtin("nvidia/MiniMax-M3-NVFP4").attention
    (scores, weighted_sum), (more_scores, same_sum) = attention.mixing_flops(2048), attention.mixing_flops(4096)
    assert (more_scores - scores, same_sum) == (2 * 2048 * 4 * 128, weighted_sum)


def test_an_encoders_requests_in_flight_hold_one_layer_of_keys_and_values():
    lines = nodehour.size({"serving": {"model": "BAAI/bge-reranker-v2-m3", "users": 8}}).to_dict()["lines"]
    assert lines["serving_memory.kv_bytes_per_token"]["value"] == 2 * 1024 * 2
