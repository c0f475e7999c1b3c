"""Whatever is given, the answer is a model or a quick InputError."""

import copy
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodehour.errors import InputError
from nodehour.model import read_model
from tests.model.small import MODEL_TYPES, MOE, PARAMS, TINY, YARN, small


def nested(depth: int) -> dict[str, Any]:
    config = TINY
    for _ in range(depth):
        config = {"model_type": "gemma3", "text_config": config}
    return config


@pytest.mark.parametrize(
    ("config", "field", "cause"),
    [
        ([], "config", "JSON object"),
        ("{}", "config", "JSON object"),
        ({"name": "left-pad"}, "config.model_type", "not a model's config"),
        ({"quantization": {"quant_algo": "FP8"}}, "config", "hf_quant_config.json alone"),
        (PARAMS | {"hidden_dim": None}, "config.hidden_dim", "missing"),
        (PARAMS | {"dsa": {"topk": 2048}}, "config.dsa", "sparse attention"),
        (TINY | {"model_type": ["llama"]}, "config.model_type", "text"),
        (TINY | {"hidden_size": None}, "config.hidden_size", "missing"),
        (TINY | {"hidden_size": "64"}, "config.hidden_size", "got '64'"),
        (TINY | {"hidden_size": True}, "config.hidden_size", "got True"),
        (TINY | {"hidden_size": float("nan")}, "config.hidden_size", "got nan"),
        (TINY | {"hidden_size": 10**5000}, "config.hidden_size", "thousands of digits"),
        (TINY | {"num_hidden_layers": 10**9}, "config.num_hidden_layers", "1 to 1,024"),
        (TINY | {"num_attention_heads": 0}, "config.num_attention_heads", "got 0"),
        (TINY | {"num_attention_heads": 6}, "config.num_attention_heads", "divides the hidden size"),
        (TINY | {"num_key_value_heads": 3}, "config.num_key_value_heads", "divides the 8 query heads"),
        (TINY | {"tie_word_embeddings": "no"}, "config.tie_word_embeddings", "true or false"),
        (TINY | {"layer_types": ["full_attention"]}, "config.layer_types", "each of 4 layers"),
        (TINY | {"hidden_size": 2**22, "intermediate_size": 2**22}, "config", "parameters"),
        (small("mixtral", num_experts_per_tok=5), "config.num_experts_per_tok", "1 to 4"),
        (small("nemotron_h", hybrid_override_pattern="M*?E"), "config.hybrid_override_pattern", "kind '?'"),
        (small("minimax_m2", attn_type_list=[1, 0, 1, 1]), "config.attn_type_list", "kind 0"),
        (small("gemma3", vocab_size=-1), "config.text_config.vocab_size", "got -1"),
        ({"model_type": "llama4"}, "config.text_config", "missing"),
        (nested(5000), "config.text_config.hidden_size", "missing"),
        (TINY | {"quantization_config": "fp8"}, "config.quantization_config", "JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_names_the_cause(config: Any, field: str, cause: str) -> None:
    with pytest.raises(InputError) as caught:
        read_model(config)
    assert caught.value.field == field
    assert cause in caught.value.problem


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_no_family_passes_over_an_unknown_layer_kind(model_type: str) -> None:
    with pytest.raises(InputError, match="unknown layer kind 'hyena'"):
        read_model(small(model_type, layer_types=["hyena"] * 4))


class Watched(dict[str, Any]):
    """Notes every key that is asked for, so that the fuzzing reaches those a small config leaves out."""

    def __init__(self, values: dict[str, Any], path: tuple[str, ...], asked: set[tuple[str, ...]]) -> None:
        super().__init__({k: Watched(v, (*path, k), asked) if isinstance(v, dict) else v for k, v in values.items()})
        self.path, self.asked = path, asked

    def get(self, key: str, default: Any = None) -> Any:
        self.asked.add((*self.path, key))
        return super().get(key, default)


def keys_read(config: dict[str, Any]) -> list[tuple[str, ...]]:
    asked: set[tuple[str, ...]] = set()
    read_model(Watched(config, (), asked))
    return sorted(asked)


def check_changed(config: dict[str, Any], changes: list[tuple[tuple[str, ...], Any]]) -> None:
    config = copy.deepcopy(config)
    for path, value in sorted(changes, key=lambda change: -len(change[0])):
        level = config
        for key in path[:-1]:
            level = level[key]
        level[path[-1]] = value
    try:
        model = read_model(config)
    except InputError as error:
        assert error.field.startswith("config")
        assert "\n" not in str(error)
    else:
        assert 0 < model.active_parameters <= model.parameters
        assert min(model.kv_bytes(4096, 2, 1), model.state_bytes_per_gpu(2), model.checkpoint_bytes_per_gpu(2)) >= 0
        assert model.forward_flops_per_token(4096).total > 0
        assert model.tp_problem(1) is None


GROUPS = {"group_0": {"targets": ["re:.*mlp"], "weights": {"num_bits": 4, "type": "int", "group_size": 32}}}
QUANTISED = [
    TINY | {"quantization_config": declared}
    for declared in (
        {"quant_method": "gptq"},
        {"quant_method": "fp8"},
        {"quant_method": "quark", "global_quant_config": {"weight": {"dtype": "fp8_e4m3"}}},
        {"quant_method": "bitsandbytes", "load_in_4bit": True},
        {"quant_method": "compressed-tensors", "config_groups": GROUPS, "kv_cache_scheme": {"num_bits": 8}},
        {"quant_method": "modelopt", "quantization": {"quantized_layers": {"lm_head": {"quant_algo": "NVFP4"}}}},
    )
]
CONFIGS = [
    *map(small, MODEL_TYPES),
    *QUANTISED,
    TINY | MOE | {"model_type": "novel"},
    PARAMS | {"model_type": "transformer", "moe": MOE},
    TINY | {"rope_scaling": YARN},
]
LEAVES = st.none() | st.booleans() | st.integers(-1, 9) | st.integers() | st.floats() | st.text(max_size=8)
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner))


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config["model_type"])
def test_every_field_with_every_awkward_value(config: dict[str, Any]) -> None:
    for path in keys_read(config):
        for value in (None, True, 0, -1, 1, 3, 2**22, 0.5, float("inf"), "", "x", [], [[]] * 4, {}, {"\n": 1}):
            check_changed(config, [(path, value)])


@settings(max_examples=400, deadline=None)
@given(st.data())
def test_several_fields_changed_at_random(data: st.DataObject) -> None:
    config = data.draw(st.sampled_from(CONFIGS))
    check_changed(config, data.draw(st.lists(st.tuples(st.sampled_from(keys_read(config)), JSON), max_size=3)))


@given(JSON)
def test_any_json_is_refused(value: Any) -> None:
    with pytest.raises(InputError):
        read_model(value)
