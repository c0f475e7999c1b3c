"""Layouts, the pipeline, traffic and failures."""

import itertools
import math
import random

import pytest
from hypothesis import assume, given, settings

from nodehour.charts.cluster import schedule_chart
from nodehour.charts.training import training_charts
from nodehour.training.failures import Failures
from nodehour.training.layout.pipeline import schedule
from nodehour.training.layout.search import evaluate_layouts
from nodehour.training.layout.speed import bubble_share
from nodehour.training.layout.split import Split
from nodehour.training.layout.validity import nearest_valid
from nodehour.training.report.cluster_tables import settings_of
from nodehour.training.report.cluster_view import cluster_view
from nodehour.training.report.published import presets
from tests.test_every_scenario import check
from tests.training.scenarios import LLAMA_8B, LLAMA_70B, findings, run_of, searched, sheet_of, stated, values

LLAMA_3 = presets()["Llama 3 405B on 16,384 GPUs"].training


@settings(max_examples=max(250, settings().max_examples))
@given(stated)
def test_any_cluster_shows_its_working_and_draws(training):
    sheet = check({"training": training}).sheets["training"]
    assert cluster_view(sheet).answer
    assert all(chart.rows for chart in training_charts(sheet))
    assert all(line.low <= line.value <= line.high for line in sheet.lines.values() if line.basis == "predicted")
    check_the_nearest_layout_named_is_valid(training, sheet)


@given(searched)
def test_a_searched_layout_is_valid_and_fits(training):
    run, found = run_of(**training), findings(**training)
    assume(run.gpus <= 1e7)
    split, model = run.layout.split, run.job.architecture
    assert split.tp * split.cp * split.pp * split.dp == run.gpus
    assert split.tp <= run.chip.link_domain_gpus
    assert model.tp_problem(split.tp) is None
    assert run.job.inputs.sequence_length % split.cp == 0
    assert split.pp * split.virtual_stages <= len(model.layers) + 2
    assert (model.experts.count if model.experts else 1) % split.ep == 0 == run.gpus // split.pp % split.ep
    assert (run.layout.memory.total > run.chip.visible_bytes) == ("memory_short" in found)
    if "gpus" not in training and run.least_memory_split:
        assert run.layout.fits
    assert run_of(**training | {"gpus": run.gpus, "layout": settings_of(split)}).layout == run.layout


def check_the_nearest_layout_named_is_valid(training, sheet):
    run = run_of(**training)
    if run.layout is None and run.gpus <= 1e7:
        nearest = nearest_valid(run.problem, run.gpus)
        invalid = next(each for each in sheet.findings if each.code == "training.layout_invalid")
        named = [each.text for each in invalid.candidates if "nearest" in each.text]
        assert all(str(nearest) in text for text in named)
        assert named or all(getattr(run.problem.stated, name) in (None, n) for name, n in settings_of(nearest).items())
        assert run_of(**training | {"gpus": run.gpus, "layout": settings_of(nearest)}).layout.split == nearest


def test_the_search_finds_what_trying_every_layout_finds():
    run = run_of(model=LLAMA_70B, tokens=1e12, gpus=64, layout={"global_batch": 256, "virtual_stages": 1})
    splits = [
        Split(tp, 1, pp, dp, 1, 1, micro, 256 // (dp * micro), zero, recompute)
        for tp, pp, micro, zero, recompute in itertools.product(
            (1, 2, 4, 8), (1, 2, 4, 8), (1, 2, 4), range(4), range(3)
        )
        for dp in [64 // (tp * pp)]
    ]
    plans = evaluate_layouts(run.problem.setup, splits)
    roomy = [plan for plan in plans if plan.memory.total <= 0.85 * run.chip.visible_bytes]
    assert run.layout.tokens_per_s_per_gpu == max(plan.tokens_per_s_per_gpu for plan in roomy)


def test_43_nodes_have_a_layout_near_the_usual_batch():
    lines = values(model=LLAMA_70B, tokens=1e12, gpus=344)
    assert lines["training_memory.share_used"] <= 1
    assert lines["cluster.tokens_per_step"] == pytest.approx(2**22, rel=0.35)


@pytest.mark.parametrize(
    ("change", "layout", "fault", "fix"),
    [
        ({"gpus": 16_376}, {}, "128 does not divide 16,376 GPUs", "take 16,384 GPUs"),
        ({}, {"tp": 7}, "128 query heads", "TP 8 × CP 1 × PP 16 × DP 128"),
        ({}, {"global_batch": 2_000}, "2,000 does not divide by DP 128", "global batch 2,048"),
        ({}, {"cp": 3}, "CP 3 does not divide the sequence", "CP 2"),
        ({}, {"virtual_stages": 9}, "more than the 126 layers", "virtual stages 8"),
        ({}, {"ep": 8}, "no experts", "TP 8 × CP 1 × PP 16 × DP 128"),
    ],
)
def test_an_invalid_layout_names_its_fault_and_the_nearest_valid_one(change, layout, fault, fix):
    found = findings(**LLAMA_3 | change | {"layout": LLAMA_3["layout"] | layout})["layout_invalid"]
    assert found.state == "insufficient"
    assert fault in found.text
    assert fix in found.fix


def test_unstated_gpus_rise_to_suit_a_stated_layout():
    job = {"model": LLAMA_8B, "tokens": 5e11, "weeks": 6, "layout": {"tp": 8, "pp": 2}, "speed": "assumed"}
    assert "from 24 for the window to 32" in findings(**job)["layout_sets_gpus"].text


def test_layouts_that_do_not_fit_say_by_how_much():
    rows = sheet_of(model=LLAMA_70B, tokens=1e12, gpus=64, layout={"zero_stage": 0}).tables["rejected_layouts"]()
    assert sum("too much" in row["reason"] for row in rows) > 1


@pytest.mark.parametrize("stages", [1, 2, 3, 4, 7, 16])
def test_the_played_out_schedule_idles_as_the_formula_says(stages):
    for micro_batches, virtual in itertools.product((1, 2, 3, 4, 6, 8, 14, 16, 21, 64), (1, 2, 3, 8)):
        slots = schedule(stages, micro_batches, virtual)
        assert len({(slot.stage, slot.work) for slot in slots}) == 2 * stages * micro_batches * virtual
        idle = 1 - sum(slot.end - slot.start for slot in slots) / (stages * max(slot.end for slot in slots))
        assert idle == pytest.approx(bubble_share(stages, micro_batches, virtual))


def test_the_drawn_timeline_is_idle_for_three_elevenths_with_four_stages_and_eight_micro_batches():
    rows = schedule_chart(4, 8, 1).rows
    idle = sum(row["end"] - row["start"] for row in rows if row["kind"] == "Idle")
    assert idle / sum(row["end"] - row["start"] for row in rows) == pytest.approx(3 / 11)


def test_llama_3s_traffic_crosses_the_links_that_its_paper_describes():
    layout = LLAMA_3["layout"] | {"recompute": "selective", "zero_stage": 1}
    flows = {row["kind"]: row for row in sheet_of(**LLAMA_3 | {"layout": layout}).tables["traffic"]()}
    assert {kind: row["link"] for kind, row in flows.items()} == {
        "Tensor": "Fast link",
        "Pipeline": "Network",
        "Data": "Between pods",
    }
    all_reduces, buffer_gb = 4 * 8 * 16, 8192 * 16384 * 2 / 1e9
    assert flows["Tensor"]["seconds"] == pytest.approx(all_reduces * buffer_gb * 2 * 7 / 8 / 450)
    assert flows["Data"]["gb"] == pytest.approx(2 * 405.85 / 128 * 2 * 127 / 128, rel=0.1)


def test_a_thinner_link_between_pods_slows_only_what_crosses_it():
    fixed = LLAMA_3 | {"layout": LLAMA_3["layout"] | {"zero_stage": 1, "virtual_stages": 8, "recompute": "full"}}
    usual, thin = values(**fixed), values(**fixed, site={"oversubscription": 240})
    assert thin["cluster.data_traffic_s"] == pytest.approx(10 * usual["cluster.data_traffic_s"])
    assert thin["cluster.pipeline_traffic_s"] == usual["cluster.pipeline_traffic_s"]


def test_llama_3s_site_and_failures():
    sheet, lines = sheet_of(**LLAMA_3), values(**LLAMA_3)
    assert 54 * 24 / lines["cluster.hours_between_failures"] == pytest.approx(419)
    assert lines["cluster.effective_share"] > 0.9
    assert lines["cluster.pods"] == 6
    # Llama 3 had two servers per rack. The rest hold its switches.
    assert 1_024 < lines["cluster.racks"] < 1.15 * 1_024
    assert lines["cluster.gpu_power_kw"] == pytest.approx(16_384 * 0.7)
    assert sum(row["amount"] for row in sheet.tables["stops"]()) == pytest.approx(lines["cluster.expected_stops"])
    assert [cell["stage"] for cell in sheet.tables["one_copy"]()] == [1 + gpu // 8 for gpu in range(128)]
    assert "failures_exceed_margin" in findings(**LLAMA_3, margin=0.05)


def test_effective_time_agrees_with_a_simulated_run():
    failures = Failures(hours_between=3, checkpoint_bytes=6e12, write_gb_per_s=200, restart_hours=0.15, repair_hours=0)
    draw, cycle = random.Random(1), failures.interval_hours + failures.save_hours
    spells = [draw.expovariate(1 / 3) for _ in range(20_000)]
    kept = sum(math.floor(spell / cycle) for spell in spells) * failures.interval_hours
    assert failures.effective_share == pytest.approx(kept / (sum(spells) + 0.15 * len(spells)), abs=0.005)


@pytest.mark.parametrize("name", presets())
def test_every_preset_fits_and_stands_beside_its_published_figures(name):
    training = presets()[name].training
    assert sheet_of(**training).state != "insufficient"
    assert {row["run"] for row in sheet_of(**training).tables["published"]()} == {name}
    assert not sheet_of(**training | {"tokens": 1e9}).tables["published"]()


@pytest.mark.parametrize("name", ["Llama 3 405B on 8,192 GPUs", "Llama 3 405B on 16,384 GPUs"])
def test_llama_3s_published_figures_lie_in_the_predicted_range(name):
    for row in sheet_of(**presets()[name].training).tables["published"]():
        assert row["low"] <= row["published"] <= row["high"]


def test_the_desk_reproduces_gpt_3():
    rows = sheet_of(**presets()["GPT-3 175B"].training).tables["published"]()
    assert [row["desk"] for row in rows] == pytest.approx([3.14e23, 811_008], rel=0.01)


def test_a_copy_of_a_mixture_spans_all_the_gpus_that_hold_its_experts():
    layout = {"tp": 2, "cp": 1, "pp": 4, "ep": 32}
    sheet = sheet_of(model="deepseek-ai/DeepSeek-V3", tokens=1e13, gpus=2048, layout=layout)
    assert "8 copies of the model, 256 GPUs to each" in cluster_view(sheet).answer
    assert sum(cell["stage"] == 1 for cell in sheet.tables["one_copy"]()) == 64
