"""Software's dependencies, minimums and licences, against its vendors' rules."""

import pytest
from pytest import approx

from tests.host.deals import SERVING, SMALL, cluster, found, served, sized, value


def licences(summary):
    return {row.item or "included": row.quantity or row.included for row in summary.bom.rows if row.kind == "licence"}


@pytest.mark.parametrize("name", ["vcenter-small", "nvaie", "base-command", "openshift-control-plane"])
def test_licences_and_management_take_nothing_from_inference(name):
    plain, summary = served(), served(software=[name])
    assert all(summary.lines[key] == plain.lines[key] for key in ("host.ram_needed_gb", "host.cores_needed"))


@pytest.mark.parametrize(("smt", "cores"), [(1, 20), (2, 10)])
def test_dependencies_come_once_and_smt_turns_only_software_into_cores(smt, cores):
    # OpenShift AI 8 CPUs and 32 GiB, ODF 10 and 24 GiB, and their one worker 2 and 8 GB.
    plain, summary = served(machines=3), served(machines=3, smt=smt, software=["openshift-ai", "odf"])
    assert value(summary, "host.cores_needed") - value(plain, "host.cores_needed") == cores
    assert value(summary, "host.ram_needed_gb") - value(plain, "host.ram_needed_gb") == approx(56 * 2**30 / 1e9 + 8)
    services = {service["id"]: service for service in summary.to_dict()["services"]}
    assert not services["openshift-control-plane"]["on_gpu_machines"]
    assert services["openshift-control-plane"]["requirements"]["nodes"] == 3
    assert "nodes_short" not in found(summary)


@pytest.mark.parametrize(
    ("host", "code", "state"),
    [
        ({"software": ["odf"], "machines": 2}, "nodes_short", "insufficient"),
        ({"software": ["openshift-ai"]}, "nodes_short", "insufficient"),
        ({"software": ["vcenter-tiny"], "machines": 11}, "nodes_over_limit", "insufficient"),
        ({"software": ["rhel-ai"], "storage_gb": 1_000}, "storage_short", "insufficient"),
        ({"software": ["openshift-ai-sno"], "cores": 24, "smt": 1}, "logical_cpus_short", "insufficient"),
        ({"software": ["openshift-ai-sno"]}, "software_condition", "conditional"),
        ({"software": ["nim"]}, "software_unsized", "conditional"),
        ({"software": ["odf", "odf-lean"]}, "software_twice", "conditional"),
        ({"software": ["nvaie-included"]}, "licence_not_included", "insufficient"),
    ],
)
def test_minimums_and_conditions(host, code, state):
    assert found(served(**host))[code].state == state


def test_each_licence_counts_by_its_own_metric():
    chosen = ["nim", "nvaie-3y", "odf", "redhat-ai-accelerator", "xclarity-one"]
    assert licences(sized(cluster(3, server="dgx-h100", software=chosen))) == {
        "nvaie-3y": 24,
        "redhat-ai-accelerator": 24,
        "xclarity-one": 3,
        "odf-licence": 3 * 112 // 2,
        "openshift": 3,
    }


def test_socket_pairs_stack_beyond_128_cores():
    assert licences(served(server="sr685a-v3", cores=192, software=["openshift"])) == {"openshift": 2}


def test_a_licence_that_comes_with_a_card_is_not_charged_again():
    deal = {**cluster(2, software=["nvaie"]), "serving": {**SMALL, "chip": "h200-nvl", "replicas": 2}}
    assert licences(sized(deal)) == {"included": 2, "nvaie": 16}


def test_nvidias_software_is_not_ordered_for_other_gpus():
    summary = served({**SERVING, "chip": "mi300x"}, software=["nvaie"])
    assert not licences(summary)
    assert found(summary)["software_wrong_chip"].state == "insufficient"
