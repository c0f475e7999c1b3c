"""The answer honours what is stated, and promises nothing that the hardware cannot do."""

import re

import pytest

import nodehour

MEASURED = {"tokens_per_s": 2500, "chip": "h100-sxm", "gpus": 4}
DESK = {"target_tokens_per_s": 20_000, "measured": MEASURED}
DEEPSEEK = "deepseek-ai/DeepSeek-V3"


def sized(**serving):
    return nodehour.size({"serving": {"model": "meta-llama/Llama-3.3-70B-Instruct"} | serving})


def codes(summary):
    return {finding.code.removeprefix("serving."): finding for finding in summary.findings}


def gpus(summary):
    return summary.lines["serving_plan.gpus"].value


@pytest.mark.parametrize(
    ("stated", "code"),
    [
        ({"user_tokens_per_s": 40}, "throughput_short"),
        (
            {"measured": MEASURED | {"prompt_tokens": 128, "output_tokens": 128}, "prompt_tokens": 30_000},
            "throughput_short",
        ),
        ({"redundancy": "server"}, "no_spare"),
        ({"redundancy": "replica"}, "no_spare"),
    ],
)
def test_the_desk_is_not_feasible_where_it_misses_what_is_stated_and_names_a_count_that_is(stated, code):
    plain, short = sized(**DESK), sized(**DESK | stated)
    assert (plain.states["serving"], short.states["serving"]) == ("feasible", "insufficient")
    assert short.lines["serving_desk.gpus"].value == plain.lines["serving_desk.gpus"].value == 32
    replicas, tp = map(int, re.search(r"(\d+) replicas of TP (\d+)", codes(short)[code].fix).groups())
    assert codes(short)[code].changes["serving.engine.tp"] == tp
    mended = sized(**DESK | stated, engine={"tp": tp})
    assert code not in codes(mended) and gpus(mended) == replicas * tp


@pytest.mark.parametrize(
    ("stated", "code"),
    [
        ({"prompt_tokens": 200_000}, "context_over_limit"),
        ({"prompt_tokens": 2_000_000}, "memory_short"),
        ({"first_token_s": 0.01}, "first_token_slow"),
        ({"user_tokens_per_s": 500}, "user_speed_short"),
        ({"engine": {"offload_gb": 10}}, "offload"),
        ({"measured": MEASURED | {"tokens_per_s": 90_000}}, "measurement_doubtful"),
    ],
)
def test_the_desk_checks_each_stated_input(stated, code):
    assert codes(sized(**DESK | stated))[code].state != "feasible"


def test_a_measurement_does_not_make_longer_prompts_cheaper():
    demand = {"users": 200, "response": "instant", "measured": MEASURED | {"prompt_tokens": 1_000}}
    counts = [gpus(sized(**demand, prompt_tokens=prompt)) for prompt in (1_000, 2_000, 4_000, 8_000)]
    assert counts == sorted(counts)


def test_one_without_its_lengths_is_of_the_scenarios_and_is_doubted_where_that_flatters_it():
    found = [codes(sized(users=200, measured=MEASURED, prompt_tokens=prompt)) for prompt in (1_000, 8_000)]
    assert ["measurement_doubtful" in each for each in found] == [False, True]


@pytest.mark.parametrize("rate", [300, 2_500, 6_000, 1e6])
@pytest.mark.parametrize("described", [{}, {"prompt_tokens": 100, "users": 64, "first_token_ms": 15}])
@pytest.mark.parametrize(("prompt", "users"), [(100, 1), (8_000, 20), (100_000, 2)])
def test_no_measurement_takes_a_prediction_past_the_chips_peaks(rate, described, prompt, users):
    measured = MEASURED | described | {"tokens_per_s": rate}
    lines = sized(users=users, replicas=1, engine={"tp": 4}, prompt_tokens=prompt, measured=measured).lines
    # 68e9 parameters in the blocks, at 2 FLOPs and 2 bytes each; four H100s of 990 TFLOPS and 3.35 TB/s.
    prompt_s = prompt * 2 * 68e9 / (4 * 990e12)
    first, token, total = (
        lines[f"serving_speed.{name}"] for name in ("first_token_s", "token_ms", "replica_tokens_per_s")
    )
    assert (first.low or first.value) >= prompt_s
    assert (token.low or token.value) >= 1e3 * 2 * 68e9 / (4 * 3.35e12)
    assert (total.high or total.value) <= 500 / prompt_s


@pytest.mark.parametrize(
    ("demand", "shape"),
    [
        ({"model": DEEPSEEK, "chip": "h200", "users": 1_000, "prompt_tokens": 6_000}, {"tp": 2, "pp": 8}),
        ({"model": "nvidia/GLM-5.2-NVFP4", "users": 1_000, "prompt_tokens": 6_000}, {"tp": 4, "pp": 4}),
        ({"model": "nvidia/Nemotron-H-56B-Base-8K", "chip": "gh200", "users": 200, "user_tokens_per_s": 20}, {"tp": 4}),
    ],
)
def test_the_search_is_no_worse_than_a_deep_pipeline_or_tp_across_machines(demand, shape):
    searched = sized(**demand)
    assert searched.states["serving"] != "insufficient"
    assert gpus(searched) <= gpus(sized(**demand, engine=shape))


def test_a_pipeline_is_not_chosen_for_a_little_more_room():
    # Eight H200s give the weights an eighth of their memory, so stages could free only a few percent more.
    searched = sized(chip="h200", users=200_000)
    assert gpus(sized(chip="h200", users=200_000, engine={"tp": 8, "pp": 4})) < gpus(searched)
    assert searched.lines["serving_plan.pp"].value == 1


def test_owned_cards_that_hold_the_users_take_the_fastest_shape():
    def speed(**engine):
        return sized(chip="l40s", gpus=7, users=20, engine=engine).lines["serving_speed.user_tokens_per_s"].value

    assert speed() == speed(tp=4) > 2 * speed(tp=1, pp=7)


def test_the_fix_for_a_lost_server_names_the_machines():
    summary = sized(model="meta-llama/Llama-3.1-8B-Instruct", users=50, redundancy="server", gpus=2, engine={"tp": 1})
    assert "on 2 machines" in codes(summary)["no_spare"].fix


@pytest.mark.parametrize(("chip", "needs_fabric"), [("gb200", False), ("h200", True)])
def test_a_replica_within_one_nvlink_domain_needs_no_fabric(chip, needs_fabric):
    spans = codes(sized(model=DEEPSEEK, chip=chip, users=10, engine={"tp": 8, "pp": 2}))["replica_spans_nodes"]
    assert ("fabric" in spans.text) == needs_fabric


@pytest.mark.parametrize("demand", [{}, {"users": 5}])
@pytest.mark.parametrize(
    ("model", "last"), [("ai21labs/Jamba-v0.1", "0.34.0"), ("meta-llama/Llama-3.2-11B-Vision-Instruct", "0.10.2")]
)
def test_a_model_that_vllm_has_dropped_names_the_last_release(demand, model, last):
    dropped = codes(sized(model=model, **demand))["engine_dropped_model"]
    assert dropped.state == "conditional" and last in dropped.fix


@pytest.mark.parametrize(("gain", "words"), [(1, "matches"), (1.2, "is 20% above"), (0.5, "is 50% below")])
def test_a_measurement_is_compared_with_its_prediction_in_words(gain, words):
    replica = {"users": 32, "replicas": 1, "engine": {"tp": 4}}
    predicted = sized(**replica).lines["serving_speed.replica_tokens_per_s"].value
    sheet = sized(**replica, measured=MEASURED | {"tokens_per_s": gain * predicted}).sheets["serving"]
    assert f"Speeds follow your measurement, which {words} its prediction." in sheet.comparisons
