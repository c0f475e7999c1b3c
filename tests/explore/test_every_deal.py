"""What must hold for any deal: every cost recomputes, and an option that is adopted is what it promised."""

import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodehour
from nodehour.charts.deal import frontier_chart, tornado_charts
from nodehour.explore.exploration import explore
from nodehour.workload import WorkloadId
from tests import strategies
from tests.explore.deals import adopted, everyday_servings, everyday_trainings, pricings
from tests.working import check_line, check_summary

some = settings(max_examples=max(40, settings().max_examples // 5))


def check(scenario, section):
    explored = explore(scenario)
    check_summary(nodehour.size(scenario))
    check_summary(explored.summary)
    json.dumps([explored.by_volume, [asdict(each) for each in explored.questions]], allow_nan=False)
    for answer in (*explored.budget_rents, *explored.reverse(WorkloadId(section))):
        for line in answer.lines:
            check_line(line.label, asdict(line))
    if tornado := explored.tornado(WorkloadId(section)):
        json.dumps([chart.rows for chart in tornado_charts(tornado, "USD")], allow_nan=False)
    options = explored.options(WorkloadId(section))
    if options and options.ranked:
        json.dumps(frontier_chart(options).rows, allow_nan=False)
        for option in options.frontier:
            amount = options.amount(option)
            beats = (each for each in options.ranked if options.amount(each) < amount * 0.999 and each.will_do)
            assert all(each.slowness > option.slowness for each in beats)
    return explored, options


@some
@given(everyday_trainings | strategies.trainings, pricings)
def test_training(training, pricing):
    scenario = {"training": training, "pricing": pricing}
    explored, options = check(scenario, "training")
    named = [*options.picks.values(), *options.by_chip[:2]] if options else []
    for option in [*named, *(explored.better[1:] if explored.better else ())]:
        summary = nodehour.size(adopted(scenario, "training", option.changes))
        found = {key: line.value for key, line in summary.lines.items()}
        assert found["training.reserved_gpu_hours"] == option.size
        assert found.get("training_cost.reserved") == option.cost
        assert found["training.wall_clock_hours"] == pytest.approx(option.slowness)
        assert not option.will_do or summary.states["training"] != "insufficient", summary.findings


@some
@given(everyday_servings | strategies.servings, pricings, st.booleans())
def test_serving(serving, pricing, hosted):
    scenario = {"serving": serving, "pricing": pricing, **({"host": {}} if hosted else {})}
    explored, options = check(scenario, "serving")
    for option in options.picks.values() if options else ():
        summary = nodehour.size(adopted(scenario, "serving", option.changes))
        assert summary.lines["serving_speed.user_tokens_per_s"].value == pytest.approx(option.pace)
        assert summary.states["serving"] != "insufficient", summary.findings
        if option.cost:
            assert summary.lines["serving_cost.per_month"].value == option.cost
    tornado = explored.tornado(WorkloadId("serving"))
    for swing in tornado.swings[:2] if tornado and not {"gpus", "replicas"} & serving.keys() else ():
        for reading, outcome in swing.outcomes.items():
            there = nodehour.size(adopted(scenario, "serving", swing.assumption.trials[reading]))
            assert there.sheets["serving"].gpus == outcome.number
