"""The GPU count: which way it moves, its range, and what is said near a chip's limit."""

import csv
import math
import shlex
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodehour
from nodehour.explore.exploration import explore
from nodehour.scenario.serving import Serving
from nodehour.serving.plan import plan_for
from nodehour.serving.replica.service import service_for
from nodehour.workload import WorkloadId
from tests import strategies
from tests.reference import SHARED, needs_shared
from tests.strategies import CATALOG, counts, group, merged, one_of, spread

LLAMA_70B = {"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "h200", "weights": "fp8"}
DOCUMENTS = {"preset": "rag", "requests_per_s": 20, "user_tokens_per_s": 30}


def sized(**serving):
    return nodehour.size({"serving": LLAMA_70B | serving})


def codes(summary):
    return {finding.code.removeprefix("serving."): finding for finding in summary.findings}


def gpus(summary):
    return summary.sheets["serving"].gpus


def needed(serving, memory=1):
    """The count, which is infinite where there is none."""
    chip = CATALOG.chips[serving["chip"]]
    larger = {"memory_gb": memory * chip.memory_gb, "visible_gib": chip.visible_gib and memory * chip.visible_gib}
    plan = plan_for(service_for(Serving.model_validate(serving), CATALOG), chip.model_copy(update=larger))
    return plan.gpus if plan.meets_targets else math.inf


workloads = merged(
    st.fixed_dictionaries(
        {
            "model": st.sampled_from(list(CATALOG.models)),
            "chip": strategies.chips,
            "prompt_tokens": counts(100, 5e4),
            "output_tokens": counts(10, 4e3),
        }
    ),
    st.fixed_dictionaries({"users": counts(1, 2e4)}) | st.fixed_dictionaries({"requests_per_s": spread(0.05, 500)}),
    group(
        weights=one_of("bf16", "fp8", "int4"),
        first_token_s=spread(0.2, 20),
        user_tokens_per_s=spread(5, 100),
        percentile=one_of("p50", "p90", "p95", "p99"),
        confidence=one_of("cautious"),
        redundancy=one_of("replica", "server"),
        cache_hit_rate=spread(0.1, 0.9),
    ),
)
STEPS = (0.5, 0.8, 1, 1.3, 2, 4)
LADDERS = {
    "demand": lambda now: [
        {name: math.ceil(now[name] * step) for name in ("users", "requests_per_s") if name in now} for step in STEPS
    ],
    "prompt": lambda now: [{"prompt_tokens": round(now["prompt_tokens"] * step)} for step in STEPS],
    "first token": lambda now: [
        {"first_token_s": step and now.get("first_token_s", 2) / step} for step in (None, *STEPS)
    ],
    "speed": lambda now: [
        {"user_tokens_per_s": step and now.get("user_tokens_per_s", 20) * step} for step in (None, *STEPS)
    ],
    "percentile": lambda now: [{"percentile": each} for each in ("p50", "p90", "p95", "p99")],
    "cache misses": lambda now: [{"cache_hit_rate": each} for each in (0.9, 0.6, 0.3, 0)],
    "caution": lambda now: [{"confidence": each} for each in ("expected", "cautious")],
    "less memory": lambda now: [{"engine": {"memory_utilisation": each}} for each in (0.98, 0.9, 0.8, 0.6)],
}


@pytest.mark.parametrize("ladder", LADDERS)
@given(workloads)
def test_asking_for_more_never_needs_fewer_gpus(ladder, workload):
    found = [needed(workload | rung) for rung in LADDERS[ladder](workload)]
    assert found == sorted(found)


@given(workloads)
def test_a_chip_with_more_memory_never_needs_more(workload):
    found = [needed(workload, memory) for memory in STEPS]
    assert found == sorted(found, reverse=True)


def test_a_spare_server_never_makes_one_more_replica_cheaper():
    small = LLAMA_70B | {"redundancy": "server", "engine": {"tp": 1}}
    found = [needed(small | {"users": users}) for users in range(50, 3_000, 50)]
    assert found == sorted(found)


@given(workloads)
def test_stated_gpus_are_judged_by_the_counts_range(workload):
    free = workload | {"confidence": None, "redundancy": None}
    count = nodehour.size({"serving": free}).lines.get("serving_plan.expected_gpus")
    if count is None or needed(free) == math.inf:
        return

    def shortfall(owned):
        findings = nodehour.size({"serving": free | {"gpus": owned}}).findings
        short = ("_slow", "_short", "count_unconfirmed")
        return {each.state for each in findings if each.code.endswith(short)}

    assert count.low <= count.value <= count.high
    assert not shortfall(count.high)
    assert "insufficient" not in shortfall(count.low)


def test_below_the_range_is_insufficient_and_within_it_conditional():
    count = sized(**DOCUMENTS, engine={"tp": 2}).lines["serving_plan.expected_gpus"]
    owned = (count.low - 2, count.low, count.value, count.high)
    states = [sized(**DOCUMENTS, engine={"tp": 2}, gpus=each).states["serving"] for each in owned]
    assert states == ["insufficient", "conditional", "conditional", "feasible"]


def test_the_expected_count_is_conditional_and_its_fix_buys_the_cautious_one():
    expected, cautious = (sized(**DOCUMENTS, confidence=each) for each in ("expected", "cautious"))
    count = expected.lines["serving_plan.expected_gpus"]
    assert (gpus(expected), gpus(cautious)) == (count.value, count.high) and count.low < count.value < count.high
    assert (expected.states["serving"], cautious.states["serving"]) == ("conditional", "feasible")
    assert codes(expected)["count_unconfirmed"].changes == {"serving.confidence": "cautious"}


def test_a_count_that_memory_sets_has_no_range():
    summary = sized(users=500)
    count = summary.lines["serving_plan.expected_gpus"]
    assert count.low == count.high == gpus(summary) and summary.states["serving"] == "feasible"


def test_a_benchmark_narrows_the_range_and_one_at_the_planned_load_confirms_the_count():
    demand = {"users": 600, "response": "instant", "engine": {"tp": 2}}
    before = sized(**demand).lines

    def measured_at(users):
        there = sized(users=users, replicas=1, engine={"tp": 2}).lines["serving_speed.replica_tokens_per_s"].value
        return sized(**demand, measured={"tokens_per_s": there, "chip": "h200", "gpus": 2, "users": users})

    wide, narrow = (each["serving_plan.expected_gpus"] for each in (before, measured_at(4).lines))
    assert wide.value == narrow.value and wide.low <= narrow.low and narrow.value < narrow.high < wide.high
    assert measured_at(before["serving_plan.users_per_replica"].value).states["serving"] == "feasible"


def test_a_target_out_of_reach_gives_no_count_and_names_the_best():
    summary = sized(users=100, user_tokens_per_s=5_000)
    lone = sized(users=1, engine={"tp": 8}).lines["serving_speed.user_tokens_per_s"].value
    short = codes(summary)["user_speed_short"]
    assert (gpus(summary), short.state) == (None, "insufficient") and "target_near_limit" in codes(summary)
    eased = short.changes["serving.user_tokens_per_s"]
    assert 0.7 * lone < eased < lone
    assert f"it takes {gpus(sized(users=100, user_tokens_per_s=eased)):,} H200" in summary.sheets["serving"].answer


def test_the_knee_is_named_and_charted_only_near_the_limit():
    lone = sized(users=1, engine={"tp": 8}).lines["serving_speed.user_tokens_per_s"].value
    near, far = (sized(users=500, user_tokens_per_s=target) for target in (round(0.9 * lone), 2))
    assert "target_near_limit" not in codes(far) and "knee" not in far.sheets["serving"].tables
    assert f"needs {gpus(near):,} GPUs" in codes(near)["target_near_limit"].text
    for row in near.sheets["serving"].tables["knee"]():
        assert row["gpus"] == gpus(sized(users=500, user_tokens_per_s=row["target"]))


def test_cache_hits_skip_prefill_and_are_still_held():
    cold, warm = (
        sized(users=20, prompt_tokens=8_000, cache_hit_rate=hits, replicas=1, engine={"tp": 2}).lines
        for hits in (0, 0.9)
    )
    assert warm["serving_speed.first_token_s"].value < cold["serving_speed.first_token_s"].value / 3
    assert warm["serving_memory.kv_data_gb"] == cold["serving_memory.kv_data_gb"]


def test_a_cache_too_small_for_its_hits_is_named():
    agent = {"preset": "coding", "response": "any", "replicas": 1, "engine": {"tp": 2}}
    assert "cache_too_small_for_hits" in codes(sized(**agent, requests_per_s=0.35))
    assert "cache_too_small_for_hits" not in codes(sized(**agent, requests_per_s=0.001))


def flags(command):
    return dict(pairwise(shlex.split(command.replace("\\\n", ""), comments=True)))


def test_the_longest_request_must_fit_and_sets_the_limit():
    # One H100 has 4 GB left beside 73 GB of weights, and a 131,072-token cache takes 43 GB.
    longest = {"chip": "h100-sxm", "users": 2, "longest_context_tokens": 131_072}
    assert (
        "For the longest request"
        in codes(sized(**longest, engine={"tp": 1, "memory_utilisation": 1}))["memory_short"].text
    )
    assert flags(sized(**longest).sheets["serving"].command)["--max-model-len"] == "131072"


@given(workloads, st.none() | spread(1, 3))
def test_the_benchmark_runs_against_the_command_unchanged(workload, longest):
    mean = workload["prompt_tokens"] + workload["output_tokens"]
    sheet = nodehour.size({"serving": workload | {"longest_context_tokens": longest and round(longest * mean)}}).sheets[
        "serving"
    ]
    if "benchmark" not in sheet.tables:  # nothing starts, or the model writes no tokens
        return
    serve, bench = flags(sheet.command), flags(sheet.tables["benchmark"]()[0]["command"])
    most = 1 + float(bench.get("--random-range-ratio", 0))
    lengths = (math.ceil(round(int(bench[f"--random-{part}-len"]) * most, 6)) for part in ("input", "output"))
    assert int(bench.get("--random-prefix-len", 0)) + sum(lengths) <= int(serve["--max-model-len"])
    assert bench["--model"] == serve["serve"] and ("--request-rate" in bench) == ("requests_per_s" in workload)
    alone = {"users": 1, "requests_per_s": None, "prompt_tokens": int(serve["--max-model-len"]) - 1, "output_tokens": 1}
    shape = {"tp": int(serve["--tensor-parallel-size"]), "pp": int(serve.get("--pipeline-parallel-size", 1))}
    assert "memory_short" not in codes(nodehour.size({"serving": workload | alone | {"engine": shape}}))


def test_chips_are_compared_at_one_speed_and_at_their_best_weights():
    rows = {row["chip"]: row for row in sized(users=3_000, prompt_tokens=4_000).sheets["serving"].tables["chips"]()}
    best = {name: rows[name]["best_weights"] for name in ("MI355X", "B200", "H200", "A100 80 GB")}
    assert list(best.values()) == ["MXFP4", "NVFP4", "FP8", "FP8"]
    assert all(row["user_tokens_per_s"] >= 10 for row in rows.values() if row["meets_targets"])


@pytest.mark.parametrize(("preset", "is_slow"), [("rag", False), ("batch", True)])
def test_nothing_under_ten_tokens_a_second_is_cheapest_but_for_batch_work(preset, is_slow):
    serving = LLAMA_70B | {"chip": "l40s", "users": 3_000, "preset": preset, "response": "any"}
    assert (explore({"serving": serving}).options(WorkloadId("serving")).picks["Cheapest"].pace < 10) == is_slow


def state_under(run):
    engine = {"tp": int(run["tp"]), "name": run["engine"]}
    known = {name: run[name] for name in ("model", "chip", "weights", "prompt_tokens", "output_tokens", "replicas")}
    return nodehour.size({"serving": known | {"requests_per_s": run["request_rate"], "engine": engine}}).states[
        "serving"
    ]


@pytest.mark.parametrize(("chip", "drowned"), [("h100-sxm", False), ("rtx-6000-ada", False), ("l4", True)])
def test_a_rate_that_a_replica_cannot_sustain_is_insufficient_with_no_target(chip, drowned):
    # AccelMark offered each of these 5 requests per second. The median first token took 27 ms, 84 ms and 41 s.
    run = {"model": "meta-llama/Meta-Llama-3.1-8B", "chip": chip, "weights": "bf16", "engine": "vllm", "tp": 1}
    run |= {"replicas": 1, "prompt_tokens": 256, "output_tokens": 350, "request_rate": 5}
    assert (state_under(run) == "insufficient") == drowned


@needs_shared
def test_replicas_that_kept_up_are_not_insufficient_and_those_that_drowned_are():
    with (SHARED / "measured" / "serving_open_loop.csv").open(encoding="utf-8") as file:
        runs = [run for run in csv.DictReader(file) if run["technique"] == "plain" and run["achieved_rate"]]
    kept_up = [run for run in runs if 0.75 <= float(run["achieved_rate"]) / float(run["request_rate"]) <= 1]
    kept_up = [run for run in kept_up if float(run["ttft_p99_ms"]) < 5_000]
    drowned = [run for run in runs if float(run["ttft_p50_ms"]) > 2_500]
    assert len(kept_up) > 20 and len(drowned) > 10
    assert [run["id"] for run in kept_up if state_under(run) == "insufficient"] == []
    assert [run["id"] for run in drowned if state_under(run) != "insufficient"] == []
