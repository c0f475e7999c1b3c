"""The bill of materials: parts, codes, prices and the user's own rows."""

import csv
import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.scenario.stored import read_token, write_token
from tests import strategies
from tests.host.deals import SERVING, SMALL, found, ordered, row_of, served
from tests.reference import SHARED, needs_shared
from tests.working import check_line

CATALOG = builtin_catalog()
PRODUCTS = (*CATALOG.servers.values(), *CATALOG.parts.values(), *CATALOG.software.values())


def test_nothing_inside_a_fixed_system_is_ordered_again():
    summary = served(server="dgx-h100")
    assert [row.kind for row in summary.bom.rows if row.quantity] == ["server"]
    assert row_of(summary, "gpu").included == 8
    assert ordered(served(server="xe9680"))["gpu"] == 0


@pytest.mark.parametrize(("server", "count", "size"), [("xe9680", 16, "64GB"), ("sr685a-v3", 24, "64GB")])
def test_dimms_fill_every_channel_alike(server, count, size):
    dimms = row_of(served(server=server), "dimm")
    assert dimms.quantity == count
    assert size in dimms.description


def test_a_code_is_labelled_and_a_missing_one_is_said_to_be_missing():
    summary = served(SMALL, server="sr650a-v4", ram_gb=2_048)
    server, gpu, dimm = (row_of(summary, kind) for kind in ("server", "gpu", "dimm"))
    assert (server.code, server.code_kind, server.code_status) == ("7DGDCTO2WW", "CTO base", "not verified")
    assert (gpu.code, gpu.code_kind, gpu.feature_code) == ("4X67A90669", "P/N", "BYFH")
    assert (dimm.code, dimm.code_kind, dimm.quantity) == ("C0TQ", "feature code", 32)
    unknown = row_of(served(SMALL, server="r760xa"), "dimm")
    assert (unknown.code, unknown.code_status) == (None, "no code known; order by specification")


@needs_shared
def test_every_code_is_in_the_facts_and_is_verified_only_if_read_at_the_vendors():
    facts = []
    for name in ("servers", "more_servers", "parts", "software"):
        with (SHARED / "facts" / f"{name}.csv").open(encoding="utf-8") as file:
            facts += csv.DictReader(file)
    assert len(facts) == len(PRODUCTS)
    for product, fact in zip(PRODUCTS, facts, strict=True):
        assert product.verified == (fact["checked"] == "vendor")
        assert all(code in " ".join(fact.values()) for code in (product.code, product.feature_code) if code)


def test_prices_discounts_and_the_incomplete_total():
    gpu = row_of(served(SMALL, server="sr675-v3"), "gpu").id
    host = {
        "server": "sr675-v3",
        "discount": "5%",
        "overrides": [{"row": gpu, "unit_price": 7_999.99, "discount": "12.5%"}],
        "extra_rows": [{"description": "Rails", "per": "machine", "quantity": 2, "unit_price": 100}],
    }
    bom = served({**SMALL, "replicas": 3}, **host).bom
    assert bom.total == 20_999.97 + 190
    assert bom.total_text == f"Incomplete total: USD 21,189.97. {len(bom.rows) - 2} rows have no price."
    grown = served({**SMALL, "replicas": 20}, **host)
    assert (row_of(grown, "gpu").total, row_of(grown, "own").quantity) == (139_999.83, 6)
    assert served(server="dgx-h100").bom.total is None
    priced = served(server="dgx-h100", overrides=[{"row": "serving/server/dgx-h100/h100-sxm", "unit_price": 0}])
    assert priced.bom.total_text == "Total: USD 0.00."


def test_a_price_never_moves_to_another_part():
    dimm = row_of(served(server="sr685a-v3"), "dimm")
    overrides = [{"row": dimm.id, "unit_price": 400}]
    assert row_of(served(server="sr685a-v3", overrides=overrides), "spare").total == 400
    larger = served(server="sr685a-v3", overrides=overrides, ram_gb=3_072)
    assert larger.bom.total is None
    assert "overrides_waiting" in found(larger)


def test_an_overridden_code_is_not_verified_and_a_lower_quantity_is_a_condition():
    override = {"row": "serving/server/dgx-h100/h100-sxm", "code": "MINE-1", "quantity": 1}
    summary = served({**SERVING, "replicas": 4}, server="dgx-h100", overrides=[override])
    server = row_of(summary, "server")
    assert (server.code, server.verified, server.link, server.sized_quantity) == ("MINE-1", False, None, 2)
    assert found(summary)["quantity_below_sized"].state == "conditional"


machines = strategies.group(
    server=st.sampled_from(list(CATALOG.servers)),
    machines=strategies.counts(1, 1e4),
    gpus_per_machine=strategies.one_of(1, 2, 3, 4, 8, 10, 72),
    ram_gb=strategies.spread(1, 1e6),
    cores=strategies.counts(1, 1e4),
    storage_gb=strategies.spread(1, 1e8),
)
hosts = strategies.merged(
    machines,
    strategies.group(
        training=machines,
        software=st.lists(st.sampled_from(list(CATALOG.software)), max_size=5),
        queued_kv=st.booleans(),
        smt=strategies.counts(1, 8),
        software_cpus=strategies.spread(0.1, 1e3),
        rack_kw=strategies.spread(0.5, 2_000),
        rack_units=strategies.counts(4, 100),
        spares=st.floats(0, 1),
        extra_rows=st.just([{"description": "Support", "per": "gpu", "unit_price": 1e10, "quantity": 10**9}]),
    ),
)
workloads = st.one_of(
    st.fixed_dictionaries({"training": strategies.trainings}),
    st.fixed_dictionaries({"serving": strategies.servings}, optional={"training": strategies.trainings}),
)


@settings(max_examples=max(150, settings().max_examples))
@given(workloads, hosts)
def test_any_deal_gives_a_bill_that_holds_together(workload, host):
    scenario = {**workload, "host": host}
    summary = nodehour.size(scenario)
    sheet, rows = summary.sheets["host"], summary.bom.rows
    for key, line in sheet.lines.items():
        check_line(key, asdict(line))
    assert all(finding.fix or finding.state == "feasible" for finding in sheet.findings)
    json.dumps([summary.to_dict(), *(table() for table in sheet.tables.values())], allow_nan=False)
    assert read_token(write_token(summary.scenario)).as_stated() == summary.scenario
    assert len({row.id for row in rows}) == len(rows)
    known = {product.code: product.verified for product in PRODUCTS}
    for row in rows:
        assert row.reason and row.description and row.quantity >= 0
        assert row.code is None or row.verified == known[row.code]
    racks = sheet.tables["racks"]() if sheet.tables else []
    if not {"rack_power_short", "rack_too_low", "rack_too_small"} & {
        each.code.split(".")[-1] for each in sheet.findings
    }:
        assert all(each["kw"] <= host.get("rack_kw", 30) + 0.05 and each["top"] <= each["height"] for each in racks)
    if racks:
        assert sum(each["racks"] for each in racks if each["role"] == "Server") == ordered(summary)["server"]
        assert sum(each["racks"] for each in racks if not each["bottom"]) == sheet.lines["host_site.racks"].value


def test_ram_reads_as_on_the_pages_and_its_row_keeps_the_id_that_saved_edits_name():
    (ram,) = (row for row in served(server="dgx-h100").bom.rows if row.kind == "ram")
    assert (ram.description, ram.id) == ("System memory, 2 TB", "serving/ram/System memory, 2,048 GB")
