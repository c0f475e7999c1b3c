"""Stages on one reservation, checked against single runs and against invariants."""

import math
from datetime import date, timedelta

import pytest

from nodehour import InputError, Scenario, size
from nodehour.explore.exploration import TRAINING, explore
from nodehour.export.csv_summary import summary_csv
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.stored import read_file, read_token, write_json, write_token
from tests.working import check_line

LLAMA = "meta-llama/Llama-3.1-8B-Instruct"
PRE = {"name": "Pre", "model": LLAMA, "tokens": 200e9, "weeks": 6, "earliest_start": "2027-02-01", "gap_days": 2}
SFT = {"name": "SFT", "tokens": 2e9, "sequence_length": 8_192, "repeats": 3}
DPO = {"name": "DPO", "objective": "dpo", "pairs": 100_000}
RL = {"name": "RL", "objective": "grpo", "rl": {"steps": 100, "prompts": 64, "rollouts": 8, "reply_tokens": 1_000}}
RATE = {"rates": [{"chip": "h100-sxm", "per_gpu_hour": 2}]}
DESK = {"parameters": 13e9, "utilisation": 0.4}


def values(training, **rest):
    return {key: line.value for key, line in size({"training": training, **rest}).lines.items()}


def test_a_run_cut_in_two_takes_the_gpus_and_the_term_of_the_whole():
    halves = values([DESK | {"tokens": 150e9, "weeks": 6}, {"name": "B", "tokens": 150e9, "utilisation": 0.4}])
    on_paper = 6 * 13e9 * 300e9 / (0.4 * 989e12) / 3_600 * 1.15
    assert halves["programme.gpu_hours"] == pytest.approx(on_paper)
    assert halves["training.gpu_hours"] == halves["B/training.gpu_hours"] == pytest.approx(on_paper / 2)
    assert (halves["programme.gpus"], halves["training.term"]) == (24, "6w")


def test_the_range_does_not_shrink_when_a_run_is_cut_into_stages():
    run = {"model": LLAMA, "gpus": 64}
    whole = size({"training": run | {"tokens": 400e9}}).lines["training_speed.wall_clock_hours"]
    stages = [run | {"tokens": 100e9}, *({"name": name, "tokens": 100e9} for name in "BCD")]
    cut = size({"training": stages}).lines["programme.predicted_hours"]
    assert (cut.value, cut.low, cut.high) == pytest.approx((whole.value, whole.low, whole.high))


def test_the_chance_of_one_stage_is_that_of_the_single_run():
    run = {"model": LLAMA, "tokens": 200e9, "gpus": 16, "weeks": 4.2, "term": "1y"}
    alone = values(run)["training_speed.chance_in_window"]
    assert 0.1 < alone < 0.9
    assert values(run | {"confidence": 0.9})["programme.chance_in_time"] == pytest.approx(alone, abs=1e-6)


def test_the_promised_date_is_inside_the_term_and_the_window_and_a_node_fewer_breaks_it():
    summary = size({"training": [PRE, SFT, DPO, RL]})
    lines = {key: line.value for key, line in summary.lines.items()}
    done = date(2027, 2, 1) + timedelta(hours=lines["programme.confident_hours"])
    assert lines["programme.confident_hours"] <= min(lines["training.term_hours"], 6 * 168)
    assert summary.sheets["training"].answer.endswith(
        f", commit {lines['programme.gpus']} H100 SXM GPUs for 6 weeks; 90% likely to be done by {done:%-d %b %Y}."
    )
    fewer = values([PRE | {"gpus": lines["programme.gpus"] - 8}, SFT, DPO, RL])
    assert fewer["programme.chance_in_time"] < 0.9 <= lines["programme.chance_in_time"]


def test_more_time_or_less_confidence_never_needs_more_gpus():
    by_weeks = [values([PRE | {"weeks": weeks}, SFT])["programme.gpus"] for weeks in (1, 2, 4, 4.5, 6, 6.5, 13, 30)]
    by_chance = [
        values([PRE | {"confidence": each, "weeks": 1}, SFT])["programme.gpus"] for each in (0.95, 0.9, 0.7, 0.5)
    ]
    assert by_weeks == sorted(by_weeks, reverse=True) and by_weeks[0] > by_weeks[-1]
    assert by_chance == sorted(by_chance, reverse=True) and by_chance[0] > by_chance[-1]


def test_a_window_of_three_months_never_tips_into_a_six_month_term():
    for hours in range(2_150, 2_195, 10):  # on 24 GPUs, from inside the 2,160 of the term to the 2,190 of the window
        tokens = hours * 24 * 3_600 / 1.15 * 0.4 * 989e12 / (6 * 13e9) / 2
        stages = [DESK | {"tokens": tokens, "months": 3}, {"name": "B", "tokens": tokens, "utilisation": 0.4}]
        assert values(stages)["training.term"] == "3m"


def test_the_gpus_are_sized_for_a_requested_term_that_ends_before_the_window():
    summary = size({"training": [PRE | {"weeks": 30, "terms": ["1m"]}, SFT]})
    assert summary.states["training"] == "feasible" and summary.lines["training.term"].value == "1m"


def test_gaps_and_repeats_add_up_and_repeats_share_the_reservation():
    ablations = {"name": "Ablations", "parameters": 1e9, "tokens": 20e9, "repeats": 10, "stage_gpus": 8, "gap_days": 3}
    lines = values([ablations, DESK | {"name": "Main", "tokens": 300e9, "gpus": 32}])
    one, main = lines["training.wall_clock_hours"], lines["Main/training.wall_clock_hours"]
    assert (lines["training.gpus"], lines["stage.at_once"], lines["Main/training.gpus"]) == (8, 4, 32)
    assert lines["programme.wall_clock_hours"] == pytest.approx(3 * one + 72 + main)
    assert lines["programme.gpu_hours"] == pytest.approx(10 * 8 * one + 32 * main)


def test_the_stages_are_billed_once_on_one_set_of_machines():
    summary = size({"training": [PRE | {"gpus": 32}, SFT, DPO, RL], "host": {}, "pricing": RATE})
    lines = {key: line.value for key, line in summary.lines.items()}
    assert (lines["deal.gpus"], lines["deal.nodes"], lines["host.machines"]) == (32, 4, 4)
    assert lines["training_cost.reserved"] == 32 * lines["training.term_hours"] * 2
    longer = max(lines["training.wall_clock_hours"], lines["training_speed.wall_clock_hours"])
    assert lines["training_cost.rerun"] == pytest.approx(32 * longer * 2)


def test_dpo_adds_a_forward_pass_a_frozen_copy_and_two_sequences_per_pair():
    run = {"model": LLAMA, "gpus": 8, "utilisation": 0.4, "layout": {"zero_stage": 3, "tp": 1, "pp": 1, "cp": 1}}
    plain, dpo = values(run | {"tokens": 2 * 4_096 * 1e5}), values(run | {"objective": "dpo", "pairs": 1e5})
    assert dpo["training.gpu_hours"] == pytest.approx(plain["training.gpu_hours"] * 8 / 6)
    frozen = dpo["training_memory.weights_gb"] - plain["training_memory.weights_gb"]
    assert frozen == pytest.approx(2 * plain["training.parameters"] / 8 / 1e9)
    assert dpo["cluster.micro_batch"] == 2


@pytest.mark.parametrize(
    "training",
    [
        [PRE, SFT, DPO, RL],
        [PRE | {"gpus": 2}, RL],
        [PRE | {"weeks": 0.1}, SFT],
        [PRE | {"gpus": 8}, SFT | {"method": "qlora", "stage_gpus": 1}],
        [PRE | {"gpus": 8, "terms": ["1m"], "weeks": None}, DPO | {"method": "lora"}],
        [PRE | {"latest_start": "2027-04-01"}, SFT],
        [PRE | {"utilisation": 0.9, "weeks": 3}, SFT],
        RL | {"model": LLAMA, "weeks": 1, "rl": {"pools": "separate", "generation_share": 0.2}},
        RL | {"model": LLAMA, "gpus": 1, "method": "lora", "rl": {"pools": "separate"}},
    ],
)
def test_every_working_holds_and_every_shortfall_has_a_finding_whose_fix_mends_it(training):
    scenario = {"training": training, "pricing": RATE}
    explored = explore(scenario)
    export = explored.reports.summary().to_dict()
    for key, line in export["lines"].items():
        check_line(key, line)
    short = [each for each in export["findings"] if each["state"] == "insufficient"]
    assert bool(short) == explored.sized.falls_short(TRAINING)
    assert not (short and export["answers"]["training"]["text"].startswith("Commit"))
    assert not short or any(each["changes"] for each in short)
    for finding in filter(lambda each: each["changes"], short):
        assert size(with_changes(export["scenario"], finding["changes"])).states["training"] != "insufficient"


def test_a_budget_that_is_too_small_is_insufficient_and_its_fix_holds():
    scenario = {"training": [PRE, SFT], "pricing": RATE | {"budget": 1_000}}
    (finding,) = [each for each in size(scenario).findings if each.state == "insufficient"]
    assert finding.code == "training.over_budget"
    assert size(with_changes(scenario, finding.changes)).states["training"] != "insufficient"


def test_a_later_stage_with_no_length_is_asked_for_and_nothing_is_ordered():
    summary = size({"training": [PRE, {"name": "SFT"}], "pricing": RATE})
    assert (summary.sheets["training"].gpus, summary.questions[0].field) == (None, "training.1.tokens")
    assert "training_cost.reserved" not in summary.lines


def test_a_stage_takes_the_model_before_it_and_any_stage_may_state_the_reservation():
    stages = [{"parameters": 1e9}, {"name": "B", "model": LLAMA, "chip": "b200"}, {"name": "C", "weeks": 4}]
    scenario = Scenario(training=stages)
    assert [(each.model, each.chip, each.weeks) for each in scenario.stages[1:]] == [(LLAMA, "b200", 4)] * 2
    stated = [{"parameters": 1e9, "chip": "b200", "weeks": 4}, {"name": "B", "model": LLAMA}, {"name": "C"}]
    assert scenario.as_stated()["training"] == stated
    assert Scenario(training=scenario.stages).as_stated()["training"] == stated


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ([], "^training: got a list of 0"),
        ([PRE, 5], r"^training\.1: got 5"),
        ([PRE, {"tokens": 1e9}], r"^training\.1\.name: missing"),
        ([PRE, SFT | {"name": "pre"}], r"^training\.1\.name: .* twice"),
        ([PRE, SFT | {"weeks": 6}], r"^training\.1\.weeks: got it a second time"),
        ([PRE | {"gpus": 64}, SFT | {"gpus": 8}], r"^training\.1\.gpus: .*stage_gpus"),
        ([PRE | {"gpus": 8}, SFT | {"stage_gpus": 16}], r"^training\.1\.stage_gpus"),
        ([PRE, SFT | {"model": "nobody/nothing"}], r"^training\.1\.model"),
        ([PRE, {"name": "B", "flops": 1e22}], r"^training\.1\.flops"),
        ([PRE, RL | {"tokens": 1e9}], r"^training\.1\.tokens: got it with the objective grpo"),
        ([PRE, SFT | {"rl": {"steps": 5}}], r"^training\.1\.rl: .*only with grpo"),
        ([PRE, RL | {"rl": {"reply_tokens": 9, "longest_reply_tokens": 8}}], r"^training\.1\.rl\.longest_reply"),
        ([PRE | {"tokns": 1}], r"^training\.tokns: no such field"),
    ],
)
def test_bad_stages_are_refused_by_name(training, message):
    with pytest.raises(InputError, match=message):
        size({"training": training})


def test_stages_survive_a_file_and_a_link_and_are_named_in_the_csv():
    summary = size({"training": [PRE, SFT, DPO, RL]})
    for reopened in (read_file(write_json(summary.to_dict())), read_token(write_token(summary.scenario))):
        assert size(reopened).lines == summary.lines
    assert b"SFT: Training tokens" in summary_csv(summary)


def test_each_option_is_what_adopting_it_gives():
    scenario = {"training": [PRE, SFT], "pricing": RATE}
    options = explore(scenario).options(TRAINING)
    assert sum(each.in_use for each in options.found) == 1 and len(options.ranked) > 1
    for option in options.ranked:
        changes = {f"training.0.{name}": value for name, value in option.changes.items()}
        assert math.isclose(size(with_changes(scenario, changes)).lines["training_cost.reserved"].value, option.cost)
