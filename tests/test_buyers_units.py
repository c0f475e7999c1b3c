"""Staff, tokens per month, GB of text and a tender's FLOPs, against figures worked by hand."""

import json
import math
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import nodehour
from nodehour import InputError
from nodehour.export.json_summary import scenario_json
from nodehour.scenario.stored import read_file
from tests.working import check_summary

LLAMA = "meta-llama/Llama-3.3-70B-Instruct"
MONTH = {"input_tokens_per_month": "30B", "output_tokens_per_month": "3B"}
TENDER = {"flops": 3.133e25, "months": 10}


def sized(section, inputs):
    summary = nodehour.size({section: inputs})
    check_summary(summary)
    return summary.sheets[section]


def serving(**inputs):
    return sized("serving", {"model": LLAMA, **inputs})


def training(**inputs):
    return sized("training", inputs)


def values(sheet, prefix, *names):
    return [sheet.lines[f"{prefix}.{name}"].value for name in names]


def codes(sheet):
    return {finding.code.partition(".")[2] for finding in sheet.findings}


@pytest.mark.parametrize(
    ("stated", "rate"),
    [
        ({}, 2_000 * 0.35 * 10 * 0.15 / 3_600 * 1.5),
        ({"preset": "rag"}, 2_000 * 0.25 * 6 * 0.15 / 3_600 * 1.5),
        ({"preset": "rag", "usage": "heavy"}, 2_000 * 0.6 * 20 * 0.15 / 3_600 * 1.5),
        ({"preset": "completion", "usage": "light", "daily_active_share": 1}, 2_000 * 50 * 0.15 / 3_600 * 2),
        ({"preset": "coding"}, 2_000 * 0.6 * 150 * 0.13 / 3_600 * 1.5),
        ({"staff_rule": "busy"}, 2_000 * 0.2 * 2.5 / 60),
        ({"busy_active_share": 0.1}, 2_000 * 0.1 * 2.5 / 60),
    ],
)
def test_2000_staff_are_a_rate(stated, rate):
    sheet = serving(staff=2_000, **stated)
    assert values(sheet, "serving_demand", "requests_per_s") == [pytest.approx(rate)]
    assert sheet.gpus == serving(requests_per_s=rate, preset=stated.get("preset")).gpus


@pytest.mark.parametrize("named", [{"staff_rule": "light"}, {"light_active_share": 0.1}])
def test_the_light_rule_gives_users_at_once(named):
    sheet = serving(staff=2_000, response="instant", **named)
    assert values(sheet, "serving_demand", "users") == [20]
    assert sheet.gpus == serving(users=20, response="instant").gpus


def test_light_and_heavy_use_are_in_the_answer_until_the_usage_is_stated():
    assistant = {"staff": 12_000, "preset": "rag", "chip": "h200"}
    light, heavy = (serving(**assistant, usage=usage) for usage in ("light", "heavy"))
    said = f"1.5 requests per day per employee; light use takes {light.gpus} GPUs, and heavy use {heavy.gpus}."
    assert serving(**assistant).answer.endswith(said) and light.gpus < heavy.gpus
    assert "light use" not in heavy.answer and "12 requests per day per employee" in " ".join(heavy.comparisons)


def test_every_step_from_staff_can_be_changed():
    busy = {"busy_active_share": 0.5, "busy_requests_per_minute": 0.2, "busy_peak_factor": 3, "request_s": 40}
    sheet = serving(staff=600, **busy, light_active_share=0.3, light_waiting_share=0.05)
    assert values(sheet, "serving_demand", "busy_users", "light_users", "users") == [120, 9, 120]


def test_users_at_once_do_not_follow_from_the_targets():
    replicas = {"requests_per_s": 2, "replicas": 2, "engine": {"tp": 8}}
    loose, tight = (serving(**replicas, first_token_s=3, user_tokens_per_s=speed) for speed in (1, 20))
    assert values(loose, "serving_demand", "users") == values(tight, "serving_demand", "users")


def test_stated_users_win_over_staff():
    sheet = serving(staff=2_000, users=7)
    assert sheet.gpus == serving(users=7).gpus
    assert "The 7 users stated are used instead" in sheet.comparisons[0]


def test_what_follows_from_staff_reaches_the_host_and_is_not_stated():
    host = nodehour.size({"serving": {"model": LLAMA, "staff": 2_000, "staff_rule": "light"}, "host": {}})
    typed = nodehour.size({"serving": {"model": LLAMA, "users": 20}, "host": {}})
    assert host.sheets["host"].results == typed.sheets["host"].results
    assert host.scenario["serving"].keys() == {"model", "staff", "staff_rule"}


def test_30b_in_and_3b_out():
    sheet = serving(**MONTH)
    peak = 3e9 / (730 * 3_600) * 4
    found = values(sheet, "serving_demand", "prompt_tokens", "peak_tokens_per_s", "requests_per_s")
    assert found == [5_000, pytest.approx(peak), pytest.approx(peak / 500)]
    assert sheet.gpus > serving(**MONTH | {"input_tokens_per_month": "3B"}).gpus  # reading the prompts counts


def test_stated_lengths_still_carry_both_totals():
    assert values(serving(**MONTH, prompt_tokens=2_000), "serving", "output_tokens") == [200]
    sheet = serving(**MONTH, prompt_tokens=1_000, output_tokens=500)
    assert values(sheet, "serving_demand", "requests_per_month") == [30e6]
    assert "lengths_differ_from_month" in codes(sheet)


@pytest.mark.parametrize("chip", ["h100-sxm", "l40s", "b200"])
@pytest.mark.parametrize("demand", [MONTH, {"staff": 20_000}, {"requests_per_s": 9, "response": "comfortable"}])
def test_the_plan_keeps_up_with_the_requests(chip, demand):
    """Little's law at the predicted speed: the users that the replicas are set up for cover those in flight."""
    sheet = serving(chip=chip, **demand)
    replicas, each = values(sheet, "serving_plan", "replicas", "users_per_replica")
    first_s, token_ms = values(sheet, "serving_speed", "first_token_s", "token_ms")
    arriving = sheet.lines["serving_demand.peak_tokens_per_s"].value / 500
    assert arriving * (first_s + 500 * token_ms / 1e3) <= replicas * each
    assert values(sheet, "serving_demand", "users") == [math.ceil(arriving * (first_s + 500 * token_ms / 1e3))]
    assert int(re.search(r"--max-num-seqs (\d+)", sheet.command)[1]) >= each


def test_too_little_for_the_peak_is_a_finding():
    assert "throughput_short" in codes(serving(**MONTH, gpus=8))
    assert serving(**MONTH, target_tokens_per_s=100).gpus == serving(**MONTH).gpus


def test_retrieval_models_take_memory_only_when_chosen():
    shape = {"preset": "rag", "users": 10, "replicas": 1, "engine": {"tp": 4}}
    without, kept = serving(**shape), serving(**shape, embedder_gb=4, reranker_gb=3)

    def figures(sheet):
        chart = sum(row["gb"] for row in sheet.tables["vram"]() if row["chosen"])
        share = float(re.search(r"--gpu-memory-utilization (\S+)", sheet.command)[1])
        visible = sheet.lines["serving_memory.capacity_gb"].value / 0.9
        return sheet.lines["serving_memory.total_gb"].value, chart, -share * visible

    assert [b - a for a, b in zip(figures(without), figures(kept), strict=True)] == pytest.approx([7] * 3, abs=0.01)
    assert "vector_store_not_covered" in codes(without) & codes(kept)
    assert "vector store" not in serving(users=10).left_out


def test_40_gb_read_twice_is_20b_tokens_by_any_method():
    run = {"model": LLAMA, "weeks": 2}
    sheet = training(**run, text_gb=40, epochs=2, method="lora")
    assert values(sheet, "training", "tokens") == [20e9]
    for method in ("full", "lora", "qlora"):
        assert values(sheet, "training", f"gpus_if_{method}") == [training(**run, tokens="20B", method=method).gpus]


def test_a_tender_at_peak():
    sheet = training(**TENDER, shortest_months=8, flops_basis="peak", utilisation=0.2, margin=0.5)
    assert values(sheet, "training", "gpu_hours") == [pytest.approx(8.80e6, abs=5e3)]
    # 8.80M over 7,300 and 5,840 hours is 1,205.4 and 1,506.8 GPUs, and a node holds 8.
    assert [sheet.gpus, *values(sheet, "training", "gpus_if_shortest")] == [1_208, 1_512]
    assert (sheet.state, codes(sheet)) == ("feasible", {"no_model"})
    by_chip = {row["chip"]: row["gpus"] for row in sheet.tables["gpus_by_leading_chip"]()}
    assert by_chip["B200"] == training(**TENDER, flops_basis="peak", chip="b200").gpus < by_chip["H100 SXM"]


def test_a_tender_with_no_basis_is_asked_about_and_shown_both_ways():
    sheet = training(**TENDER)
    at_peak, achieved, used = values(sheet, "training", "gpu_hours_if_peak", "gpu_hours_if_achieved", "gpu_hours")
    assert used == achieved == pytest.approx(at_peak / 0.4 * 1.15)
    assert sheet.state == "conditional"
    assert "training.flops_basis" in [question.field for question in sheet.questions]


@pytest.mark.parametrize("basis", ["peak", "achieved"])
def test_a_model_turns_a_tender_into_tokens_that_take_the_same_hours(basis):
    sheet = training(**TENDER, flops_basis=basis, parameters="70B", speed="assumed")
    tokens, hours = values(sheet, "training", "tokens", "gpu_hours")
    by_tokens = training(parameters="70B", tokens=tokens, speed="assumed")
    assert values(by_tokens, "training", "gpu_hours") == [pytest.approx(hours)]


@pytest.mark.parametrize(
    ("section", "inputs", "field"),
    [
        ("training", {"tokens": "1B", "text_gb": 4}, "text_gb"),
        ("training", {"tokens": "1B", "flops": 1e20}, "flops"),
        ("training", {"tokens": "1B", "epochs": 2}, "epochs"),
        ("training", {"text_gb": 1e8, "epochs": 1_000}, "text_gb"),
        ("training", {"flops": 1e30}, "flops"),
        ("training", {"weeks": 4, "months": 1}, "months"),
        ("training", {"shortest_months": 8}, "shortest_months"),
        ("training", {"months": 6, "shortest_months": 8}, "shortest_months"),
        ("serving", {"staff": 10, **MONTH}, "staff"),
        ("serving", {"staff": 10, "requests_per_s": 1}, "staff"),
        ("serving", {"input_tokens_per_day": 1e6, "output_tokens_per_month": 1e6}, "input_tokens_per_day"),
        ("serving", {"preset": "coding", "longest_context_tokens": 32_768}, "longest_context_tokens"),
        ("serving", {"input_tokens_per_month": 1e15, "output_tokens_per_month": 1e3}, "input_tokens_per_month"),
    ],
)
def test_bad_input_names_its_field(section, inputs, field):
    with pytest.raises(InputError) as caught:
        nodehour.size({section: {"parameters": "7B", **inputs}})
    assert caught.value.field == f"{section}.{field}"


def decades(low, high):
    return st.floats(low, high).map(lambda power: 10**power)


def some(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


def merged(*parts):
    return st.tuples(*parts).map(lambda each: {name: value for part in each for name, value in part.items()})


shares, chips = st.floats(0.01, 1), st.sampled_from(["h100-sxm", "l40s", "b200"])
models = st.sampled_from([{"model": LLAMA}, {"parameters": "8B"}])
servings = merged(
    models,
    some(
        {"staff": st.integers(1, 10**6)},
        staff_rule=st.sampled_from(["light", "busy"]),
        usage=st.just("heavy"),
        daily_active_share=shares,
        busy_active_share=shares,
        light_waiting_share=shares,
    )
    | some(
        {"input_tokens_per_month": decades(3, 13)}, output_tokens_per_month=decades(3, 12), peak_factor=decades(0, 2)
    )
    | some({"output_tokens_per_month": decades(3, 12)})
    | some({"input_tokens_per_day": decades(3, 12)}, output_tokens_per_day=decades(3, 11))
    | some({"requests_per_s": decades(-3, 4)}),
    some(
        {"chip": chips},
        preset=st.just("rag"),
        response=st.just("instant"),
        request_s=decades(-2, 3),
        prompt_tokens=st.integers(1, 50_000),
        users=st.integers(1, 500),
        gpus=st.integers(1, 64),
        redundancy=st.sampled_from(["replica", "server"]),
        embedder_gb=st.floats(0, 100),
    ),
)
trainings = merged(
    merged(models | st.just({}), some({"flops": decades(15, 30)}, flops_basis=st.sampled_from(["peak", "achieved"])))
    | merged(models, some({"text_gb": decades(-4, 6)}, epochs=decades(-1, 2), bytes_per_token=decades(0, 1))),
    some({"months": st.floats(1, 24)}, shortest_months=st.floats(0.01, 1)) | some({}, weeks=st.floats(1, 52)),
    st.sampled_from([{}, {"earliest_start": "2027-01-04", "latest_start": "2027-03-01"}]),
    some({"chip": chips}, method=st.just("lora"), gpus=st.integers(1, 4_096), utilisation=shares),
)


@settings(max_examples=max(120, settings().max_examples))
@given(some({"serving": servings}, host=st.just({})) | some({"training": trainings}, host=st.just({})))
def test_every_working_gives_its_value_and_a_saved_file_reopens(scenario):
    try:
        summary = nodehour.size(scenario)
    except InputError as error:
        assume("comes to" not in error.problem)
        raise
    check_summary(summary)
    for sheet in summary.sheets.values():
        assert all(finding.fix or finding.state == "feasible" for finding in sheet.findings)
        for rows in sheet.tables.values():
            json.dumps(rows(), allow_nan=False)
    assert nodehour.size(read_file(scenario_json(summary))).lines == summary.lines


def test_requests_per_day_size_as_the_staff_who_make_them():
    total = serving(requests_per_day="240k", preset="chat")
    staff = serving(staff=12_000, daily_active_share=1, requests_per_person_per_day=20, preset="chat")
    # 240,000 × 15% ÷ 3,600 × 1.5
    assert total.lines["serving_demand.requests_per_s"].value == pytest.approx(15)
    assert total.gpus == staff.gpus
    assert "for 240,000 requests per day" in total.answer
