"""The order takes its machines, GPUs, racks, power and price from the site, so no two parts of a summary differ."""

import csv
import io
import re
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.draft.sizings import Sizings
from nodehour.explore.exploration import explore
from nodehour.export.bom_csv import bom_csv
from nodehour.export.csv_summary import summary_csv
from nodehour.proposal.story import story_of
from nodehour.scenario import read_scenario
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import work_out
from nodehour.workload import Placement, WorkloadId, workloads_of
from tests.deals_at_random import CHIPS, deal_at_random, deal_at_several_sites
from tests.host.deals import pool_of
from tests.working import check_summary

L8, L70 = "meta-llama/Llama-3.1-8B-Instruct", "meta-llama/Llama-3.3-70B-Instruct"
PRICING = {
    "rates": [{"chip": chip, "per_gpu_hour": 3} for chip in sorted(set(CHIPS))],
    "purchases": [{"chip": chip, "per_gpu": 30_000} for chip in sorted(set(CHIPS))],
}
THREE_SERVERS = {"model": L70, "chip": "h200", "replicas": 6, "engine": {"tp": 4}}
SPARES = {"site_spares", "spare_stands_by"}
RUN = {"parameters": 7e9, "tokens": 1e11, "gpus": 16, "chip": "h200"}


def sized(**scenario):
    summary = nodehour.size({"host": {}, "pricing": PRICING, **scenario})
    check_summary(summary)
    return summary, {key: line.value for key, line in summary.lines.items()}


def with_priced_bill(scenario, **server):
    rows = [row for row in nodehour.size(scenario).bom.rows if row.quantity]
    overrides = [{"row": row.id, "unit_price": 1_000, **(server if row.kind == "server" else {})} for row in rows]
    return {**scenario, "host": {**scenario["host"], "overrides": overrides}}


def said(summary):
    return " ".join(summary.sheets["deal"].comparisons)


def check_plans_against_machines(summary, found, pools):
    codes = {each.code.rpartition(".")[2] for each in summary.findings}
    for pool in pools:
        first, *sharing = keys = pool["workloads"]
        count = {key: key.replace("serving", "serving_plan") for key in keys}
        if not codes & SPARES:
            assert pool["gpus_in_use"] == sum(found[f"{count[key]}.gpus"] for key in keys)
        is_stated = summary.lines[f"{pool['prefix']}.machines"].basis == "stated"
        if not (sharing or is_stated or codes & {*SPARES, "chip_not_offered", "no_spare"}):
            assert pool["machines"] == found[f"{count[first]}.nodes"]
    if [pool["workloads"] for pool in pools] == [["training"]]:
        assert (found["cluster.racks"], found["cluster.power_kw"]) == (
            found["host_site.racks"],
            found["host_site.power_kw"],
        )


def test_machines_gpus_racks_power_and_price_are_equal_wherever_they_appear():
    compared = 0
    for seed in range(40):
        scenario = {"host": {}, **deal_at_random(seed), "pricing": PRICING}
        summary, found = sized(**(with_priced_bill(scenario) if seed % 2 else scenario))
        pools = summary.sheets["host"].tables["pools"]()
        machines, gpus = (sum(pool[name] for pool in pools) for name in ("machines", "gpus_ordered"))
        assert found["deal.nodes"] == machines == found.get("host_site.machines", machines), seed
        assert sum(row["nodes"] for row in summary.sheets["deal"].tables["order"]()) == machines
        assert gpus == sum(row.quantity + row.included for row in summary.bom.rows if row.kind == "gpu") or any(
            each.code.endswith("chip_not_offered") for each in summary.findings
        ), seed
        check_plans_against_machines(summary, found, pools)
        if "deal_owning.purchase" in found:
            compared += 1
            assert found["deal_owning.power_kw"] == found["host_site.power_kw"], seed
            assert found["deal_owning.racks"] == found["host_site.racks"], seed
            assert found["deal_owning.purchase"] == (summary.bom.total if seed % 2 else 30_000 * gpus), seed
            assert re.search(rf"Buying {gpus:,} GPUs?\b", said(summary)), seed
    assert compared >= 25


def test_at_several_sites_every_total_is_the_sum_of_the_sites_wherever_it_appears():
    compared = 0
    for seed in range(200, 216):
        scenario = with_priced_bill({"host": {}, **deal_at_several_sites(seed), "pricing": PRICING})
        summary, found = sized(**scenario)
        story, pools = story_of(explore(scenario), to_confirm=()), summary.sheets["host"].tables["pools"]()
        machines, ordered = (sum(pool[name] for pool in pools) for name in ("machines", "gpus_ordered"))
        assert found["deal.nodes"] == found["host_site.machines"] == machines, seed
        assert sum(each.machines for each in story.sites) == machines, seed
        assert found["host_site.gpus"] == ordered == sum(each.gpus for each in story.machines), seed
        assert found["deal.gpus"] == story.gpus == sum(each.gpus for each in story.sites), seed
        if summary.states.get("serving") == "conditional" and "share_machines" not in scenario:
            headlines = [sheet.gpus for key, sheet in summary.sheets.items() if key not in ("host", "deal")]
            assert sum(headlines) == sum(pool["gpus_in_use"] for pool in pools), seed
        for name, figure in (("racks", "racks"), ("power_kw", "kw")):
            of_sites = [found.get(f"site/{number}/host_site.{name}", 0) for number in (1, 2, 3)]
            assert found[f"host_site.{name}"] == pytest.approx(sum(of_sites)) == getattr(story.footprint, figure), seed
        assert sum(each.total for each in summary.bom.by_site.values()) == pytest.approx(summary.bom.total), seed
        assert len({row.id for row in summary.bom.rows}) == len(summary.bom.rows), seed
        if "deal_owning.purchase" in found:
            compared += 1
            assert found["deal_owning.purchase"] == summary.bom.total == story.totals[0].amount, seed
            assert found["deal_owning.power_kw"] == found["host_site.power_kw"], seed
            assert found["deal_owning.racks"] == found["host_site.racks"], seed
    assert compared >= 10


def rows_of(written):
    return list(csv.DictReader(io.StringIO(written.decode("utf-8-sig"))))


def test_each_pages_sheet_and_each_export_gives_the_same_machines_gpus_racks_power_and_price():
    counted = re.compile(r"\.(gpus|nodes|machines|racks|power_kw|purchase)$")
    for seed in range(60, 80):
        deal = deal_at_random(seed) if seed < 76 else deal_at_several_sites(seed)
        scenario = with_priced_bill({"host": {}, **deal, "pricing": PRICING})
        summary, tab = nodehour.size(scenario), Sizings(builtin_catalog())
        whole = {key: line["value"] for key, line in summary.to_dict()["lines"].items() if counted.search(key)}
        pages = {**tab.section(scenario, "host", 0).lines, **tab.explored(scenario).summary.lines}
        for each in workloads_of(read_scenario(scenario)).values():
            page = tab.section(scenario, each.id.kind, int(each.path.partition(".")[2] or 0))
            pages |= {each.key(key): line for key, line in page.lines.items()}
        assert {key: pages[key].value for key in whole} == whole, seed
        written = {row["Key"]: row["Value"] for row in rows_of(summary_csv(summary))}
        assert {key: float(written[key]) for key in whole} == pytest.approx(whole), seed
        totals = [row["Total"] for row in rows_of(bom_csv(summary)) if row["Row id"] and row["Total"]]
        assert sum(map(float, totals)) == pytest.approx(whole["deal_owning.purchase"]), seed


def test_racks_of_trays_are_charged_as_the_host_counts_them():
    _, found = sized(serving={"model": L70, "chip": "gb200", "replicas": 30, "engine": {"tp": 2}})
    assert (found["deal_owning.racks"], found["deal_owning.power_kw"]) == (2, found["host_site.power_kw"])
    assert found["deal_owning.purchase"] == 72 * 30_000


def test_a_run_keeps_its_nodes_in_servers_with_more_slots():
    _, found = sized(training={"model": L8, "chip": "l40s", "tokens": 1e11, "gpus": 256})
    assert found["host.machines"] == found["training.nodes"] == found["deal.nodes"] == 32


def test_replicas_that_span_machines_keep_their_gpus_in_servers_with_more_slots():
    summary, found = sized(
        serving={"parameters": 2.2e11, "chip": "a100-80-pcie", "users": 190, "prompt_tokens": 55_000}
    )
    assert sum(row.quantity for row in summary.bom.rows if row.kind == "gpu") == found["deal.gpus"]


def test_a_priced_bill_is_the_purchase_and_a_price_a_gpu_that_differs_is_remarked_on():
    summary, found = sized(**with_priced_bill({"serving": THREE_SERVERS, "host": {}}))
    assert found["deal_owning.purchase"] == summary.bom.total
    (remark,) = [each for each in summary.findings if each.code == "host.price_a_gpu_differs"]
    assert "720,000" in remark.text
    agreeing = {"purchases": [{"chip": "h200", "per_gpu": summary.bom.total / 24}]}
    summary, _ = sized(**with_priced_bill({"serving": THREE_SERVERS, "host": {}}), pricing=agreeing)
    assert "host.price_a_gpu_differs" not in [each.code for each in summary.findings]


@pytest.mark.parametrize("host", [{}, None])
def test_the_purchase_includes_the_training_machines_and_saves_their_rent(host):
    summary, found = sized(serving=THREE_SERVERS, training=RUN, host=host)
    assert found["deal_owning.purchase"] == 40 * 30_000
    months = (40 * 30_000 - found["deal.training_cost"]) / (24 * 730 * 3 - found["deal_owning.running_per_month"])
    assert found["deal_owning.payback_on_rent"] == pytest.approx(months)
    (even,) = [row for row in summary.sheets["deal"].tables["ways_to_pay"]() if row["is_even"]]
    assert even["x"] == pytest.approx(months)


def test_serving_is_bought_alone_where_the_training_chip_has_no_price():
    pricing = {**PRICING, "purchases": [{"chip": "h200", "per_gpu": 30_000}]}
    summary, found = sized(serving=THREE_SERVERS, training={**RUN, "chip": "b200"}, pricing=pricing)
    assert "Buying 24 GPUs (serving's alone)" in said(summary)
    assert found["deal_owning.power_kw"] == sized(serving=THREE_SERVERS)[1]["host_site.power_kw"]


def test_a_changed_bill_buys_the_gpus_that_it_orders():
    scenario = {"serving": THREE_SERVERS, "host": {}}
    fewer, found = sized(**with_priced_bill(scenario, quantity=1))
    assert "deal_owning.purchase" not in found
    assert "the bill was changed to order 8 of the 24 H200 GPUs" in said(fewer)
    assert "Buying 32 GPUs" in said(sized(**with_priced_bill(scenario, quantity=4))[0])


def test_a_deal_with_no_host_has_the_site_of_one_with_an_empty_host():
    keys = (
        "deal.gpus",
        "deal.nodes",
        "deal_owning.racks",
        "deal_owning.power_kw",
        "deal_owning.purchase",
        "cluster.racks",
    )
    for seed in range(40, 52):
        scenario = {name: part for name, part in deal_at_random(seed).items() if name not in ("host", "pricing")}
        bare, hosted = (nodehour.size({**scenario, "pricing": PRICING, **host}).lines for host in ({}, {"host": {}}))
        assert "deal_owning.racks" in bare
        assert [bare.get(key) for key in keys] == [hosted.get(key) for key in keys], seed


def test_a_part_is_insufficient_exactly_where_it_has_a_shortfall():
    short = 0
    for seed in range(100, 185):
        reports = Reports(work_out(deal_at_random(seed) if seed < 170 else deal_at_several_sites(seed)))
        for part in reports.sized.parts:
            assert reports.sized.falls_short(part) == (reports.sheet(part).state == "insufficient"), (seed, part)
            short += reports.sized.falls_short(part)
    assert short >= 25


def test_training_alone_is_bought_too():
    summary, found = sized(training=RUN)
    assert found["deal_owning.purchase"] == 16 * 30_000
    assert f"costs USD {16 * 30_000 - found['deal.training_cost']:,.0f} more than renting" in said(summary)


def test_payments_carry_their_dates():
    scenario = {"serving": {**THREE_SERVERS, "start": "2027-06-01"}, "training": {**RUN, "latest_start": "2027-03-01"}}
    order = work_out({**scenario, "pricing": PRICING}).order
    assert [(each.is_monthly, each.due) for each in order.payments] == [
        (False, date(2027, 3, 1)),
        (True, date(2027, 6, 1)),
    ]
    training, serving = (row["cost"] for row in sized(**scenario)[0].sheets["deal"].tables["order"]())
    assert training.endswith(" on 1 Mar 2027") and serving == "USD 52,560 per month from 1 Jun 2027"


def test_a_workload_with_two_pools_on_two_chips_reaches_the_bill_and_the_order():
    pools = (pool_of("h200", Placement(3, 4, 8)), pool_of("l40s", Placement(5, 1, 8), name="prefill"))
    made_up = SimpleNamespace(pools=pools, shortfalls=(), follows_demand=True, monthly_tokens=None)
    stated = work_out({"serving": {"model": L8, "chip": "h200"}, "host": {"server": "dgx-h200"}, "pricing": PRICING})
    reports = Reports(replace(stated, workloads={WorkloadId("serving"): made_up}))
    host, order = reports.sheet("host"), reports.order_sheet
    gpus = [(row.group, row.quantity + row.included) for row in host.bom.rows if row.kind == "gpu"]
    assert gpus == [("Serving machines", 16), ("Serving prefill machines", 5)]
    assert len({row.id for row in host.bom.rows}) == len(host.bom.rows)
    assert [host.lines[key].value for key in ("host.machines", "serving/prefill/host.machines")] == [2, 1]
    assert order.answer == "Serving M takes 12 H200 GPUs and 5 L40S GPUs at USD 37,230 per month."
    assert (order.lines["deal.nodes"].value, order.lines["deal_owning.purchase"].value) == (3, 21 * 30_000)
