"""The trial of a fix reads findings without the rest of their sheet, and must miss none."""

import pytest
from hypothesis import given

from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import work_out
from nodehour.workload import WorkloadId
from tests import strategies
from tests.deals_at_random import Dice

TRAINING = WorkloadId("training")


def check(scenario):
    reports = Reports(work_out(scenario))
    alone, whole = reports.findings(TRAINING), reports.sheet(TRAINING).findings
    assert [(each, each.candidates) for each in alone] == [(each, each.candidates) for each in whole]


@given(strategies.trainings)
def test_any_run_has_the_findings_of_its_sheet(training):
    check({"training": training})


@pytest.mark.parametrize("seed", range(40))
def test_a_usual_run_has_them_under_a_budget(seed):
    training = Dice(seed).training()
    pricing = {"budget": 50_000, "rates": [{"chip": training["chip"], "per_gpu_hour": 3}]}
    check({"training": training, "pricing": pricing})


@pytest.mark.parametrize("model", [{}, {"parameters": 70e9}])
def test_a_tender_has_them(model):
    check({"training": {"flops": 1e24, "months": 6, **model}})
