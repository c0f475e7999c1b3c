"""One bill for several serving workloads, apart and sharing."""

import json
import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodehour import InputError
from tests import strategies
from tests.host.deals import SERVING, SMALL, cluster, found, ordered, sized, value
from tests.host.test_bom import machines

# 70,553,706,496 and 8,030,261,248 parameters, at two bytes each.
BIG_GB, SMALL_GB = 141.107413, 16.060522
BIG = {**SERVING, "replicas": 1, "users": 32}
CODE = {**SMALL, "name": "Code", "chip": "h100-sxm", "replicas": 2, "users": 40, "prompt_tokens": 1_000}
MAIL = {**SMALL, "name": "Mail"}


def shared(*servings, **host):
    return sized({"serving": list(servings), "share_machines": True, "host": host})


def pools(summary):
    return summary.sheets["host"].tables["pools"]()


def test_the_bill_of_two_apart_is_the_sum_of_their_own_and_the_site_counts_once():
    host = {"software": ["nvaie-3y", "vcenter-small"]}
    both, first, second = (sized({"serving": each, "host": host}) for each in ([SERVING, MAIL], SERVING, MAIL))

    def rows(summary, prefix=""):
        return {prefix + row.id: (row.quantity, row.included) for row in summary.bom.rows if "serving/" in row.id}

    named = {id.replace("serving/", "Mail/serving/"): quantity for id, quantity in rows(second).items()}
    assert rows(both) == rows(first) | named
    assert ordered(both)["licence"] == ordered(first)["licence"] + ordered(second)["licence"]
    assert ordered(both)["management_node"] == ordered(first)["management_node"] == 1
    assert value(both, "Mail/host.ram_needed_gb") == value(second, "host.ram_needed_gb")
    assert value(both, "host_site.power_kw") == pytest.approx(
        sum(value(each, "host_site.power_kw") for each in (first, second))
    )


@pytest.mark.parametrize(
    ("site", "racks"), [({"rack_kw": 31}, 2), ({"rack_kw": 60}, 1), ({"rack_kw": 60, "rack_units": 16}, 3)]
)
def test_lone_servers_stand_in_the_same_racks(site, racks):
    # Five DGX H100, of 10.2 kW and 8U each.
    summary = sized({"serving": [CODE | {"name": name} for name in "ABCDE"], "host": {"server": "dgx-h100", **site}})
    assert value(summary, "host_site.racks") == ordered(summary)["rack"] == racks


def test_a_shared_machine_adds_up_the_replicas_on_it():
    summary = shared(BIG, CODE, server="dgx-h100")
    assert ordered(summary)["server"] == 1
    expected = {
        "gpus": 4 + 2,
        "users": 32 + 40,
        "ram_needed_gb": 32 + BIG_GB + SMALL_GB + 2 * 6 + 0.025 * 72,
        "cores_needed": 4 + 2 * 3 + 6 + 5,
        "storage_needed_gb": BIG_GB + SMALL_GB,
        "network_in_gbps": (32 * 14_000 + 40 * 6_000) / 10 * 8 / 1e9,
        "network_out_gbps": (32 * 10 + 40 * 30) * 4 * 8 / 1e9,
    }
    assert {name: value(summary, f"host.{name}") for name in expected} == pytest.approx(expected)


def test_each_budget_is_that_of_the_machine_that_needs_most():
    # The two large replicas fill one machine, and the small ones with all their users take another.
    summary = shared(SERVING, CODE | {"replicas": 6, "users": 600}, server="dgx-h100")
    assert value(summary, "host.machines") == 2
    assert value(summary, "host.ram_needed_gb") == pytest.approx(32 + BIG_GB + 2 * 8 + 0.025 * 64)
    assert value(summary, "host.cores_needed") == 4 + 2 * 6 + 6 + math.ceil(600 / 16)


def test_shared_cards_are_bridged_within_each_replica():
    on_cards = {"chip": "h100-nvl", "replicas": 1}
    apart = sized({"serving": [SERVING | on_cards, CODE | on_cards | {"engine": {"tp": 2}}], "host": {}})
    together = shared(*apart.scenario["serving"])
    assert len(pools(together)) == 1
    assert ordered(together)["gpu"] == 6
    assert ordered(together)["gpu_bridge"] == ordered(apart)["gpu_bridge"]


@pytest.mark.parametrize(
    ("change", "why"),
    [({"gpus": 2}, "owned"), ({"engine": {"tp": 16}}, "span"), ({"gpus_per_machine": 4}, "this size")],
)
def test_a_workload_that_cannot_share_says_why(change, why):
    summary = shared(BIG, CODE | change, CODE | {"name": "Third"})
    assert [pool["titles"] for pool in pools(summary)] == [["Serving", "Third"], ["Code"]]
    assert found(summary)["not_shared"].text.startswith("Code: ")
    assert why in found(summary)["not_shared"].text


def test_the_stated_server_applies_where_it_takes_the_chip_and_a_workloads_own_inputs_win():
    own = [{"name": "Own", "server": "sr680a-v3", "ram_gb": 16}]
    serving = [BIG, CODE, MAIL, CODE | {"name": "Own"}]
    summary = sized(cluster(2, server="dgx-h100", workloads=own) | {"serving": serving})
    servers = {row.group: row.item for row in summary.bom.rows if row.kind == "server"}
    assert list(servers) == [f"{name} machines" for name in ("Serving", "Code", "Mail", "Own", "Training")]
    assert servers["Code machines"] == "dgx-h100" != servers["Mail machines"]
    assert servers["Own machines"] == "sr680a-v3"
    short = [each for each in summary.findings if each.state == "insufficient"]
    assert [(each.code, each.text.partition(":")[0]) for each in short] == [("host.ram_short", "Own")]


def test_a_further_workloads_row_takes_its_own_chips_price():
    prices = [
        {"item": "sr680a-v3", "chip": chip, "unit_price": price} for chip, price in (("h100-sxm", 1), ("h200", 2))
    ]
    serving = [BIG, CODE | {"chip": "h200"}]
    summary = sized({"serving": serving, "host": {"server": "sr680a-v3"}, "custom_prices": prices})
    assert [row.unit_price for row in summary.bom.rows if row.kind == "server"] == [1, 2]


@pytest.mark.parametrize(
    ("entries", "field"),
    [
        ([{"name": "Cod"}], "host.workloads.0.name"),
        ([{"name": "Code", "server": "nothing"}], "host.workloads.0.server"),
        ([{"name": "Code"}] * 2, "host.workloads"),
    ],
)
def test_machines_for_no_such_workload_or_server_are_refused(entries, field):
    with pytest.raises(InputError) as raised:
        shared(BIG, CODE, workloads=entries)
    assert raised.value.field == field


@settings(max_examples=max(1, settings().max_examples // 2))
@given(strategies.serving_lists(), st.just({}) | machines, st.booleans())
def test_sharing_never_takes_more_machines_and_always_holds_every_gpu(servings, inputs, queued_kv):
    host = {name: each for name, each in inputs.items() if name != "machines"} | {"queued_kv": queued_kv}
    apart, together = sized({"serving": servings, "host": host}), shared(*servings, **host)
    assert sum(pool["machines"] for pool in pools(together)) <= sum(pool["machines"] for pool in pools(apart))
    assert Counter(key for pool in pools(together) for key in pool["workloads"]) == Counter(
        key for key in apart.sheets if key.endswith("serving")
    )
    for pool in pools(together):
        assert pool["gpus_in_use"] <= pool["gpus_ordered"]
        assert pool["gpus_in_use"] <= pool["machines"] * value(together, f"{pool['prefix']}.gpus")
    assert len({row.id for row in together.bom.rows}) == len(together.bom.rows)
    racks = together.sheets["host"].tables["racks"]()
    assert sum(each["racks"] for each in racks if each["role"] == "Server") in (0, ordered(together)["server"])
    assert all(each["kw"] <= 30.05 and each["top"] <= 42 for each in racks if each["bottom"])
    json.dumps([table() for table in together.sheets["host"].tables.values()], allow_nan=False)
