"""A family that is not known is sized from keys that are understood, or refused for one that is not."""

import pytest

from nodehour.errors import InputError
from nodehour.model import read_model
from tests.model.small import MOE, TINY, TINY_PARAMETERS, small

NOVEL = TINY | {"model_type": "novel"}
HARMLESS = {"rope_theta": 1e6, "bos_token_id": 1, "rms_norm_eps": 1e-5, "use_new_trick": False, "new_size": None}


def test_it_is_sized_and_lists_the_keys_relied_on():
    model = read_model(NOVEL | HARMLESS)
    assert (model.family, model.parameters) == ("novel", TINY_PARAMETERS)
    (reason,) = model.to_confirm
    assert "'novel'" in reason
    assert all(key in reason for key in TINY if key != "model_type")
    assert "rope_theta" not in reason


@pytest.mark.parametrize(
    ("known", "keys"),
    [
        ("mixtral", MOE),
        ("llama", {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"] * 2}),
        (
            "deepseek_v3",
            {"q_lora_rank": 24, "kv_lora_rank": 16, "qk_nope_head_dim": 8, "qk_rope_head_dim": 4, "v_head_dim": 8}
            | MOE
            | {"n_shared_experts": 2, "moe_intermediate_size": 32, "first_k_dense_replace": 1},
        ),
    ],
)
def test_it_has_the_layers_of_a_known_family_with_the_same_keys(known, keys):
    assert read_model(NOVEL | keys).layers == read_model(TINY | keys | {"model_type": known}).layers


@pytest.mark.parametrize(
    "key",
    [{"num_loops": 4}, {"mlp_ratio": 2.5}, {"attention_kind": "hyena"}, {"gated_mlp": False}, {"kv_sharing": [1, 2]}],
)
@pytest.mark.parametrize("more", [{}, {"architectures": ["LlamaForCausalLM"]}])
def test_a_key_that_could_change_the_size_is_named(key, more):
    with pytest.raises(InputError, match=f"'{next(iter(key))}' could change its size"):
        read_model(NOVEL | more | key)


def test_an_unknown_activation_is_refused_as_it_may_have_no_gate():
    assert read_model(NOVEL | {"hidden_act": "relu2"}).parameters == TINY_PARAMETERS - 4 * 64 * 96
    with pytest.raises(InputError, match=r"hidden_act.*'novel' is not known"):
        read_model(NOVEL | {"hidden_act": "xielu"})


def test_a_known_class_gives_the_family():
    model = read_model(NOVEL | {"architectures": ["Qwen3ForCausalLM"]})
    assert (model.family, model.layers) == ("qwen3", read_model(small("qwen3")).layers)
    assert "sized as qwen3" in model.to_confirm[0]


def test_an_unknown_multimodal_model_around_a_known_one():
    config = {"model_type": "novel_vl", "text_config": TINY, "vision_config": {"hidden_size": 32, "depth": 2}}
    model = read_model(config | {"image_seq_length": 9})
    assert model.language_parameters == TINY_PARAMETERS < model.parameters
    assert "vision tower is a rough estimate" in model.to_confirm[0]
    with pytest.raises(InputError, match="'audio_config'"):
        read_model(config | {"audio_config": {"d_model": 8}})
