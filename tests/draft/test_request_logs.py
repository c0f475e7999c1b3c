"""A request log as a workload's demand."""

import pytest

import nodehour
from nodehour.charts.request_log import day_charts
from nodehour.draft.editing import Draft
from nodehour.draft.request_logs import use_request_log
from nodehour.draft.shareable import shareable
from tests.imports.test_request_log import LOGS, read

MEASURED = {"requests_per_s": 0.05, "prompt_tokens": 500, "output_tokens": 430, "longest_context_tokens": 2_440}


@pytest.fixture
def draft():
    draft = Draft()
    draft.change({"serving.users": None, "serving.staff": 500, "serving.shared_prefix_tokens": 800})
    use_request_log(draft, read(LOGS["Mooncake"]).log)
    return draft


def test_a_log_sets_the_demand_as_measured_until_a_figure_is_changed(draft):
    lines = nodehour.size(draft.stated).lines
    assert {name: lines[f"serving.{name}"].value for name in MEASURED} == MEASURED
    assert {lines[f"serving.{name}"].basis for name in (*MEASURED, "request_log.mean_requests_per_s")} == {"measured"}
    assert draft.value("serving.staff") is None
    draft.change({"serving.prompt_tokens": 600})
    lines = nodehour.size(draft.stated).lines
    assert (lines["serving.prompt_tokens"].basis, lines["serving.output_tokens"].basis) == ("stated", "measured")


def test_a_months_tokens_follow_the_mean_rate(draft):
    assert draft.value("serving.requests_per_s") * draft.value("serving.duty_cycle") == pytest.approx(5 / 200)


def test_the_days_chart_covers_the_log_and_the_change_can_be_undone(draft):
    (chart,) = day_charts(nodehour.size(draft.stated).sheets["serving"])
    assert [row["minute"] for row in chart.rows] == [0, 1, 2, 3, 4]
    assert max(row["peak"] for row in chart.rows) == chart.rows[0]["sized_for"] == 0.05
    draft.undo()
    assert (draft.value("serving.staff"), draft.value("serving.request_log")) == (500, None)


def test_a_link_carries_the_logs_figures(draft):
    assert shareable(draft.stated) == draft.stated
