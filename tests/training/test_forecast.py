"""The predicted speed beside the buyer's assumption, and a user's own measurement."""

from datetime import date

import pytest

from nodehour import InputError
from tests.training.scenarios import LLAMA_8B, LLAMA_70B, findings, sheet_of, values

JOB = {"model": LLAMA_8B, "tokens": 3e11, "gpus": 16}
SPEED, HOURS = "training_speed.tokens_per_s_per_gpu", "training_speed.wall_clock_hours"


def speed(**changes):
    return sheet_of(**JOB | changes).lines[SPEED]


@pytest.mark.parametrize("changes", [{}, {"method": "lora"}, {"precision": "fp4", "chip": "gb300", "stack": "tuned"}])
def test_adopting_the_predicted_utilisation_gives_the_predicted_time(changes):
    before = values(**JOB | changes)
    after = values(**JOB | changes, utilisation=before["training_speed.utilisation"])
    assert before["training.utilisation"] == 0.4
    assert after["training.wall_clock_hours"] == pytest.approx(before[HOURS])


@pytest.mark.parametrize(
    ("changes", "slowdown"),
    [({}, 1.34), ({"stack": "tuned"}, 1), ({"measured": {"tokens_per_s_per_gpu": 7e3, "chip": "h200", "gpus": 8}}, 1)],
)
def test_a_whole_run_is_slower_than_its_steps_unless_tuned_or_measured(changes, slowdown):
    lines = values(**JOB | changes)
    assert lines[HOURS] == pytest.approx(3e11 / lines[SPEED] / 16 / 3_600 * 1.15 * slowdown)


def test_more_than_the_bf16_peak_needs_a_lower_precision():
    with pytest.raises(InputError, match=r"training\.utilisation: got 120%"):
        sheet_of(**JOB, utilisation=1.2)


def test_the_chance_is_one_in_ten_at_the_quick_end_and_nine_in_ten_at_the_cautious_end():
    hours = sheet_of(**JOB).lines[HOURS]
    chances = [
        values(**JOB, weeks=h / 168)["training_speed.chance_in_window"] for h in (hours.low, hours.value, hours.high)
    ]
    assert chances == pytest.approx([0.1, 0.5, 0.9])


def test_the_range_sets_the_state_and_never_the_gpus():
    hours, hopeful = sheet_of(**JOB).lines[HOURS], JOB | {"utilisation": 1, "term": "2m"}
    sheets = [sheet_of(**hopeful, weeks=h / 168) for h in (hours.high * 1.01, hours.value, hours.low * 0.99)]
    assert [sheet.state for sheet in sheets] == ["feasible", "conditional", "insufficient"]
    assert {sheet.gpus for sheet in sheets} == {16}


def test_the_finish_date_is_a_range_from_the_latest_start():
    sheet = sheet_of(**JOB, earliest_start="2027-01-04", latest_start="2027-01-15")
    for end in ("low", "high"):
        finish = date.fromisoformat(sheet.lines[f"training_speed.finish_date_{end}"].value)
        assert (finish - date(2027, 1, 15)).days == getattr(sheet.lines[HOURS], end) // 24


def test_what_should_be_quicker_is():
    assert speed(stack="eager").value < speed().value < speed(stack="tuned").value
    assert speed(layout={"recompute": "full"}).value < speed().value < speed(precision="fp8").value
    assert speed(sequence_length=65_536).value < speed().value < speed(method="lora").value
    assert speed(site={"network_gbps": 1}).value < speed().value


def test_a_precision_that_the_chip_lacks_gains_nothing():
    assert speed(chip="a100-80", precision="fp8").value == speed(chip="a100-80").value
    assert "no_low_precision" in findings(**JOB, chip="a100-80", precision="fp8")


def test_outside_the_evidence_the_range_widens_and_a_remark_says_why():
    near, far = speed(), speed(chip="gaudi3")
    assert far.high / far.low > near.high / near.low
    assert "outside_evidence" not in findings(**JOB)
    assert "Gaudi 3" in findings(**JOB, chip="gaudi3")["outside_evidence"].text


def test_the_nearest_runs_are_on_the_same_chip_where_there_is_one():
    nearest = sheet_of(**JOB, chip="mi300x", sequence_length=8192).tables["nearest_runs"]()[0]
    assert (nearest["name"], nearest["chip"]) == ("llama3-8b", "MI300X")
    assert nearest["source_url"].startswith("https://")


MEASURED = {"tokens_per_s_per_gpu": 7_000, "chip": "h100", "gpus": 16}


def test_a_measurement_of_this_run_wins_over_the_default_but_not_over_a_stated_utilisation():
    line = speed(measured=MEASURED)
    assert (line.value, line.basis, line.low) == (7_000, "measured", None)
    hours = sheet_of(**JOB, measured=MEASURED).lines["training.gpu_hours"]
    assert (hours.value, hours.basis) == (pytest.approx(3e11 / 7_000 / 3_600 * 1.15), "measured")
    assert (
        values(**JOB, measured=MEASURED, utilisation=0.4)["training.gpu_hours"] == values(**JOB)["training.gpu_hours"]
    )


@pytest.mark.parametrize(
    "changes", [{"chip": "b200"}, {"gpus": 256}, {"precision": "fp8"}, {"model": LLAMA_70B, "gpus": 64}]
)
def test_a_measurement_carries_over_by_the_ratio_of_predictions(changes):
    line = speed(**changes, measured=MEASURED | {"model": LLAMA_8B, "precision": "bf16"})
    assert line.value == pytest.approx(7_000 * speed(**changes).value / speed().value)
    assert line.basis == "predicted"


def test_a_whole_clusters_speed_given_as_one_gpus_is_questioned():
    assert "measurement_to_confirm" in findings(**JOB, measured=MEASURED | {"tokens_per_s_per_gpu": 7_000 * 16})


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"chip": None}, "chip"),
        ({"chip": "h900"}, "chip"),
        ({"chip": "dgx-spark"}, "chip"),
        ({"model": "acme/unknown"}, "model"),
        ({"model": LLAMA_8B, "parameters": 8e9}, "parameters"),
        ({"tokens_per_s_per_gpu": 0}, "tokens_per_s_per_gpu"),
    ],
)
def test_a_bad_measurement_is_refused_by_name(changes, field):
    with pytest.raises(InputError) as refusal:
        sheet_of(**JOB, measured=MEASURED | changes)
    assert refusal.value.field == f"training.measured.{field}"


def test_a_term_that_the_predicted_time_outlasts_is_not_called_feasible():
    found = findings(**JOB | {"gpus": 8}, utilisation=0.9)["term_at_risk"]
    assert (found.state, "1-month" in found.text) == ("conditional", True)
    assert "term_at_risk" not in findings(**JOB | {"gpus": 8}, utilisation=0.3)
