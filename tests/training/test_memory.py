"""FLOPs by part and memory, against published formulas."""

import pytest
from hypothesis import given

from nodehour.training.layout.candidates import candidates
from nodehour.training.layout.memory import peak_memory
from nodehour.training.report.published import presets
from tests.training.scenarios import LLAMA_8B, LLAMA_70B, findings, run_of, searched, sheet_of, values

GPT_3 = presets()["GPT-3 175B"].training
DATA_PARALLEL = {"tp": 1, "cp": 1, "pp": 1, "micro_batch": 1}
PARTS = ("weights", "gradients", "optimiser", "activations", "logits", "runtime")


def test_a_classic_layer_takes_24_h_squared_and_4_s_h():
    lines = values(**GPT_3)
    forward = 96 * (24 * 12288**2 + 4 * 2048 * 12288) + 2 * 50257 * 12288
    assert lines["compute.forward_flops_per_token"] == forward
    assert lines["compute.total_pflop_s_days"] == pytest.approx(3 * forward * 300e9 / 8.64e19)


@pytest.mark.parametrize(("length", "warned"), [(2048, False), (32_768, True)])
def test_long_sequences_make_6nd_low(length, warned):
    assert ("attention_beyond_6nd" in findings(model=LLAMA_8B, tokens=1e12, sequence_length=length)) == warned


@pytest.mark.parametrize(("stage", "published_gb"), [(0, 120), (1, 31.4), (2, 16.6), (3, 1.9)])
def test_zero_stages_match_the_papers_first_figure(stage, published_gb):
    """arXiv 1910.02054: 7.5B parameters on 64 GPUs. The paper leaves out stage 3's gathered layers."""
    lines = values(parameters=7.5e9, tokens=1e12, gpus=64, layout={**DATA_PARALLEL, "zero_stage": stage})
    state = sum(lines[f"training_memory.{part}_gb"] for part in PARTS[:3])
    assert published_gb - 0.05 <= state <= published_gb + (1.1 if stage == 3 else 0.05)


def test_activations_follow_korthikanti_less_dropout_masks():
    """The first stage holds all the layers' worth, whatever the depth of the pipeline."""
    layout = {"tp": 8, "cp": 1, "pp": 8, "virtual_stages": 1, "micro_batch": 1, "recompute": "none"}
    expected_gb = 2048 * 12288 * 96 * (34 - 2) / 8 / 1e9
    assert values(**GPT_3, layout=layout)["training_memory.activations_gb"] == pytest.approx(expected_gb, rel=0.01)


def test_adapters_are_counted_by_rank_and_target():
    attention = 32 * 16 * (2 * (4096 + 4096) + 2 * (4096 + 1024))
    lora = {"model": LLAMA_8B, "tokens": 1e9, "method": "lora"}
    assert values(**lora)["training_memory.adapter_parameters"] == attention
    everything = attention + 32 * 16 * 3 * (4096 + 14336)
    assert values(**lora, lora_targets="all")["training_memory.adapter_parameters"] == everything


def test_qlora_puts_70b_on_one_card_and_lora_does_not():
    one_card = {"model": LLAMA_70B, "tokens": 1e8, "gpus": 1}
    assert "memory_short" not in findings(**one_card, method="qlora")
    assert findings(**one_card, method="lora")["memory_short"].changes == {"training.gpus": 4}
    # Two cards hold the 141 GB of frozen weights, but with no room to spare.
    assert "memory_tight" in findings(**one_card | {"gpus": 2}, method="lora")


def test_memory_raises_the_gpus_and_says_so():
    job = {"model": LLAMA_70B, "tokens": 1e9, "weeks": 6}
    gpus = sheet_of(**job).gpus
    assert f"from 8 for the window to {gpus}" in findings(**job)["memory_sets_gpus"].text
    assert values(**job)["training_memory.share_used"] <= 0.85
    assert findings(**job, gpus=gpus - 8)["memory_tight"].changes == {"training.gpus": gpus}
    assert "memory_short" in findings(**job, gpus=gpus - 16)


def test_a_stated_setting_that_costs_memory_is_named_in_the_fix():
    layout = {**DATA_PARALLEL, "zero_stage": 0}
    assert findings(model=LLAMA_8B, tokens=1e9, gpus=8, layout=layout)["memory_short"].fix == "Use ZeRO-3."


@given(searched)
def test_any_searched_run(training):
    """The checks share their examples, because each one costs a search."""
    sheet = sheet_of(**training)
    check_the_parts_sum_to_the_total(sheet)
    check_over_85_percent_is_conditional_and_a_last_resort(run_of(**training), sheet)
    check_at_one_speed_more_tokens_need_more_gpu_hours(training)


def check_the_parts_sum_to_the_total(sheet):
    lines = {key: line.value for key, line in sheet.lines.items()}
    flops = ("projection", "attention_score", "attention_sum", "feed_forward", "head")
    assert sum(lines[f"compute.{part}_flops"] for part in flops) == lines["compute.forward_flops_per_token"]
    if sheet.gpus <= 1e7:
        peak = pytest.approx(lines["training_memory.peak_gb"])
        assert sum(lines[f"training_memory.{part}_gb"] for part in PARTS) == peak
        assert sum(row["gb"] for row in sheet.tables["memory"]() if row["chosen"]) == peak


def check_at_one_speed_more_tokens_need_more_gpu_hours(training):
    training = training | {"speed": "assumed"}
    more = training | {"tokens": training["tokens"] * 1.3}
    assert values(**more)["training.gpu_hours"] > values(**training)["training.gpu_hours"]


def test_a_fit_with_nothing_to_spare_is_conditional():
    one_card = {"model": LLAMA_70B, "tokens": 1e8, "gpus": 1, "method": "qlora"}
    assert findings(**one_card, sequence_length=14_336)["memory_tight"].state == "conditional"
    assert "memory_tight" not in findings(**one_card)


def check_over_85_percent_is_conditional_and_a_last_resort(run, sheet):
    if run.layout and run.layout.fits:
        room = 0.85 * run.chip.visible_bytes
        is_tight = run.layout.memory.total > room
        assert is_tight == any(each.code == "training.memory_tight" for each in sheet.findings)
        assert is_tight == (peak_memory(run.problem.setup, candidates(run.problem, run.gpus)).total.min() > room)
