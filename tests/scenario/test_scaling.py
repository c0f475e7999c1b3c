import pytest

import nodehour
from nodehour.errors import InputError
from nodehour.scenario.root import Scenario
from nodehour.scenario.scaling import has_demand, serving_with_demand_times, with_demand_times
from nodehour.scenario.serving import Serving

DEMANDS = [
    {"users": 40},
    {"staff": 12_000},
    {"staff": 12_000, "staff_rule": "busy"},
    {"staff": 12_000, "staff_rule": "light"},
    {"requests_per_s": 8},
    {"target_tokens_per_s": 4_000},
    {"input_tokens_per_day": 2e9, "output_tokens_per_day": 1e8},
    {"input_tokens_per_month": 3e10, "output_tokens_per_month": 3e9},
]
WORKLOAD = {"parameters": "8B", "preset": "rag", "engine": {"tp": 1}}


@pytest.mark.parametrize("demand", DEMANDS)
def test_scaling_equals_stating_the_larger_demand(demand):
    larger = {name: value if isinstance(value, str) else value * 2.5 for name, value in demand.items()}
    scaled = with_demand_times(Scenario(serving=WORKLOAD | demand), 2.5)
    assert scaled.serving == Scenario(serving=WORKLOAD | larger).serving
    assert scaled.as_stated() == Scenario(serving=WORKLOAD | larger).as_stated()
    assert has_demand(scaled.serving)


def test_every_workload_and_the_api_bill_scale_and_training_does_not():
    training = {"parameters": "8B", "tokens": "100B", "weeks": 4}
    servings = [WORKLOAD | {"users": 10}, WORKLOAD | {"name": "b", "requests_per_s": 4}]
    scenario = Scenario(training=training, serving=servings, pricing={"api_per_month": 1_000, "budget": 5e5})
    half = with_demand_times(scenario, 0.5)
    assert (half.servings[0].users, half.servings[1].requests_per_s) == (5, 2)
    assert (half.pricing.api_per_month, half.pricing.budget, half.training) == (500, 5e5, scenario.training)
    assert nodehour.size(half).scenario["serving"][0]["users"] == 5


@pytest.mark.parametrize(("users", "factor", "expected"), [(5, 0.5, 3), (1, 1e-12, 1), (100, 0.07, 7)])
def test_people_are_rounded_up_to_whole_people(users, factor, expected):
    assert serving_with_demand_times(Serving(parameters=8e9, users=users), factor).users == expected


def test_a_logs_rate_scales_and_is_no_longer_called_measured():
    log = {"requests": 900, "mean_requests_per_s": 1, "peak_requests_per_s": 4, "prompt_tokens": 800}
    log |= {"output_tokens": 200, "longest_context_tokens": 4_000}
    serving = Serving(parameters=8e9, request_log=log, requests_per_s=4, duty_cycle=0.25)
    doubled = serving_with_demand_times(serving, 2)
    assert (serving.basis("requests_per_s"), doubled.basis("requests_per_s")) == ("measured", "stated")
    assert (doubled.requests_per_s, doubled.duty_cycle) == (8, 0.25)


@pytest.mark.parametrize(("factor", "field"), [(0, "factor"), (float("nan"), "factor"), (1e9, "users")])
def test_a_factor_that_cannot_be_met_is_refused(factor, field):
    with pytest.raises(InputError) as refusal:
        serving_with_demand_times(Serving(parameters=8e9, users=10), factor)
    assert refusal.value.field == field
