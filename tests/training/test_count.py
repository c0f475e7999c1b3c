"""The GPU count: what it is sized on, and what must hold of it for any run."""

import math
import random

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.training import Training
from nodehour.training.sized import train
from tests.training.scenarios import LLAMA_8B, LLAMA_70B, LLAMA_405B, findings, run_of, sheet_of, values
from tests.working import check_summary

QWEN = {"model": "Qwen/Qwen3-30B-A3B", "tokens": 4e11, "sequence_length": 8_192, "weeks": 12}
WORKED = {"parameters": 13e9, "tokens": 3e11, "weeks": 6}
HOURS, PREDICTED_HOURS = "training.wall_clock_hours", "training_speed.wall_clock_hours"
LAYOUTS = ({"pp": 2}, {"tp": 4, "pp": 4}, {"pp": 3}, {"zero_stage": 1}, {"recompute": "none"}, {"global_batch": 1_536})


def random_runs(seed, number):
    """Experts, adapters, long sequences, stated layouts and odd chips, with no utilisation and no GPUs stated."""
    chance, catalog = random.Random(seed), builtin_catalog()
    chips = [chip.id for chip in catalog.chips.values() if chip.bf16_tflops]
    for _ in range(number):
        yield {
            "model": chance.choice(sorted(catalog.models)),
            "chip": chance.choice(chips),
            "tokens": round(10 ** chance.uniform(9, 13.5)),
            "weeks": round(2 ** chance.uniform(-1, 6), 2),
            "method": chance.choice(("full", "full", "full", "lora", "qlora")),
            "sequence_length": chance.choice((2_048, 4_096, 8_192, 32_768)),
            "layout": chance.choice(LAYOUTS) if chance.random() < 0.3 else {},
            "speed": chance.choice((None, None, "predicted")),
        }


def gpus_or_never(run):
    return run.gpus if run.forecast and run.wall_clock_hours <= run.job.window.hours * 1.000001 else math.inf


def test_the_desk_stands_where_its_40_percent_is_within_reach():
    sheet = sheet_of(**WORKED)
    assert (sheet.gpus, sheet.lines["training.speed"].value) == (24, "Assumed")
    assert sheet.lines["training.utilisation"].basis == "default"


def test_a_run_that_40_percent_cannot_describe_is_sized_on_the_prediction_and_says_so():
    summary = nodehour.size({"training": QWEN})
    check_summary(summary)
    sheet, lines = summary.sheets["training"], summary.lines
    assert lines["training_speed.utilisation"].high < 0.4
    assert lines[HOURS].value == pytest.approx(lines[PREDICTED_HOURS].value) and lines[HOURS].value <= 12 * 168
    assert {lines[f"training.{name}"].basis for name in ("utilisation", "gpu_hours", "wall_clock_hours")} == {
        "predicted"
    }
    assert lines["training.speed"].value == "Predicted" and "at the predicted speed" in sheet.answer
    assert lines["training.desk_gpus"].value == 8 < sheet.gpus
    assert "the desk's 40% gives 8 GPUs for 34 days" in " ".join(sheet.comparisons)


@pytest.mark.parametrize("assumption", [{"utilisation": 0.4}, {"speed": "assumed"}])
def test_a_stated_assumption_stands_and_the_headline_gives_the_prediction_first(assumption):
    sheet = sheet_of(**QWEN | assumption)
    assert sheet.gpus == 8
    assert sheet.answer.index("at the predicted speed") < sheet.answer.index("34 days at the 40% that you assumed")
    assert "finish" not in sheet.answer


def test_an_assumption_inside_the_range_has_one_time_and_one_below_it_has_both():
    assert "predicted" not in sheet_of(**WORKED, utilisation=0.4).answer
    assert "at the predicted speed, or" in sheet_of(**WORKED, utilisation=0.1).answer


@pytest.mark.parametrize("training", [QWEN, WORKED, {"model": LLAMA_405B, "tokens": 7e11, "weeks": 6}])
def test_predicted_takes_the_fewest_nodes_whose_own_prediction_is_in_time(training):
    lines, window = values(**training, speed="predicted"), training["weeks"] * 168
    gpus = lines["training.gpus"]
    assert lines[HOURS] == pytest.approx(lines[PREDICTED_HOURS]) and lines[HOURS] <= window
    assert values(**training, speed="predicted", gpus=gpus)[HOURS] == lines[HOURS]
    for fewer in range(max(8, gpus - 160), gpus, 8):
        assert gpus_or_never(run_of(**training, speed="predicted", gpus=fewer)) == math.inf


def test_a_prediction_with_no_model_is_not_passed_off_as_one():
    assert (
        findings(flops=1e23, flops_basis="achieved", weeks=6, speed="predicted")["no_prediction"].state == "conditional"
    )


def test_the_count_suits_a_stated_layout_and_a_stated_batch():
    assert sheet_of(model=LLAMA_8B, chip="gh200-144", tokens=3e11, weeks=5, layout={"pp": 2}).gpus % 2 == 0
    lines = values(model=LLAMA_70B, tokens=1e12, weeks=6, layout={"tp": 8, "cp": 1, "pp": 4, "global_batch": 1_000})
    assert 1_000 % lines["cluster.data_parallel"] == 0 and lines[HOURS] <= 1_008


@pytest.mark.parametrize("window", [{}, {"weeks": 100}])
def test_with_no_term_requested_the_count_ends_inside_the_longest(window):
    sheet = sheet_of(parameters=7e10, tokens=1.5e13, **window)
    assert sheet.state != "insufficient" and sheet.lines["training.term"].value == "1y"


def test_a_smaller_batch_does_not_make_fewer_tokens_need_more_gpus():
    # At 2**18 tokens per step a batch is two of these sequences, and just under 1,000 such steps it would be one.
    run = {"model": "meta-llama/Meta-Llama-3-70B", "chip": "a100-80-pcie", "sequence_length": 2**17, "stack": "eager"}
    run |= {"layout": {"pp": 3}}
    for weeks in (0.15, 0.2, 0.25, 0.3):
        more, fewer = (run_of(**run, weeks=weeks, tokens=2**18 * steps) for steps in (1_001, 999))
        assert fewer.gpus <= more.gpus
        assert gpus_or_never(run_of(**run, weeks=weeks, tokens=2**18 * 999, gpus=more.gpus)) == more.gpus


def test_its_own_count_is_never_insufficient_while_another_would_do():
    on_prediction = 0
    for training in random_runs(1, 60):
        sheet = sheet_of(**training)
        on_prediction += sheet.lines["training.gpu_hours"].basis == "predicted"
        if sheet.state == "insufficient":
            run = run_of(**training)
            others = (run.on(run.chip.gpus_per_node * odd * 2**power) for odd in (1, 3) for power in range(17))
            assert "finish" not in sheet.answer and all(gpus_or_never(each) == math.inf for each in others), training
        else:
            assert sheet_of(**training, gpus=sheet.gpus).lines[HOURS] == sheet.lines[HOURS], training
    assert 10 < on_prediction < 55


@pytest.mark.parametrize(("name", "factors"), [("weeks", (1.02, 1.1, 1.3, 4)), ("tokens", (0.98, 0.9, 0.7, 0.25))])
def test_more_time_or_fewer_tokens_never_needs_more_gpus(name, factors):
    moved = 0
    for training in random_runs(2, 40):
        counts = [gpus_or_never(run_of(**training | {name: training[name] * each})) for each in (1, *factors)]
        assert counts == sorted(counts, reverse=True), training
        moved += counts[0] > counts[-1]
    assert moved > 15


def test_the_count_falls_steadily_through_the_switch_from_the_prediction_to_the_desk():
    runs = [run_of(model=LLAMA_70B, tokens=2e12, weeks=0.05 * 1.15**step) for step in range(45)]
    assert {bool(run.sized_on) for run in runs} == {True, False}
    counts = [gpus_or_never(run) for run in runs]
    assert counts == sorted(counts, reverse=True) and counts[0] < math.inf


def test_more_memory_never_needs_more_gpus():
    catalog, moved = builtin_catalog(), 0
    for training in random_runs(3, 30):
        counts = []
        for memory_gb in (40, 48, 80, 90, 192):
            chip = {"id": "own", "name": "Own", "memory_gb": memory_gb, "bandwidth_tb_s": 3, "bf16_tflops": 900}
            with_chip = catalog.including(nodehour.Scenario(custom_chips=[chip | {"per_node": 8}]))
            counts.append(gpus_or_never(train(Training(**training | {"chip": "own"}), with_chip).run))
        assert counts == sorted(counts, reverse=True), training
        moved += counts[0] > counts[-1]
    assert moved > 10


def test_every_insufficient_run_has_a_fix_that_holds_and_no_headline_says_that_it_finishes():
    chance, seen = random.Random(4), set()
    spoilers = (
        {"gpus": 8},
        {"gpus": 100, "layout": {"tp": 8, "pp": 2}},
        {"utilisation": 0.95, "speed": None},
        {"terms": ["1m"], "weeks": 20},
        {"earliest_start": "2027-01-04", "latest_start": "2027-06-01", "weeks": 4},
    )
    pricing = {"budget": 20_000, "rates": [{"chip": "h100-sxm", "per_gpu_hour": 2}]}
    for place, training in enumerate(random_runs(4, 30)):
        scenario = {"training": training | chance.choice(spoilers)}
        if place % 5 == 0:
            scenario = {"training": training | {"chip": "h100-sxm"}, "pricing": pricing}
        summary = nodehour.size(scenario)
        for finding in (each for each in summary.findings if each.state == "insufficient"):
            seen.add(finding.code.removeprefix("training."))
            assert "finish" not in summary.sheets["training"].answer
            assert finding.changes, (scenario, finding.code)
            assert nodehour.size(with_changes(summary.scenario, finding.changes)).states["training"] != "insufficient"
    assert seen >= {"misses_window", "no_term_covers", "layout_invalid", "memory_short", "speed_short", "over_budget"}
