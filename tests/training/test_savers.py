"""Memory savers and eager frameworks, against published reports and the frameworks' own estimators."""

from itertools import combinations

import pytest

import nodehour
from nodehour import InputError
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.training_software import SAVERS
from tests.training.scenarios import LLAMA_8B, LLAMA_70B, findings, sheet_of, values
from tests.working import check_line

GIB = 2**30 / 1e9
PEAK, OFFLOAD, SPEED = "training_memory.peak_gb", "training_memory.offload_gb", "training_speed.tokens_per_s_per_gpu"
ONE_COPY = {"tp": 1, "cp": 1, "pp": 1, "ep": 1, "micro_batch": 1, "recompute": "full"}
SHARDED = ONE_COPY | {"zero_stage": 3}
NODE = {"tokens": 5e7, "chip": "a100-80", "gpus": 8, "sequence_length": 2048}
FOUR_CARDS = {"model": LLAMA_8B, "tokens": 5e7, "chip": "rtx-4090", "gpus": 4, "sequence_length": 2048}


@pytest.mark.parametrize(
    ("model", "stack", "longest"),
    [(LLAMA_8B, "Hugging Face Trainer", 28_454), (LLAMA_70B, "Unsloth", 89_389)],
)
def test_the_longest_published_sequence_fills_the_card(model, stack, longest):
    """https://unsloth.ai/docs/basics/unsloth-benchmarks: QLoRA of rank 32 on all matrices, in 80 GiB."""
    qlora = {"method": "qlora", "lora_rank": 32, "lora_targets": "all", "layout": ONE_COPY}
    lines = values(model=model, stack=stack, tokens=5e7, gpus=1, sequence_length=longest, **qlora)
    assert lines[PEAK] == pytest.approx(80 * GIB, rel=0.1)


def test_torchtunes_chunked_qlora():
    """Its README gives 7.4 GiB of tensors and 2,413 tokens/s."""
    qlora = {"method": "qlora", "lora_rank": 8, "lora_targets": "all", "state_format": "bf16", "gpus": 1}
    lines = values(**FOUR_CARDS | qlora, savers=["chunked_loss"], layout=ONE_COPY | {"micro_batch": 2})
    assert lines[PEAK] - lines["training_memory.runtime_gb"] == pytest.approx(7.4 * GIB, rel=0.1)
    assert lines[SPEED] == pytest.approx(2_413, rel=0.2)


def test_torchtunes_offloaded_70b():
    """Its README gives 13.9 GiB of tensors, and 1,568 tokens/s for the eight GPUs."""
    savers = ["chunked_loss", "offload_optimiser", "offload_weights"]
    layout = SHARDED | {"micro_batch": 2, "global_batch": 16}
    lines = values(**NODE, model=LLAMA_70B, state_format="bf16", savers=savers, layout=layout)
    assert lines[PEAK] - lines["training_memory.runtime_gb"] == pytest.approx(13.9 * GIB, rel=0.1)
    assert 8 * lines[SPEED] == pytest.approx(1_568, rel=0.15)


def test_each_saver_takes_memory_off_the_gpu_and_costs_time():
    job = NODE | {"model": LLAMA_8B, "sequence_length": 8192, "layout": SHARDED}
    sized = {each: values(**job, savers=each) for count in range(5) for each in combinations(SAVERS, count)}
    for savers, lines in sized.items():
        for fewer in combinations(savers, len(savers) - 1) if savers else ():
            assert lines[PEAK] < sized[fewer][PEAK]
            assert lines[SPEED] < sized[fewer][SPEED]
            assert lines.get(OFFLOAD, 0) >= sized[fewer].get(OFFLOAD, 0)


def test_the_savers_working_adds_up():
    export = nodehour.size({"training": FOUR_CARDS | {"stack": "deepspeed", "savers": list(SAVERS)}}).to_dict()
    assert OFFLOAD in export["lines"]
    for key, line in export["lines"].items():
        check_line(key, line)


def test_the_hosts_ram_follows_deepspeeds_estimator():
    """estimate_zero3_model_states_mem_needs: 18 bytes per parameter × 1.5, with weights and optimiser offloaded."""
    training = NODE | {"model": LLAMA_70B, "stack": "deepspeed", "savers": ["offload_optimiser", "offload_weights"]}
    host = nodehour.size({"training": training, "host": {"server": "dgx-a100", "ram_gb": 1100}}).sheets["host"]
    assert host.lines["host.ram_needed_gb"].value == pytest.approx(32 + 70.55 * 18 * 1.5 + 2 * 8, rel=0.001)
    assert host.state == "insufficient"


@pytest.mark.parametrize(
    ("stack", "ram_gb", "warned"), [("eager", 1000, True), ("eager", 2000, False), ("fsdp", 1000, False)]
)
def test_a_copy_for_each_gpu_must_fit_the_ram(stack, ram_gb, warned):
    training = NODE | {"model": LLAMA_70B, "method": "lora", "stack": stack}
    host = nodehour.size({"training": training, "host": {"server": "dgx-a100", "ram_gb": ram_gb}}).sheets["host"]
    assert any(each.code == "host.ram_short_while_loading" for each in host.findings) == warned


@pytest.mark.parametrize(
    ("changes", "savers"),
    [
        ({}, ["offload_optimiser"]),
        ({"gpus": 1, "method": "qlora", "sequence_length": 16_384}, ["chunked_loss"]),
        ({"gpus": 1, "weeks": 0.01, "stack": "fsdp", "tokens": 1e9}, ["offload_optimiser", "offload_weights"]),
    ],
)
def test_a_run_that_does_not_fit_is_offered_more_gpus_and_the_cheapest_savers(changes, savers):
    training = FOUR_CARDS | changes
    found = findings(**training)
    assert found["memory_short"].changes["training.gpus"] > training["gpus"]
    offered = found["savers_would_fit"].changes
    assert (offered["training.savers"], "training.gpus" in offered) == (savers, False)
    mended = nodehour.size(with_changes({"training": training}, offered)).sheets["training"]
    assert mended.state != "insufficient"
    assert mended.lines["training_memory.share_used"].value <= 0.85


@pytest.mark.parametrize(("stated", "gpus"), [({}, 6), ({"gpus": 1}, 1)])  # 128 GB of state takes six cards of 24 GB
def test_savers_come_before_hundreds_of_workstation_cards(stated, gpus):
    training = {"model": LLAMA_8B, "chip": "rtx-4090", "stack": "huggingface", "tokens": 5e7, "weeks": 2} | stated
    training["sequence_length"] = 8_192
    found = findings(**training)
    offered = found["memory_short"].changes
    assert nodehour.size({"training": training}).sheets["training"].gpus == gpus
    mended = nodehour.size(with_changes({"training": training}, offered)).sheets["training"]
    assert mended.gpus == gpus and mended.state != "insufficient"


def test_offloading_lowers_the_count_and_is_conditional_until_measured():
    job = {"model": LLAMA_70B, "tokens": 1e8, "weeks": 6}
    offloaded = job | {"savers": ["offload_optimiser"]}
    assert sheet_of(**offloaded).gpus == 8 < sheet_of(**job).gpus
    assert findings(**offloaded)["offload_used"].state == "conditional"
    trial = {"tokens_per_s_per_gpu": 400, "chip": "h100", "gpus": 8}
    assert "offload_used" not in findings(**offloaded, measured=trial)


def test_offloading_frees_nothing_in_unified_memory():
    job = {"model": LLAMA_8B, "tokens": 1e8, "chip": "dgx-spark", "bf16_tflops": 100, "gpus": 1}
    assert values(**job, savers=["offload_optimiser"])[PEAK] == values(**job)[PEAK]


def test_savers_are_read_as_people_spell_them_and_an_unknown_one_is_named():
    assert values(**FOUR_CARDS, savers=["Offload optimizer"] * 2)["training.savers"] == "Offloaded optimiser"
    with pytest.raises(InputError, match=r"training\.savers\.0: .*swap.*offload_weights"):
        sheet_of(**FOUR_CARDS, savers=["swap"])


def test_zero_3_on_a_32b_model_overflows_eight_cards():
    """https://github.com/hiyouga/LlamaFactory/issues/6999"""
    job = NODE | {"model": "Qwen/Qwen2.5-32B", "sequence_length": 1024, "layout": SHARDED | {"global_batch": 16}}
    assert "memory_short" in findings(**job, stack="deepspeed")


def test_looped_experts_are_ten_times_slower_than_megatrons():
    """ms-swift's Quick-start for Megatron: 91.2 s a step under ZeRO-3, for 16 sequences of 8,192."""
    job = NODE | {"model": "Qwen/Qwen3-30B-A3B", "gpus": 16, "sequence_length": 8192}
    looped = job | {"stack": "deepspeed", "layout": SHARDED | {"global_batch": 16}}
    assert values(**looped)["training_speed.step_s"] == pytest.approx(91.2, rel=0.1)
    assert values(**job, stack="megatron", layout={"global_batch": 16})[SPEED] > 9 * values(**looped)[SPEED]
    assert "experts_looped" in findings(**looped)


def test_a_workstations_cards_share_a_node_but_are_bought_singly():
    job = FOUR_CARDS | {"method": "qlora"}
    assert [values(**job | {"gpus": gpus})["training.nodes"] for gpus in (2, 4, 5)] == [1, 1, 2]
    assert sheet_of(**job | {"gpus": None, "weeks": 6}).gpus == 1
