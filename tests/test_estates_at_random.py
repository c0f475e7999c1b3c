"""What must hold of any table of uses, whatever else the deal has."""

import re

import pytest

from nodehour.proposal.blocks import Table
from nodehour.proposal.compliance import compliance_section
from nodehour.scenario.scaling import with_demand_times
from nodehour.serving.deployment import Deployment
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import work_out
from nodehour.sizing.uses import gpus_of
from tests.deals_at_random import estate_at_random


@pytest.fixture(scope="module", params=range(16))
def sized(request):
    return work_out(estate_at_random(request.param))


def test_sharing_never_takes_more_gpus(sized):
    assert sized.order.gpus <= work_out(sized.scenario.model_copy(update={"share_replicas": False})).order.gpus


def test_twice_the_demand_never_takes_fewer_gpus(sized):
    assert gpus_of(work_out(with_demand_times(sized.scenario, 2)).workloads) >= gpus_of(sized.workloads)


def test_a_use_is_not_met_exactly_when_it_falls_short(sized):
    for use, checked in zip(sized.workloads.values(), Reports(sized).compliance.uses, strict=False):
        assert (checked.outcome == "not_met") == bool(use.shortfalls)


def test_a_first_token_is_met_only_if_the_whole_range_is_within_the_target(sized):
    for use, checked in zip(sized.workloads.values(), Reports(sized).compliance.uses, strict=False):
        for check in (each for each in checked.checks if each.topic == "First token" and each.outcome == "met"):
            assert isinstance(use, Deployment)
            assert float(re.search(r"to ([\d.]+)\)", check.answer)[1]) <= use.service.inputs.first_token_s


def test_the_printed_shares_add_up_to_the_order(sized):
    def figure(cell):
        return 0 if cell.text.startswith("under") else float(re.sub(r"[^\d.]", "", cell.text) or 0)

    *_, table = (each for each in compliance_section(Reports(sized).compliance) if isinstance(each, Table))
    totals = {"GPUs": sized.order.gpus, "Share of cost": 100, "Rent per month": round(sized.order.rent or 0)}
    for place, column in enumerate(table.columns):
        if column.title in totals:
            *parts, total = (figure(row[place]) for row in table.rows)
            assert sum(parts) == pytest.approx(total) == totals[column.title]
