"""The desk, against figures that can be redone on paper."""

import pytest

import nodehour

RANGE = {"earliest_start": "2027-01-04", "latest_start": "2027-01-15"}
GPU_HOURS = 6 * 13e9 * 300e9 / (989e12 * 0.4) / 3600 * 1.15


def sized(**training):
    return nodehour.size({"training": {"parameters": 13e9, "tokens": 300e9} | training})


def values(summary, *names):
    return tuple(summary.lines[f"training.{name}"].value for name in names)


def finding(summary, code):
    return next(finding for finding in summary.findings if finding.code == f"training.{code}")


def asks(summary, name):
    return next((question.text for question in summary.questions if question.field == f"training.{name}"), None)


def test_the_worked_example():
    summary = sized(weeks=6)
    assert values(summary, "gpu_hours", "wall_clock_hours", "term_utilisation") == pytest.approx(
        (GPU_HOURS, GPU_HOURS / 24, GPU_HOURS / 24_192)
    )
    outcome = "24 H100 SXM GPUs finish in 33 days and use 78% of a 6-week term."
    assert summary.sheets["training"].answer == f"For a 13B model on 300B tokens, {outcome}"


def test_gpt_3_and_llama_3_take_their_published_compute():
    assert values(sized(parameters=175e9, gpus=1024), "compute_flops") == pytest.approx((3.14e23,), rel=0.005)
    assert values(sized(parameters=405e9, tokens=15.6e12, gpus=16_384), "compute_flops") == pytest.approx(
        (3.8e25,), rel=0.005
    )


@pytest.mark.parametrize(
    ("window", "hours", "gpus", "term"),
    [
        ({"weeks": 6}, 1008, 24, "6w"),
        ({**RANGE, "deadline": "2027-02-15"}, 744, 32, "1m"),
        ({**RANGE, "weeks": 6}, 744, 32, "1m"),
        ({**RANGE, "weeks": 6, "weeks_from": "actual_start"}, 1008, 24, "6w"),
        ({"earliest_start": "2027-01-04", "deadline": "2027-01-18", "weeks": 6}, 336, 64, "1m"),
        ({"weeks": 6, "terms": ["1y", "3m"]}, 1008, 24, "3m"),
        ({"weeks": 6, "method": "lora"}, 1008, 16, "6w"),
        ({"weeks": 6, "chip": "gb200"}, 1008, 8, "6w"),
        (
            {
                "parameters": 1e9,
                "tokens": 220_147_200_000,
                "chip": "a100-80",
                "weeks": 1,
                "utilisation": 0.35,
                "margin": 0.2,
            },
            168,
            24,
            "1m",
        ),
    ],
)
def test_window_gpus_and_term(window, hours, gpus, term):
    assert values(sized(**window), "window_hours", "gpus", "term") == (hours, gpus, term)


def test_weeks_beside_a_start_range_are_asked_about_with_both_answers():
    question = asks(sized(weeks=6, **RANGE), "weeks_from")
    assert "32 GPUs" in question and "24 GPUs" in question
    assert not asks(sized(weeks=6, weeks_from="earliest_start", **RANGE), "weeks_from")


@pytest.mark.parametrize(
    ("training", "code", "fix"),
    [
        ({"weeks": 6, "terms": ["1m"]}, "no_term_covers", "32 GPUs"),
        ({**RANGE, "deadline": "2027-02-15", "gpus": 24}, "misses_window", "32 GPUs"),
        ({**RANGE, "weeks": 1}, "start_range_too_long", "120 GPUs"),
    ],
)
def test_what_falls_short_gives_the_gpus_that_would_do(training, code, fix):
    summary = sized(**training)
    assert summary.states["training"] == "insufficient"
    assert fix in finding(summary, code).fix


def test_what_is_missing_is_asked_for():
    assert asks(sized(), "deadline") and values(sized(), "gpus") == (8,)
    assert asks(sized(deadline="2027-02-15"), "earliest_start")
    assert "training.window_hours" not in sized(deadline="2027-02-15").lines
    assert asks(sized(tokens=None, weeks=6), "tokens") and values(sized(tokens=None), "tokens") == (260e9,)
    assert asks(sized(chip="dgx-spark"), "bf16_tflops")
    assert values(sized(chip="dgx-spark", bf16_tflops=100), "effective_tflops") == (40,)


def test_gpus_that_are_not_whole_nodes_stand():
    summary = sized(gpus=20)
    assert values(summary, "gpus", "nodes") == (20, 3)
    assert "24" in finding(summary, "partial_node").fix


def test_a_term_runs_from_the_actual_start():
    summary = sized(**RANGE, deadline="2027-02-15")
    assert values(summary, "finish_date", "term_end", "earliest_term_end") == ("2027-02-08", "2027-02-14", "2027-02-03")


def test_a_mostly_idle_term_also_shows_on_demand_hours():
    assert values(sized(parameters=1e9, tokens=20e9, weeks=6), "on_demand_hours") == pytest.approx(
        (6 * 1e9 * 20e9 / 395.6e12 / 3600 * 1.15,)
    )
    assert "training.on_demand_hours" not in sized(weeks=6).lines


def test_the_measured_lora_fraction_stands_beside_the_assumed_one():
    assumed, measured = values(sized(method="lora", weeks=6), "lora_fraction", "lora_fraction_measured")
    # The middle one of nine pairs: 3,142 tokens/s in full against 3,355 with LoRA.
    assert (assumed, measured) == (0.67, pytest.approx(3142 / 3355))
