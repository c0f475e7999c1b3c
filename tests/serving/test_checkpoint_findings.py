"""Weights of unknown width, and models that write no tokens."""

import pytest

import nodehour
from tests.model.small import TINY, small

EMBEDDER = TINY | {"architectures": ["LlamaModel"]}


def sized(**serving):
    return nodehour.size({"serving": {"users": 4, "prompt_tokens": 10} | serving}).to_dict()


def codes(summary):
    return {finding["code"] for finding in summary["findings"]}


def asks_for_weights(summary):
    return "serving.weights" in {question["field"] for question in summary["questions"]}


@pytest.mark.parametrize(
    "config",
    [
        small("deepseek_v32"),
        TINY | {"_name_or_path": "nvidia/Tiny-NVFP4"},
        TINY | {"quantization_config": {"quant_method": "aqlm"}},
    ],
)
def test_a_doubted_width_is_conditional_until_it_is_stated(config):
    unknown, stated = sized(config=config), sized(config=config, weights="nvfp4")
    assert asks_for_weights(unknown)
    assert "serving.weights_unknown" in codes(unknown)
    assert not asks_for_weights(stated)
    assert "serving.weights_unknown" not in codes(stated)


def test_a_config_that_declares_nothing_is_asked_about():
    plain = sized(config=TINY)
    assert asks_for_weights(plain)
    assert "serving.weights_unknown" not in codes(plain)
    assert not asks_for_weights(sized(config=TINY | {"quantization_config": {"quant_method": "fp8"}}))
    assert not asks_for_weights(sized(model="Qwen/Qwen3-8B"))


def test_an_embedder_is_sized_with_one_result_unless_more_are_stated():
    assert sized(config=EMBEDDER)["lines"]["serving.output_tokens"]["value"] == 1
    stated = sized(config=EMBEDDER, output_tokens=200)
    (finding,) = (each for each in stated["findings"] if each["code"] == "serving.output_not_written")
    assert finding["changes"] == {"serving.output_tokens": 1}


def test_a_presets_speed_of_writing_does_not_size_a_reranker():
    summary = nodehour.size({"serving": {"model": "BAAI/bge-reranker-v2-m3", "users": 20, "preset": "chat"}}).to_dict()
    assert summary["answers"]["serving"]["gpus"] == 1
    assert "tokens/s" not in summary["answers"]["serving"]["text"]
