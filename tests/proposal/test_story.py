"""What the proposal tells a buyer, and what it keeps from them."""

import re
import shlex
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.own_files import with_files
from nodehour.catalog.paths import ROOT
from nodehour.draft.address import link_query, open_address
from nodehour.draft.editing import Draft
from nodehour.draft.proposing import proposed, sending_of
from nodehour.explore.exploration import explore
from nodehour.proposal import sections
from nodehour.proposal.story import Sending, story_of
from nodehour.scenario import read_scenario
from nodehour.workload import WorkloadId
from tests import strategies
from tests.proposal.deals import CHAT, CODE, ONE, PRICES, RUN, THREE
from tests.serving.test_techniques import SPLIT

SECTIONS = ("opening", "offer", "machines", "to_confirm", "accuracy", "acceptance", "terms")


def story(scenario, **options):
    return story_of(explore(scenario), **options)


def blocks(told):
    return [block for name in SECTIONS for block in getattr(sections, name)(told)]


def amounts(told):
    return {each.label: each.amount for each in told.totals}


def test_it_opens_with_the_model_the_headcount_and_the_purchase_price():
    told = story(ONE)
    lead, figures = sections.opening(told)
    assert lead.text == f"We propose {told.gpus} H200 GPUs to serve Llama 3.3 70B to 2,000 staff."
    assert ("Purchase price", "USD 320,000") in [(each.label, each.value) for each in figures.items]
    assert amounts(told)["Rent per month"] == told.gpus * 730 * 3
    assert told.totals[0].covers.startswith("8 GPUs with their share")
    assert "SupplierCo" not in repr(told)


def test_a_total_that_lacks_a_part_says_so_and_heads_nothing():
    partly = {
        "serving": [CHAT, {**CODE, "chip": "b200"}],
        "host": {"extra_rows": [{"description": "Fitting", "unit_price": 500}]},
        "pricing": {"rates": PRICES["rates"]},
    }
    totals = story(partly).totals
    assert [each.label for each in totals] == ["Priced part of the bill", "Rent per month, in part"]
    assert all(each.covers.startswith("Incomplete") and not each.is_headline for each in totals)
    assert "no price for Code" in totals[1].covers


def test_gpus_that_the_buyer_owns_are_not_offered_at_a_price():
    told = story({"serving": {**CODE, "gpus": 16}, "pricing": PRICES})
    lead, figures = sections.opening(told)
    assert "your own 16 H200 GPUs" in lead.text and "USD" not in repr(figures)
    assert told.totals and all("already own" in each.covers for each in told.totals)


def test_a_target_throughput_is_shared_among_the_replicas():
    explored = explore({"serving": {"parameters": 70e9, "target_tokens_per_s": 5_000}})
    (deployment,), (test,) = explored.deployments.values(), story_of(explored).acceptance
    assert test.marks[-1].limit * deployment.placement.replicas == 5_000


def test_with_no_host_it_names_no_server_and_with_no_prices_no_sum():
    told = story({"serving": CHAT})
    assert (told.totals, told.bom.rows, told.footprint) == ([], (), None)
    assert [(each.server, each.gpus) for each in told.machines] == [("", told.gpus)]
    assert "USD" not in repr(blocks(told))


def test_a_shortfall_comes_before_the_figures_and_nothing_is_proposed():
    lead, callout, *_ = sections.opening(story({"training": {**RUN, "gpus": 8}}))
    assert "falls short" in lead.text and "propose" not in lead.text
    assert callout.state == "insufficient"


def test_a_starting_shape_is_not_called_a_sizing():
    told = story({"serving": {"parameters": 8e9}})
    assert "as a start" in next(sections.opening(told)).text and not told.acceptance


@settings(max_examples=15)
@given(
    st.fixed_dictionaries({"training": strategies.trainings}, optional={"host": strategies.hosts})
    | st.fixed_dictionaries({"serving": strategies.servings}, optional={"host": strategies.hosts})
)
def test_every_condition_is_told_and_no_advice_and_the_picture_adds_up(scenario):
    explored = explore(scenario)
    told = story_of(explored)
    callouts = [each.text for each in blocks(told) if type(each).__name__ == "Callout"]
    for finding in explored.reports.summary().findings:
        if finding.state != "feasible":
            assert any(each.endswith(finding.text) for each in callouts)
        assert not finding.advice or not any(finding.advice in each for each in callouts)
    assert told.falls_short == ("insufficient" in explored.reports.summary().states.values())
    for each in told.machines:
        if len(each.drawn) == each.machines and not told.falls_short:
            assert tuple(map(sum, zip(*each.drawn, strict=True))) == (each.gpus, each.gpus_in_use)


def test_one_workload_with_no_price_opens_on_its_predicted_speeds():
    told = story({"serving": {"model": "google/gemma-3-27b-it", "users": 20, "preset": "chat"}})
    gpus, first_token, speed = sections.key_figures(told).items
    assert [gpus.label, first_token.label, speed.label] == ["GPUs", "First token, mean", "Speed per user, mean"]
    assert speed.beneath == f"likely {told.acceptance[0].marks[1].predicted}"
    assert "Gemma 3 27B" in told.needs[0].purpose


def test_remarks_to_the_seller_stay_out():
    remarks = {each.code: each.text for each in nodehour.size({"serving": CODE}).findings}
    said = repr(blocks(story({"serving": CODE})))
    assert remarks["serving.count_unconfirmed"] in said
    assert remarks["serving.target_near_limit"] not in said and remarks["serving.differs_from_desk"] not in said


def test_the_three_assumptions_are_of_the_workload_that_they_move_most():
    asked = story({"serving": [{**CHAT, "name": "Chat"}, {**CODE, "users": 4_000}]}).to_confirm
    assert [each.workload.name for each in asked] == ["Code"] * 3
    prompt = next(each for each in asked if each.name == "prompt_tokens")
    doubled = nodehour.size({"serving": {**CODE, "users": 4_000, "prompt_tokens": 2_000}}).sheets["serving"].gpus
    assert (prompt.assumed, prompt.is_stated, prompt.otherwise[-1]) == ("1,000 tokens", False, f"2,000: {doubled} GPUs")


def test_the_acceptance_marks_are_those_that_meet_the_request():
    told = story(THREE)
    training, _, code = told.acceptance
    gpus = next(each.gpus_proposed for each in told.machines if each.purpose == "Training")
    assert training.marks[0].limit == pytest.approx(300e9 * 1.15 / (gpus * 6 * 7 * 86_400))
    assert [(each.limit, each.is_ceiling) for each in code.marks] == [(30, False)]
    printed = [each.text for each in sections.acceptance(told) if getattr(each, "style", "") == "code"][-1]
    assert shlex.split(printed.replace("\\\n", "")) == shlex.split(code.command.replace("\\\n", ""))
    assert max(map(len, printed.splitlines())) < 105


def test_stages_are_listed_and_share_the_time_allowed():
    stages = [{**RUN, "gap_days": 2}, {"name": "DPO", "objective": "dpo", "pairs": 200_000, "repeats": 2}]
    told = story({"training": stages})
    assert told.needs[0].purpose == "train a 13B model in 2 stages"
    assert told.needs[0].details[1] == "DPO: 200,000 pairs, 2 times"
    assert sum(each.limit for each in told.acceptance[0].marks) == pytest.approx((6 * 7 - 2) * 24)
    first_stage = sections.key_figures(told).items[1]
    assert first_stage.value == f"{told.acceptance[0].marks[0].predicted.value / 24:.0f} days"
    tokens = next(each for each in told.to_confirm if each.name == "tokens")
    longer = nodehour.size({"training": [{**stages[0], "tokens": 375e9}, stages[1]]}).sheets["training"].gpus
    assert len(told.to_confirm) == 3 and tokens.otherwise[-1] == f"375B: {longer} GPUs"


def test_a_disaggregated_service_counts_both_pools_and_is_tested_whole():
    told = story({"serving": SPLIT}, to_confirm=[])
    gpus = nodehour.size({"serving": SPLIT}).sheets["serving"].gpus
    assert sum(each.gpus_in_use for each in told.machines) == told.gpus == gpus
    assert f"pools together on {gpus:,} H200 GPUs with 6,000 users" in told.acceptance[0].method
    assert "disaggregation or speculation" in repr(list(sections.accuracy(told)))


def test_the_error_told_is_the_one_published_and_includes_rl_where_there_is_some():
    rl = story({"training": [RUN, {"name": "RL", "objective": "grpo"}]}, to_confirm=[])
    said = repr(list(sections.accuracy(rl)))
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    runs, median, tail = re.search(r"An RL step \| (\d+) \| \d+ \| (\d+%) \| (\d+%)", readme).groups()
    assert re.search(f"Over {runs} public runs of reinforcement learning, [^.]* {median} [^.]* {tail}", said)
    assert "public training runs" in said and "serving" not in said


def test_it_is_valid_for_30_days_or_as_stated_and_says_when_it_has_lapsed():
    def of(**proposal):
        return story({"serving": CHAT, "proposal": proposal}, to_confirm=[])

    assert of(date="2090-01-15").valid_until == date(2090, 2, 14)
    assert of(valid_until="2090-03-01").valid_until == date(2090, 3, 1)
    assert "lapsed on 31 Jan 2020" in repr(of(date="2020-01-01").conditions)
    assert "lapsed" not in repr(of().conditions)
    with pytest.raises(nodehour.InputError, match=r"^proposal\.valid_until: got 2090-01-14"):
        of(date="2090-01-15", valid_until="2090-01-14")


def test_a_links_validity_runs_from_the_day_it_was_made():
    sent = date.today() - timedelta(10)
    told = story({"training": RUN}, sending=Sending(sent, 16, is_changed=False))
    assert (told.dated, told.valid_until) == (sent, sent + timedelta(30))
    assert "Sent: 16 GPUs; now: 24." in repr(told.conditions)


def received(scenario, catalog=None, **ticks):
    seller, buyer = Draft(catalog), Draft(catalog)
    seller.open(read_scenario(scenario))
    open_address(buyer, {"sent": link_query(seller, **ticks).removeprefix("sent=")})
    return seller, buyer


def test_a_link_without_prices_shows_none_from_the_servers_own_card():
    catalog = with_files(builtin_catalog(), {"rates.csv": b"chip,per_gpu_hour\nh100-sxm,2"})
    seller, buyer = received({"training": RUN}, catalog)
    assert amounts(story_of(proposed(seller))) == {"Rent for training": 24 * 1_008 * 2}
    assert not story_of(proposed(buyer)).totals
    _, trusted = received({"training": RUN}, catalog, with_prices=True)
    assert amounts(story_of(proposed(trusted))) == {"Rent for training": 24 * 1_008 * 2}


def test_a_buyers_change_reaches_its_own_workload_is_one_step_and_is_marked():
    _, buyer = received(THREE)
    assert sending_of(buyer)[::2] == (date.today(), False)
    before = buyer.stated
    buyer.edit_workload(WorkloadId("serving", "Code"), "prompt_tokens", 4_000)
    assert [each.get("prompt_tokens") for each in buyer.stated["serving"]] == [None, 4_000]
    assert "changed after this was sent" in repr(story_of(proposed(buyer), None, sending_of(buyer), []).conditions)
    buyer.undo()
    assert buyer.stated == before


def test_examples_stay_out():
    draft = Draft()
    assert proposed(draft) is None
    draft.include("serving")
    told = story_of(proposed(draft))
    assert [each.workload.kind for each in told.needs] == ["serving"] and not told.bom.rows


def test_stages_offer_a_utilisation_to_confirm_only_where_they_were_sized_on_one():
    def asked(**first):
        stages = [{"model": "Qwen/Qwen3-30B-A3B", "tokens": 4e12, "months": 3, **first}, {"name": "SFT", "tokens": 5e9}]
        return [each.name for each in story({"training": stages}).to_confirm]

    assert "utilisation" not in asked() and len(asked()) == 3
    assert "utilisation" in asked(utilisation=0.1)
