"""The compliance table, against the figures and states of the rest of the summary."""

import csv
import io
import json
from datetime import date

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.cli.commands import size_file
from nodehour.draft.outgoing import outgoing
from nodehour.explore.exploration import explore
from nodehour.export.compliance_csv import compliance_csv
from nodehour.proposal.blocks import Table
from nodehour.proposal.compliance import compliance_section
from nodehour.text import units

ON = {"model": "meta-llama/Llama-3.1-8B-Instruct", "chip": "h200"}
CHAT = {"name": "Chat", **ON, "preset": "chat", "staff": 12_000, "redundancy": "replica"}
SEARCH = {"name": "=Search", **ON, "preset": "rag", "requests_per_day": 9_000, "longest_context_tokens": 32_000}
NIGHT = {"name": "Night", **ON, "documents_per_night": 20_000}
RATES = {"rates": [{"chip": "h200", "per_gpu_hour": 3}, {"chip": "l40s", "per_gpu_hour": 1}]}
BANK = {"serving": [CHAT, SEARCH, NIGHT], "share_replicas": True}
SITES = {"locations": [{"name": "A"}, {"name": "B"}]}


def compliance(deal):
    return explore(deal).reports.compliance


def outcomes(use):
    return {check.topic: check.outcome for check in use.checks}


def test_each_use_has_a_row_for_what_it_asks_with_the_summarys_own_figures():
    summary = nodehour.size(BANK)
    chat, search, night = outgoing(summary, builtin_catalog()).to_dict()["compliance"]["uses"]
    rows = [{check["topic"]: check for check in use["checks"]} for use in (chat, search, night)]
    assert list(rows[0]) == ["Demand", "First token", "Speed per user", "N+1"]
    # 12,000 × 35% × 10
    assert rows[0]["Demand"]["requirement"] == "12,000 staff, 42,000 requests per day (assumed)"
    first_token = summary.lines["=Search/serving_shared.first_token_s"]
    assert rows[1]["First token"]["answer"].startswith(f"{units.rounded(first_token.value)} s")
    assert rows[1]["Longest request"]["outcome"] == "met"
    assert summary.lines["Night/serving_batch.finish"].value in rows[2]["Batch window"]["answer"]


def test_the_command_line_writes_it_as_csv(tmp_path):
    (tmp_path / "deal.json").write_text(json.dumps(BANK), encoding="utf-8")
    options = {"with_sellers_terms": False, "with_working": False}
    size_file(tmp_path / "deal.json", "compliance-csv", tmp_path / "out.csv", builtin_catalog(), **options)
    assert "Night,Llama 3.1 8B,Batch window" in (tmp_path / "out.csv").read_text(encoding="utf-8-sig")


def test_one_use_has_no_table():
    assert "compliance" not in nodehour.size({"serving": CHAT, "pricing": RATES}).to_dict()


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"sites": SITES},
        {"sites": SITES, "encoding": {"embedder": {"parameters": "0.6B"}, "reranker": {"parameters": "0.6B"}}},
        {"share_replicas": False, "share_machines": True, "serving": [CHAT | {"redundancy": "server"}, SEARCH]},
        {"serving": [CHAT, SEARCH | {"chip": "l40s"}, NIGHT | {"documents_per_night": 9_000_000}]},
    ],
)
def test_the_uses_add_up_to_the_order(more):
    explored = explore(BANK | {"pricing": RATES} | more)
    table, order = explored.reports.compliance, explored.sized.order
    rows = list(csv.DictReader(io.StringIO(compliance_csv(table, date(2027, 1, 1)).decode("utf-8-sig"))))
    sums = [sum(float(row[name] or 0) for row in rows) for name in ("GPUs", "Share of cost", "Rent per month, USD")]
    assert sums == pytest.approx([order.gpus, 1, order.rent])
    assert "'=Search" in {row["Use"] for row in rows}
    assert "not_met" not in {check.outcome for check in table.checks}


def test_gpus_of_two_chips_are_no_shares_of_cost_without_rates():
    uses = compliance({"serving": [CHAT, SEARCH | {"chip": "l40s"}]}).uses
    assert [use.share_of_cost for use in uses] == [None, None]


@pytest.mark.parametrize(
    ("changes", "topic"),
    [
        ({"staff": 900_000, "gpus": 1, "redundancy": "none"}, "Demand"),
        ({"user_tokens_per_s": 5_000}, "Speed per user"),
        ({"first_token_s": 0.001}, "First token"),
        ({"longest_context_tokens": 200_000}, "Longest request"),
        ({"replicas": 1}, "N+1"),
        ({"staff": None, "documents_per_night": 9_000_000, "gpus": 2}, "Batch window"),
        ({"model": "deepseek-ai/DeepSeek-V3", "gpus": 1}, "Demand"),
    ],
)
def test_what_falls_short_is_not_met(changes, topic):
    failing, other = compliance({"serving": [CHAT | changes, SEARCH]}).uses
    assert outcomes(failing)[topic] == "not_met"
    assert other.outcome in ("met", "likely")


def test_a_use_with_no_demand_is_not_called_met():
    assert compliance({"serving": [CHAT, {"name": "Idea", **ON}]}).uses[1].outcome == "unchecked"


@pytest.mark.parametrize(("budget", "outcome"), [(1_000, "not_met"), (9e6, "met")])
def test_the_deal_has_its_sites_budget_and_power(budget, outcome):
    checks = compliance(BANK | {"sites": SITES, "pricing": RATES | {"budget": budget, "limit_kw": 1}}).of_the_deal
    expected = [("Sites", "met"), ("Sites", "met"), ("Budget", outcome), ("Power", "not_met")]
    assert [(check.topic, check.outcome) for check in checks] == expected


def test_many_uses_take_a_row_each_with_those_that_fall_short_first():
    uses = [CHAT | {"name": f"Use {n}", "staff": 100} for n in range(8)] + [CHAT | {"replicas": 1}]
    (table,) = (each for each in compliance_section(compliance(BANK | {"serving": uses})) if isinstance(each, Table))
    assert [row[0].text for row in table.rows] == ["Chat", *(f"Use {n}" for n in range(8)), "All uses"]
    assert {len(row) for row in table.rows} == {len(table.columns)}
