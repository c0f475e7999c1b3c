"""Named frameworks: their layouts, their starting configurations, and a trial's step time."""

import ast
import json
import shlex

import pytest

from nodehour import InputError
from nodehour.training.configuration import pipeline_stages
from tests.training.scenarios import LLAMA_8B, LLAMA_70B, LLAMA_405B, findings, run_of, sheet_of, values

JOB = {"model": LLAMA_70B, "tokens": 1e10, "gpus": 64}


def flags_of(sheet):
    words = shlex.split(sheet.command.replace("\\\n", " "))
    return {word[2:]: after for word, after in zip(words, [*words[1:], ""], strict=True) if word.startswith("--")}


@pytest.mark.parametrize(
    ("words", "name"),
    [("Hugging Face Trainer", "huggingface"), (" HF ", "huggingface"), ("Megatron-LM", "megatron"), ("FSDP2", "fsdp")],
)
def test_a_framework_is_named_in_its_own_words(words, name):
    assert run_of(**JOB, stack=words).job.inputs.stack == name


def test_an_unknown_framework_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"training\.stack: .*unsloth, megatron"):
        sheet_of(**JOB, stack="jax")


@pytest.mark.parametrize("stack", ["huggingface", "deepspeed", "fsdp"])
def test_the_trainers_configuration_is_the_layout(stack):
    sheet = sheet_of(**JOB, stack=stack)
    flags, lines = flags_of(sheet), {key: line.value for key, line in sheet.lines.items()}
    assert (lines["cluster.data_parallel"], int(flags["nnodes"]) * int(flags["nproc-per-node"])) == (64, 64)
    batch = 64 * int(flags["per_device_train_batch_size"]) * int(flags["gradient_accumulation_steps"])
    assert batch == lines["cluster.global_batch"]
    if stack == "fsdp":
        assert json.loads(flags["fsdp_config"])["reshard_after_forward"]
    else:
        assert json.loads(flags["deepspeed"])["zero_optimization"] == {"stage": 3}


def test_offloading_on_one_gpu_asks_for_the_stage_that_deepspeed_needs():
    one = {"model": LLAMA_8B, "tokens": 1e8, "gpus": 1, "stack": "huggingface"}
    for savers, stage in ((["offload_optimiser"], 2), (["offload_optimiser", "offload_weights"], 3)):
        zero = json.loads(flags_of(sheet_of(**one, savers=savers))["deepspeed"])["zero_optimization"]
        assert (zero["stage"], zero["offload_optimizer"]["device"], "offload_param" in zero) == (
            stage,
            "cpu",
            stage == 3,
        )


def test_megatrons_configuration_is_llama_3s_layout():
    layout = {"tp": 8, "cp": 1, "pp": 16, "virtual_stages": 8, "global_batch": 2048}
    flags = flags_of(sheet_of(model=LLAMA_405B, tokens=1e13, gpus=8192, stack="megatron", layout=layout))
    assert [flags[f"{kind}-model-parallel-size"] for kind in ("tensor", "pipeline")] == ["8", "16"]
    assert flags["pipeline-model-parallel-layout"] == "|".join(["E", *["t"] * 126, "L"])


def test_every_layer_has_one_place_in_a_pipeline():
    for layers in (1, 7, 32, 61):
        for count in range(2, layers + 3):
            stages = pipeline_stages(layers, count).split("|")
            sizes = [len(stage) for stage in stages]
            assert ("".join(stages), len(stages)) == (f"E{'t' * layers}L", count)
            assert max(sizes) - min(sizes) <= 1 <= min(sizes)


@pytest.mark.parametrize("method", ["full", "lora", "qlora"])
def test_unsloths_configuration_is_python_and_its_savers_are_built_in(method):
    sheet = sheet_of(model=LLAMA_8B, tokens=1e8, gpus=1, chip="b200", stack="unsloth", method=method)
    given = {node.arg: node.value for node in ast.walk(ast.parse(sheet.command)) if isinstance(node, ast.keyword)}
    assert (given["load_in_4bit"].value, "r" in given) == (method == "qlora", method != "full")
    assert sheet.lines["training.savers"].value == "Chunked loss, Offloaded activations"


def test_only_a_named_framework_that_fits_has_a_configuration():
    assert sheet_of(**JOB).command == sheet_of(**JOB | {"gpus": 8}, stack="fsdp").command == ""


def test_a_configs_own_name_stays_out_of_the_command():
    config = {
        "model_type": "gpt2",
        "n_layer": 2,
        "n_embd": 256,
        "n_head": 4,
        "vocab_size": 999,
        "_name_or_path": "a; rm b",
    }
    sheet = sheet_of(config=config, tokens=1e8, gpus=1, sequence_length=512, stack="huggingface")
    assert flags_of(sheet)["model_name_or_path"] == "YOUR_MODEL"


def test_a_setting_that_the_framework_lacks_is_conditional():
    assert "TP" in findings(**JOB, stack="fsdp", layout={"tp": 8})["beyond_framework"].text
    assert "beyond_framework" not in findings(**JOB, stack="megatron", layout={"tp": 8})


def test_a_run_that_its_framework_cannot_split_is_offered_other_software():
    assert findings(**JOB, stack="unsloth")["memory_short"].changes == {"training.stack": "standard"}


def test_a_step_time_is_a_measurement():
    step_tokens = values(**JOB)["cluster.tokens_per_step"]
    trial = {"step_s": 50, "tokens_per_step": step_tokens, "chip": "h100", "gpus": 64}
    line = sheet_of(**JOB, measured=trial).lines["training_speed.step_s"]
    assert (line.value, line.basis) == (pytest.approx(50), "measured")


@pytest.mark.parametrize(
    ("speed", "field"),
    [
        ({}, "tokens_per_s_per_gpu"),
        ({"step_s": 5}, "tokens_per_step"),
        ({"step_s": 5, "tokens_per_s_per_gpu": 900}, "step_s"),
        ({"step_s": 1e6, "tokens_per_step": 1}, "step_s"),
    ],
)
def test_a_measurement_needs_one_whole_speed(speed, field):
    with pytest.raises(InputError) as refusal:
        sheet_of(**JOB, measured={"chip": "h100", "gpus": 64, **speed})
    assert refusal.value.field == f"training.measured.{field}"
