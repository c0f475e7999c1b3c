"""Each row of what a budget buys is held against what the deal answers once the row is adopted."""

import math

import pytest

import nodehour
from nodehour.draft.editing import Draft
from nodehour.explore.exploration import explore
from nodehour.explore.spending import words
from nodehour.explore.spending.capacities import FINE_TUNE_SIZES
from nodehour.explore.spending.table import spending
from nodehour.proposal.story import story_of
from nodehour.scenario import read_scenario
from nodehour.scenario.dotted import with_changes
from nodehour.sizing.sized import work_out

CHAT = {"model": "meta-llama/Llama-3.3-70B-Instruct", "preset": "chat"}
RUN = {"parameters": 13e9, "tokens": 300e9}
SOLD = ["h200", "l40s", "gb200"]
ON_DGX = {"chips_sold": ["h200"], "custom_prices": [{"item": "dgx-h200", "unit_price": 300_000}]}


def table(scenario, place=0, **pricing):
    scenario = with_changes(scenario, {f"pricing.{name}": value for name, value in pricing.items()})
    sized = work_out(scenario)
    return scenario, spending(sized, list(sized.workloads)[place])


def row_of(found, server):
    return next(row for row in found.rows if row.build.server.id == server)


def adopted(scenario, row, **changes):
    return with_changes(with_changes(scenario, row.order.changes), changes)


def values(scenario):
    return {key: line.value for key, line in nodehour.size(scenario).lines.items()}


def test_public_prices_give_whole_servers_and_name_the_limit_that_binds():
    _, found = table({"serving": CHAT, "chips_sold": SOLD}, budget=750_000, limit_kw=40)
    assert {row.build.chip.id for row in found.rows} | {each.chip.id for each in found.unpriced} == set(SOLD)
    lenovo, cards, rack = (row_of(found, each) for each in ("sr680a-v3", "sr650a-v4", "gb200-nvl72"))
    assert (lenovo.order.quantity, lenovo.order.price, lenovo.binds) == (2, 2 * 277_897.75, ("budget",))
    assert cards.binds == ("power",) and cards.order.kw <= 40 < cards.one_more.kw
    assert rack.order is None and rack.one_more.price == pytest.approx(4_600_000)
    assert "dgx-h200/h200" in [each.key for each in found.unpriced]
    assert "the network" in words.caveat(lenovo, found) and "(a default)" in words.method(found)


@pytest.mark.parametrize(
    ("work", "place"),
    [
        ({"serving": CHAT}, 0),
        ({"serving": CHAT | {"users": 20}}, 0),
        ({"training": RUN}, 0),
        ({"training": RUN, "serving": [CHAT | {"chip": "h200"}, CHAT | {"name": "Code", "users": 5}]}, 2),
    ],
)
def test_an_adopted_row_has_its_price_power_and_capacity(work, place):
    scenario, found = table(work | {"chips_sold": SOLD}, place, budget=5_000_000)
    assert len(found.rows) == 4
    for row in found.rows:
        summary = nodehour.size(adopted(scenario, row))
        lines = {key: line.value for key, line in summary.lines.items()}
        assert lines["deal.spend"] == pytest.approx(row.order.price) and row.order.price <= 5e6 < row.one_more.price
        assert not [each for each in summary.findings if each.code.endswith("over_budget")]
        assert row.order.falls_short == ("insufficient" in summary.states.values())
        if len(work) == 1:
            assert lines["deal_owning.purchase"] == pytest.approx(row.order.price)
            assert lines["deal_owning.power_kw"] == row.order.kw
            assert next(each.quantity for each in summary.bom.rows if each.kind == "server") == row.order.quantity
        if "serving" in work:
            assert lines["Code/" * (place > 0) + "serving_plan.most_users"] == row.capacity.plan.most_users
        else:
            assert 300e9 * 730 / lines["training.wall_clock_hours"] == pytest.approx(row.capacity.month.tokens)


def test_the_staff_served_are_carried_and_a_tenth_more_are_not():
    scenario, found = table({"serving": CHAT | {"staff": 2_000}, "chips_sold": ["h200"]}, budget=750_000)
    row = row_of(found, "sr680a-v3")
    staff = int(words.served(row.capacity.plan).split()[1].replace(",", ""))
    for share, is_carried in ((0.95, True), (1.1, False)):
        there = work_out(adopted(scenario, row, **{"serving.staff": round(staff * share)}))
        assert next(iter(there.workloads.values())).plan.meets_targets == is_carried


@pytest.mark.parametrize(("method", "field"), [("full", "full_fine_tune"), ("lora", "lora_fine_tune")])
def test_training_holds_the_largest_fine_tune_and_not_the_next(method, field):
    _, found = table({"serving": CHAT, "chips_sold": ["l40s"]}, budget=110_000)
    largest = getattr(row_of(found, "sr650a-v4").capacity, field)
    for parameters, is_held in ((largest, True), (FINE_TUNE_SIZES[FINE_TUNE_SIZES.index(largest) + 1], False)):
        training = {"parameters": parameters, "method": method, "tokens": 1e9, "chip": "l40s"}
        assert (
            nodehour.size({"training": training, "host": {"server": "sr650a-v4"}}).sheets["training"].gpus <= 8
        ) == is_held


def test_a_priced_fabric_comes_out_of_the_budget():
    scenario, found = table({"training": RUN, **ON_DGX}, budget=1_200_000)
    bare = row_of(found, "dgx-h200")
    assert (bare.order.quantity, bare.order.price) == (4, 1_200_000)
    codes = [each.code for each in nodehour.size(adopted(scenario, bare)).findings]
    assert "training.budget_unchecked" in codes  # the network has no price
    switch = next(each for each in nodehour.size(adopted(scenario, bare)).bom.rows if each.kind == "fabric_switch")
    scenario["custom_prices"] = [*ON_DGX["custom_prices"], {"item": switch.item, "unit_price": 40_000}]
    row = row_of(table(scenario)[1], "dgx-h200")
    bill = nodehour.size(adopted(scenario, row)).bom
    assert row.order.quantity == 3 and row.order.price == pytest.approx(bill.total) and bill.total > 900_000


def test_a_fully_priced_bill_is_the_price():
    scenario, found = table({"serving": CHAT, **ON_DGX, "host": {"discount": 0.1}}, budget=280_000)
    row = row_of(found, "dgx-h200")
    assert row.order.price == 270_000 == nodehour.size(adopted(scenario, row)).bom.total and not row.order.lacking


def test_a_typed_price_comes_first_stays_with_its_server_and_does_not_go_out():
    typed = [
        {"server": "sr680a-v3", "chip": "h200", "price": "240,000"},
        {"server": "xd670", "chip": "h200", "price": 987_654},
    ]
    scenario, found = table({"serving": CHAT, "chips_sold": ["h200"]}, budget=750_000, server_prices=typed)
    row, draft = row_of(found, "sr680a-v3"), Draft()
    assert (row.order.quantity, row.order.price) == (3, 720_000)
    draft.open(read_scenario(scenario))
    before = draft.stated
    draft.adopt("deal", row.adoption)
    after = table(draft.stated)[1]
    assert after.unpriced == found.unpriced and [each.build.key for each in after.rows if each.is_in_use] == [
        row.build.key
    ]
    assert "987654" not in str(draft.outgoing(draft.whole()).scenario)
    draft.undo()
    assert draft.stated == before


def test_the_proposal_of_an_adopted_row_is_a_purchase_without_the_network():
    scenario, found = table({"serving": CHAT, "chips_sold": ["h200"]}, budget=750_000)
    story = story_of(explore(adopted(scenario, row_of(found, "sr680a-v3"))), to_confirm=[])
    assert story.totals[0].is_headline and "without the network" in story.totals[0].covers
    assert not story.machines[0].is_owned


def test_a_price_per_gpu_holds_for_every_server_and_dollar_prices_only_in_dollars():
    work = {"serving": CHAT, "chips_sold": ["h200"]}
    assert not table(work, budget=750_000, currency="EUR")[1].rows
    converted = row_of(table(work, budget=750_000, currency="EUR", per_usd=0.8)[1], "sr680a-v3")
    assert converted.order.price == pytest.approx(3 * 0.8 * 277_897.75)
    found = table(work, budget=750_000, currency="EUR", purchases=[{"chip": "h200", "per_gpu": 35_000}])[1]
    assert not found.unpriced and {row.order.price for row in found.rows} == {16 * 35_000}


SITES = {"locations": [{"name": "A"}, {"name": "B"}]}


@pytest.mark.parametrize("joined", [{"sites": SITES}, {"share_replicas": True}])
def test_with_sites_or_shared_replicas_a_row_is_the_whole_deal_at_the_most_demand_that_fits(joined):
    def deal(times=1.0):
        uses = [CHAT | {"name": name, "users": math.ceil(round(100 * times, 6))} for name in ("Chat", "Mail")]
        return {"serving": uses, "host": {"software": ["nvaie"]}, "chips_sold": ["h200"], **joined}

    row = row_of(table(deal(), 1, budget=1_200_000)[1], "sr680a-v3")
    assert (row.order.quantity, row.order.price, row.binds) == (4, pytest.approx(4 * 277_897.75), ("budget",))
    for times, is_within in ((row.demand, True), (1.2 * row.demand, False)):
        bill = nodehour.size(adopted(deal(times), row)).bom
        assert (sum(each.quantity for each in bill.rows if each.kind == "server") <= 4) == is_within


def test_a_budget_for_one_server_buys_nothing_at_two_sites():
    deal = {"serving": CHAT | {"users": 5}, "sites": SITES, "chips_sold": ["h200"]}
    row = row_of(table(deal, budget=300_000)[1], "sr680a-v3")
    assert row.order is None and row.one_more.price == pytest.approx(2 * 277_897.75)


def test_training_in_a_deal_with_sites_is_counted_and_adopted_as_in_any_other():
    scenario, found = table({"training": RUN, "sites": SITES, "chips_sold": ["h200"]}, budget=750_000)
    row = row_of(found, "sr680a-v3")
    assert row.order.quantity == 2 and values(adopted(scenario, row))["deal.spend"] == pytest.approx(row.order.price)
