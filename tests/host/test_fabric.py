"""Switches, cables, racks and storage, against NVIDIA's published reference designs."""

import pytest
from pytest import approx

from nodehour.host.fabric import Fabric
from tests.host.deals import SERVING, cluster, found, ordered, served, sized, value


@pytest.mark.parametrize(
    ("nodes", "leaves", "spines", "cores", "node_cables", "uplinks"),
    [
        (31, 8, 4, 0, 252, 256),
        (63, 16, 8, 0, 508, 512),
        (95, 24, 16, 0, 764, 768),
        (127, 32, 16, 0, 1_020, 1_024),
        (128, 32, 16, 0, 1_024, 1_024),
        (256, 64, 32, 0, 2_048, 2_048),
        (512, 128, 128, 64, 4_096, 4_096),
        (1_024, 256, 256, 128, 8_192, 8_192),
        (2_048, 512, 512, 256, 16_384, 16_384),
    ],
)
def test_the_superpod_tables(nodes, leaves, spines, cores, node_cables, uplinks):
    summary = sized(cluster(nodes, server="dgx-h100"))
    names = ("leaves", "spines", "node_cables", "leaf_spine_cables")
    assert [value(summary, f"host_fabric.{name}") for name in names] == [leaves, spines, node_cables, uplinks]
    bill = ordered(summary)
    assert bill["fabric_switch"] == leaves + spines + cores
    assert bill["fibre"] + bill.get("manager_fibre", 0) == node_cables + uplinks * (2 if cores else 1)
    assert "fabric_unpublished" not in found(summary)


def test_the_published_list_for_127_nodes():
    summary = sized(cluster(127, server="dgx-h100", rack_kw=40.8))
    published = {
        "server": 127,
        "fabric_switch": 48,
        "storage_switch": 16,
        "in_band_switch": 8,
        "out_of_band_switch": 8,
        "fibre": 2_040,
        "switch_optic": 1_536,
        "node_optic": 508,
        "in_band_cable": 254,
        "fabric_manager": 4,
        "management_node": 4,
    }
    assert published.items() <= ordered(summary).items()
    assert "fabric_nic" not in ordered(summary)
    # The design's 38 racks hold its storage too.
    assert summary.lines["host_site.racks"].working == "32 + 4"


def test_basepod_needs_only_two_leaves():
    bill = ordered(sized(cluster(8, server="dgx-h100")))
    published = {"fabric_switch": 2, "switch_optic": 32, "node_optic": 32, "copper": 16, "fibre": 64}
    assert {**published, "in_band_switch": 2, "management_node": 5}.items() <= bill.items()
    assert ordered(sized(cluster(4, server="dgx-h100")))["fabric_switch"] == 2


def test_b300_at_800_gbps():
    summary = sized(cluster(144, "b300", server="dgx-b300"))
    names = ("leaves", "spines", "node_cables", "leaf_spine_cables", "storage_read_gb_s")
    assert [value(summary, f"host_fabric.{name}") for name in names] == [16, 8, 1_152, 1_152, 160]


def test_a_server_with_a_card_for_each_gpu_orders_cards_and_single_optics():
    bill = ordered(sized(cluster(31, server="xe9680")))
    assert bill["fabric_nic"] == bill["node_optic"] == 248


@pytest.mark.parametrize("ports", [64, 144])
def test_the_switches_have_a_port_for_every_cable_end(ports):
    for nodes in range(2, 700):
        for rails in (1, 3, 4, 8, 10):
            fabric = Fabric(nodes, rails, ports)
            between = fabric.leaf_spine_cables + fabric.spine_core_cables + 2 * fabric.twin_copper_cables
            assert fabric.node_cables + 2 * between <= fabric.switches * ports
            assert fabric.leaf_spine_cables + fabric.spine_core_cables <= fabric.spines * ports


def test_no_fabric_where_everything_fits_one_server_or_one_rack():
    assert "fabric_switch" not in ordered(served({**SERVING, "replicas": 40}))
    rack = sized(cluster(9, "gb200"))
    assert (ordered(rack)["server"], value(rack, "host.machines")) == (1, 18)
    assert "fabric_switch" not in ordered(rack)
    assert ordered(sized(cluster(10, "gb200")))["fibre"] >= 144


def test_an_unpublished_size_is_marked():
    assert sized(cluster(160, server="dgx-h100")).lines["host_fabric.spines"].basis == "to_confirm"


@pytest.mark.parametrize(
    ("nodes", "level", "read", "write"),
    [(1, "good", 4, 2), (32, "good", 15, 7), (128, "good", 60, 30), (32, "better", 40, 20), (128, "best", 500, 250)],
)
def test_storage_throughput(nodes, level, read, write):
    summary = sized(cluster(nodes, storage_level=level))
    assert [value(summary, f"host_fabric.storage_{way}_gb_s") for way in ("read", "write")] == [read, write]


@pytest.mark.parametrize(("rack_kw", "servers"), [(10.2, 1), (20.4, 2), (40.8, 4), (100, 5)])
def test_servers_a_rack_follow_power_and_then_height(rack_kw, servers):
    assert value(sized(cluster(16, server="dgx-h100", rack_kw=rack_kw)), "host.servers_per_rack") == servers


def test_one_servers_power_weight_and_space():
    summary = served(server="dgx-h100", pue=1.3)
    names = ("racks", "rack_units", "power_kw", "facility_kw", "weight_kg")
    assert [value(summary, f"host_site.{name}") for name in names] == approx([1, 8, 10.2, 13.26, 130.45])
    assert "host_site.weight_kg" not in served(server="xe9680").lines


def test_the_cluster_checks_racks_and_spare_nodes_are_reconciled():
    summary = sized(cluster(127, server="dgx-h100", rack_kw=41))
    assert "this site takes 4" in found(summary)["racks_differ"].text
    assert f"State {127 + value(summary, 'cluster.spare_nodes')} machines" in found(summary)["no_spare_nodes"].fix
    assert not found(sized(cluster(127, server="xd670", machines=130))).keys() & {"racks_differ", "no_spare_nodes"}


def test_a_replica_is_never_split_over_two_racks():
    # Nine replicas of 16 GPUs are 144, but a rack of 72 holds only four of them.
    bill = ordered(served({**SERVING, "chip": "gb200", "replicas": 9, "engine": {"tp": 8, "pp": 2}}))
    assert (bill["server"], "fabric_switch" in bill) == (3, False)
