"""Uses of one model on one set of replicas."""

import random
from collections import Counter
from statistics import quantiles

import pytest

import nodehour
from nodehour.cost.report import rules
from nodehour.explore.exploration import explore
from nodehour.export.proposal.appendix import appendix
from nodehour.proposal import sections
from nodehour.proposal.blocks import ChartsOf, Table
from nodehour.proposal.story import story_of
from nodehour.scenario.dotted import with_changes
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import work_out
from tests.serving.simulation import simulate

MODEL = {"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "h200", "weights": "fp8"}
PRICING = {"rates": [{"chip": "h200", "per_gpu_hour": 3}], "api_per_million_in": 1, "api_per_million_out": 4}
SMALL = {"requests_per_s": 0.02, "preset": "chat"}
EVERY_UNIT = [
    {"staff": 2_000, "preset": "chat"},
    {"users": 6, "preset": "rag"},
    {"requests_per_day": 3_000, "preset": "chat"},
    {"input_tokens_per_month": 2e8, "output_tokens_per_month": 4e7},
    {"staff": 300, "staff_rule": "light"},
    SMALL,
]


def deal(uses, *, share=True, **more):
    serving = [{"name": f"Use {place}", **MODEL, **use} for place, use in enumerate(uses)]
    return {"serving": serving, "share_replicas": share, "pricing": PRICING, **more}


def summed(summary, key):
    return sum(line.value for name, line in summary.lines.items() if name.rpartition("/")[2] == key)


def test_rates_add_and_lengths_are_weighted_by_rate():
    uses = [
        {"requests_per_s": 0.3, "prompt_tokens": 1_000, "output_tokens": 200, "first_token_s": 3},
        {"requests_per_s": 0.1, "prompt_tokens": 2_000, "output_tokens": 200, "user_tokens_per_s": 25},
        {"requests_per_s": 0.1, "prompt_tokens": 500, "output_tokens": 300, "longest_context_tokens": 30_000},
    ]
    inputs = next(iter(work_out(deal(uses)).workloads.values())).runs_on.service.inputs
    assert inputs.requests_per_s == pytest.approx(0.5)
    assert (inputs.prompt_tokens, inputs.output_tokens) == (1_100, 220)
    assert (inputs.first_token_s, inputs.user_tokens_per_s, inputs.longest_tokens) == (3, 25, 30_000)


def test_users_at_once_add():
    shared = nodehour.size(deal([{"users": 40, "preset": "chat"}] * 3))
    alone = nodehour.size({"serving": {**MODEL, "users": 120, "preset": "chat"}})
    assert shared.lines["serving_shared.all_users"].value == 120
    assert shared.sheets["deal"].gpus == alone.sheets["serving"].gpus


def test_the_parts_add_up_in_every_unit_of_demand():
    shared, apart = (nodehour.size(deal(EVERY_UNIT, share=each, host={})) for each in (True, False))
    gpus = shared.sheets["deal"].gpus
    assert gpus < apart.sheets["deal"].gpus
    assert summed(shared, "serving_shared.share") == 1
    assert summed(shared, "serving_shared.gpus") == summed(shared, "serving_plan.gpus") == gpus
    assert sum(sheet.gpus for key, sheet in shared.sheets.items() if key.endswith("serving")) == gpus
    assert summed(shared, "serving_cost.per_month") == pytest.approx(gpus * 730 * 3, rel=1e-12)
    assert summed(shared, rules.API.key) == summed(apart, rules.API.key) > 0
    assert not [each for each in shared.findings if "no size" in each.text]


def test_a_share_follows_gpu_time_and_not_the_count_of_requests():
    long = {**SMALL, "prompt_tokens": 5_000, "output_tokens": 700, "first_token_s": 3}
    lines = nodehour.size(deal([SMALL, {**SMALL, "requests_per_s": 0.06}, long])).lines
    first, thrice, longer = (lines[f"{name}serving_shared.share"].value for name in ("", "Use 1/", "Use 2/"))
    assert thrice == pytest.approx(3 * first)
    assert longer > 1.8 * first
    assert lines["Use 2/serving_shared.first_token_s"].value > lines["serving_shared.first_token_s"].value
    assert lines["Use 2/serving.prompt_tokens"].value == 5_000


def test_a_tiny_use_with_a_strict_target_stays_apart_and_says_so():
    summary = nodehour.size(deal([{**SMALL, "requests_per_s": 20}, {**SMALL, "user_tokens_per_s": 90}, SMALL]))
    assert [each.text[:6] for each in summary.findings if each.code == "serving.kept_apart"] == ["Use 1:"]
    assert "shared with Use 0" in summary.sheets["Use 2/serving"].answer


@pytest.mark.parametrize("other", [{"weights": "int4"}, {"engine": {"name": "sglang"}}, {"gpus": 2}, {"term": "1y"}])
def test_what_one_engine_cannot_run_stays_apart(other):
    sized = work_out(deal([SMALL, SMALL, SMALL | other]))
    assert [each.share for each in sized.workloads.values()] == [0.5, 0.5, 1]
    assert [id.name for id in sized.kept_apart] == ["Use 2"]


def test_long_prompts_with_long_replies_are_not_averaged_away():
    short, long = ({"prompt_tokens": 200, "output_tokens": 10}, {"prompt_tokens": 8_000, "output_tokens": 4_000})
    uses = [{"requests_per_s": 5, **short}, {"requests_per_s": 1, **long}]
    assert work_out(deal(uses)).order.gpus >= work_out(deal(uses[1:])).order.gpus


@pytest.mark.parametrize("seed", range(6))
def test_sharing_never_takes_more_gpus_and_every_use_keeps_its_targets(seed):
    chance = random.Random(seed)
    uses = [
        chance.choice([{"users": chance.choice([1, 30, 200])}, {"requests_per_s": 10 ** chance.uniform(-2, 1)}])
        | {"preset": chance.choice(["chat", "rag", "completion", "coding", "long_documents", "batch"])}
        | chance.choice([{}, {}, {"percentile": "p95"}, {"redundancy": "replica"}, {"user_tokens_per_s": 60}])
        for _ in range(7)
    ]
    shared, apart = (work_out(deal(uses, share=each)) for each in (True, False))
    assert shared.order.gpus <= apart.order.gpus
    for use in (each for each in shared.workloads.values() if each.share < 1):
        inputs = use.service.inputs
        assert use.estimate.first_token_s.value <= (inputs.first_token_s or 1e9)
        assert use.estimate.user_tokens_per_s.value >= (inputs.user_tokens_per_s or 0)


def test_the_proposal_tests_shared_replicas_once():
    story = story_of(explore(deal([SMALL] * 3, host={})))
    assert (story.gpus, len(story.acceptance)) == (1, 1)
    assert "0.06 requests per second" in story.acceptance[0].method


class CountingCache(SizingCache):
    def __init__(self):
        super().__init__()
        self.done = []

    def result(self, key, work, **inputs):
        return super().result(key, lambda: (self.done.append(key), work())[1], **inputs)


@pytest.mark.parametrize("share", [False, True])
def test_an_edit_resizes_only_what_depends_on_it(share):
    other_model = {**SMALL, "model": "meta-llama/Llama-3.1-8B-Instruct"}
    uses, cache = (
        [SMALL] * 4 + [other_model] * 4 + [{**other_model, "requests_per_s": None, "documents_per_night": 9}],
        CountingCache(),
    )
    Reports(work_out(deal(uses, share=share), cache=cache)).summary()
    cache.done.clear()
    uses[2] = {**SMALL, "requests_per_s": 0.03}
    Reports(work_out(deal(uses, share=share), cache=cache)).summary()
    steps = Counter(step for step, _ in cache.done)
    assert (steps["workload"], steps["shared by [0, 1, 2, 3]"], steps["batches"]) == (1, share, 0)
    assert {id.name for _, id in cache.done} == ({"Use 0", "Use 1", "Use 2", "Use 3"} if share else {"Use 2"})


def test_at_two_sites_the_shares_add_up():
    summary = nodehour.size(deal(EVERY_UNIT, host={}, sites={"locations": [{"name": "A"}, {"name": "B"}]}))
    gpus = summary.sheets["deal"].gpus
    assert summed(summary, "serving_shared.gpus") == summed(summary, "serving_sites.gpus") == gpus
    assert summed(summary, "serving_cost.per_month") == pytest.approx(gpus * 730 * 3, rel=1e-12)
    assert summary.sheets["host"].answer.startswith("6 workloads")


def test_many_uses_are_told_briefly():
    explored = explore(deal([{**SMALL, "preset": "completion"}] * 14, share=False, host={}))
    told = [each.text for each in explored.summary.sheets["deal"].findings if each.code == "serving.benchmark_needed"]
    assert len(told) == 1
    assert told[0].endswith("Likewise for 13 more.")
    assert len(explored.reports.sheet("host").comparisons) < 6
    table = next(each for each in sections.offer(story_of(explored, to_confirm=[])) if isinstance(each, Table))
    assert (len(table.rows), table.rows[-1][0].text) == (7, "8 smaller workloads")
    assert explored.sized.gpus_saved_by_sharing == 13


def test_a_proposal_of_many_uses_has_a_row_and_an_appendix_for_each_set_of_replicas():
    scenario = deal([SMALL] * 13 + [{"documents_per_night": 9}])
    story = story_of(explore(scenario), to_confirm=[])
    table = next(each for each in sections.offer(story) if isinstance(each, Table))
    assert [[cell.text for cell in row] for row in table.rows] == [
        ["Use 0 and 12 other uses: serve Llama 3.3 70B", "They share 1 H200 GPU."],
        ["1 smaller workload", "All are in the totals below."],
    ]
    blocks = appendix(nodehour.size(scenario), {"Use 0", "Use 1"})
    assert [each.sheet for each in blocks if isinstance(each, ChartsOf)] == ["deal", "serving"]


def test_a_fix_of_shared_replicas_gives_the_count_that_it_names():
    scenario = deal([{"staff": 12_000, "preset": "chat"}, {"staff": 12_000, "preset": "rag"}])
    (finding,) = (each for each in nodehour.size(scenario).findings if each.code == "serving.count_unconfirmed")
    assert finding.changes == {"serving.0.confidence": "cautious", "serving.1.confidence": "cautious"}
    assert finding.fix == f"Buy the cautious {work_out(with_changes(scenario, finding.changes)).order.gpus}."


def test_a_small_use_answers_for_its_own_longest_prompts_at_a_percentile():
    short = {"requests_per_s": 0.5, "prompt_tokens": 500, "first_token_s": 20, "percentile": "p95"}
    long = short | {"requests_per_s": 0.001, "prompt_tokens": 20_000, "prompt_spread": 0.9}
    _, use = work_out(deal([short, long])).workloads.values()
    assert use.share < 1
    assert use.plan.shape == use.alone.plan.shape
    assert use.estimate.percentile_first_token_s.value >= 0.95 * use.alone.plan.estimate.percentile_first_token_s.value


def test_a_finding_of_shared_replicas_names_all_their_uses():
    summary = nodehour.size(deal([{**SMALL, "requests_per_s": 3}] * 3))
    (unconfirmed,) = (each for each in summary.findings if each.code == "serving.count_unconfirmed")
    assert unconfirmed.text.startswith("Use 0 and 2 other uses: ")


def test_a_few_uses_take_the_best_grouping_whatever_the_order_of_their_targets():
    def gpus(*uses, share=True):
        model = {"model": "google/gemma-3-27b-it", "chip": "b200", "weights": None}
        return work_out(deal([model | use for use in uses], share=share)).order.gpus

    code = {"staff": 1_790, "preset": "completion", "prompt_tokens": 4_724, "first_token_s": 2, "user_tokens_per_s": 22}
    rag = {"users": 3, "preset": "rag", "redundancy": "replica", "prompt_tokens": 368, "user_tokens_per_s": 22}
    for speed in (11, 33):
        chat = {"requests_per_day": 8_208, "preset": "chat", "percentile": "p95", "user_tokens_per_s": speed}
        assert gpus(code, chat, rag) == gpus(code) + gpus(chat, rag) < gpus(code, chat, rag, share=False)


def test_batch_work_with_a_spare_lends_to_larger_work_without_one():
    def gpus(documents):
        batch = {"model": "Qwen/Qwen3-8B", "chip": "b200", "preset": "batch"}
        spared = batch | {"documents_per_night": documents, "redundancy": "replica"}
        return work_out(deal([spared, batch | {"documents_per_night": 2_000}])).order.gpus

    assert gpus(1_000) == gpus(3_000) == 2


def mixed(mix, **targets):
    common = {"percentile": "p95", "first_token_s": 8, "user_tokens_per_s": 4, **targets}
    return [
        {"requests_per_s": rate, "prompt_tokens": prompt, "output_tokens": output, **common}
        for (prompt, output), rate in mix.items()
    ]


@pytest.mark.parametrize("mix", [{(400, 20): 0.3, (8_000, 500): 0.3}, {(1_500, 30): 0.5, (4_000, 400): 1}])
def test_each_use_has_the_speed_that_a_simulation_of_the_mixed_traffic_gives_it(mix):
    uses = list(work_out(deal(mixed(mix))).workloads.values())
    plan = uses[0].plan
    rate = sum(mix.values()) / plan.working_replicas
    _, token_s, kinds = simulate(plan.speed.replica, plan.speed.slots, 0.5, rate=rate, requests=2_500, mix=mix)
    slowest = []
    for use, kind in zip(uses, mix, strict=True):
        assert use.share < 1
        own = [each for each, its in zip(token_s, kinds, strict=True) if its == kind]
        slowest.append(quantiles(own, n=20)[-1])
        assert 0.6 < slowest[-1] / use.estimate.percentile_token_s.value < 1.15  # it errs on the slow side
    assert max(slowest) > 1.3 * plan.estimate.percentile_token_s.value


def test_short_replies_stay_apart_from_long_prompts_that_would_stall_them_past_their_target():
    mix = {(400, 20): 0.3, (8_000, 500): 0.3}
    sized = work_out(deal(mixed(mix)))
    own = next(iter(sized.workloads.values()))
    speed, of_all = (each.estimate.percentile_user_tokens_per_s.value for each in (own, own.plan))
    assert speed < 0.7 * of_all
    assert Reports(sized).summary().lines["serving_shared.user_tokens_per_s_at_percentile"].value == speed
    assert len(work_out(deal(mixed(mix, user_tokens_per_s=1.2 * speed))).kept_apart) == 2


def test_prompts_that_spread_more_than_one_workload_may_state_still_share():
    short, long = work_out(deal(mixed({(100, 200): 0.5, (10_000, 200): 0.02}))).workloads.values()
    assert short.runs_on is long.runs_on
    inputs = short.runs_on.service.inputs
    squares = inputs.requests_per_s * inputs.prompt_tokens**2 * (1 + inputs.prompt_spread**2)
    assert squares >= 1.25 * (0.5 * 100**2 + 0.02 * 10_000**2)


def test_what_holds_of_a_server_is_said_once_for_all_the_machines():
    summary = nodehour.size(deal([SMALL] * 3, share=False, host={"rack_kw": 2}))
    (short,) = (each for each in summary.sheets["host"].findings if each.code == "host.rack_power_short")
    assert list(short.changes) == ["host.rack_kw"]
