"""Advice must work when it is followed, and a range must stay within what a chip can do."""

import pytest

import nodehour

DEEPSEEK = {"model": "deepseek-ai/DeepSeek-V3", "tokens": 14.8e12, "weeks": 8}


def findings(training):
    return {each.code.removeprefix("training."): each for each in nodehour.size({"training": training}).findings}


@pytest.mark.parametrize(
    "training",
    [
        DEEPSEEK | {"chip": "gb200", "precision": "fp8"},
        {"parameters": 1e12, "tokens": 2e13, "weeks": 12, "chip": "b200"},
        {"model": "meta-llama/Llama-3.3-70B-Instruct", "tokens": 1e12, "weeks": 8},
        DEEPSEEK | {"tokens": 2e12, "chip": "b200", "weeks": 2},
    ],
)
def test_the_gpus_that_would_cover_the_window_do(training):
    found = findings(training)
    gpus = found["speed_at_risk"].changes["training.gpus"]
    assert f"{gpus:,} GPUs" in found["speed_at_risk"].fix
    assert not {"speed_at_risk", "speed_short", "misses_window"} & set(findings(training | {"gpus": gpus}))


def test_a_risk_to_the_window_does_not_hide_a_term_that_is_too_short():
    run = DEEPSEEK | {"gpus": 4096, "utilisation": 0.9}
    hours = nodehour.size({"training": run}).lines["training_speed.wall_clock_hours"].value
    assert {"speed_at_risk", "term_at_risk"} <= set(findings(run | {"weeks": hours / 168}))


def test_a_wide_range_stays_under_the_peak():
    training = {"model": "mistralai/Mixtral-8x7B-v0.1", "chip": "a100-80", "tokens": 1e9, "weeks": 8}
    shares = [
        line for line in nodehour.size({"training": training}).lines.values() if line.unit == "share" and line.high
    ]
    assert shares
    assert all(line.low < line.value < line.high < 1 for line in shares)


def test_weeks_are_no_condition_where_both_readings_agree():
    dates = {"earliest_start": "2027-01-04", "latest_start": "2027-01-05"}
    assert "weeks_ambiguous" not in findings({"parameters": 1e9, "tokens": 1e9, "weeks": 6, **dates})
