"""Counts against published figures and sums done by hand."""

import dataclasses
import pickle

import pytest

from nodehour.catalog.models import builtin_models
from nodehour.model import Architecture, read_model
from nodehour.model.families import encoders
from tests.model.small import MODEL_TYPES, TINY, TINY_ATTENTION, TINY_NETWORK, TINY_PARAMETERS, small

GPT3 = {"model_type": "gpt2", "n_layer": 96, "n_embd": 12288, "n_head": 96, "n_positions": 2048, "vocab_size": 50257}


def builtin(model_id: str) -> Architecture:
    return builtin_models()[model_id].architecture


def test_a_dense_model_by_hand() -> None:
    model = read_model(TINY)
    assert model.parameters == model.language_parameters == model.active_parameters == TINY_PARAMETERS
    assert model.quantisable == (4 * TINY_ATTENTION, 4 * TINY_NETWORK, 0)
    assert model.norm_parameters == 9 * 64
    assert model.kv_bytes(10) == 10 * 4 * 2 * 2 * 8 * 2
    assert [(m.name, m.inputs, m.outputs) for m in model.layers[0].matrices] == [
        ("q_proj", 64, 64),
        ("k_proj", 64, 16),
        ("v_proj", 64, 16),
        ("o_proj", 64, 64),
        ("gate_proj", 64, 96),
        ("up_proj", 64, 96),
        ("down_proj", 96, 64),
    ]


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"tie_word_embeddings": True}, -64_000),
        ({"attention_bias": True}, 4 * (64 + 16 + 16 + 64)),
        ({"mlp_bias": True}, 4 * (96 + 96 + 64)),
        ({"num_key_value_heads": None}, 4 * 2 * 64 * 48),
        ({"head_dim": 16}, 4 * TINY_ATTENTION),
        ({"hidden_size": 64.0}, 0),
        ({"model_type": "qwen2"}, 4 * (64 + 16 + 16)),
        ({"model_type": "qwen3", "head_dim": 8}, 4 * 2 * 8),
        ({"model_type": "olmo2"}, 4 * (64 + 16)),
        ({"model_type": "gemma2", "head_dim": 8}, 4 * 2 * 64 - 64_000),
        ({"model_type": "mixtral", "num_local_experts": 3}, 4 * (2 * TINY_NETWORK + 3 * 64)),
    ],
)
def test_what_each_setting_adds(changes: dict[str, object], difference: int) -> None:
    assert read_model(TINY | changes).parameters == TINY_PARAMETERS + difference


def test_gpt3() -> None:
    model, h = read_model(GPT3), 12288
    assert model.parameters == 174_604_259_328
    flops = model.forward_flops_per_token(2048)
    assert flops == (96 * 8 * h * h, 96 * 2 * 2048 * h, 96 * 2 * 2048 * h, 96 * 16 * h * h, 2 * 50257 * h)
    assert flops.total == pytest.approx(3.58791e11, rel=1e-6)


def test_only_active_experts_cost_flops() -> None:
    model = read_model(small("mixtral"))
    assert model.parameters - model.active_parameters == 4 * 2 * TINY_NETWORK
    assert model.forward_flops_per_token(1).feed_forward == 4 * 2 * (2 * TINY_NETWORK + 4 * 64)


def test_a_window_caps_the_cache_and_the_scores() -> None:
    kinds = ["sliding_attention"] * 3 + ["full_attention"]
    model = read_model(TINY | {"model_type": "mistral", "sliding_window": 100, "layer_types": kinds})
    assert model.kv_bytes(50) == 50 * model.kv_bytes_per_token()
    assert model.kv_bytes(400) == (3 * 100 + 400) * 64
    assert model.forward_flops_per_token(400).attention_scores == 2 * 64 * (3 * 100 + 400)


def test_qwen_ignores_a_window_that_is_switched_off() -> None:
    config = TINY | {"model_type": "qwen2", "sliding_window": 100, "max_window_layers": 3}
    assert read_model(config).kv_bytes(400) == 4 * 400 * 64
    assert read_model(config | {"use_sliding_window": True}).kv_bytes(400) == (3 * 400 + 100) * 64


@pytest.mark.parametrize(
    ("model_id", "tp", "element_bytes", "expected"),
    [
        ("meta-llama/Llama-3.1-70B-Instruct", 4, 2, 81_920),
        ("Qwen/Qwen3-235B-A22B", 4, 2, 48_128),
        ("Qwen/Qwen3-235B-A22B", 8, 2, 48_128),
        ("deepseek-ai/DeepSeek-V3", 8, 1, 35_136),
        ("deepseek-ai/DeepSeek-V3.2", 8, 1, 61 * (656 + 132)),
        ("zai-org/GLM-5.2", 8, 1, 78 * 656 + 21 * 132),
    ],
)
def test_kv_bytes_on_each_gpu_are_vllms(model_id: str, tp: int, element_bytes: int, expected: int) -> None:
    assert builtin(model_id).kv_bytes_per_token(tp, element_bytes) == expected


def test_compressed_attention_keeps_a_window_and_fewer_entries() -> None:
    model = read_model(small("deepseek_v4", compress_ratios=[0, 4, 128, 0, 0]))
    assert model.kv_bytes(1024, element_bytes=1) == 4 * 128 * 584 + 256 * (584 + 132) + 8 * 584
    assert model.to_confirm


def test_recurrent_state_by_hand() -> None:
    config = small("nemotron_h", mamba_num_heads=8, mamba_head_dim=4, ssm_state_size=16, n_groups=2)
    model = read_model(config)
    assert model.state_bytes == (32 + 2 * 2 * 16) * 3 * 2 + 8 * 4 * 16 * 4
    assert model.state_bytes_per_gpu(2) == model.state_bytes / 2
    assert model.tp_problem(4) == "2 Mamba groups do not split 4 ways"


def test_matrices_that_are_copied_under_tp() -> None:
    dense = read_model(TINY)
    assert dense.copied_parameters_per_gpu(2) == 0
    assert dense.copied_parameters_per_gpu(8) == 4 * 2 * 64 * 16 * (1 / 2 - 1 / 8)
    copied = 61 * 7168 * (1536 + 576) + 58 * 7168 * 256  # down-projections and routers
    assert builtin("deepseek-ai/DeepSeek-V3").copied_parameters_per_gpu(8) == copied * 7 / 8


@pytest.mark.parametrize(
    ("model_id", "tp", "problem"),
    [
        ("Qwen/Qwen2.5-7B-Instruct", 4, None),
        ("Qwen/Qwen2.5-7B-Instruct", 8, "28 query heads do not split 8 ways"),
        ("microsoft/phi-4", 4, "10 KV heads do not split 4 ways"),
        ("meta-llama/Llama-3.1-70B-Instruct", 16, None),
        ("meta-llama/Llama-3.1-70B-Instruct", 0, "tensor parallelism needs at least one GPU"),
    ],
)
def test_which_tp_is_valid(model_id: str, tp: int, problem: str | None) -> None:
    assert builtin(model_id).tp_problem(tp) == problem


def test_a_feed_forward_width_must_split_too() -> None:
    assert read_model(TINY | {"intermediate_size": 98}).tp_problem(4) == "98 feed-forward units do not split 4 ways"


def test_llama_70b_has_161_norm_vectors() -> None:
    assert builtin("meta-llama/Llama-3.1-70B-Instruct").norm_parameters == 1_318_912


def test_a_wrapper_takes_its_tie_from_whichever_level_states_it() -> None:
    config = small("mistral3")
    assert not read_model(config).tied
    assert read_model(config | {"tie_word_embeddings": True}).tied
    assert read_model(config).language_parameters == TINY_PARAMETERS < read_model(config).parameters
    assert "vision_config" in read_model(config | {"vision_config": None}).to_confirm[0]


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_the_parts_of_every_family_add_up(model_type: str) -> None:
    model = read_model(small(model_type))
    ends = model.embedding_parameters + model.head_parameters + model.final_norm_vectors * 64 + model.extra_parameters
    assert ends + model.ngram_parameters + sum(layer.parameters for layer in model.layers) == model.language_parameters
    assert 0 < model.active_parameters <= model.language_parameters <= model.parameters
    assert model.checkpoint_bytes_per_gpu() == 2 * model.parameters
    assert model.checkpoint_bytes_per_gpu(2) == model.parameters + 2 * model.copied_parameters_per_gpu(2)
    if model_type in encoders.FAMILIES:
        assert model.kv_bytes(10_000) == 0
    else:
        assert 0 < model.kv_bytes(100) < model.kv_bytes(10_000)
    assert model.forward_flops_per_token(100).total < model.forward_flops_per_token(10_000).total
    for layer in model.layers:
        assert len({matrix.name for matrix in layer.matrices}) == len(layer.matrices)


@pytest.mark.parametrize(
    ("model_type", "changes"),
    [
        ("qwen3_5", {"attn_output_gate": False}),
        ("deepseek_v3", {"moe_layer_freq": 2}),
        ("mimo_v2_flash", {"swa_head_dim": 64}),
    ],
)
def test_a_setting_that_engines_disagree_on_is_marked(model_type: str, changes: dict[str, object]) -> None:
    usual, changed = read_model(small(model_type)), read_model(small(model_type, **changes))
    assert changed.parameters < usual.parameters
    assert not usual.to_confirm
    assert "follow vLLM" in changed.to_confirm[0]


def test_an_architecture_is_a_frozen_value() -> None:
    model = read_model(TINY)
    assert len({model, read_model(dict(TINY)), pickle.loads(pickle.dumps(model))}) == 1
    assert model != read_model(TINY | {"max_position_embeddings": 1024})
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.hidden_size = 1  # type: ignore[misc]
