"""Searches share the candidates of services that differ only in how much is asked of them."""

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.scenario.engine import USUAL_SHARE
from nodehour.scenario.serving import Serving
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.replica import candidates
from nodehour.serving.replica.service import service_for

CATALOG = builtin_catalog()
USUAL = {"model": "Qwen/Qwen3-30B-A3B", "chip": "h200", "users": 100}
MEASURED = {"measured": {"tokens_per_s": 3_000, "chip": "h200", "gpus": 1}, "replicas": 2}


def candidates_for(**changes):
    serving = Serving.model_validate(USUAL | changes)
    return candidates.candidates_for(service_for(serving, CATALOG), CATALOG.chips[serving.chip])


@pytest.mark.parametrize("changes", [{"users": 7}, {"user_tokens_per_s": 40}, {"name": "Helpdesk"}])
def test_another_demand_or_target_has_the_same_candidates(changes):
    assert candidates_for(**changes) is candidates_for()


@pytest.mark.parametrize(
    "changes",
    [
        {"users": None, "requests_per_s": 3},
        {"prompt_tokens": 1_001},
        {"chip": "b200"},
        {"weights": "fp8"},
        {"engine": {"memory_utilisation": USUAL_SHARE}},
    ],
)
def test_any_other_change_has_its_own(changes):
    assert candidates_for(**changes) is not candidates_for()


def test_users_count_where_they_stand_in_for_a_benchmarks():
    assert candidates_for(**MEASURED, users=8) is not candidates_for(**MEASURED, users=16)


@pytest.mark.parametrize("unit", ["users", "requests_per_s"])
def test_an_answer_does_not_depend_on_those_before_it(unit):
    def answer(amount, speed):
        asked = {"users": None, unit: amount, "user_tokens_per_s": speed, "techniques": list(TECHNIQUES)}
        return nodehour.size({"serving": USUAL | asked}).to_dict()

    candidates._remembered.cache_clear()
    first = answer(900, 60)
    for amount, speed in ((3, 60), (5_000, 60), (900, 20)):
        answer(amount, speed)
    assert answer(900, 60) == first
