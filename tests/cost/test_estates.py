"""Seeded estates that combine sites and years with shared replicas, batch work, encoding and training."""

import csv
import io
import json
import re
from dataclasses import asdict
from itertools import pairwise

import openpyxl
import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.draft.outgoing import outgoing
from nodehour.draft.shareable import shareable
from nodehour.explore.exploration import explore
from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.export.csv_summary import summary_csv
from nodehour.export.json_summary import summary_json
from nodehour.proposal import sections
from nodehour.proposal.bill import bill
from nodehour.proposal.blocks import Paragraph, Table
from nodehour.proposal.compliance import compliance_section
from nodehour.proposal.sites import sites_section
from nodehour.proposal.story import story_of
from nodehour.ui.buyers_questions import buyers_questions
from tests.cost.test_total_cost import L70, by_year, check_sums, codes, in_all, with_priced_bill
from tests.deals_at_random import Dice
from tests.working import check_line

SEEDS = range(6)
CHIPS = ("h200", "b200", "l40s")
SUPPLIER, LIST_PRICE, OTHER_SERVER = "Hidden Supplies", 7_919.37, 654_321
# The inputs of the total cost that say what the seller or the site pays.
PRIVATE = {
    "discount_rate": 0.07,
    "network_share": 0.13,
    "storage_share": 0.04,
    "support_years": 1,
    "power_draw": 0.61,
    "per_kw_month": 217,
    "administrators": 1.5,
    "administrator_per_year": 99_000,
}
BANK = next(each.scenario for each in buyers_questions() if each.title == "A bank at two sites")


def estate(seed):
    dice = Dice(seed)
    model = {"model": dice.choice((L70, "Qwen/Qwen3-30B-A3B")), "chip": dice.choice(CHIPS[:2]), "weights": "fp8"}
    uses = [
        model | {"name": "Chat", "preset": "chat", "staff": dice.spread(500, 80_000)},
        model | {"name": "Search", "preset": "rag", "requests_per_day": dice.spread(1e3, 1e6)},
        model | {"name": "Filing", "preset": "batch", "documents_per_night": dice.spread(1e3, 2e6)},
    ]
    uses[0] |= dice.some(0.3, redundancy=dice.choice(("replica", "server")))
    deal = {
        "serving": uses,
        "host": {"discount": 0.37, **dice.some(0.5, software=["nvaie"])},
        **dice.some(0.7, share_replicas=True, sites=dice.sites()),
        **dice.some(
            0.5,
            share_machines=True,
            encoding={"embedder": {"parameters": 3e8}, "reranker": {"parameters": 3e8}, "chip": dice.choice(CHIPS)},
            training={"parameters": 7e9, "tokens": dice.spread(1e9, 3e11), "weeks": 4, "chip": model["chip"]},
        ),
    }
    pricing = {
        "adoption": [*sorted(dice.uniform(0.05, 0.99) for _ in range(2)), 1, dice.uniform(1.01, 3)],
        "rates": [{"chip": chip, "per_gpu_hour": 3.17, "provider": SUPPLIER} for chip in CHIPS],
        "purchases": [{"chip": chip, "per_gpu": 30_001.37, "source": SUPPLIER} for chip in CHIPS],
        "server_prices": [{"server": "dgx-h100", "chip": "h100-sxm", "price": OTHER_SERVER}],
        "api_per_million_in": 1.1,
        "api_per_million_out": 4.4,
        **dice.some(0.4, licence_years=3, life_years=2.5, years=7, **PRIVATE),
    }
    return (with_priced_bill(deal, lambda row: LIST_PRICE) if seed % 2 else deal) | {"pricing": pricing}


@pytest.fixture(scope="module", params=SEEDS)
def explored(request):
    return explore(estate(request.param))


def figure(text):
    return float(re.sub(r"[^\d.]", "", text))


def rows_of(written):
    return list(csv.DictReader(io.StringIO(written.decode("utf-8-sig"))))


def test_totals_are_the_sums_of_their_parts_by_year_line_site_and_use(explored):
    summary, story = explored.reports.summary(), story_of(explored, to_confirm=())
    lines, owned = summary.lines, in_all(summary, "owned")
    for key, line in summary.sheets["deal"].lines.items():
        check_line(key, asdict(line))
    check_sums(summary)
    assert f"wning costs {lines['deal_tco.owned'].headline} over" in summary.sheets["deal"].answer
    assert [each.amount for each in story.totals if each.label.startswith("Owning for")] == [owned]
    assert by_year(summary, "gpus")[2] == story.gpus == lines["deal.gpus"].value
    if story.sites:
        assert sum(each.gpus for each in story.sites) == story.gpus
        assert sum(each.machines for each in story.sites) == lines["deal.nodes"].value
        assert sum(each.footprint.kw for each in story.sites if each.footprint) == pytest.approx(story.footprint.kw)
    if total := summary.bom.total:
        assert sum(float(row["Total"] or 0) for row in rows_of(bom_csv(summary)) if row["Quantity"]) == pytest.approx(
            total
        )
        assert sum(each.total for each in summary.bom.by_site.values() or [summary.bom]) == pytest.approx(total)
    *uses, in_total = [each for each in compliance_section(story.compliance) if isinstance(each, Table)][-1].rows
    for column in (-3, -2, -1):
        printed = [figure(row[column].text) for row in uses]
        assert sum(printed) == pytest.approx(figure(in_total[column].text), abs=0.05)
    assert figure(in_total[-1].text) == round(lines["deal.serving_per_month"].value)


def test_more_adoption_never_takes_fewer_gpus(explored):
    summary = explored.reports.summary()
    for name in ("gpus", "rented", "api"):
        assert all(before <= after for before, after in pairwise(by_year(summary, name))), name
    held = [sum(by_year(summary, "gpus_bought")[: year + 1]) for year in range(4)]
    assert all(bought >= used for bought, used in zip(held, by_year(summary, "gpus"), strict=False))


def test_no_price_is_in_a_default_link_and_no_supplier_or_discount_in_a_buyers_copy(explored):
    summary = explored.reports.summary()
    link = shareable(summary.scenario)
    assert link["pricing"].keys() <= {"years", "adoption", "licence_years"} and "discount" not in link["host"]
    assert by_year(nodehour.size(link), "gpus") == by_year(summary, "gpus")
    copy = outgoing(summary, builtin_catalog())
    assert by_year(nodehour.size(copy.scenario), "owned") == by_year(summary, "owned")
    told = repr(list(sections.offer(story_of(explored, to_confirm=()))))
    written = b"".join(write(copy) for write in (summary_csv, summary_json, bom_csv)).decode() + json.dumps(link) + told
    for secret in (SUPPLIER, f"{LIST_PRICE}", f"{LIST_PRICE:,}", f"{OTHER_SERVER}", '"discount": 0.37'):
        assert secret not in written


def test_the_banks_five_years_by_hand():
    summary, server, machines = nodehour.size(BANK), 277_897.75, (2, 4, 6, 6, 6)
    # A server is estimated at 10.46 kW, and a site with more than one adds 1.698 kW for switches and management.
    kw = [10.46 * each + 2 * 1.698 * (each > 2) for each in machines]
    hardware = [1.05 * server * each for each in machines]
    support, licences = 0.12 * sum(hardware), 4_500 * 8 * sum(machines)
    power, space, staff = sum(kw) * 0.55 * 1.54 * 8_760 * 0.13, sum(kw) * 220 * 12, 5 * 0.5 * 130_000
    assert by_year(summary, "gpus_bought") == [16, 16, 16, 0, 0]
    assert in_all(summary, "owned") == pytest.approx(hardware[-1] + support + licences + power + space + staff, abs=10)
    assert in_all(summary, "rented") == pytest.approx(sum(by_year(summary, "gpus")) * 8_760 * 4.29, abs=3)
    assert in_all(summary, "machines") == round(summary.lines["deal_owning.purchase"].value)


def test_the_banks_proposal_opens_with_the_whole_answer_and_says_nothing_twice():
    story = story_of(explore(outgoing(nodehour.size(BANK), builtin_catalog()).scenario), to_confirm=())
    lead, figures = sections.opening(story)
    assert lead.text == "We propose 44 H200 GPUs at 2 sites to serve Staff chat, Policy search and Loan review."
    assert "Owning for 5 years" in [each.label for each in figures.items]
    assert "usual sale price, 15 Jan 2026" in story.totals[0].covers and "Year 1 takes 12" in story.about_the_order[0]
    for words in ("on-demand price", "does not know the limit"):
        assert sum(words in each.text for each in story.conditions) == 1
    assert [each.outcome for each in story.compliance.of_the_deal] == ["likely"] * 2  # as its demand is
    assert "active-active" in list(sites_section(story.sites))[-1].text
    assert story.machines[0].purpose == "Staff chat and Policy search at Site A"
    assert Paragraph("Site B takes the same again as Site A, row for row.", "strong") in bill(story.bom)


def test_the_workbook_has_the_years_as_numbers_that_add_up():
    summary = nodehour.size(BANK)
    sheet = openpyxl.load_workbook(io.BytesIO(bom_xlsx(summary)))["Cost by year"]
    rows = {label: figures for label, *figures in sheet.iter_rows(values_only=True)}
    assert rows["Owning, in all"] == [*by_year(summary, "owned"), in_all(summary, "owned")]
    assert list(map(sum, zip(rows["Capital cost"], rows["Running cost"], strict=True))) == rows["Owning, in all"]
    assert rows["Share of the demand"] == [0.25, 0.6, 1, 1, 1, None]


def test_a_budget_for_buying_is_answered_with_the_purchase():
    pricing = {"budget": 750_000, "budget_for": "buying", "purchases": [{"chip": "h200", "per_gpu": 35_000}]}
    sheet = nodehour.size({"serving": {"model": L70, "chip": "h200", "gpus": 16}, "pricing": pricing}).sheets["deal"]
    assert sheet.answer == "Serving Llama 3.3 70B takes 16 H200 GPUs, and buying costs USD 560,000."
    assert [sheet.lines[key].value for key in sheet.headline[:3]] == [16, 560_000, 190_000]


@pytest.mark.parametrize("pricing", [{"currency": "EUR", "per_usd": 0.9}, {"currency": "XBT", "per_usd": 1e-5}])
def test_a_public_price_keeps_its_source_in_another_currency(pricing):
    copy = outgoing(nodehour.size(BANK | {"pricing": BANK["pricing"] | pricing}), builtin_catalog())
    assert "Lenovo" in nodehour.size(copy.scenario).lines["deal_owning.per_gpu.h200"].source


@pytest.mark.parametrize(("budget", "is_found"), [(1e6, False), (2e6, True), (5e6, False)])
def test_a_budget_that_covers_the_purchase_but_not_the_years_is_a_condition(budget, is_found):
    summary = nodehour.size(BANK | {"pricing": BANK["pricing"] | {"budget": budget}})
    assert ("tco_over_budget" in codes(summary)) == is_found
    assert (summary.states["serving"] == "insufficient") == (budget < 1_667_387)
