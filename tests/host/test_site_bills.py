"""Each site's bill, the edits to it and its exports."""

import csv
import io

import openpyxl
import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.draft.bom_edits import edit_rows
from nodehour.draft.editing import Draft
from nodehour.draft.outgoing import outgoing
from nodehour.draft.sites import rename_site, state_site_count
from nodehour.export.bom_csv import COLUMNS, bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.export.terminal import summary_text
from nodehour.scenario import read_scenario
from tests.host.test_sites import BATCH, CHAT, RUN, at

SERVER = "serving/server/dgx-h200/h200"
EXTRAS = [{"description": "Support", "per": "machine", "unit_price": 10}, {"description": "Design", "unit_price": 7}]
HOST = {
    "server": "dgx-h200",
    "overrides": [{"row": SERVER, "unit_price": 1_000, "discount": 0.1}],
    "extra_rows": EXTRAS,
}
# Two servers at the first site, and one at the second.
DEAL = at(["A*", "=B"], CHAT | {"replicas": 12, "engine": {"tp": 2}}, mode="standby", surviving_share=0.5) | {
    "host": HOST
}
TOTALS = {"A*": 2 * 900 + 2 * 10 + 7, "=B": 900 + 10}


def opened(scenario=DEAL):
    draft = Draft()
    draft.open(read_scenario(scenario))
    return draft


def totals(summary):
    return {name: each.total for name, each in summary.bom.by_site.items()}


def edit(draft, id, name, cell):
    (row,) = (each for each in draft.summary("host").bom.rows if each.id == id)
    return edit_rows(draft, draft.stated["host"], [(row, name, cell)])


def test_a_sites_rows_are_those_of_a_deal_with_its_hardware_alone():
    for (name, bill), replicas in zip(nodehour.size(DEAL).bom.by_site.items(), (8, 4), strict=True):
        host = HOST | {"extra_rows": EXTRAS[: 1 + (name == "A*")]}
        alone = nodehour.size({"serving": DEAL["serving"] | {"replicas": replicas}, "host": host}).bom
        assert [(row.description, row.quantity, row.total) for row in bill.rows] == [
            (row.description, row.quantity, row.total) for row in alone.rows
        ]


def test_every_export_has_each_sites_total_and_their_sum():
    summary = nodehour.size(DEAL)
    assert totals(summary) == TOTALS and summary.bom.total == sum(TOTALS.values())
    rows = list(csv.DictReader(io.StringIO(bom_csv(summary).decode("utf-8-sig"))))
    written = {"A*": "A*", "=B": "'=B"}
    for name, total in TOTALS.items():
        assert sum(float(row["Total"] or 0) for row in rows if row["Site"] == written[name]) == total
        assert sum(row["total"] or 0 for row in summary.to_dict()["bom"] if row["site"] == name) == total
        assert f"otal for {name}: USD {total:,.2f}." in summary_text(summary, 100)
    sheet = openpyxl.load_workbook(io.BytesIO(bom_xlsx(summary)), data_only=True).active
    last = [(row[0], row[COLUMNS.index("Total")]) for row in list(sheet.iter_rows(values_only=True))[-3:]]
    assert last == [(None, sum(TOTALS.values())), *TOTALS.items()]


def test_the_buyers_copy_opens_at_the_same_totals():
    copy = outgoing(nodehour.size(DEAL), builtin_catalog())
    assert totals(nodehour.size(copy.scenario)) == TOTALS


def test_a_price_at_a_later_site_is_its_own_and_a_quantity_stays_where_it_was_typed():
    draft = opened()
    assert not edit(draft, f"site/2/{SERVER}", "unit_price", "2,000") and not edit(draft, SERVER, "quantity", "3")
    assert totals(draft.summary("host")) == {"A*": TOTALS["A*"] + 900, "=B": TOTALS["=B"] + 900}


def test_an_added_row_is_one_row_at_every_site():
    draft = opened()
    assert not edit(draft, "site/2/own/1", "unit_price", "20")
    assert totals(draft.summary("host")) == {"A*": TOTALS["A*"] + 20, "=B": TOTALS["=B"] + 10}
    (problem,) = edit(draft, "own/1", "quantity", "5")
    assert "each site counts it per machine" in problem


def test_prices_follow_a_renamed_site_a_renamed_workload_and_a_job_that_moves():
    priced = [{"row": row, "unit_price": 5} for row in (f"site/2/Mail/{SERVER}", "training/server/dgx-h100/h100-sxm")]
    host = {"server": "dgx-h200", "training": {"server": "dgx-h100"}, "overrides": priced}
    draft = opened(at(serving=[BATCH, CHAT | {"name": "Mail"}], jobs_at="A") | {"training": RUN, "host": host})
    before = draft.summary("host").bom.total
    draft.view(draft.servings[1])
    draft.edit("serving.name", "Post")
    rename_site(draft, "York", 0)
    assert draft.stated["sites"]["jobs_at"] == "York"
    draft.edit("sites.jobs_at", "B")
    assert not draft.rejected and draft.summary("host").bom.total == before > 0


def test_sites_are_added_to_the_example_and_removed_without_loss():
    draft = Draft()
    state_site_count(draft, 3)
    assert draft.stated.keys() >= {"serving", "host"} and draft.shown.sites.names == ["Site A", "Site B", "Site C"]
    draft.edit("sites.jobs_at", "Site C")
    draft.edit("sites.locations.1.rack_kw", "12")
    state_site_count(draft, 2)
    two = {"locations": [{"name": "Site A"}, {"name": "Site B", "rack_kw": 12}]}
    assert draft.stated["sites"] == two
    state_site_count(draft, 1)
    assert "sites" not in draft.stated
    draft.undo()
    assert draft.stated["sites"] == two


@pytest.mark.parametrize(("name", "problem"), [("=b", "twice"), (None, "missing"), ("x" * 41, "up to 40")])
def test_a_bad_name_is_marked_and_changes_nothing(name, problem):
    draft = opened()
    rename_site(draft, name, 0)
    assert problem in draft.rejected["sites.locations.0.name"].error.problem
    assert draft.shown.sites.names == list(TOTALS)
