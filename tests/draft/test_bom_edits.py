"""What is typed into the bill's grid, and what becomes of it."""

import pytest

from nodehour import size
from nodehour.draft.bom_edits import edit_rows, read_cell, with_only_prices
from tests.draft.test_host import deal_of
from tests.host.deals import SMALL, row_of

L40S = {**SMALL, "chip": "l40s", "replicas": 2}


def price_every_row(draft):
    rows = [row for row in draft.whole().bom.rows if row.quantity and not row.spare_of]
    assert not edit_rows(draft, draft.stated["host"], [(row, "unit_price", "100") for row in rows])


def servers(summary):
    return [row.item for row in summary.bom.rows if row.kind == "server"]


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        *(("unit_price", *each) for each in {"11,400": 11_400, "$7,100": 7_100, "4.100,50": 4_100.5}.items()),
        *(("unit_price", *each) for each in {"7 100.25": 7_100.25, "12k": 12_000, "0.125": 0.125, " ": None}.items()),
        *(("discount", *each) for each in {"0.5": 0.005, "0,5": 0.005, "1": 0.01, "32 %": 0.32, "100": 1}.items()),
        ("quantity", "1,024", 1_024),
    ],
)
def test_a_cell_is_read_as_people_type_it(name, cell, value):
    assert read_cell(name, cell, "USD") == value


@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [
        ("unit_price", "4.100", "write 4100, or 4.1000"),
        ("unit_price", "€7.100", "in a deal in USD"),
        ("unit_price", "POA", "not a number"),
        ("discount", "120", "100%"),
        ("quantity", "2.5", "whole number"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named_and_holds_up_no_other(name, cell, cause):
    draft = deal_of({"serving": L40S, "host": {}})
    server, gpu = (row_of(draft.whole(), kind) for kind in ("server", "gpu"))
    (problem,) = edit_rows(draft, {}, [(server, name, cell), (gpu, "unit_price", "7,100")])
    assert problem.startswith(server.description) and cause in problem
    assert draft.whole().bom.total == 14_200


def test_a_priced_server_is_kept_through_a_resize():
    draft, grown = deal_of({"serving": L40S, "host": {}}), {**L40S, "replicas": 16}
    before = draft.whole()
    assert servers(size({"serving": grown, "host": {}})) != servers(before)
    price_every_row(draft)
    assert [(row.id, row.quantity) for row in draft.whole().bom.rows] == [
        (row.id, row.quantity) for row in before.bom.rows
    ]
    draft.change({"serving.replicas": 16})
    assert servers(draft.whole()) == servers(before) and row_of(draft.whole(), "gpu").total == 1_600


def test_pricing_keeps_each_workloads_own_server():
    training = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
    draft = deal_of({"training": training, "serving": [L40S, {**L40S, "name": "Big", "replicas": 16}], "host": {}})
    before = servers(draft.whole())
    price_every_row(draft)
    draft.change({"serving.replicas": 16})
    assert servers(draft.whole()) == before and len(set(before)) == 3


def test_a_typed_price_holds_for_the_same_part_in_another_workload():
    draft = deal_of({"serving": L40S, "host": {}})
    price_every_row(draft)
    total = row_of(draft.whole(), "gpu").total
    draft.add_workload(copy=True)
    assert [row.total for row in draft.whole().bom.rows if row.kind == "gpu"] == [total, total]


def test_going_back_to_the_sized_rows_keeps_the_prices_and_the_codes_that_they_are_for():
    priced = {"row": "a", "code": "X", "unit_price": 5, "discount": 0.1}
    changed = [{**priced, "quantity": 9, "description": "Y"}, {"row": "b", "code": "Z", "quantity": 1}]
    assert with_only_prices(changed) == [priced]


def test_the_deal_says_that_its_purchase_holds_licences_only_where_it_does():
    host = {"server": "sr675-v3", "software": ["nvidia-ai-enterprise"]}
    draft = deal_of({"serving": L40S, "host": host, "pricing": {"purchases": [{"chip": "l40s", "per_gpu": 9_000}]}})
    assert "the network, without licences" in draft.whole().sheets["deal"].left_out
    price_every_row(draft)
    assert "bill of materials. It covers hardware, licences and spares" in draft.whole().sheets["deal"].left_out
