"""Documents per night, on GPUs that are idle then."""

import re

import pytest

import nodehour
from nodehour.explore.exploration import explore
from nodehour.proposal.story import story_of
from nodehour.scenario import read_scenario
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.scaling import with_demand_times
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import work_out
from tests.test_shared_replicas import MODEL, SMALL, deal
from tests.working import check_summary

CHAT = {"staff": 12_000, "preset": "chat"}


def batch(documents, **more):
    return {"documents_per_night": documents, "preset": "batch", **more}


def last(uses):
    return list(work_out(deal(uses)).workloads.values())[-1]


def test_alone_it_is_sized_for_the_rate_that_fills_its_window():
    work = last([batch(288_000)])
    same = nodehour.size({"serving": {**MODEL, "preset": "batch", "requests_per_s": 288_000 / 8 / 3_600}})
    assert work.gpus == same.sheets["serving"].gpus > 1
    assert 7 < work.hours_taken.value <= 8
    assert work.monthly_tokens.tokens_out.value == pytest.approx(288_000 * 300 * 730 / 24)


@pytest.mark.parametrize("share", [False, True])
def test_it_runs_on_idle_gpus_and_adds_none(share):
    summary = nodehour.size(deal([CHAT, batch(20_000)], share=share, host={}))
    assert summary.sheets["deal"].gpus == summary.sheets["serving"].gpus
    answer = summary.sheets["Use 1/serving"].answer
    assert re.match(r"20,000 documents finish by \d\d:\d\d \(.+ to .+\) .* idle GPUs of Use 0, with none added", answer)


def test_its_time_is_the_documents_over_the_idle_replicas_throughput():
    chat, work = work_out(deal([CHAT, batch(20_000)])).workloads.values()
    engine = {"tp": chat.plan.shape.tp, "pp": chat.plan.shape.pp}
    replica = last([{"preset": "batch", "requests_per_s": 1, "engine": engine}]).plan.capacity()
    assert work.hours_taken.value == pytest.approx(20_000 / (chat.plan.working_replicas * replica) / 3_600)
    assert work.hours_taken.low < work.hours_taken.value < work.hours_taken.high


def test_it_adds_only_what_the_idle_gpus_leave():
    beside, alone = last([CHAT, batch(300_000)]), last([batch(300_000)])
    assert 0 < beside.gpus < alone.gpus
    assert beside.hours_taken.value <= 8


@pytest.mark.parametrize("lender", [{"hours": "24x7"}, {"hours": "8pm to 8am"}, {"weights": "bf16"}])
def test_busy_replicas_and_other_engines_are_not_idle(lender):
    assert last([CHAT, batch(40_000)]).gpus == 0 < last([CHAT | lender, batch(40_000)]).gpus


def test_spares_are_not_borrowed():
    with_spare = last([CHAT | {"redundancy": "replica", "engine": {"tp": 2}}, batch(20_000, engine={"tp": 2})])
    assert with_spare.hours_taken == last([CHAT | {"engine": {"tp": 2}}, batch(20_000, engine={"tp": 2})]).hours_taken


def test_two_batches_never_count_on_the_same_time():
    both, one = last([CHAT, batch(10_000), batch(10_000)]), last([CHAT, batch(20_000)])
    assert both.hours_taken.value == pytest.approx(one.hours_taken.value, abs=5 / 60)
    assert work_out(deal([batch(100)] * 5)).order.gpus == 1


def test_a_missed_window_on_fixed_hardware_has_a_fix():
    scenario = {"serving": {**MODEL, **batch(80_000, gpus=2)}}
    assert [each.resource for each in work_out(scenario).order.shortfalls] == ["window"]
    summary = nodehour.size(scenario)
    (finding,) = (each for each in summary.findings if each.state == "insufficient")
    assert finding.code == "serving.misses_window"
    assert "misses 06:00" in summary.sheets["serving"].answer
    assert finding.changes
    assert nodehour.size(with_changes(scenario, finding.changes)).states["serving"] != "insufficient"


def test_it_grows_with_demand_and_reaches_the_proposal():
    scenario = with_demand_times(read_scenario(deal([CHAT, batch(10_000)], host={})), 1.5)
    story = story_of(explore(scenario))
    assert "15,000 documents per night" in story.needs[1].purpose
    assert story.acceptance[1].marks[0].limit == 8


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("8-18", "08:00-18:00"),
        ("Office hours", "08:00-18:00"),
        ("9:30am – 5 PM", "09:30-17:00"),
        ("10pm to 6am", "22:00-06:00"),
        ("22-6", "22:00-06:00"),
        ("0900-1700", "09:00-17:00"),
        ("12am-6am", "00:00-06:00"),
        ("24/7", "00:00-24:00"),
        ("round-the-clock", "00:00-24:00"),
        ("00:00-23:59", "00:00-24:00"),
        ("10:00-06:00", "10:00-06:00"),
    ],
)
def test_hours_are_read_as_people_write_them(given, read):
    assert read_scenario({"serving": {**MODEL, "hours": given}}).serving.hours == read
    assert read_scenario({"serving": {**MODEL, "hours": read}}).serving.hours == read


@pytest.mark.parametrize("given", ["9-5", "9-5pm", "25:00-03:00", "13pm-2am", "soon", 8, ""])
def test_unclear_hours_are_refused(given):
    with pytest.raises(nodehour.InputError, match=r"serving\.hours.*08:00-18:00"):
        read_scenario({"serving": {**MODEL, "hours": given}})


@pytest.mark.parametrize("other", ["users", "staff", "target_tokens_per_s"])
def test_documents_stand_beside_no_other_demand(other):
    with pytest.raises(nodehour.InputError, match="documents_per_night"):
        read_scenario({"serving": {**MODEL, **batch(100), other: 10}})


def test_at_two_sites_it_borrows_at_one_and_pauses_with_it():
    sites = {"locations": [{"name": "A"}, {"name": "B"}]}
    shared, apart = (work_out(deal([CHAT, SMALL, batch(20_000)], share=each, sites=sites)) for each in (True, False))
    chat, _, work = shared.workloads.values()
    assert shared.order.gpus == chat.gpus < apart.order.gpus
    assert [each.plan for each in work.lenders] == [chat.at_each_site[0].plan]
    assert str(shared.order.losses[0]) == "Lose A: Use 0 and Use 1 continue, Use 2 pauses."
    assert "GPUs at 2 sites, shared with Use 0" in Reports(shared).summary().sheets["Use 1/serving"].answer


@pytest.mark.parametrize("more", [{}, {"sites": {"locations": [{"name": "A"}, {"name": "B"}]}}])
def test_every_line_of_an_estate_follows_from_its_working(more):
    uses = [CHAT | {"percentile": "p95"}, {"users": 5, "preset": "rag"}, batch(500), batch(200_000, hours="8pm-4am")]
    check_summary(nodehour.size(deal(uses, host={}, **more)))


def test_work_that_waits_its_turn_has_as_wide_a_range():
    first, waiting = list(work_out(deal([CHAT, batch(10_000), batch(10)])).workloads.values())[1:]
    assert waiting.hours_taken.value > first.hours_taken.value
    assert waiting.hours_taken.high > first.hours_taken.high


def test_it_says_why_it_borrows_nothing():
    (reason,) = work_out(deal([CHAT, batch(100, term="1y")])).kept_apart.values()
    assert "term" in reason


@pytest.mark.parametrize("documents", [100_000, 200_000, 400_000])
def test_sharing_never_costs_gpus_through_the_idle_time_that_it_takes_away(documents):
    uses = [*[{"staff": 50, "preset": "chat"}] * 5, SMALL | {"user_tokens_per_s": 40}, batch(documents)]
    shared, apart = (work_out(deal(uses, share=each)) for each in (True, False))
    assert apart.gpus_saved_by_sharing == apart.order.gpus - shared.order.gpus >= 0


@pytest.mark.parametrize(("kept", "borrows"), [("none", False), ("replica", False), ("server", True)])
def test_work_that_must_survive_a_loss_borrows_only_replicas_that_do(kept, borrows):
    assert last([CHAT | {"redundancy": kept}, batch(2_000, redundancy="server")]).borrows == borrows


@pytest.mark.parametrize(("hours", "seconds"), [("09:00-11:00", 7_200), ("09:00-09:30", 1_800)])
@pytest.mark.parametrize("demand", [{"requests_per_day": 36_000}, {"output_tokens_per_day": 36_000 * 500}])
def test_the_peak_is_never_below_the_mean_rate_in_the_stated_hours(demand, hours, seconds):
    assert last([demand | {"hours": hours}]).service.load.requests_per_s >= 0.999 * 36_000 / seconds
