"""Mistral's params.json gives the model that the matching config.json does."""

from nodehour.model import read_model
from tests.model.small import MOE, PARAMS, TINY

CONFIG = TINY | {"max_position_embeddings": 128_000, "sliding_window": None}
LATENT = {"q_lora_rank": 24, "kv_lora_rank": 16, "qk_nope_head_dim": 8, "qk_rope_head_dim": 4, "v_head_dim": 8}


def test_a_dense_model():
    assert read_model(PARAMS) == read_model(CONFIG | {"model_type": "mistral"})
    assert read_model(PARAMS | {"tied_embeddings": True}).tied


def test_mistral_7b_has_its_published_count():
    sizes = {"dim": 4096, "n_layers": 32, "head_dim": 128, "hidden_dim": 14336, "n_heads": 32, "n_kv_heads": 8}
    assert read_model(sizes | {"vocab_size": 32000}).parameters == 7_241_732_096


def test_experts_with_none_shared_are_mixtral():
    assert read_model(PARAMS | {"moe": MOE}) == read_model(CONFIG | MOE | {"model_type": "mixtral"})


def test_shared_experts_and_latent_attention_are_deepseek():
    moe = MOE | {"expert_hidden_dim": 32, "num_shared_experts": 1, "first_k_dense_replace": 1}
    params = PARAMS | LATENT | {"moe": moe, "quantization": {"qformat_weight": "fp8_e4m3"}}
    config = CONFIG | LATENT | moe | {"model_type": "deepseek_v3", "moe_intermediate_size": 32}
    assert read_model(params) == read_model(config | {"quantization_config": {"quant_method": "fp8"}})


def test_a_list_of_windows_repeats():
    model = read_model(PARAMS | {"sliding_window": [None, 16]})
    assert [layer.mixer.window for layer in model.layers] == [None, 16, None, 16]


def test_the_vision_encoder_is_counted():
    vision = {"hidden_size": 32, "spatial_merge_size": 2}
    config = {"model_type": "mistral3", "text_config": CONFIG, "vision_config": vision}
    assert read_model(PARAMS | {"vision_encoder": vision}).parameters == read_model(config).parameters
