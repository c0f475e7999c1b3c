"""The budgets and the choice of server, against figures worked by hand."""

import pytest
from pytest import approx

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.power import estimated_kw
from tests.host.deals import SERVING, SMALL, cluster, found, ordered, row_of, served, sized, value

OWN = {"id": "box", "name": "Box", "chips": "H100", "max_gpus": 4}


def test_the_budgets_of_two_replicas_on_one_machine():
    summary = served(server="dgx-h100", init_s=30)
    expected = {
        "ram_needed_gb": 32 + 141.107 + 16 + 1.6,
        "cores_needed": 4 + 4 + 8 + 4,
        "network_in_gbps": 64 * 14_000 / 10 * 8e-9,
        "network_out_gbps": 64 * 10 * 4 * 8e-9,
        "startup_overlapped_s": 141.107 / 6.5 + 30,
        "startup_serial_s": 141.107 / 6.5 + 141.107 / 25 + 30,
        "tokenising_tokens_per_s": 19_200,
        "ram_fitted_gb": 2_199.02,
    }
    assert {name: value(summary, f"host.{name}") for name in expected} == approx(expected, rel=1e-5)
    assert summary.states["host"] == "feasible"


def test_queued_kv_counts_only_when_switched_on():
    plain = value(served(queued_requests=10), "host.ram_needed_gb")
    queued = value(served(queued_kv=True, queued_requests=10), "host.ram_needed_gb")
    assert queued - plain == approx(10 * 3_500 * (2 * 80 * 8 * 128 * 2) / 1e9)


def test_offload_replaces_the_copy_of_the_weights_once_it_is_larger():
    summary = served({**SERVING, "engine": {"tp": 4, "offload_gb": 30}})
    assert value(summary, "host.ram_needed_gb") == approx(32 + 8 * 30 + 16 + 1.6)


def test_unified_memory_holds_the_gpus_load_once():
    summary = served({**SMALL, "chip": "dgx-spark"})
    assert value(summary, "host.ram_needed_gb") == approx(32 + value(summary, "serving_memory.total_gb") + 2 + 0.2)
    assert not {"ram_balance", "ram_unknown"} & found(summary).keys()
    assert "dimm" not in ordered(summary)
    crowded = served({**SMALL, "chip": "dgx-spark"}, software_ram_gb=90)
    assert found(crowded)["ram_short"].state == "insufficient"


@pytest.mark.parametrize(
    ("host", "code", "state", "fix"),
    [
        ({"ram_gb": 128}, "ram_short", "insufficient", "191 GB"),
        ({"cores": 16}, "cores_short", "insufficient", "20 cores"),
        ({"storage_gb": 100}, "storage_short", "insufficient", "142 GB"),
        ({"ram_gb": 512}, "ram_balance", "feasible", ""),
        ({"payload_bytes": 1e9}, "network_short", "insufficient", "52 Gb/s"),
        ({"startup_limit_s": 85}, "startup_slow", "conditional", "88 s"),
        ({"startup_limit_s": 80}, "startup_slow", "insufficient", "88 s"),
        ({"cores": 24, "tokeniser_tokens_per_s": 1_000}, "tokenising_short", "insufficient", "36 cores"),
        ({"cores": 24, "arrival_window_s": 0.1}, "tokenising_short", "conditional", "26 cores"),
        ({"server": "dgx-h100", "ram_gb": 4_096}, "ram_over_limit", "insufficient", "Choose"),
        ({"server": "dgx-h100", "gpus_per_machine": 10}, "gpus_over_limit", "insufficient", "at most 8"),
        ({"gpus_per_machine": 4, "machines": 1}, "machines_short", "insufficient", "State 2 machines"),
        ({"server": "dgx-h200"}, "chip_not_offered", "insufficient", "Choose"),
        ({"server": "dgx-h100", "rack_kw": 8}, "rack_power_short", "insufficient", "11 kW"),
        ({"server": "xe9680", "rack_kw": 8}, "rack_power_short", "conditional", "11 kW"),
    ],
)
def test_a_shortfall_is_a_result_with_its_fix(host, code, state, fix):
    finding = found(served(**host))[code]
    assert finding.state == state
    assert fix in finding.fix


def test_an_unknown_limit_is_conditional_until_it_is_stated():
    summary = served(server="sr680a-v3")
    assert summary.states["host"] == "conditional"
    assert {"host.ram_gb", "host.cores", "host.storage_gb"} <= {question.field for question in summary.questions}
    assert served(server="sr680a-v3", ram_gb=1_024, cores=64, storage_gb=3_840).states["host"] == "feasible"


def test_an_uneven_split_over_sockets_prompts_a_review():
    assert "socket_affinity" in found(served({**SMALL, "replicas": 3}, server="sr675-v3"))
    assert "socket_affinity" not in found(served({**SMALL, "replicas": 4}, server="sr675-v3"))


@pytest.mark.parametrize(
    ("server", "chip", "machines"),
    [("sr650-v3", "l40s", 4), ("sr650-v4", "l40s", 5), ("sr650-v4", "l4", 1), ("sys-420gp-tnr", "l40s", 1)],
)
def test_replicas_are_placed_by_the_servers_own_gpu_count(server, chip, machines):
    summary = served({**SMALL, "chip": chip, "replicas": 10}, server=server)
    assert (value(summary, "host.machines"), ordered(summary)["gpu"]) == (machines, 10)
    assert "fabric_switch" not in ordered(summary)


def test_a_replica_is_planned_for_the_stated_server():
    serving = {"model": SERVING["model"], "chip": "l40s", "users": 16}
    summary = served(serving, server="sr650-v3")
    assert (summary.sheets["serving"].gpus, value(summary, "serving_plan.nodes")) == (
        ordered(summary)["gpu"],
        ordered(summary)["server"],
    )
    assert ordered(summary)["gpu"] == 3 * value(summary, "host.machines") >= 141.107 / 48
    assert ordered(summary)["fabric_switch"] >= 1


@pytest.mark.parametrize(("server", "each"), [("sr650-v4", 2), ("sys-420gp-tnr", 10)])
def test_a_spare_server_is_one_of_the_chosen_size(server, each):
    serving = {**SMALL, "users": 2_000}
    needed = value(served(serving), "serving_plan.replicas")
    summary = served({**serving, "redundancy": "server"}, server=server)
    assert needed <= ordered(summary)["gpu"] - min(each, value(summary, "host.gpus")) < needed + each


def test_training_is_planned_for_the_stated_server():
    summary = sized(cluster(2, "l40s", server="r760xa"))
    assert [value(summary, key) for key in ("training.per_node", "training.nodes", "host.machines")] == [4, 4, 4]


def test_a_plan_that_the_stated_server_cannot_hold_is_offered_a_larger_one():
    summary = served({"model": SERVING["model"], "chip": "l40s", "users": 16, "engine": {"tp": 8}}, server="sr650-v3")
    assert summary.states["serving"] == "insufficient"
    assert list(found(summary)["serving_short"].changes) == ["host.server"]


def test_pairs_of_gpus_suit_a_server_with_three_slots():
    summary = served({**SMALL, "replicas": 3, "engine": {"tp": 2}}, server="sr650-v3")
    assert summary.states["serving"] != "insufficient"
    assert value(summary, "serving_plan.nodes") == value(summary, "host.machines") == 3


def test_a_described_server_is_checked_and_its_power_estimated():
    summary = sized({"serving": SERVING, "custom_servers": [OWN], "host": {"server": "box"}})
    assert value(summary, "host.machines") == 2
    assert (value(summary, "host.server_kw"), summary.lines["host.server_kw"].basis) == (approx(5.98), "to_confirm")
    assert "RAM, cores and local storage" in found(summary)["ram_unknown"].text and "power_estimated" in found(summary)


def test_the_power_estimate_covers_each_published_maximum_within_eight_percent():
    catalog = builtin_catalog()
    published = [server for server in catalog.servers.values() if server.power_kw and server.max_gpus == 8]
    assert len(published) == 5
    for server in published:
        assert 1 - 1e-9 <= estimated_kw(8, catalog.chips[server.chips].power_w) / server.power_kw <= 1.08


@pytest.mark.parametrize("chip", builtin_catalog().chips)
def test_the_suggested_server_takes_the_chip_or_none_is_named(chip):
    catalog, summary = builtin_catalog(), served({**SMALL, "chip": chip})
    taking = {id for id, server in catalog.servers.items() if chip in server.gpus_by_chip}
    server = row_of(summary, "server")
    assert server.item in taking if taking else server.code is None and summary.states["host"] != "feasible"


def test_training_alone_and_beside_serving():
    alone = sized(cluster(3, server="dgx-h100"))
    assert (value(alone, "host.machines"), value(alone, "host.ram_needed_gb")) == (3, 32 + 14 + 16)
    both = sized({**cluster(3, training={"server": "dgx-h100"}), "serving": SMALL})
    assert (value(both, "host.machines"), value(both, "host.training.machines")) == (1, 3)
    assert [service["id"] for service in both.to_dict()["services"]] == ["serving", "training"]


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"host": {}}, "host: got a host with nothing to run"),
        ({"serving": SMALL, "host": {"server": "dgx-h10"}}, "host.server: .* Did you mean dgx-h100"),
        ({"serving": SMALL, "host": {"training": {"server": "x"}}}, "host.training.server: "),
        ({"serving": SMALL, "host": {"software": ["nvaye"]}}, "host.software: .* Did you mean nvaie"),
        ({"serving": SMALL, "host": {"currency": "euros"}}, "host.currency: .*three-letter"),
        ({"custom_servers": [{**OWN, "chips": "h200:0"}]}, "custom_servers.0.chips: "),
        ({"custom_servers": [{**OWN, "link": "javascript:alert(1)"}]}, "custom_servers.0.link: .*https"),
    ],
)
def test_bad_input_names_its_field(scenario, message):
    with pytest.raises(nodehour.InputError, match=message):
        nodehour.size(scenario)


@pytest.mark.parametrize(
    ("host", "code", "has"),
    [
        ({"software_ram_gb": 3_000}, "ram_short", "2 TB"),
        ({"software_ram_gb": 1_500}, "ram_short_while_loading", "2 TB"),
        ({"ram_gb": 32}, "ram_short", "32 GB"),
    ],
)
def test_a_finding_gives_the_servers_ram_as_it_is_sold_and_stated_ram_as_stated(host, code, has):
    training = {"parameters": 70e9, "tokens": 1e9, "gpus": 8, "method": "lora", "stack": "eager"}
    assert found(sized({"training": training, "host": {"server": "dgx-h100", **host}}))[code].text.endswith(
        f"each machine has {has}."
    )


@pytest.mark.parametrize(("chip", "named", "sold_gb"), [("mi325x", "1.5 TB", 1_536), ("h20", "1,088 GB", 1_088)])
def test_the_ram_to_confirm_is_named_as_it_is_sold(chip, named, sold_gb):
    summary = sized({"serving": {"model": "deepseek-ai/DeepSeek-V3", "chip": chip, "users": 500}, "host": {}})
    finding = found(summary)["ram_unknown"]
    assert f"takes {named} of RAM" in finding.fix and str(sold_gb) in str(finding.changes)
