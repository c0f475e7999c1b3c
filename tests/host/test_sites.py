"""A deal at several sites: what each is sized for, what a loss leaves, and totals that are the sum of the sites."""

import pytest

import nodehour
from nodehour.explore.exploration import explore
from nodehour.proposal.story import story_of
from nodehour.scenario.dotted import with_changes
from nodehour.sizing.sized import work_out
from nodehour.workload import WorkloadId
from tests.host.deals import found, sized, value

L70 = "meta-llama/Llama-3.3-70B-Instruct"
CHAT = {"name": "chat", "model": L70, "chip": "h200", "preset": "chat", "requests_per_s": 24}
BATCH = {"name": "batch", "model": L70, "chip": "h200", "preset": "batch", "input_tokens_per_day": 1e9}
RUN = {"parameters": 7e9, "tokens": 1e11, "gpus": 16}
RATES = {"rates": [{"chip": "h200", "per_gpu_hour": 3}]}


def at(names="AB", serving=CHAT, **sites):
    return {"serving": serving, "host": {}, "sites": {"locations": [{"name": name} for name in names], **sites}}


def gpus_alone(**demand):
    return work_out({"serving": CHAT | demand}).order.gpus


def gpus_by_site(scenario):
    return [sum(group.gpus_in_use for group in site.groups) for site in work_out(scenario).estate.sites]


def said(scenario):
    return [str(loss) for loss in work_out(scenario).order.losses]


@pytest.mark.parametrize(
    ("names", "sites", "rates"),
    [
        ("AB", {}, [24, 24]),
        ("AB", {"surviving_share": 0.75}, [18, 18]),
        ("AB", {"surviving_share": 0}, [12, 12]),
        ("ABC", {}, [12, 12, 12]),
        ("ABC", {"surviving_share": 0.5}, [8, 8, 8]),
        ("AB", {"mode": "standby", "surviving_share": 0.25}, [24, 6]),
        ("ABC", {"mode": "standby"}, [24, 24, 24]),
    ],
)
def test_each_site_has_the_gpus_of_a_deal_with_its_load_alone(names, sites, rates):
    scenario = at(names, **sites)
    assert gpus_by_site(scenario) == [gpus_alone(requests_per_s=rate) for rate in rates]
    assert all(loss.is_survived for loss in work_out(scenario).order.losses)


@pytest.mark.parametrize("staff", [110, 1_010, 2_010])
def test_a_site_has_its_share_of_users_that_were_rounded_up(staff):
    scenario = at(serving=CHAT | {"requests_per_s": None, "staff": staff, "staff_rule": "light"}, surviving_share=0.9)
    (chat,) = work_out(scenario).workloads.values()
    assert chat.plan.load.users >= 0.9 * chat.service.load.users


def test_shared_uses_and_borrowed_replicas_are_in_the_headline_and_the_sentences():
    nightly = {"name": "batch", "model": L70, "chip": "h200", "documents_per_night": 5_000}
    uses = [CHAT, CHAT | {"name": "mail", "requests_per_s": 0.1}, nightly]
    scenario = at(serving=uses) | {"share_replicas": True}
    assert said(scenario)[0] == "Lose A: chat and mail continue, batch pauses."
    summary = nodehour.size(scenario)
    assert summary.sheets["host"].answer.startswith("3 workloads on Llama 3.3 70B take ")
    assert value(summary, "deal.gpus") == value(summary, "serving_sites.gpus") == sum(gpus_by_site(scenario))
    assert value(summary, "sites.jobs_at") == "A"


def test_the_headline_names_the_model_and_the_buyers_figure():
    staff = CHAT | {"requests_per_s": None, "staff": 2_000}
    for scenario in ({"serving": staff, "host": {}}, at(serving=staff)):
        assert sized(scenario).sheets["host"].answer.startswith("Serving Llama 3.3 70B to 2,000 staff takes ")
    assert (
        sized({"training": RUN, "host": {}})
        .sheets["host"]
        .answer.startswith("Training a 7B model on 100B tokens takes ")
    )


def test_the_proposal_draws_only_the_gpus_that_are_in_use():
    story = story_of(explore(at(serving=CHAT | {"replicas": 10, "engine": {"tp": 2}})), to_confirm=())
    assert [sum(machine.in_use for machine in each.drawn) for each in story.machines] == [10, 10]


def test_a_small_load_takes_a_whole_replica_at_each_site():
    assert gpus_by_site(at("ABC", CHAT | {"requests_per_s": 0.01})) == [gpus_alone(requests_per_s=0.01)] * 3


def test_what_survives_is_the_most_that_the_other_sites_gpus_carry():
    scenario = at(mode="standby", surviving_share=0.3)
    first, second = work_out(scenario).order.losses
    ((_, _, times),), replica = first.survivals, sized(scenario).lines["serving_plan.gpus_per_replica"].value
    standby = {"gpus": gpus_by_site(scenario)[1], "engine": {"tp": replica}}
    carries = [
        work_out({"serving": CHAT | standby | {"requests_per_s": 24 * times * margin}}).workloads[first.survivals[0][0]]
        for margin in (0.99, 1.01)
    ]
    assert [each.plan.meets_targets for each in carries] == [True, False]
    assert 0.3 <= times < 1
    assert (str(first), str(second)) == (
        f"Lose A: chat continues at {int(100 * times)}% of its peak.",
        "Lose B: chat continues.",
    )


def test_training_and_batch_work_run_at_one_site():
    scenario = at(serving=[CHAT, BATCH])
    chat, batch = gpus_alone(), work_out({"serving": BATCH}).order.gpus
    assert gpus_by_site(scenario) == [chat + batch, chat]
    assert said(scenario) == ["Lose A: chat continues, batch pauses.", "Lose B: chat and batch continue."]
    moved = {**at(serving=[CHAT, BATCH], jobs_at="b"), "training": RUN}
    assert gpus_by_site(moved) == [chat, chat + batch + 16]
    assert said(moved)[1] == "Lose B: chat continues, training and batch pause."


def test_a_site_with_nothing_to_run_has_no_machines():
    summary = sized({**at(jobs_at="B"), "serving": None, "training": RUN})
    assert "A has no machines, since nothing runs there." in summary.sheets["host"].comparisons
    assert list(summary.bom.by_site) == ["B"]


@pytest.mark.parametrize(
    ("stated", "sites", "dealt"),
    [(12, {}, [6, 6]), (6, {}, [4, 2]), (24, {"mode": "standby", "surviving_share": 0.5}, [16, 8])],
)
def test_stated_gpus_are_dealt_among_the_sites_and_not_multiplied(stated, sites, dealt):
    scenario = at(serving=CHAT | {"gpus": stated, "engine": {"tp": 2}}, **sites)
    assert gpus_by_site(scenario) == dealt
    assert value(sized(scenario), "serving.gpus") == work_out(scenario).order.gpus == stated


def test_gpus_that_are_enough_together_but_not_after_a_loss_are_insufficient():
    serving = CHAT | {"gpus": gpus_alone(confidence="cautious") // 2}
    scenario = at(serving=serving | {"requests_per_s": 60})
    summary = sized(scenario)
    assert summary.states["serving"] == "insufficient"
    assert not any(loss.is_survived for loss in work_out(scenario).order.losses)
    mended = with_changes(scenario, summary.findings[0].changes)
    assert all(loss.is_survived for loss in work_out(mended).order.losses)


def test_the_stated_demand_and_its_tokens_are_not_divided_or_doubled():
    for demand in ({"staff": 9_000}, {"users": 400}, {"input_tokens_per_day": 4e9}):
        serving = CHAT | {"requests_per_s": None} | demand
        alone, split = {"serving": serving}, at(serving=serving, surviving_share=0.5)
        ((name, amount),) = demand.items()
        assert (
            value(sized(split), f"serving.{name}") == amount == 2 * value(sized(split), f"serving_sites.first.{name}")
        )
        one, two = (work_out(each).order.services[0].monthly_tokens.tokens_out.value for each in (alone, split))
        assert two == pytest.approx(one, rel=0.1 if name == "users" else 1e-9)


def test_each_site_fills_racks_to_its_own_power_and_a_fix_mends_only_that_site():
    scenario = at(serving=CHAT | {"replicas": 24, "engine": {"tp": 2}}) | {"host": {"server": "dgx-h200"}}
    scenario["sites"]["locations"] = [{"name": "A", "rack_kw": 40}, {"name": "B", "rack_kw": 8}]
    summary = sized(scenario)
    assert (value(summary, "host.servers_per_rack"), value(summary, "site/2/host.servers_per_rack")) == (3, 1)
    short = found(summary)["rack_power_short"]
    assert short.text.startswith("At B: ") and short.changes == {"sites.locations.1.rack_kw": 11}


def test_options_and_margins_count_every_site():
    pricing = {**RATES, "sell_per_million_in": 1, "sell_per_million_out": 3}
    one, two = ({**each, "pricing": pricing} for each in ({"serving": CHAT}, at()))
    costs = [
        min(each.cost for each in explore(deal).options(WorkloadId("serving", "chat")).found if each.cost)
        for deal in (one, two)
    ]
    assert costs[1] == pytest.approx(2 * costs[0])
    key = "serving_cost.break_even_share"
    assert value(sized(two), key) == pytest.approx(2 * value(sized(one), key))


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (at("A"), "sites.locations: got a list of 1; accepted: 2 to 6 sites"),
        (at("Aa"), "sites.locations: got 'a' twice"),
        (at(jobs_at="C"), "sites.jobs_at: got 'C'; accepted: one of A, B"),
        (at(mode="standby", surviving_share=0), "sites.surviving_share: got 0%"),
        (at(serving=CHAT | {"replicas": 1}), "serving.replicas: got 1; accepted: at least 2"),
    ],
)
def test_bad_sites_are_refused_by_name(scenario, message):
    with pytest.raises(nodehour.InputError, match=message):
        nodehour.size(scenario)
