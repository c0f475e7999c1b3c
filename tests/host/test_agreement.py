"""The bill holds what the serving plan and the predicted speeds rely on."""

import pytest

from tests.host.deals import cluster, found, ordered, row_of, served, sized, value

L8, L70 = "meta-llama/Llama-3.1-8B-Instruct", "meta-llama/Llama-3.3-70B-Instruct"


@pytest.mark.parametrize(
    ("model", "chip", "users", "server"),
    [
        (L8, "h100-sxm", 50, None),
        (L70, "h200-nvl", 500, None),
        (L70, "h200-nvl", 500, "sr650a-v4"),
        (L8, "l40s", 1_500, None),
        (L8, "l40s", 1_500, "sr650-v3"),
        (L8, "l40s", 300, "sys-420gp-tnr"),
        (L8, "gb200", 50, None),
        (L8, "rtx-4090", 50, None),
    ],
)
def test_the_users_survive_the_loss_of_the_busiest_billed_machine(model, chip, users, server):
    serving, host = {"model": model, "chip": chip, "users": users}, {"server": server} if server else {}
    needed = value(served(serving), "serving_plan.gpus")
    serving["redundancy"] = "server"
    summary = served(serving, **host)
    in_use = summary.sheets["host"].tables["services"]()[0]["requirements"]["gpus"]
    assert in_use - value(summary, "host.gpus") >= needed
    machines = value(summary, "host.machines")
    assert "machines_short" not in found(served(serving, **host, machines=machines))
    assert found(served(serving, **host, machines=machines - 1))["machines_short"].state == "insufficient"


@pytest.mark.parametrize(
    ("chip", "gpus", "sets"),
    [("h200-nvl", 8, 2), ("h200-nvl", 16, 4), ("h100-nvl", 8, 4), ("l40s", 8, 0), ("h200", 8, 0)],
)
def test_a_training_job_on_linked_cards_orders_bridges(chip, gpus, sets):
    assert ordered(sized(cluster(gpus // 8, chip))).get("gpu_bridge", 0) == sets


@pytest.mark.parametrize(("tp", "sets"), [(1, 0), (2, 3), (4, 3), (8, 6)])
def test_each_replica_has_its_own_bridges(tp, sets):
    summary = served({"model": L8, "chip": "h200-nvl", "replicas": 3, "engine": {"tp": tp}})
    assert ordered(summary).get("gpu_bridge", 0) == sets
    assert not any(row.code for row in summary.bom.rows if row.kind == "gpu_bridge")


def test_the_known_bridge_comes_three_to_a_pair():
    own = {"id": "box", "name": "Box", "chips": "h100-pcie", "max_gpus": 8, "tags": "sr675-v3"}
    bridge = row_of(sized({**cluster(1, "h100-pcie", server="box"), "custom_servers": [own]}), "gpu_bridge")
    assert (bridge.code, bridge.quantity) == ("4X67A71309", 12)


def on_network(gbps, **host):
    deal = cluster(32, **host)
    deal["training"]["site"] = {"network_gbps": gbps}
    return sized(deal)


def test_ordered_adapters_follow_the_stated_network():
    summary = on_network(800)
    assert all("800G" in row_of(summary, kind).description for kind in ("fabric_nic", "node_optic", "switch_optic"))
    assert "fabric_slower" not in found(summary)
    assert found(summary)["fabric_rate_unknown"].state == "conditional"
    assert "200G" in row_of(on_network(200, server="xe9680"), "fabric_nic").description


@pytest.mark.parametrize(
    ("gbps", "server", "slower"),
    [(800, "dgx-h100", True), (800, "xe9680", True), (1_600, "sr685a-v3", True), (400, "dgx-h100", False)],
)
def test_a_fabric_slower_than_predicted_is_a_condition(gbps, server, slower):
    assert ("fabric_slower" in found(on_network(gbps, server=server))) == slower


def test_ports_shared_by_gpus_are_slower():
    own = {"id": "box", "name": "Box", "chips": "h100-sxm", "max_gpus": 8, "fabric_ports": 2}
    assert "gives 100 Gb/s" in found(sized({**cluster(4, server="box"), "custom_servers": [own]}))["fabric_slower"].text


def test_a_tp_group_across_slow_ports_is_a_condition():
    serving = {"model": L70, "chip": "a100-80", "users": 8, "engine": {"tp": 16}}
    assert found(served(serving, server="dgx-a100"))["fabric_slower"].state == "conditional"
    assert "fabric_slower" not in found(served({**serving, "chip": "h100-sxm"}, server="dgx-h100"))


def test_idle_trays_are_spares():
    summary = sized({"training": {"model": L70, "chip": "gb200", "tokens": 1e12, "gpus": 104}, "host": {}})
    assert 0 < value(summary, "cluster.spare_nodes") <= 36 - 26
    assert "no_spare_nodes" not in found(summary)


def test_a_spare_that_enlarges_the_fabric_says_so():
    before, after = (ordered(sized(cluster(8, **host)))["fabric_switch"] for host in ({}, {"machines": 9}))
    assert f"from {before} to {after} switches" in found(sized(cluster(8)))["no_spare_nodes"].fix
    assert "switches" not in found(sized(cluster(16)))["no_spare_nodes"].fix


def test_unknown_ports_get_a_specification_and_no_codes():
    summary = served({"model": L70, "chip": "dgx-spark", "users": 4})
    assert not any(row.code for row in summary.bom.rows)
    assert ordered(summary)["fabric_link"] == value(summary, "host.machines") == 2
    assert "management_node" not in ordered(summary)
    assert found(summary)["fabric_ports_unknown"].state == "conditional"
    assert not any("GPU server" in each.text for each in found(summary).values())


def test_a_shortage_of_cores_gives_both_figures():
    summary = served({"model": L8, "users": 8, "engine": {"tp": 1}}, cores=7)
    assert found(summary)["cores_short"].text == "Short by 1 core: each machine has 7 and needs 8."
