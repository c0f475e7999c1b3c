"""A deal over its budget or its limit in kW is never feasible. The sums follow from the stated prices."""

import pytest

import nodehour
from nodehour.explore.exploration import explore
from nodehour.proposal.story import story_of
from nodehour.scenario.dotted import with_changes
from nodehour.workload import WorkloadId
from tests.working import check_summary

SERVED = {"parameters": 8e9, "chip": "h200", "users": 20, "replicas": 32, "engine": {"tp": 1}}
ONE = {"parameters": 8e9, "chip": "h200", "users": 5, "replicas": 1, "engine": {"tp": 1}}
RUN = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}  # 24 H100s for 1,008 hours
BOUGHT = {"purchases": [{"chip": "h200", "per_gpu": 35_000}]}
RENTED = {"rates": [{"chip": "h200", "per_gpu_hour": 2}, {"chip": "h100-sxm", "per_gpu_hour": 2.5}]}
ON_DGX = {"host": {"server": "dgx-h200"}, "custom_prices": [{"item": "dgx-h200", "unit_price": 300_000}]}
LICENCE = {"item": "nvaie", "unit_price": 4_000}
DEALS = {
    "the purchase": ({"serving": SERVED, "host": {}, "pricing": BOUGHT}, 32 * 35_000),
    "the priced part of the bill": ({"serving": SERVED, **ON_DGX}, 4 * 300_000),
    "against the bill of materials": ({"serving": ONE, **ON_DGX}, 300_000),
    "the bill's other priced rows (USD 128,000)": (
        {"serving": SERVED, "host": {"software": ["nvaie"]}, "pricing": BOUGHT, "custom_prices": [LICENCE]},
        32 * (35_000 + 4_000),
    ),
    "a year of serving rent": ({"serving": SERVED, "pricing": RENTED}, 32 * 2 * 8_760),
    "serving rent for its term": ({"serving": SERVED | {"term": "6m"}, "pricing": RENTED}, 32 * 2 * 4_380),
    "for 3 workloads": (
        {"training": RUN, "serving": [ONE, ONE | {"name": "Code"}], "pricing": RENTED},
        24 * 1_008 * 2.5 + 2 * 2 * 8_760,
    ),
    "the purchase (USD 1,120,000) and the training reservation (USD 60,480)": (
        {"training": RUN, "serving": SERVED, "pricing": BOUGHT | {"rates": RENTED["rates"][1:]}},
        1_120_000 + 60_480,
    ),
}


def sized(scenario, **pricing):
    return nodehour.size(with_changes(scenario, {f"pricing.{name}": value for name, value in pricing.items()}))


def found(summary, code):
    return [each for each in summary.findings if each.code.endswith(code)]


@pytest.mark.parametrize("held_against", DEALS)
def test_a_deal_is_insufficient_from_one_unit_over_its_budget(held_against):
    scenario, cost = DEALS[held_against]
    assert "insufficient" not in sized(scenario, budget=cost).states.values()
    over = sized(scenario, budget=cost - 1)
    check_summary(over)
    assert set(over.states.values()) == {"insufficient"}
    assert all(sheet.state == "insufficient" for key, sheet in over.sheets.items() if key != "deal")
    assert over.lines["deal.spend"].value == pytest.approx(cost)
    assert over.sheets["deal"].answer.endswith("but that is over the budget.")
    findings = found(over, "over_budget")
    assert [each.code.partition(".")[0] for each in findings] == list(over.states)
    for each in findings:
        assert held_against in each.text and "USD 1.00 over" in each.text
        assert each.changes
        assert "insufficient" not in nodehour.size(with_changes(over.scenario, each.changes)).states.values()


def test_rent_that_fits_does_not_excuse_a_purchase_until_the_budget_is_for_renting():
    scenario = {"serving": SERVED, "pricing": BOUGHT | RENTED | {"budget": 750_000}}
    (finding,) = found(sized(scenario), "over_budget")
    assert "USD 370,000 over" in finding.text and finding.changes == {"pricing.budget_for": "renting"}
    assert sized(scenario, budget_for="renting").lines["deal.budget_left"].value == 750_000 - 32 * 2 * 8_760


def test_a_budget_for_training_leaves_serving_out():
    scenario = {"training": RUN, "serving": SERVED, "pricing": RENTED | {"budget_for": "training"}}
    assert not found(sized(scenario, budget=60_480), "budget")
    assert [each.code for each in found(sized(scenario, budget=60_000), "over_budget")] == ["training.over_budget"]


def test_a_few_priced_rows_do_not_hide_a_reservation_that_is_over():
    host = {"extra_rows": [{"description": "Rails", "unit_price": 100}]}
    pricing = {"rates": RENTED["rates"][1:], "budget": 50_000}
    assert (
        sized({"training": RUN, "serving": ONE, "host": host, "pricing": pricing}).states["training"] == "insufficient"
    )


@pytest.mark.parametrize(
    "scenario",
    [
        {"serving": ONE},
        {"serving": SERVED, **ON_DGX},
        {"serving": ONE, "pricing": RENTED | {"budget_for": "buying"}},
        {"serving": ONE, "pricing": RENTED | {"budget_for": "training"}},
    ],
)
def test_a_budget_that_cannot_be_checked_is_a_condition(scenario):
    summary = sized(scenario, budget=5e6)
    assert found(summary, "serving.budget_unchecked") and "deal.budget_left" not in summary.lines


def test_the_limit_in_kw_is_held_against_the_power_that_the_host_page_gives():
    scenario = {"serving": SERVED, "host": {"server": "dgx-h200"}, "pricing": BOUGHT}
    kw = sized(scenario).lines["deal_owning.power_kw"].value
    assert kw > 4 * 10.2 and not found(sized(scenario, limit_kw=kw), "over_power_limit")
    over = sized(scenario, limit_kw=4 * 10.2)  # the servers' published maximum, without their switches
    assert set(over.states.values()) == {"insufficient"}
    assert found(over, "host.over_power_limit")[0].changes["pricing.limit_kw"] >= kw


def test_a_use_that_shares_replicas_is_over_the_budget_too():
    use = {"parameters": 8e9, "chip": "h200", "users": 5}
    summary = sized(
        {"serving": [use, use | {"name": "Code"}], "share_replicas": True, "pricing": RENTED}, budget=10_000
    )
    assert summary.lines["deal.spend"].value == 2 * 8_760
    assert summary.sheets["serving"].state == summary.sheets["Code/serving"].state == "insufficient"


def test_no_serving_option_whose_rent_is_over_the_budget_is_picked():
    scenario = {"serving": {"parameters": 8e9, "chip": "h200", "users": 20}, "pricing": RENTED}

    def dearest_year(**pricing):
        explored = explore(scenario | {"pricing": RENTED | pricing})
        return 12 * max(option.cost for _, option in explored.options(explored.workloads[0]).named)

    assert dearest_year(budget=20_000) <= 20_000 < dearest_year()


def test_the_deal_page_and_the_proposal_say_it_once():
    explored = explore(with_changes(DEALS["for 3 workloads"][0], {"pricing.budget": 70_000}))
    assert len(found(explored.summary, "over_budget")) == 1
    story = story_of(explored, to_confirm=[])
    assert story.falls_short and sum("held against" in each.text for each in story.conditions) == 1


@pytest.mark.parametrize(
    ("limits", "caveat"),
    [
        ({"budget": 100_000, "purchases": [{"chip": "h200", "per_gpu": 30_000}]}, "Over the budget."),
        ({"limit_kw": 1}, "Over the power limit."),
    ],
)
def test_no_option_is_named_that_would_break_the_whole_deals_limits(limits, caveat):
    pricing = {"rates": [{"chip": "h200", "per_gpu_hour": 0.1}], **limits}
    serving = {"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "h200", "users": 2_000}
    options = explore({"serving": serving, "pricing": pricing}).options(WorkloadId("serving"))
    assert options.ranked and not options.picks
    assert all(each.caveat.startswith(caveat) for each in options.ranked)
