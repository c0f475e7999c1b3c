"""The changes that the host's findings offer."""

import pytest

from tests.host.deals import SERVING, cluster, found, served, sized


@pytest.mark.parametrize(
    ("chip", "software", "code", "after"),
    [
        ("mi300x", ["nvaie", "slurm", "nvaie-3y"], "software_wrong_chip", ["slurm"]),
        ("h100-sxm", ["nvaie", "nvaie-3y"], "software_twice", ["nvaie"]),
        ("h100-sxm", ["nvaie-included"], "licence_not_included", ["nvaie"]),
        ("mi300x", ["nim"], "software_wrong_chip", None),
    ],
)
def test_software_is_removed_or_takes_another_edition(chip, software, code, after):
    assert found(served({**SERVING, "chip": chip}, software=software))[code].changes == {"host.software": after}


def test_a_workload_with_no_machines_of_its_own_gets_an_entry_beside_the_others():
    servings, mail = (
        [SERVING, *({**SERVING, "name": name} for name in ("Mail", "Code"))],
        {"name": "Mail", "ram_gb": 512},
    )
    summary = served(servings, server="sr680a-v3", ram_gb=1_024, workloads=[mail])
    kept, added = found(summary)["ram_unknown"].changes["host.workloads"]
    assert (kept, added["name"], added.keys()) == (mail, "Code", {"name", "ram_gb", "cores", "storage_gb"})


def test_a_fix_for_several_sets_of_machines_names_each():
    host = {"ram_gb": 128, "training": {"machines": 1}}
    finding = found(sized({**cluster(2, **host), "serving": SERVING}))["ram_short"]
    assert finding.fix == "Fit at least 191 GB of RAM. Training machines: State 2 machines."
    assert finding.changes == {"host.ram_gb": 191, "host.training.machines": 2}


def test_a_quantity_below_the_sized_one_is_put_back_and_its_price_kept():
    server = next(row.id for row in sized(cluster(3)).bom.rows if row.kind == "server")
    summary = sized(cluster(3, overrides=[{"row": server, "quantity": 1, "unit_price": 9}]))
    assert found(summary)["quantity_below_sized"].changes == {"host.overrides.0.quantity": None}
