"""Formats, exclusions, and patterns from a stranger's file."""

import re
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour.errors import InputError
from nodehour.model import WEIGHT_FORMATS, Architecture, WeightFormat, read_model
from nodehour.model.bounded_regex import Matcher, UnsupportedPatternError
from nodehour.model.schemes import with_hf_quant_config
from tests.model.small import TINY, TINY_ATTENTION, TINY_NETWORK, TINY_PARAMETERS, small

FP8, NVFP4, MXFP4 = (WEIGHT_FORMATS[name] for name in ("fp8", "nvfp4", "mxfp4"))
ALL = 4 * (TINY_ATTENTION + TINY_NETWORK)


def quantised(config: dict[str, Any] = TINY, /, **declared: Any) -> Architecture:
    return read_model(config | {"quantization_config": {"quant_method": "fp8"} | declared})


def quark(weight: Any, **more: Any) -> dict[str, Any]:
    return {"quant_method": "quark", "global_quant_config": {"weight": weight}} | more


def tensors(**weights: Any) -> dict[str, Any]:
    return {"quant_method": "compressed-tensors", "config_groups": {"g": {"targets": ["Linear"], "weights": weights}}}


@pytest.mark.parametrize(
    ("declared", "name", "bytes_per_parameter"),
    [
        ({"weight_block_size": [128, 128]}, "fp8", 1),
        ({"quant_method": "awq", "bits": 4, "group_size": 128}, "int4", 0.5 + 2.5 / 128),
        ({"quant_method": "gptq", "bits": 4, "group_size": -1}, "int4", 0.5),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "int4", 0.5625),
        ({"quant_method": "modelopt", "quant_algo": "NVFP4"}, "nvfp4", 0.5625),
        ({"quant_method": "modelopt", "quant_algo": "MXFP8"}, "fp8", 1 + 1 / 32),
        ({"quant_method": "modelopt", "quant_algo": "W4A8_AWQ"}, "int4", 0.5 + 2 / 128),
        ({"quant_method": "modelopt", "quant_algo": "W8A16_FP8"}, "fp8", 1),
        ({"quant_method": "modelopt", "quant_algo": "W8A8_SQ_PER_CHANNEL"}, "int8", 1),
        ({"quant_method": "gptq_marlin", "bits": 8, "group_size": -1}, "int8", 1),
        ({"quant_method": "auto-round", "bits": 4, "group_size": 64, "data_type": "int"}, "int4", 0.5 + 2.5 / 64),
        (quark({"dtype": "fp8_e4m3", "group_size": None}), "fp8", 1),
        (quark({"dtype": "fp4", "group_size": 32}), "mxfp4", 0.53125),
        (quark({"dtype": "uint4", "group_size": 128, "symmetric": False}), "int4", 0.5 + 2.5 / 128),
        (quark([{"dtype": "fp4", "group_size": 16}, {"dtype": "fp8_e4m3"}]), "nvfp4", 0.5625),
        (quark([{"dtype": "fp8_e4m3"}, {"dtype": "int4"}]), "int4", 0.5),
        (tensors(num_bits=8, type="int"), "int8", 1),
        (tensors(num_bits=4, type="int", group_size=32), "int4", 0.5625),
        (tensors(num_bits=4, type="float", group_size=32), "mxfp4", 0.53125),
    ],
)
def test_each_method(declared: dict[str, Any], name: str, bytes_per_parameter: float) -> None:
    model = quantised(**declared)
    assert model.quantisation.weights.name == name
    assert model.quantised_parameters == {model.quantisation.weights: ALL}
    assert model.checkpoint_bytes_per_gpu() == ALL * bytes_per_parameter + 2 * (TINY_PARAMETERS - ALL)
    assert not model.to_confirm


@pytest.mark.parametrize(
    ("entry", "excluded"),
    [
        ("gate", 0),
        ("model.layers.1.mlp.gate", 0),
        ("model.visual*", 0),
        ("mtp.layers.0*", 0),
        ("o_proj", 4 * 64 * 64),
        ("model.layers.1.mlp.gate_proj", 64 * 96),
        ("language_model.model.layers.1.self_attn*", TINY_ATTENTION),
        ("model.layers.2", TINY_ATTENTION + TINY_NETWORK),
        ("model.layers.*.self_attn", 4 * TINY_ATTENTION),
        ("*.layers.[!0].mlp.*", 3 * TINY_NETWORK),
        (r"re:.*mlp\.(gate|up)_proj$", 4 * 2 * 64 * 96),
        (r"re:model\.layers\.[0-1]\.self_attn", 2 * TINY_ATTENTION),
        ("re:self_attn", 0),
    ],
)
def test_exclusions(entry: str, excluded: int) -> None:
    assert quantised(modules_to_not_convert=[entry]).quantised_parameters == {FP8: ALL - excluded}


def test_a_layers_number_is_matched_whole() -> None:
    model = quantised(TINY | {"num_hidden_layers": 12}, ignore=["model.layers.1.*", "model.layers.0"])
    assert [index for index, layer in enumerate(model.layers) if not layer.quantised] == [0, 1]


def test_experts_at_another_width_than_the_rest() -> None:
    experts = 4 * 4 * 3 * 64 * 32
    assert quantised(small("deepseek_v4", expert_dtype="fp4")).quantised_parameters[MXFP4] == experts
    oss = quantised(small("gpt_oss", intermediate_size=32), quant_method="mxfp4")
    assert oss.quantised_parameters == {MXFP4: experts}


def test_mixed_precision_and_a_quantised_head() -> None:
    layers = {"lm_head": {"quant_algo": "W4A16_NVFP4"}, "model.layers.0.mlp": {"quant_algo": "FP8"}}
    model = quantised(quant_method="modelopt", quantized_layers=layers)
    assert model.quantised_parameters == {NVFP4: 64_000, FP8: TINY_NETWORK}
    assert quantised(quant_method="gptq", lm_head=True).quantisation.head == WeightFormat("int4", 128, 2, 4)


def test_a_sidecar_counts_only_when_the_config_is_silent() -> None:
    sidecar = {"quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8", "exclude_modules": ["mlp"]}}
    model = read_model(with_hf_quant_config(TINY, sidecar))
    assert model.quantised_parameters == {NVFP4: 4 * TINY_ATTENTION}
    assert model.quantisation.kv_cache == "fp8"
    own = read_model(with_hf_quant_config(TINY | {"quantization_config": {"quant_method": "fp8"}}, sidecar))
    assert (own.quantisation.weights, own.quantisation.kv_cache) == (FP8, "bf16")


@pytest.mark.parametrize(
    ("declared", "reason"),
    [
        ({"quant_method": "aqlm"}, "'aqlm'"),
        ({"quant_method": "gptq", "bits": 3}, "3-bit"),
        (quark({"dtype": "fp6_e3m2"}), "'fp6_e3m2'"),
        ({"quant_method": "auto-round", "bits": 4, "data_type": "mx_fp"}, "'mx_fp'"),
        ({"quant_method": None, "bits": 4, "group_size": 64}, "does not name"),
        ({"quant_method": "compressed-tensors"}, "does not state"),
        ({"ignore": ["model*"]}, "covers none"),
    ],
)
def test_a_width_that_is_not_known_says_why(declared: dict[str, Any], reason: str) -> None:
    assert reason in quantised(**declared).quantisation.width_doubt


def test_a_family_published_in_fp8_is_doubted_when_it_declares_nothing():
    assert read_model(small("deepseek_v32")).quantisation.width_doubt
    assert not quantised(small("deepseek_v32")).quantisation.width_doubt
    assert not read_model(TINY).quantisation.width_doubt


def test_a_pattern_that_cannot_be_applied_is_marked():
    (doubt,) = quantised(ignore=["re:(?!model)"]).to_confirm
    assert "could not be applied" in doubt


def test_a_list_of_exclusions_cut_short_keeps_all_attention_at_16_bits():
    model = quantised(quant_method="fbgemm_fp8", ignore=["model.layers.0"])
    assert model.quantised_parameters == {FP8: 3 * TINY_NETWORK}
    assert "cut short" in model.to_confirm[0]
    whole = quantised(quant_method="fbgemm_fp8", ignore=["model.layers.0", "self_attn"])
    assert (whole.quantised_parameters, whole.to_confirm) == (model.quantised_parameters, ())


FP8_TENSORS = tensors(num_bits=8, type="float")


@pytest.mark.parametrize(
    "declared",
    [
        FP8_TENSORS,
        {"config_groups": FP8_TENSORS["config_groups"]},
        {"quant_method": "sparseml", "quantization_config": FP8_TENSORS, "sparsity_config": {"format": "dense"}},
    ],
)
def test_compression_config(declared):
    assert read_model(TINY | {"compression_config": declared}).quantised_parameters == {FP8: ALL}
    both = read_model(TINY | {"compression_config": declared, "quantization_config": {"quant_algo": "NVFP4"}})
    assert both.quantised_parameters == {NVFP4: ALL}


@pytest.mark.parametrize(
    ("declared", "method"),
    [
        ({"weight_block_size": [128, 128]}, "fp8"),
        (tensors(num_bits=8, type="float", block_structure=[128, 128]), "compressed-tensors"),
        ({"quant_method": "modelopt", "quant_algo": "fp8_pb_wo"}, "modelopt"),
        (quark({"dtype": "fp8_e4m3", "block_size": [128, 128]}), "quark"),
    ],
)
def test_the_method_and_the_block_are_kept(declared, method):
    stored = quantised(**declared).quantisation
    assert (stored.method, stored.weights.block) == (method, (128, 128))


def test_quark_goes_by_name_then_by_type_and_skips_what_is_excluded():
    fp8, fp4 = {"dtype": "fp8_e4m3"}, {"dtype": "fp4", "group_size": 32}
    model = quantised(
        **quark({"dtype": "int8"}, exclude=["*o_proj"], export={"kv_cache_group": ["*k_proj"]}),
        layer_type_quant_config={"Linear": {"weight": fp4}},
        layer_quant_config={"*self_attn*": {"weight": fp8}},
    )
    assert model.quantised_parameters == {MXFP4: 4 * TINY_NETWORK, FP8: 4 * (TINY_ATTENTION - 64 * 64)}
    assert model.quantisation.kv_cache == "fp8"


@pytest.mark.parametrize(
    ("rules", "by_bits"),
    [
        ({"dynamic": {"-:.*attn.*": {}}}, {4: 4 * TINY_NETWORK}),
        ({"dynamic": {r"+:.*\.0\.mlp": {"bits": 8}, "-:.*mlp": {}}}, {8: TINY_NETWORK, 4: 4 * TINY_ATTENTION}),
        ({"modules_in_block_to_quantize": [["self_attn.o_proj"], ["mlp.up_proj"]]}, {4: 4 * 64 * (64 + 96)}),
        ({"extra_config": {"model.layers.0.mlp": {"bits": 16, "data_type": "fp"}}}, {4: ALL - TINY_NETWORK}),
    ],
)
def test_gptq_rules_for_some_modules(rules, by_bits):
    found = quantised(quant_method="gptq", bits=4, **rules).quantised_parameters
    assert {stored.bits: count for stored, count in found.items()} == by_bits


@pytest.mark.parametrize("entry", ["re:(.*)*!", "re:(.|.)+!", "re:" + ".*" * 100 + "!", "*?" * 100 + "!"])
def test_patterns_that_would_hang_a_backtracking_engine(entry: str) -> None:
    assert quantised(ignore=[entry]).quantised_parameters == {FP8: ALL}


def test_a_pattern_too_large_to_compile_is_marked() -> None:
    (doubt,) = quantised(ignore=["re:(((){999}){999}){999}"]).to_confirm
    assert "{999}" in doubt


@pytest.mark.parametrize("layers", [4, 1024])
def test_too_much_matching_is_refused(layers: int) -> None:
    with pytest.raises(InputError, match="take too long"):
        quantised(TINY | {"num_hidden_layers": layers}, ignore=[f"re:.*{n}x" for n in range(50_000)])


PIECES = ["a", "b", ".", r"\.", r"\d", "[ab]", "[^a]", "(", "(?:", ")", "|", "*", "+", "?", "{2}", "{1,2}", "^", "$"]


@given(st.lists(st.sampled_from(PIECES), max_size=7), st.lists(st.text("ab.1", max_size=5), min_size=1, max_size=6))
def test_the_matcher_agrees_with_re(pieces: list[str], names: list[str]) -> None:
    pattern = "".join(pieces)
    try:
        found = Matcher(names).matching(pattern)
        expected = {index for index, name in enumerate(names) if re.match(pattern, name)}
    except (UnsupportedPatternError, re.error):
        return
    assert found == expected
