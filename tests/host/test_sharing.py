import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour.host.packing import packing_for
from nodehour.workload import Placement
from tests.host.deals import SMALL, found, ordered, pool_of, sized, value
from tests.strategies import counts


def pool(replicas, gpus, most=None, size=8, covered=False):
    return pool_of("h200", Placement(replicas, gpus, size), most_replicas_per_machine=most, needs_site_spares=covered)


@st.composite
def pools(draw):
    size = draw(st.integers(1, 10))
    limits = st.none() | st.integers(1, 4)
    each = st.builds(pool, counts(1, 1e7), st.integers(1, size), limits, st.just(size))
    return draw(st.lists(each, min_size=2, max_size=12))


@given(pools())
def test_every_replica_is_placed_within_its_limits_on_no_more_machines_than_apart(pools):
    size = pools[0].placement.gpus_per_machine
    packing = packing_for(pools, size)
    assert sum(each.placement.gpus for each in pools) / size <= packing.machines <= sum(each.machines for each in pools)
    for mix in packing.mixes:
        held = list(zip(mix.replicas, pools, strict=True))
        assert sum(count * each.placement.gpus_per_replica for count, each in held) <= size
        assert all(count <= (each.most_replicas_per_machine or size) for count, each in held)
    for place, each in enumerate(pools):
        assert sum(mix.machines * mix.replicas[place] for mix in packing.mixes) == each.placement.replicas


@given(st.lists(st.tuples(st.integers(1, 200), st.sampled_from([1, 2, 4, 8])), min_size=2, max_size=6))
def test_the_loss_of_any_shared_machine_is_covered_by_at_most_one_more(shapes):
    plain = packing_for([pool(*shape) for shape in shapes], 8)
    covered = packing_for([pool(*shape, covered=True) for shape in shapes], 8)
    assert covered.machines <= plain.machines + 1
    for lost in covered.mixes:
        left = (each.placement.replicas - held for each, held in zip(covered.pools, lost.replicas, strict=True))
        to_restart = sum(max(0, needed - there) * gpus for (needed, gpus), there in zip(shapes, left, strict=True))
        assert to_restart <= covered.standby_gpus


@pytest.mark.parametrize(
    ("workloads", "machines"),
    [
        ([(1, 4, None), (1, 2, None), (2, 1, None)], 1),
        ([(2, 5, None), (1, 6, None)], 3),  # 16 GPUs, but no two of these fit one machine
        ([(2, 4, None), (2, 1, 1)], 2),
        ([(3, 1, 1), (1, 1, None)], 3),
    ],
)
def test_packings_on_machines_of_eight(workloads, machines):
    assert packing_for([pool(*each) for each in workloads], 8).machines == machines


def test_only_new_gpus_of_one_chip_in_machines_of_one_size_are_pooled():
    stated = {
        "a": {},
        "other chip": {"chip": "h200"},
        "spread": {"redundancy": "server"},
        "owned": {"gpus": 2},
        "smaller": {"gpus_per_machine": 4},
    }
    serving = [{"name": name, "parameters": 8e9, "users": 10, **more} for name, more in stated.items()]
    shared, apart = (
        sized({"serving": serving, "share_machines": share, "host": {}}).sheets["host"].tables["pools"]()
        for share in (True, False)
    )
    assert [each["titles"] for each in shared] == [["a", "spread"], ["other chip"], ["owned"], ["smaller"]]
    assert shared[0]["machines"] == 2
    assert [each["machines"] for each in apart] == [1, 1, 2, 1, 1]


def two_that_survive_a_server(tp, share=True):
    each = {**SMALL, "chip": "h200", "engine": {"tp": tp}, "redundancy": "server"}
    pricing = {"rates": [{"chip": "h200", "per_gpu_hour": 2}]}
    return sized({"serving": [each, {**each, "name": "Code"}], "share_machines": share, "host": {}, "pricing": pricing})


def test_two_full_machines_share_one_spare_server_and_the_order_pays_for_it():
    assert ordered(two_that_survive_a_server(8, share=False))["server"] == 4
    summary = two_that_survive_a_server(8)
    assert ordered(summary)["server"] == value(summary, "deal.nodes") == 3
    assert (value(summary, "deal.gpus"), value(summary, "deal.serving_per_month")) == (24, 24 * 730 * 2)
    standby = found(summary)["spare_stands_by"]
    assert (standby.state, standby.changes) == ("conditional", {"share_machines": None})
    assert (
        summary.lines["Code/serving.redundancy"].value == summary.lines["serving.redundancy"].value == "A whole server"
    )


def test_spares_run_where_that_takes_no_more_machines():
    summary = two_that_survive_a_server(1)
    assert (ordered(summary)["server"], value(summary, "deal.gpus")) == (2, 4)
    assert found(summary)["site_spares"].text.startswith("Spare replicas run on 2 GPUs")


def test_replicas_that_span_machines_keep_spares_of_their_own():
    shared, apart = two_that_survive_a_server(16), two_that_survive_a_server(16, share=False)
    assert "site_spares" not in found(shared)
    assert value(shared, "serving_plan.gpus") == value(apart, "serving_plan.gpus") == 32
