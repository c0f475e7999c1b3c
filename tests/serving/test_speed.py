"""Predicted speed, the plan that follows from it, and a user's measurement."""

import json
import shlex
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodehour
from nodehour.charts.serving import serving_charts
from nodehour.evidence.benchmarks import read_benchmarks
from tests import strategies
from tests.strategies import counts, group, merged, one_of, spread
from tests.working import check_summary

LLAMA_70B = {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "weights": "fp8"}
ONE_REPLICA = {"users": 32, "replicas": 1, "engine": {"tp": 2}}
MEASURED = {"tokens_per_s": 900, "chip": "h200", "gpus": 2, "users": 32, "first_token_ms": 400, "token_ms": 33}


def sized(**serving):
    return nodehour.size({"serving": LLAMA_70B | serving})


def speed(summary, name):
    return summary.lines[f"serving_speed.{name}"]


def plan(summary, name):
    return summary.lines[f"serving_plan.{name}"].value


def codes(summary):
    return {finding.code.removeprefix("serving."): finding for finding in summary.findings}


def alone(name, **serving):
    return speed(sized(**{"users": 1, "engine": {"tp": 1}} | serving), name).value


def test_a_lone_user_is_bound_by_reading_the_weights_and_the_prompt_by_arithmetic():
    # 70 GB over 4.8 TB/s; and 2 × 70e9 × 8,000 FLOPs over 1,979 TFLOPS.
    assert 14.6 < alone("token_ms") < 2 * 14.6
    assert 0.566 < alone("first_token_s", prompt_tokens=8_000) < 3 * 0.566


def test_fp8_speeds_up_a_prompt_only_on_a_chip_that_has_it():
    def gain(chip):
        small = {"model": "Qwen/Qwen3-14B", "chip": chip, "prompt_tokens": 4_000}
        return alone("first_token_s", **small, weights="bf16") / alone("first_token_s", **small)

    assert gain("h200") > 1.3 and gain("a100-80") < 1


def test_an_fp8_cache_speeds_up_latent_attentions_arithmetic_as_well_as_its_reading():
    # 128 heads do 242 FLOPs for each byte of a BF16 cache, near a B200's balance, so fewer bytes alone gain little.
    def attention_ms(kv_cache):
        serving = {
            "model": "deepseek-ai/DeepSeek-V3",
            "chip": "b200",
            "users": 8,
            "replicas": 1,
            "output_tokens": 50_000,
        }
        engine = {"tp": 8, "attention_dp": True, "kv_cache": kv_cache}
        return alone("token_ms", **serving, engine=engine) - alone(
            "token_ms", **serving | {"output_tokens": 20_000}, engine=engine
        )

    assert 1.6 < attention_ms("bf16") / attention_ms("fp8") <= 2


def test_a_benchmark_of_other_weights_had_their_cache():
    def token_ms(**cache):
        measured = MEASURED | {"weights": "fp8"} | cache
        return speed(sized(**ONE_REPLICA, chip="b200", weights="nvfp4", measured=measured), "token_ms").value

    assert token_ms() == token_ms(kv_cache="bf16") != token_ms(kv_cache="fp8")


def test_a_lone_user_reads_only_the_experts_it_uses():
    assert alone("token_ms", model="Qwen/Qwen3-30B-A3B", weights="bf16") < 61 / 4.8


def test_a_cached_prefix_shortens_the_wait_and_offload_slows_each_token():
    assert alone("first_token_s", prompt_tokens=8_000, shared_prefix_tokens=7_000) < 0.3
    # 32 GB over PCIe 5's 64 GB/s
    assert alone("token_ms", engine={"tp": 1, "offload_gb": 32}) > 500


@given(strategies.models, strategies.chips, counts(1, 3e4), counts(1, 1e4))
def test_more_users_are_each_slower(model, chip, prompt, output):
    workload = {"model": None, "chip": chip, "users": 1, "prompt_tokens": prompt, "output_tokens": output} | model
    curve = sized(**workload).sheets["serving"].tables.get("load_curve", list)()
    for fewer, more in pairwise(curve):
        assert more["user_tokens_per_s"] <= fewer["user_tokens_per_s"]
        assert more["first_token_s"] >= fewer["first_token_s"]


@pytest.mark.parametrize(
    "targets",
    [
        {"response": "instant"},
        {"first_token_s": 0.7},
        {"user_tokens_per_s": 50},
        {"user_tokens_per_s": 20, "target_tokens_per_s": 30_000},
    ],
)
def test_no_fewer_gpus_meet_the_targets(targets):
    searched = sized(users=300, **targets)
    assert searched.states["serving"] != "insufficient"
    for tp in (1, 2, 4, 8):
        if replicas := (plan(searched, "gpus") - 1) // tp:
            fewer = sized(users=300, **targets, replicas=replicas, engine={"tp": tp})
            assert {"first_token_slow", "user_speed_short", "throughput_short", "memory_short"} & codes(fewer).keys()


def test_instant_is_one_second_and_thirty_tokens_unless_stated():
    lines = sized(users=50, response="instant", user_tokens_per_s=40).lines
    targets = lines["serving.first_token_s"], lines["serving.user_tokens_per_s"]
    assert [(line.value, line.basis) for line in targets] == [(1, "default"), (40, "stated")]
    assert sized(users=50, response="instant").lines["serving.user_tokens_per_s"].value == 30


def test_owned_gpus_answer_in_users_at_the_target_speed():
    owned = sized(gpus=8, response="instant")
    most = plan(owned, "most_users")
    assert f" to {most} users at 30 tokens/s" in owned.sheets["serving"].answer
    assert most < plan(owned, "users_that_fit")
    found = [codes(sized(gpus=8, response="instant", users=users)) for users in (most, most + 1)]
    assert ["user_speed_short" in each for each in found] == [False, True]
    assert (
        f"only about {most} of the 1,000 users"
        in sized(gpus=8, response="instant", users=1000).sheets["serving"].answer
    )


@pytest.mark.parametrize("users", [10, 200, 1_000])
def test_spares_leave_enough_after_the_failure(users):
    demand = {"users": users, "response": "instant", "engine": {"tp": 2}}
    needed = plan(sized(**demand), "replicas")
    assert plan(sized(**demand, redundancy="replica"), "replicas") == needed + 1
    guarded = sized(**demand, redundancy="server")
    replicas, nodes = plan(guarded, "replicas"), plan(guarded, "nodes")
    fullest = -(-replicas // nodes)
    assert fullest <= 4 and replicas - fullest == needed


def test_one_owned_server_cannot_survive_its_own_loss():
    assert codes(sized(gpus=8, users=10, redundancy="server"))["no_spare"].state == "insufficient"


def test_thin_evidence_is_named_and_widens_the_range():
    known, unknown = (sized(users=8, chip=chip, engine={"tp": 2}) for chip in ("h200", "gaudi3"))
    assert "outside_evidence" not in codes(known) and "Gaudi 3" in codes(unknown)["outside_evidence"].text
    narrow, wide = (speed(each, "token_ms") for each in (known, unknown))
    assert wide.high / wide.low > narrow.high / narrow.low


def test_the_nearest_runs_are_like_the_plan_and_link_their_source():
    runs = sized(**ONE_REPLICA).sheets["serving"].tables["nearest_runs"]()
    assert all("70B" in run["model"] and run["chip"] == "H200" and run["source_url"][:8] == "https://" for run in runs)
    assert len(runs) == 5


def test_a_measurement_of_this_very_load_is_the_answer():
    summary = sized(**ONE_REPLICA, measured=MEASURED, user_tokens_per_s=30)
    lines = [speed(summary, name) for name in ("replica_tokens_per_s", "token_ms")]
    assert [line.value for line in lines] == pytest.approx([900, 33])
    assert speed(summary, "first_token_s").value <= 0.4  # the benchmark's had its opening rush
    assert {line.basis for line in lines} == {"measured"}
    assert summary.states["serving"] == "feasible" and "benchmark_needed" not in codes(summary)


def test_a_measurement_carries_by_the_ratio_of_predictions_with_the_desks_rule_on_show():
    here, there = (speed(sized(**ONE_REPLICA, chip=chip), "replica_tokens_per_s").value for chip in ("h200", "b200"))
    carried = sized(**ONE_REPLICA, chip="b200", measured=MEASURED)
    line = speed(carried, "replica_tokens_per_s")
    assert (line.value, line.basis) == (pytest.approx(900 * there / here), "predicted")
    assert carried.lines["serving_desk.replica_tokens_per_s"].value == pytest.approx(900 * 8 / (2 * 4.8))


@pytest.mark.parametrize("kept", [{"weights": "bf16"}, {"prompt_tokens": 4_000}])
def test_a_measurement_of_a_heavier_workload_promises_more_of_this_one(kept):
    line = speed(sized(**ONE_REPLICA, measured=MEASURED | kept), "replica_tokens_per_s")
    assert line.basis == "predicted" and line.value > 1_000


def test_a_measurement_of_another_model_is_set_aside():
    summary = sized(**ONE_REPLICA, measured=MEASURED | {"model": "Qwen/Qwen3-8B"})
    assert speed(summary, "token_ms") == speed(sized(**ONE_REPLICA), "token_ms")
    assert "set aside" in codes(summary)["benchmark_needed"].text


def test_a_measurement_far_from_its_prediction_is_questioned():
    assert "measurement_doubtful" in codes(sized(**ONE_REPLICA, measured=MEASURED | {"tokens_per_s": 90_000}))


def test_the_benchmark_command_asks_for_the_predicted_load_and_quotes_users_text():
    name = "x'; echo $(id) #"
    chip = {"id": name, "name": name, "memory_gb": 200, "bandwidth_tb_s": 5}
    serving = LLAMA_70B | {"chip": name, "users": 64, "replicas": 2, "preset": "chat", "response": "any"}
    sheet = nodehour.size({"custom_chips": [chip], "serving": serving}).sheets["serving"]
    words = shlex.split(sheet.tables["benchmark"]()[0]["command"].replace("\\\n", ""), comments=True)
    after = dict(pairwise(words))
    assert words[:3] == ["vllm", "bench", "serve"]
    lengths = [after[f"--random-{part}-len"] for part in ("prefix", "input", "output")]
    assert (lengths, after["--max-concurrency"], after["--num-prompts"]) == (["1000", "1500", "350"], "32", "320")
    metadata = dict(word.split("=", 1) for word in words[words.index("--metadata") + 1 :])
    (run,) = read_benchmarks(json.dumps(metadata | {"output_throughput": 1}).encode(), "result.json")
    assert {"chip": name, "gpus": 1, "weights": "fp8", "shared_prefix_tokens": 1_000}.items() <= run.known.items()


def test_the_working_holds_for_owned_gpus_in_a_shape_that_splits_a_machine():
    check_summary(sized(gpus=7, gpus_per_machine=3, engine={"tp": 2}))


def test_the_pdf_gets_every_chart():
    charts = serving_charts(sized(users=500, user_tokens_per_s=80).sheets["serving"])
    assert len(charts) == 6 and all(chart.rows for chart in charts)


measurements = merged(
    st.fixed_dictionaries({"tokens_per_s": spread(0.01, 1e8), "chip": strategies.chips, "gpus": counts(1, 64)}),
    group(
        weights=one_of("bf16", "fp8", "int4"),
        engine=one_of("sglang", "trtllm"),
        first_token_ms=spread(0.01, 1e8),
        token_ms=spread(0.001, 1e7),
        **dict.fromkeys(("users", "prompt_tokens", "output_tokens", "shared_prefix_tokens"), counts(1, 1e7)),
    ),
)
targets = group(
    users=counts(1, 1e5),
    response=one_of("instant", "comfortable"),
    requests_per_s=spread(1e-6, 1e7),
    percentile=one_of("p50", "p95", "p99"),
    confidence=one_of("cautious"),
    cache_hit_rate=st.floats(0, 1),
    prompt_spread=st.floats(0, 3),
    first_token_s=spread(0.001, 1e5),
    redundancy=one_of("replica", "server"),
    measured=measurements,
)


@settings(max_examples=max(200, settings().max_examples))
@given(strategies.servings, targets)
def test_every_working_recomputes_and_every_prediction_lies_in_its_range(serving, extra):
    summary = nodehour.size({"serving": serving | extra})
    check_summary(summary)
    assert all(line.low <= line.value <= line.high for line in summary.lines.values() if line.basis == "predicted")
    assert all(finding.fix or finding.state == "feasible" for finding in summary.findings)
    for name, rows in summary.sheets["serving"].tables.items():
        if name != "chips":
            json.dumps(rows(), allow_nan=False)
