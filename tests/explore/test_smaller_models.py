"""Cheaper models for the same demand, and the scores that stand beside them."""

import csv

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.model_scores import model_scores
from nodehour.explore.smaller_models import scored_modes, smaller_models
from nodehour.scenario.dotted import with_changes
from nodehour.sizing.sized import work_out
from tests.reference import SHARED, needs_shared

LLAMA = "meta-llama/Llama-3.3-70B-Instruct"
CHAT = {"model": LLAMA, "preset": "chat", "users": 300}
PRICING = {"rates": [{"chip": "h100-sxm", "per_gpu_hour": 2}]}


def options(scenario, *, reasoning=False, place=0):
    sized = work_out(scenario)
    return smaller_models(sized, list(sized.stated)[place], reasoning=reasoning)


@pytest.mark.parametrize(
    ("serving", "place"),
    [(CHAT, 0), (CHAT | {"engine": {"tp": 8}, "weights": "bf16"}, 0), ([CHAT, CHAT | {"name": "Code"}], 1)],
)
def test_an_adopted_model_takes_the_gpus_and_rent_that_were_shown(serving, place):
    scenario = {"serving": serving, "pricing": PRICING}
    now, *others = options(scenario, place=place)
    assert now.gpus == nodehour.size(scenario).lines["deal.gpus"].value and len(others) == 5
    for each in others:
        summary = nodehour.size(with_changes(scenario, each.adoption.changes))
        assert summary.lines["deal.gpus"].value == each.gpus < now.gpus and each.rent == each.gpus * 2 * 730
        assert summary.states["serving"] != "insufficient"


@pytest.mark.parametrize("reasoning", [False, True])
def test_scores_are_ranked_like_for_like(reasoning):
    now, *others = options({"serving": {"parameters": 70e9, "users": 300, "preset": "chat"}}, reasoning=reasoning)
    scores = [each.scores.gpqa_reasoning if reasoning else each.scores.gpqa_no_reasoning for each in others]
    assert now.scores is None and scores and scores == sorted(scores, reverse=True)
    assert scored_modes(model_scores()[LLAMA]) == [False]
    assert scored_modes(model_scores()["openai/gpt-oss-120b"]) == [True]


def test_owned_gpus_are_compared_by_what_the_demand_needs_and_are_kept():
    now, first, *_ = options({"serving": CHAT | {"gpus": 64}})
    assert now.gpus == nodehour.size({"serving": CHAT}).sheets["serving"].gpus
    assert "serving.gpus" not in first.adoption.changes


def test_uses_that_share_replicas_change_model_together():
    scenario = {"serving": [CHAT, CHAT | {"name": "Code"}], "share_replicas": True, "pricing": PRICING}
    first = options(scenario)[1]
    after = nodehour.size(with_changes(scenario, first.adoption.changes))
    assert {each["model"] for each in after.scenario["serving"]} == {first.scores.model}
    assert after.lines["deal.gpus"].value == first.gpus


def test_nothing_is_offered_without_demand_or_below_one_gpu():
    assert options({"serving": {"model": LLAMA}}) == []
    assert len(options({"serving": {"model": "Qwen/Qwen3-8B", "users": 2}})) == 1


def test_every_score_is_of_a_listed_model_and_has_its_source():
    for name, scores in model_scores().items():
        assert name in builtin_catalog().models and scored_modes(scores)
        assert scores.gpqa_credit and scores.gpqa_source.startswith("https://")
        assert bool(scores.swe_bench) == bool(scores.swe_bench_source and scores.swe_bench_as_of)


@needs_shared
def test_the_scores_are_those_of_the_reference():
    columns = ("gpqa_diamond_reasoning", "gpqa_diamond_no_reasoning", "swe_bench_verified")
    with (SHARED / "facts/models_quality.csv").open(encoding="utf-8") as file:
        published = {row["model"]: [float(row[each] or 0) or None for each in columns] for row in csv.DictReader(file)}
    ours = {
        name: [each.gpqa_reasoning, each.gpqa_no_reasoning, each.swe_bench] for name, each in model_scores().items()
    }
    assert ours == published
