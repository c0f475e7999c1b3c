import pytest
from hypothesis import assume, given

import nodehour
from tests import strategies

LLAMA_70B = "meta-llama/Llama-3.1-70B-Instruct"
CONTRACTS = {"chip": "h200", "weights": "fp8", "users": 5, "prompt_tokens": 130_000}


def sized(**serving):
    return nodehour.size({"serving": {"model": LLAMA_70B} | serving})


def plan(summary, *names):
    return tuple(summary.lines[f"serving_plan.{name}"].value for name in names)


def finding(summary, code):
    return next(finding for finding in summary.findings if finding.code == f"serving.{code}")


def test_five_long_sessions_take_four_gpus_where_the_rule_of_thumb_says_one():
    # 73 GB of weights and 5 × 43 GB of cache are more than two GPUs' 270 GB, and three do not divide a machine.
    summary = sized(**CONTRACTS)
    assert plan(summary, "gpus", "tp") == (4, 4)
    assert summary.lines["serving_desk.gpus_per_replica"].value == 1
    assert "real cache" in finding(summary, "differs_from_desk").text


def test_a_plan_with_the_rules_replica_is_not_said_to_differ_from_it():
    summary = sized(staff=2_000, preset="chat")
    assert summary.lines["serving_desk.gpus_per_replica"].value == summary.lines["serving_plan.gpus"].value
    assert "serving.differs_from_desk" not in {each.code for each in summary.findings}


def test_a_stated_shape_stands_and_is_given_the_nearest_that_runs():
    summary = sized(**CONTRACTS, replicas=1, engine={"tp": 1})
    assert (summary.states["serving"], *plan(summary, "gpus")) == ("insufficient", 1)
    assert "TP 4" in finding(summary, "memory_short").fix
    assert not summary.sheets["serving"].command


@pytest.mark.parametrize(
    ("serving", "cause", "nearest"),
    [
        ({"model": "Qwen/Qwen2.5-7B-Instruct", "engine": {"tp": 8}}, "28 query heads", "TP 4"),
        ({"model": "microsoft/phi-4", "engine": {"tp": 4}}, "10 KV heads", "TP 2"),
        ({"engine": {"tp": 4, "pp": 3}}, "12 GPUs neither divide", "TP 8"),
        ({"engine": {"tp": 4, "attention_dp": True}}, "mixture of experts", "TP 4"),
        ({"engine": {"pp": 200}}, "80 layers", "TP 8"),
    ],
)
def test_a_shape_that_cannot_run_is_a_result(serving, cause, nearest):
    invalid = finding(sized(users=1, **serving), "shape_invalid")
    assert invalid.state == "insufficient"
    assert cause in invalid.text
    assert nearest in invalid.fix


def test_owned_cards_say_what_fits_and_which_stay_idle():
    assert plan(sized(chip="l40s", gpus=6), "tp", "pp", "idle_gpus") == (2, 3, 0)
    assert "Cards 9 to 10 stay idle" in finding(sized(chip="l40s", gpus=10), "idle_gpus").text


def test_a_model_too_large_for_the_owned_cards_says_how_many_it_takes():
    summary = sized(model="deepseek-ai/DeepSeek-V3", chip="l40s", gpus=6)
    assert (summary.states["serving"], *plan(summary, "users_that_fit")) == ("insufficient", 0)
    # 673 GB of FP8 weights are more than two machines' 16 × 43 GB leave room for.
    assert "24 GPUs" in finding(summary, "memory_short").fix


def test_context_past_the_models_limit_is_conditional():
    assert (
        finding(sized(model="microsoft/phi-4", users=1, prompt_tokens=40_000), "context_over_limit").state
        == "conditional"
    )


def test_a_bare_size_is_marked_as_an_assumed_shape():
    assert finding(sized(model=None, parameters=70e9, users=8), "shape_assumed").state == "conditional"


@given(strategies.models, strategies.chips, strategies.counts(1, 1e4), strategies.counts(10, 1e5))
def test_a_searched_plan_is_valid_and_holds_its_users_when_stated_back(model, chip, users, prompt):
    workload = {"model": None, "chip": chip, "users": users, "prompt_tokens": prompt} | model
    share = {"memory_utilisation": 0.9}  # which stated hardware could otherwise raise
    searched = sized(**workload, engine=share)
    codes = {each.code for each in searched.findings}
    assert "serving.shape_invalid" not in codes
    assume("serving.engine_cannot_run" not in codes)
    tp, pp, replicas, fit = plan(searched, "tp", "pp", "replicas", "users_that_fit")
    spreads = "--data-parallel-size" in (searched.sheets["serving"].command or "")
    engine = share | {"tp": tp, "pp": pp, "attention_dp": spreads}
    if fit:
        assert sized(**workload, replicas=replicas, engine=engine).states["serving"] != "insufficient"
    if fit and (pp > 1 or spreads):  # all of such a shape's memory counts only once the shape is stated
        (fewest,) = plan(sized(**workload, engine=engine), "replicas")
        assert fewest <= replicas
        assert sized(**workload, replicas=fewest, engine=engine).states["serving"] != "insufficient"
        replicas = fewest
    if fit and replicas > 1:
        assert sized(**workload, replicas=replicas - 1, engine=engine).states["serving"] == "insufficient"


def test_the_sentence_blames_a_stated_shape_and_not_the_cards():
    assert sized(chip="l40s", gpus=6, engine={"tp": 2}).sheets["serving"].answer.startswith("A replica of TP 2 on L40S")


def test_the_sentence_names_the_target_that_is_out_of_reach():
    answer = sized(users=500, first_token_s=2, user_tokens_per_s=500).sheets["serving"].answer
    assert ", H100 SXM cannot give 500 tokens/s per user: the best is" in answer and "first token" not in answer
