"""What must hold for any valid scenario: above all, that every line's working gives its value."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

import nodehour
from nodehour.export.json_summary import scenario_json, summary_json
from nodehour.scenario.stored import read_file, read_token, write_token
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import work_out
from tests import strategies
from tests.working import check_summary

many = settings(max_examples=max(300, settings().max_examples))


def check(scenario):
    reports = Reports(work_out(scenario))
    summary = reports.summary()
    check_summary(summary)
    for part in reports.sized.parts:
        assert reports.sized.falls_short(part) == (reports.sheet(part).state == "insufficient")
    for name, sheet in summary.sheets.items():
        assert sheet.answer
        assert len(sheet.headline) <= 4
        if name.endswith("serving") and sheet.gpus is None:
            assert not sheet.headline  # its figures would pass for a count to buy
        for finding in sheet.findings:
            assert finding.code.startswith(f"{name.rpartition('/')[2]}.")
            assert finding.fix or finding.state == "feasible"
        for rows in sheet.tables.values():
            json.dumps(rows(), allow_nan=False)
    for reopened in (
        read_token(write_token(summary.scenario)),
        read_file(scenario_json(summary)),
        read_file(summary_json(summary)),
    ):
        assert reopened.as_stated() == summary.scenario
    assert nodehour.size(reopened).lines == summary.lines
    return summary


@many
@given(strategies.trainings)
def test_training(training):
    check({"training": training})


@many
@given(strategies.servings, strategies.hosts)
def test_serving_and_host(serving, host):
    check({"serving": serving, "host": host})


@settings(max_examples=max(1, settings().max_examples // 5))
@given(strategies.serving_lists(), st.booleans(), strategies.hosts)
def test_several_workloads(servings, share, host):
    check({"serving": servings, "share_machines": share, "host": host})
