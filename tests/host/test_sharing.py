import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour.catalog import builtin_catalog
from nodehour.host.sharing import Tenant, groups_for, machines_in, pack
from nodehour.scenario.serving import Serving
from nodehour.serving.deployment import deploy
from nodehour.workload import Placement
from tests.strategies import counts


@st.composite
def tenants(draw):
    placements = st.builds(Placement, counts(1, 1e7), st.integers(1, 16), st.just(draw(st.integers(1, 10))))
    return draw(st.lists(st.builds(Tenant, placements, st.none() | st.integers(1, 4)), min_size=1, max_size=12))


@given(tenants())
def test_every_replica_is_placed_within_its_limits_on_no_more_machines_than_apart(tenants):
    loads, size = pack(tenants), tenants[0].placement.gpus_per_machine
    gpus = sum(tenant.placement.gpus for tenant in tenants)
    assert gpus / size <= machines_in(loads) <= sum(tenant.machines for tenant in tenants)
    for load in loads:
        held = list(zip(load.replicas, tenants, strict=True))
        assert sum(count * min(size, tenant.placement.gpus_per_replica) for count, tenant in held) <= size
        assert all(count <= (tenant.most_on_a_machine or size) for count, tenant in held)
    for index, tenant in enumerate(tenants):
        pieces = tenant.placement.replicas * math.ceil(tenant.placement.gpus_per_replica / size)
        assert sum(load.machines * load.replicas[index] for load in loads) == pieces


@pytest.mark.parametrize(
    ("workloads", "machines"),
    [
        ([(1, 4, None), (1, 2, None), (2, 1, None)], 1),
        ([(2, 5, None), (1, 6, None)], 3),  # 16 GPUs, but no two of these fit one machine
        ([(1, 12, None), (1, 4, None)], 3),
        ([(2, 4, None), (2, 1, 1)], 2),
        ([(3, 1, 1), (1, 1, None)], 3),
    ],
)
def test_packings_on_machines_of_eight(workloads, machines):
    assert machines_in(pack([Tenant(Placement(count, gpus, 8), most) for count, gpus, most in workloads])) == machines


def test_only_new_gpus_of_one_chip_in_machines_of_one_size_are_pooled():
    stated = {
        "a": {},
        "other chip": {"chip": "h200"},
        "spread": {"redundancy": "server"},
        "owned": {"gpus": 2},
        "smaller": {"gpus_per_machine": 4},
    }
    deployments = {
        key: deploy(Serving(parameters=8e9, users=10, **more), builtin_catalog()) for key, more in stated.items()
    }
    shared = groups_for(deployments, share=True)
    assert [group.keys for group in shared] == [("a", "spread"), ("other chip",), ("owned",), ("smaller",)]
    assert (shared[0].machines, sum(tenant.machines for tenant in shared[0].tenants)) == (2, 3)
    assert [group.machines for group in groups_for(deployments, share=False)] == [1, 1, 2, 1, 1]
