"""The score of the GPU count against measured deployments."""

import pytest

import nodehour
from nodehour.catalog.fitted import fitted_speed
from nodehour.catalog.paths import ROOT
from nodehour.evidence import orders
from nodehour.evidence.report import accuracy_report


def test_the_count_meets_its_targets_with_publishers_left_out():
    score = orders.count_scores()[orders.CORE_RUNS]
    assert 0.8 <= score.median <= 1.25 and score.close >= 0.7
    assert score.far_over <= 0.1 and score.far_under <= 0.1


def test_it_scores_the_count_that_a_user_gets(monkeypatch):
    publishers = {each.publisher for each in orders.stored_deployments()}
    monkeypatch.setattr(
        orders, "left_out_constants", lambda study: dict.fromkeys(publishers, fitted_speed(study).constants)
    )
    scored = next(
        each for each in orders.plan_deployments() if each.cells["engine"] == "vllm" and each.cells["kv_cache"] == "fp8"
    )
    run = scored.cells
    serving = {name: run[name] for name in ("model", "chip", "weights", "prompt_tokens", "output_tokens")}
    serving |= {"users": 10 * int(run["concurrency"]), "engine": {"kv_cache": "fp8"}}
    serving |= {"first_token_s": 1.1e-3 * float(run["ttft_ms"]), "user_tokens_per_s": 1e3 / 1.1 / float(run["tpot_ms"])}
    assert nodehour.size({"serving": serving}).sheets["serving"].gpus == scored.gpus


def test_a_run_with_no_count_is_far_over():
    run = orders.stored_deployments()[0]
    ratios = (0.4, 1, 1.2, 1.8, None)
    score = orders.score_counts([run._replace(gpus=ratio and ratio * run.measured_gpus) for ratio in ratios])
    assert score[:5] == pytest.approx((5, 1.2, 0.4, 0.2, 0.2))


def test_the_command_and_the_readme_publish_it():
    assert orders.count_scores_table() in accuracy_report()
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    scores = orders.count_scores() | orders.technique_scores()
    for name in ("All", orders.CORE_RUNS, "All, each publisher alike", "With any technique"):
        assert " | ".join(scores[name].cells[:5]) in readme
