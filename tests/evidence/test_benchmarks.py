import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodehour
from nodehour.charts.serving import benchmark_charts
from nodehour.errors import InputError
from nodehour.evidence.benchmark_run import other_loads
from nodehour.evidence.benchmarks import read_benchmarks
from tests.reference import SHARED, needs_shared


def mean(value):
    return {"successful": {"mean": value}}


# The same run, as each tool would write it.
RUN = {
    "tokens_per_s": 800,
    "users": 16,
    "prompt_tokens": 1_000,
    "output_tokens": 200,
    "first_token_ms": 220,
    "token_ms": 19,
}
VLLM = {
    "request_rate": "inf",
    "max_concurrency": 16,
    "max_concurrent_requests": 32,
    "completed": 160,
    "total_input_tokens": 160_000,
    "total_output_tokens": 32_000,
    "request_throughput": 4,
    "output_throughput": 800,
    "total_token_throughput": 4_800,
    "mean_ttft_ms": 220,
    "mean_tpot_ms": 19,
}
SGLANG = VLLM | {"backend": "sglang", "request_rate": float("inf"), "input_throughput": 4_000}
GUIDELLM = {
    "benchmarks": [
        {
            "config": {"strategy": {"type_": "concurrent", "streams": 16}},
            "metrics": {
                "output_tokens_per_second": mean(800),
                "prompt_token_count": mean(1_000),
                "output_token_count": mean(200),
                "time_to_first_token_ms": mean(220),
                "inter_token_latency_ms": mean(19),
                "time_per_output_token_ms": mean(20),
            },
        }
    ]
}
AIPERF = {
    "output_token_throughput": {"avg": 800},
    "time_to_first_token": {"unit": "s", "avg": 0.22},
    "inter_token_latency": {"unit": "ms", "avg": 19},
    "input_sequence_length": {"avg": 1_000.2},
    "output_sequence_length": {"avg": 199.9},
    "input_config": {"loadgen": {"concurrency": 16}},
}
PHASES = [{"type": "concurrency", "concurrency": 2, "exclude_from_results": True}]
AIPERF_WITH_PHASES = AIPERF | {"input_config": {"phases": [*PHASES, {"type": "concurrency", "concurrency": 16}]}}
GENAI_PERF = AIPERF | {"input_config": {"perf_analyzer": {"stimulus": {"concurrency": 16}}}}
# 16 × 200 tokens in 4 s, of which decoding took 200 × 19 ms
BATCH = {"batch_size": 16, "input_len": 1_000, "output_len": 200}
ONE_BATCH_SERVER = BATCH | {"latency": 4, "last_ttft": 0.22, "output_throughput": 16 / 0.019}
ONE_BATCH = BATCH | {"total_latency": 4, "prefill_latency": 0.22, "median_decode_latency": 0.019}
SERVER = {"model_path": "a/b", "tp_size": 2, "pp_size": 2, "quantization": "awq_marlin", "kv_cache_dtype": "fp8_e4m3"}


def sweep_table(results):
    """Returns vLLM's summary.csv, whose first column is an unnamed index."""
    text = io.StringIO()
    csv.writer(text).writerows([["", *results[0]], *([index, *each.values()] for index, each in enumerate(results))])
    return text.getvalue()


CSV = "output_tokens_per_s;concurrency;prompt_tokens;output_tokens;ttft_ms;tpot_ms\r\n800,0;16;1000;200;220;19\r\n"


def read(given, encoding="utf-8"):
    return read_benchmarks((given if isinstance(given, str) else json.dumps(given)).encode(encoding), "result")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("vLLM", VLLM),
        ("vLLM", sweep_table([VLLM])),
        ("SGLang", SGLANG),
        ("SGLang", SGLANG | {"server_info": None}),
        ("SGLang", ONE_BATCH),
        ("SGLang", ONE_BATCH_SERVER),
        ("GuideLLM", GUIDELLM),
        ("AIPerf", AIPERF),
        ("AIPerf", AIPERF_WITH_PHASES),
        ("GenAI-Perf", GENAI_PERF),
        ("CSV", CSV),
    ],
)
def test_every_tool_gives_the_same_run(tool, given, encoding):
    (run,) = read(given, encoding)
    assert (run.tool, run.cautions) == (tool, ())
    assert RUN.items() <= run.known.items()
    assert not {"chip", "gpus", "weights"} & set(run.known)


@pytest.mark.parametrize("between", ["", "\n", "\r\n\r\n"])
def test_appended_results_are_separate_runs(between):
    runs = read(between.join(json.dumps(VLLM | {"output_throughput": rate}) for rate in (800, 0, 900)))
    assert [run.known["tokens_per_s"] for run in runs] == [800, 900]


def test_a_total_row_is_not_a_run():
    runs = read(
        "[Draft] runs\nmodel,chip,output_tokens_per_s\na,h200,800\nb,h200,n/a\nc,h200,900 tok/s\nTotal,h200,1700\n"
    )
    assert [run.known["tokens_per_s"] for run in runs] == [800, 900]


def test_a_result_with_a_comment_and_a_trailing_comma_is_read():
    assert read(f"```json\n// rerun\n{json.dumps(VLLM)[:-1]},}}\n```") == read(VLLM)


def test_a_paced_run_has_the_users_in_flight_and_a_caution():
    # 4 requests per second, each lasting 0.22 + 199 × 0.019 = 4 s
    (run,) = read(VLLM | {"request_rate": 4, "max_concurrency": 256, "failed": 3})
    assert run.known["users"] == 16
    assert "paced at 4" in run.cautions[0] and "3 requests failed" in run.cautions[1]


def test_a_paced_phase_has_the_users_in_flight_and_not_its_cap():
    config = {"phases": [*PHASES, {"type": "poisson", "rate": 4, "concurrency": 256}]}
    times = {"request_throughput": {"avg": 4}, "request_latency": {"unit": "ms", "avg": 4_000}}
    (run,) = read(AIPERF | times | {"input_config": config})
    assert run.known["users"] == 16 and "paced at 4" in run.cautions[0]


def test_a_ramp_and_requests_that_never_completed_get_cautions():
    (run,) = read(VLLM | {"ramp_up_strategy": "linear", "max_concurrency": 256, "num_prompts": 165})
    assert run.known["users"] == 16
    assert "ramped up" in run.cautions[0] and "5 requests failed" in run.cautions[1]


@pytest.mark.parametrize(
    ("info", "expected", "caution"),
    [
        (SERVER, {"model": "a/b", "gpus": 4, "weights": "int4", "kv_cache": "fp8", "tokens_per_s": 800}, ""),
        (SERVER | {"dp_size": 2}, {"gpus": 4, "tokens_per_s": 400, "users": 8}, "2 replicas"),
        (SERVER | {"dp_size": 2, "enable_dp_attention": True}, {"gpus": 4, "tokens_per_s": 800}, ""),
        (SERVER | {"speculative_algorithm": "EAGLE"}, {"gpus": 4}, "speculative"),
        ({"prefill": [SERVER], "decode": [SERVER, SERVER]}, {"model": "a/b", "gpus": 12}, "separate GPUs"),
    ],
)
def test_sglangs_own_settings_are_read(info, expected, caution):
    (run,) = read(SGLANG | {"server_info": info})
    assert expected.items() <= run.known.items()
    assert [caution in each for each in run.cautions] == [True] * bool(caution)


def sized(measured):
    serving = {"model": "Qwen/Qwen3-32B", "chip": "h200", "users": 16, "replicas": 1, "output_tokens": 200}
    return nodehour.size({"serving": serving | {"measured": {"chip": "h200", "gpus": 1, **measured}}})


def test_a_static_batch_is_not_taken_for_a_measurement_of_steady_traffic():
    steady, static = (sized(read(each)[0].known).lines["serving_speed.token_ms"] for each in (VLLM, ONE_BATCH))
    # In steady traffic, other users' prompts stall each reply.
    assert (steady.basis, static.basis) == ("measured", "predicted") and static.value > steady.value == 19


def test_a_sweeps_other_loads_are_those_of_one_server_and_lie_on_the_chart():
    results = [
        VLLM | {"max_concurrency": users, "output_throughput": 50 * users + seqs, "run_number": 0, "max_num_seqs": seqs}
        for seqs in (8, 64)
        for users in (1, 4, 16)
    ]
    runs = read(sweep_table(results))
    assert runs == read(results)
    loads = other_loads(runs[-1], runs)
    charts = benchmark_charts(sized({**runs[-1].known, "other_loads": loads}).sheets["serving"])
    dots = sorted((row["users"], row["total"]) for row in charts[0].rows if row["is_measured"])
    assert len(charts) == 2 and dots == [(1, 114), (4, 264), (16, 864)]
    line = {row["users"]: row["total"] for row in charts[0].rows if not row["is_measured"]}
    unscaled = nodehour.size({"serving": sized(RUN).scenario["serving"] | {"measured": None}})
    assert line[16] == pytest.approx(unscaled.lines["serving_speed.replica_tokens_per_s"].value)


def test_the_printed_commands_metadata_are_read():
    (run,) = read(VLLM | {"chip": "h200", "gpus": "2", "weights": "FP16", "shared_prefix_tokens": "200"})
    assert {"chip": "h200", "gpus": 2, "weights": "bf16", "shared_prefix_tokens": 200}.items() <= run.known.items()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("", "empty"),
        (json.dumps(VLLM)[:-9], "not JSON at line 1"),
        ("# saved by hand\n" + json.dumps(VLLM), "not JSON at line 1"),
        ("[" * 100_000, "nested too deeply"),
        ('{"output_throughput": 1}' * 20_001, "too many runs"),
        ({"hidden_size": 4096}, "no output throughput"),
        (VLLM | {"output_throughput": float("nan")}, "above zero"),
        (VLLM | {"output_throughput": 0, "completed": 0, "num_prompts": 8}, "8 requests failed"),
        ("chip,speed\nh200,800\n", "no column output_tokens_per_s"),
        ("output_tokens_per_s\nfast\n", "row 2"),
        ("output_tokens_per_s,gpus\n800,-2\n", "column gpus"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        read(given)


@given(st.data(), st.sampled_from([VLLM, SGLANG | {"server_info": SERVER}, ONE_BATCH, GUIDELLM, AIPERF_WITH_PHASES]))
def test_no_odd_value_crashes_the_reader(data, result):
    odd = st.one_of(
        st.none(), st.booleans(), st.floats(), st.integers(), st.text(), st.just([[]]), st.just({"avg": []})
    )
    try:
        runs = read(result | data.draw(st.dictionaries(st.sampled_from(sorted(result)), odd)))
    except InputError:
        return
    assert all(run.known["tokens_per_s"] > 0 and str(run) for run in runs)


@needs_shared
@pytest.mark.parametrize(
    ("name", "tokens_per_s", "users", "prompt"),
    [
        ("vllm_bench_result.json", 1_706.94, 32, 2_000),
        ("sglang_bench_serving.jsonl", 957.162, 12, 302),
        ("aiperf_profile_export.json", 162.656, 32, 96_314),
        ("guidellm_v2_mock_server.json", 3.19507, 1, 72),
    ],
)
def test_real_results(name, tokens_per_s, users, prompt):
    known = read_benchmarks((SHARED / "samples" / name).read_bytes(), name)[0].known
    assert (known["tokens_per_s"], known["users"], known["prompt_tokens"]) == (tokens_per_s, users, prompt)


@needs_shared
def test_every_indexed_sample_gives_its_figures():
    with (SHARED / "samples/index.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        content = (SHARED / "samples" / row["file"]).read_bytes()
        if not float(row["output_tokens_per_s"]):
            with pytest.raises(InputError, match="requests failed"):
                read_benchmarks(content, row["file"])
            continue
        run = read_benchmarks(content, row["file"])[0]
        assert run.known["tokens_per_s"] == pytest.approx(float(row["output_tokens_per_s"]), abs=0.01), row["file"]
        counts = [run.known[name] for name in ("users", "prompt_tokens", "output_tokens")]
        given = [float(row[name]) for name in ("concurrency", "prompt_tokens", "output_tokens")]
        assert counts == pytest.approx(given, abs=0.55), row["file"]
        assert bool(row["request_rate"]) == any("paced" in each for each in run.cautions)
