"""Expert parallelism, disaggregation and speculation: their physics, the search, the pools and the commands."""

import json
import math
import shlex
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodehour
from nodehour.scenario.serving import Serving
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.plan import plan_for
from nodehour.serving.replica.capacity import Candidate
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.targets import Targets
from nodehour.sizing.sized import work_out
from tests.serving.test_count import LADDERS, codes, flags, needed
from tests.serving.test_launch import manifest, validate
from tests.strategies import CATALOG, counts, group, merged, one_of, spread
from tests.test_every_scenario import check

ALL = list(TECHNIQUES)
R1 = {"model": "deepseek-ai/DeepSeek-R1", "chip": "h200"}
LARGE = R1 | {"users": 6_000, "prompt_tokens": 4_000, "output_tokens": 1_000, "user_tokens_per_s": 25}
SPLIT = LARGE | {"techniques": ALL, "first_token_s": 4}


def sized(serving, **rest):
    return nodehour.size({"serving": serving, **rest})


def planned(serving):
    return plan_for(service_for(Serving.model_validate(serving), CATALOG), CATALOG.chips[serving["chip"]])


def candidate(serving, shape):
    return Candidate(service_for(Serving.model_validate(serving), CATALOG), CATALOG.chips[serving["chip"]], shape, None)


@pytest.mark.parametrize(("gpus", "measured_us"), [(16, 118 + 195), (64, 173 + 314), (256, 194 + 360)])
def test_all_to_alls_move_what_deepep_measured_at_no_more_than_the_ports_speed(gpus, measured_us):
    # DeepEP's dispatch and combine for one layer, at 128 tokens on each H800.
    replica = candidate(R1 | {"chip": "h800"}, ReplicaShape(gpus, 1, True)).speed.replica
    at_peak_us = 1e6 * 128 * gpus * replica.added.all_to_all_s / replica.work.expert_layers
    assert 0.65 * measured_us < at_peak_us < measured_us


def test_a_prompts_cache_crosses_one_port_in_the_time_that_its_bytes_take():
    # 8,192 tokens × 61 layers × 576 bytes, at 50 GB/s.
    serving = R1 | {"prompt_tokens": 8_192, "engine": {"kv_cache": "fp8"}}
    replica = candidate(serving, ReplicaShape(8, 1, True, pool="prefill")).speed.replica
    assert replica.added.transfer_s == pytest.approx(8_192 * 61 * 576 / 50e9)


def test_deepseeks_draft_layer_weighs_what_its_checkpoint_holds_and_has_a_cache():
    plain, drafting = (candidate(R1, ReplicaShape(8, 1, drafts=each)).memory for each in (0, 3))
    # 256 routed experts and a shared one of 3 × 7,168 × 2,048, attention of 187M, and the joining matrix at 16 bits.
    by_hand = 257 * 3 * 7_168 * 2_048 + 187e6 + 2 * 2 * 7_168**2
    assert 8 * (drafting.weights.bytes_per_gpu - plain.weights.bytes_per_gpu) == pytest.approx(by_hand, rel=0.02)
    assert drafting.cache.bytes_per_token * 61 == plain.cache.bytes_per_token * 62


@pytest.mark.parametrize(
    ("model", "has_head"),
    [
        ("deepseek-ai/DeepSeek-R1", True),
        ("Qwen/Qwen3.5-397B-A17B", True),
        ("moonshotai/Kimi-K2-Instruct", False),
        ("meta-llama/Llama-3.3-70B-Instruct", False),
    ],
)
def test_speculation_without_an_mtp_head_is_conditional_on_a_draft_model(model, has_head):
    serving = {"model": model, "chip": "b200", "users": 2_000, "user_tokens_per_s": 70, "techniques": ["speculation"]}
    summary = sized(serving)
    config = json.loads(flags(summary.sheets["serving"].command)["--speculative-config"])
    assert (config["method"], "draft_model_needed" in codes(summary)) == (
        ("mtp", False) if has_head else ("eagle3", True)
    )


def test_speculation_gains_less_than_it_accepts_and_less_as_the_batch_grows():
    plain, drafting = (candidate(R1 | {"chip": "b200"}, ReplicaShape(8, 1, drafts=each)).speed for each in (0, 3))
    gains = [plain.steady(others).mean.token_s / drafting.steady(others).mean.token_s for others in (0, 31, 511)]
    assert drafting.setup.acceptance_length > gains[0] > gains[1] > gains[2] and gains[0] > 1.5


def test_a_decode_worker_is_not_stalled_by_prompts():
    def token_s(hits, pool):
        speed = candidate(LARGE | {"cache_hit_rate": hits}, ReplicaShape(8, 1, pool=pool)).speed
        return speed.steady(60).mean.token_s

    assert token_s(0, "decode") == token_s(0.9, "decode") < token_s(0.9, "") < token_s(0, "")


deals = merged(
    st.fixed_dictionaries(
        {
            "model": one_of(R1["model"], "Qwen/Qwen3.5-397B-A17B", "openai/gpt-oss-120b", "Qwen/Qwen3-32B"),
            "chip": one_of("h200", "b200", "gb200", "mi355x"),
            "prompt_tokens": counts(300, 3e4),
            "output_tokens": counts(100, 4e3),
            "techniques": one_of(ALL, ALL[:1], ALL[:2], ALL[1:]),
        }
    ),
    st.fixed_dictionaries({"users": counts(100, 5e4)}) | st.fixed_dictionaries({"requests_per_s": spread(2, 1_000)}),
    group(
        first_token_s=spread(0.5, 20),
        user_tokens_per_s=spread(10, 100),
        percentile=one_of("p50", "p95"),
        confidence=one_of("cautious"),
        redundancy=one_of("replica", "server"),
        cache_hit_rate=spread(0.1, 0.9),
    ),
)


@given(deals, st.sampled_from(list(LADDERS)))
def test_asking_for_more_never_needs_fewer_gpus(deal, ladder):
    found = [needed(deal | rung) for rung in LADDERS[ladder](deal)]
    assert found == sorted(found)


@given(deals)
def test_allowing_a_technique_never_needs_more_and_each_one_used_saves_gpus(deal):
    sets = [frozenset(each) for size in range(4) for each in combinations(ALL, size)]
    found = {each: needed(deal | {"techniques": list(each)}) for each in sets}
    assert all(found[more] <= found[fewer] for more in sets for fewer in sets if fewer < more)
    plan = planned(deal | {"techniques": ALL})
    if plan.meets_targets:
        assert all(found[frozenset(plan.techniques) - {each}] > plan.gpus for each in plan.techniques)


@given(deals)
def test_pruning_loses_no_shape_and_the_plan_meets_its_targets(deal):
    plan = planned(deal)
    if not (plan.meets_targets and plan.search.techniques):
        return
    search, end = planned(deal).search.with_techniques, plan.service.inputs.confidence
    every = (search._choices(shape, plan.load, plan.targets, end, search.techniques) for shape in search.shapes)
    assert plan.gpus <= min((choice.gpus for choices in every for choice in choices), default=math.inf)
    assert Targets.of(plan.service.inputs).are_met_by(plan.estimate.at_percentile)


@pytest.mark.parametrize("demand", [{}, {"users": None, "requests_per_s": 100}])
def test_owning_the_count_is_enough_and_half_of_it_is_not(demand):
    count = planned(SPLIT | demand).gpus
    owned = [planned(SPLIT | demand | {"gpus": each}) for each in (count, count // 2)]
    assert [each.meets_targets for each in owned] == [True, False] and owned[1].gpus <= count // 2


def test_each_saving_is_the_difference_of_two_sizings():
    summary, gpus = sized(SPLIT), planned(SPLIT).gpus
    assert planned(SPLIT).techniques == tuple(ALL)
    without = needed(SPLIT | {"techniques": ["expert_parallel", "speculation"]})
    assert summary.lines["serving_techniques.disaggregation_saves_gpus"].value == without - gpus
    assert f"Disaggregation saves {without - gpus} of {without} GPUs." in " ".join(
        summary.sheets["serving"].comparisons
    )


@pytest.mark.parametrize(
    "serving",
    [
        {"model": "meta-llama/Llama-3.3-70B-Instruct", "users": 20_000, "response": "instant"},
        {"model": "openai/gpt-oss-120b", "chip": "h200", "users": 300},
        R1 | {"users": 20},
        LARGE | {"engine": {"tp": 8}},
        LARGE | {"engine": {"attention_dp": False}},
        LARGE | {"chip": "rtx-pro-6000", "user_tokens_per_s": 5},
    ],
)
def test_a_small_deal_a_dense_one_and_a_stated_shape_see_nothing_of_it(serving):
    default, plain = (sized(serving | each).to_dict() for each in ({}, {"techniques": []}))
    del plain["lines"]["serving.techniques"]
    assert (default["lines"], default["answers"]) == (plain["lines"], plain["answers"])


def test_a_technique_that_cannot_run_says_why():
    summary = sized(SPLIT | {"chip": "mi300x"})
    assert "no run of it with this engine on the MI300X" in codes(summary)["disaggregation_unused"].text


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"techniques": ["disagg"]}, "techniques"),
        ({"acceptance_length": 3, "draft_tokens": 1}, "acceptance_length"),
        ({"prefill_chip": "h999"}, "prefill_chip"),
    ],
)
def test_bad_inputs_are_named(given, field):
    with pytest.raises(nodehour.InputError, match=field):
        sized(LARGE | given)


def test_both_pools_are_on_one_fabric_in_the_bill_and_in_the_rent():
    scenario = {"serving": SPLIT, "host": {}, "pricing": {"rates": [{"chip": "h200", "per_gpu_hour": 2}]}}
    plan, lines, (machines,) = planned(SPLIT), nodehour.size(scenario).lines, work_out(scenario).estate.groups
    assert plan.choice.prefill and machines.gpus_in_use == lines["serving_plan.gpus"].value == plan.gpus
    assert machines.needs_fabric and machines.machines == lines["serving_plan.nodes"].value
    assert lines["serving_cost.per_month"].value == plan.gpus * 730 * 2
    assert "host.no_users" not in codes(nodehour.size(scenario))


def test_two_pools_that_fit_one_nvl72_take_one():
    serving = SPLIT | {"chip": "gb200", "weights": "nvfp4", "users": 2_500}
    (machines,) = work_out({"serving": serving, "host": {}}).estate.groups
    assert planned(serving).choice.prefill and planned(serving).gpus <= 72
    assert (machines.systems, machines.needs_fabric) == (1, False)


def test_a_prefill_pool_on_another_chip_has_its_own_machines_and_price():
    serving, rates = SPLIT | {"prefill_chip": "b200"}, {"h200": 2, "b200": 5}
    pricing = {"rates": [{"chip": chip, "per_gpu_hour": rate} for chip, rate in rates.items()]}
    scenario, plan = {"serving": serving, "host": {}, "pricing": pricing}, planned(serving)
    gpus = {each.chip.id: each.gpus_in_use for each in work_out(scenario).estate.groups}
    assert gpus == {"h200": plan.placement.gpus, "b200": plan.choice.prefill.placement.gpus}
    rent = nodehour.size(scenario).lines["serving_cost.per_month"].value
    assert rent == pytest.approx(730 * sum(rates[chip] * gpus[chip] for chip in gpus))


@pytest.mark.parametrize(
    ("engine", "prefill", "decode"),
    [
        ("vllm", "kv_producer", "kv_consumer"),
        ("sglang", "--disaggregation-mode prefill", "--disaggregation-mode decode"),
        ("trtllm", "--config prefill.yaml", "--config decode.yaml"),
    ],
)
def test_each_pool_has_its_own_commands(engine, prefill, decode):
    rows = sized(SPLIT | {"engine": {"name": engine}}).sheets["serving"].tables["launch"]()
    *workers, router = rows
    assert {row["place"].split()[1] for row in workers} == {"prefill", "decode"}
    assert "YOUR_PREFILL_WORKER:8000" in router["command"] and "YOUR_DECODE_WORKER:8000" in router["command"]
    for row in workers:
        assert "--host YOUR_" in row["command"] and "--port 8000" in row["command"]
        assert row["command"].startswith("VLLM_NIXL_SIDE_CHANNEL_HOST=YOUR_") == (engine == "vllm")
        words = " ".join(shlex.split(row["command"].replace("\\\n", "")))
        assert (prefill in words, decode in words) == ("prefill" in row["place"], "decode" in row["place"])


@pytest.mark.parametrize(
    ("demand", "flag"), [({}, "--max-concurrency"), ({"users": None, "requests_per_s": 100}, "--request-rate")]
)
def test_the_benchmark_of_two_pools_puts_the_whole_load_on_their_router(demand, flag):
    given = flags(sized(SPLIT | demand).sheets["serving"].tables["benchmark"]()[0]["command"])
    assert float(given[flag]) == (100 if demand else 6_000) and "--metadata" not in given


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_the_manifest_of_two_pools_has_all_their_gpus_behind_a_router_that_finds_them(engine):
    serving = SPLIT | {"engine": {"name": engine}, "prefill_chip": "b200"}
    prefill, decode, *access, router, service = manifest(sized(serving).sheets["serving"])
    for each in (*access, router, service):
        validate(each)
    assert service["spec"]["selector"] == router["spec"]["template"]["metadata"]["labels"]
    words, gpus, nodes = router["spec"]["template"]["spec"]["containers"][0]["command"], [], []
    for name, pool in (("prefill", prefill), ("decode", decode)):
        group = pool["spec"].get("leaderWorkerTemplate") or {"size": 1, "leaderTemplate": pool["spec"]["template"]}
        pod, at = group["leaderTemplate"], words.index(f"--{name}-selector")
        validate({"apiVersion": "v1", "kind": "Pod", **pod})
        assert dict(each.split("=") for each in words[at + 1 : at + 3]) == pod["metadata"]["labels"]
        each = int(pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"])
        gpus.append(pool["spec"]["replicas"] * group["size"] * each)
        nodes.append(pod["spec"]["nodeSelector"])
    plan = planned(serving)
    assert gpus == [plan.choice.prefill.placement.gpus, plan.placement.gpus] and nodes[0] != nodes[1]


def test_pools_on_two_chips_share_one_set_of_switches_with_a_port_for_every_gpu():
    scenario = {"serving": SPLIT | {"prefill_chip": "b200"}, "host": {}}
    decode, prefill = work_out(scenario).estate.groups
    assert decode.network.fabric.node_cables == decode.gpus_fitted + prefill.gpus_fitted
    kinds = {part.kind for part in prefill.network.parts}
    assert "node_optic" in kinds and not kinds & {"fabric_switch", "fibre", "fabric_manager"}
    assert "and its prefill takes" in nodehour.size(scenario).sheets["host"].answer
    check(scenario)


def test_a_machine_holds_only_its_part_of_a_worker_that_spans_several():
    check({"serving": SPLIT | {"chip": "gb200", "weights": "nvfp4", "users": 2_500}, "host": {}})


@pytest.mark.parametrize("techniques", [["expert_parallel"], ["expert_parallel", "speculation"]])
def test_a_benchmark_of_the_plans_own_replica_leaves_the_count_as_it_was(techniques):
    serving = LARGE | {"techniques": techniques, "prompt_tokens": 1_000, "user_tokens_per_s": 15}
    plan = planned(serving)
    run = {"chip": "h200", "gpus": plan.shape.gpus, "users": plan.users_per_replica}
    assert plan.shape.attention_dp
    after = planned(serving | {"measured": run | {"tokens_per_s": plan.replica_tokens_per_s}})
    assert (after.gpus, after.shape) == (plan.gpus, plan.shape)


@settings(max_examples=max(1, settings().max_examples // 12))
@given(deals, group(gpus=counts(16, 400), prefill_chip=one_of("h100-sxm", "b200")), one_of("vllm", "sglang", "trtllm"))
def test_every_line_of_a_deal_with_techniques_follows_from_its_working(deal, stated, engine):
    rates = [{"chip": chip, "per_gpu_hour": 3} for chip in ("h200", "b200", "gb200")]
    pricing = {"rates": rates, "sell_per_million_in": 0.5, "sell_per_million_out": 2}
    check({"serving": deal | stated | {"engine": {"name": engine}}, "host": {}, "pricing": pricing})


def test_the_count_for_heavy_use_shows_its_prefill_pool():
    serving = {"model": "Qwen/Qwen3-30B-A3B", "weights": "fp8", "staff": 423, "preset": "completion"}
    summary = check({"serving": serving | {"prompt_tokens": 1_821, "techniques": ["disaggregation"]}})
    assert "prefill" in summary.lines["serving_demand.gpus_if_heavy_use"].formula


def curves(rows):
    points = [row for row in rows if row["kind"] == "curve"]
    return {name: [row for row in points if row["name"] == name] for name in dict.fromkeys(r["name"] for r in points)}


def test_the_frontier_falls_with_speed_and_each_technique_raises_it():
    found = list(curves(sized(SPLIT).sheets["serving"].tables["frontier_by_technique"]()).values())
    for curve in found:
        per_gpu = [row["tokens_per_s_per_gpu"] for row in curve]
        assert per_gpu == sorted(per_gpu, reverse=True)
    at_the_slowest = [curve[0]["tokens_per_s_per_gpu"] for curve in found]
    assert len(found) == 4 and at_the_slowest == sorted(at_the_slowest) and at_the_slowest[-1] > 1.5 * at_the_slowest[0]


def test_the_chart_of_spread_experts_has_an_nvl72_and_no_chip_that_is_far_behind():
    drawn = curves(sized(SPLIT).sheets["serving"].tables["frontier_by_chip"]())
    assert {"H200", "GB200 NVL72"} <= set(drawn) and "L40S" not in drawn


@pytest.mark.parametrize("techniques", [[], ALL])
def test_a_large_plan_lies_on_its_chips_curve_beside_runs_of_its_model(techniques):
    rows = sized(SPLIT | {"users": 60_000, "techniques": techniques}).sheets["serving"].tables["frontier_by_chip"]()
    (plan,), curve = [row for row in rows if row["kind"] == "plan"], curves(rows)["H200"]
    speeds, per_gpu = ([row[name] for row in curve] for name in ("user_tokens_per_s", "tokens_per_s_per_gpu"))
    assert plan["tokens_per_s_per_gpu"] == pytest.approx(
        np.interp(plan["user_tokens_per_s"], speeds, per_gpu), rel=0.15
    )
    assert {row["detail"].split()[0][:11] for row in rows if row["kind"] == "run"} == {"DeepSeek-R1"}
