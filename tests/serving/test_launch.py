"""The commands and the manifest, against each engine's documented flags."""

import runpy
import shlex
from itertools import pairwise

import kubernetes_validate
import pytest
import yaml

import nodehour
from nodehour.catalog.paths import ROOT
from tests.configs import LLAMA_8B

QWEN, LLAMA_405B, V3 = "Qwen/Qwen3-32B", "meta-llama/Meta-Llama-3.1-405B", "deepseek-ai/DeepSeek-V3"
TWO_NODES = {"model": LLAMA_405B, "tp": 8, "pp": 2}


def sheet_of(model=QWEN, serving=None, **engine):
    stated = {"model": model, "chip": "h200", "users": 16, "engine": engine} | (serving or {})
    return nodehour.size({"serving": stated}).sheets["serving"]


def words(command):
    return shlex.split(command.replace("\\\n", ""), comments=True)


def flags(command):
    return dict(pairwise([*words(command), ""]))


def benchmark(sheet):
    return flags(sheet.tables["benchmark"]()[0]["command"])


@pytest.mark.parametrize(
    ("model", "serving", "engine", "has", "lacks"),
    [
        ("deepseek-ai/DeepSeek-V3.2", {}, {"block_tokens": 16}, "", "--block-size"),
        ("deepseek-ai/DeepSeek-V3.2", {}, {"block_tokens": 64}, "--block-size 64", "--trust-remote-code"),
        ("deepseek-ai/DeepSeek-V4-Flash", {}, {"block_tokens": 64}, "", "--block-size"),
        ("google/gemma-4-31B-it", {"chip": "a100-80"}, {}, "--max-num-batched-tokens 2496", "--block-size"),
        ("nvidia/Llama-3_3-Nemotron-Super-49B-v1", {}, {}, "--trust-remote-code", "--allow"),
        ("meta-llama/Llama-3.1-405B-Instruct-FP8", {}, {}, "--allow-deprecated-quantization", "--quantization"),
        ("Qwen/Qwen3-235B-A22B-FP8", {}, {"tp": 8}, "--enable-expert-parallel", "--allow"),  # 1,536 ÷ 8 = 192
        ("Qwen/Qwen3-235B-A22B-FP8", {}, {"tp": 4}, "--tensor-parallel-size 4", "--enable-expert-parallel"),
        ("Qwen/Qwen3-30B-A3B-GPTQ-Int4", {}, {"tp": 4, "name": "sglang"}, "--ep-size 4", "vllm"),  # 768 ÷ 4 = 192
        (V3, {}, {"tp": 8, "attention_dp": True, "name": "sglang"}, "--attn-dp-size 8", "--enable-dp-attention"),
        (V3, {}, {"tp": 8, "attention_dp": True, "name": "sglang"}, "--max-running-requests 16", "vllm"),
        (V3, {}, {"tp": 8, "attention_dp": True, "name": "trtllm"}, "--ep_size 8 --enable_attention_dp", "vllm"),
        (QWEN, {"weights": "fp8"}, {"name": "trtllm"}, "trtllm-serve YOUR_FP8_CHECKPOINT", "quantization"),
        (QWEN, {}, {"name": "sglang", "kv_cache": "fp8"}, "--kv-cache-dtype fp8_e4m3", "--nnodes"),
        ("Qwen/Qwen3-Embedding-8B", {"output_tokens": 1}, {}, "--runner pooling", "--block-size"),
    ],
)
def test_a_command_has_what_its_model_needs(model, serving, engine, has, lacks):
    command = " ".join(words(sheet_of(model, serving, **engine).command))
    assert command and has in command and lacks not in command


def test_each_engines_share_of_memory_gives_the_planned_cache():
    lines = sheet_of(tp=1).lines
    cache, weights, context, buffers, capacity = (
        lines[f"serving_memory.{name}_gb"].value
        for name in ("kv_pool", "weights", "context", "tensor_buffers", "capacity")
    )
    free_at_start = capacity / 0.9 - context
    static = float(flags(sheet_of(tp=1, name="sglang").command)["--mem-fraction-static"])
    assert static * free_at_start - weights == pytest.approx(cache, rel=1e-3)
    of_free = float(flags(sheet_of(tp=1, name="trtllm").command)["--free_gpu_memory_fraction"])
    assert of_free * (free_at_start - weights - buffers) == pytest.approx(cache, rel=1e-3)


@pytest.mark.parametrize(("name", "address"), [("vllm", "--master-addr"), ("sglang", "--dist-init-addr")])
def test_each_node_has_its_own_command(name, address):
    sheet = sheet_of(LLAMA_405B, {"chip": "h100-sxm"}, tp=8, pp=3, name=name)
    nodes = [flags(row["command"]) for row in sheet.tables["launch"]()]
    assert [(each["--nnodes"], each["--node-rank"]) for each in nodes] == [("3", "0"), ("3", "1"), ("3", "2")]
    assert len({each[address] for each in nodes}) == 1
    assert ["--headless" in each for each in nodes] == [False, name == "vllm", name == "vllm"]
    assert words(sheet.command).count("--node-rank") == 3


def test_slurm_starts_tensorrt_llm_with_a_task_for_each_gpu():
    sheet = sheet_of(**TWO_NODES, name="trtllm")
    launcher = ["srun", "--nodes=2", "--ntasks-per-node=8", "--mpi=pmix", "trtllm-llmapi-launch", "trtllm-serve"]
    assert words(sheet.command)[:6] == launcher and not sheet.tables["kubernetes"]()


@pytest.mark.parametrize(
    ("name", "users"), [("vllm", "--max-concurrency"), ("sglang", "--max-concurrency"), ("trtllm", "--concurrency")]
)
def test_the_benchmark_has_one_replicas_users_or_its_rate(name, users):
    fixed = benchmark(sheet_of(serving={"replicas": 2}, name=name))
    paced = benchmark(sheet_of(serving={"replicas": 2, "users": None, "requests_per_s": 3}, name=name))
    assert (fixed[users], paced["--request-rate"]) == ("8", "1.5")
    assert "--request-rate" not in fixed and users not in paced


@pytest.mark.parametrize("load", [{}, {"users": None, "requests_per_s": 1}])
def test_sglangs_lengths_have_the_plans_means(load):
    given = benchmark(sheet_of(serving=load, name="sglang"))
    mean_share = (1 + float(given["--random-range-ratio"])) / 2
    means = [int(given[f"--random-{part}-len"]) * mean_share for part in ("input", "output")]
    assert means == pytest.approx([1_000, 500], rel=0.002)


def manifest(sheet):
    return list(yaml.safe_load_all(sheet.tables["kubernetes"]()[0]["manifest"]))


def validate(resource):
    kubernetes_validate.validate(resource, kubernetes_validate.utils.latest_version(), strict=True)


def test_the_manifest_runs_every_replica_and_a_name_stays_a_name():
    name = "9: {x}, $(HOME) # --- é" + "y" * 17
    sheet = sheet_of(serving={"name": name, "chip": "mi300x", "replicas": 5, "redundancy": "server"}, tp=2)
    deployment, service = manifest(sheet)
    validate(deployment)
    validate(service)
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    assert (deployment["spec"]["replicas"], container["resources"]["limits"]) == (5, {"amd.com/gpu": "2"})
    assert container["command"] == [*words(sheet.command), "--host", "0.0.0.0", "--port", "8000"]
    assert deployment["metadata"]["name"] == "llm-9-x-home-" + "y" * 17
    assert service["spec"]["selector"] == deployment["spec"]["template"]["metadata"]["labels"]
    assert "type" not in service["spec"]  # so it is reached only from inside the cluster


def test_across_nodes_only_the_first_pod_of_a_replica_takes_requests():
    group, service = manifest(sheet_of(**TWO_NODES))
    templates = group["spec"]["leaderWorkerTemplate"]
    leader, worker = templates["leaderTemplate"], templates["workerTemplate"]
    for template in (leader, worker):
        validate({"apiVersion": "v1", "kind": "Pod", **template})
    assert templates["size"] == 2
    assert leader["metadata"]["labels"] == service["spec"]["selector"] != worker["metadata"]["labels"]
    assert ["--headless" in each["spec"]["containers"][0]["command"] for each in (leader, worker)] == [False, True]


def test_the_flag_check_finds_a_flag_that_an_engine_lacks(tmp_path, capsys):
    tool = runpy.run_path(str(ROOT / "tools/check_engine_flags.py"))
    kept = set(tool["printed_flags"]()["trtllm-serve"]) - {"--tp_size"}
    source = tmp_path / "tensorrt_llm/commands/serve.py"
    source.parent.mkdir(parents=True)
    source.write_text("".join(f"@click.option({flag!r}, help='fp8')\n" for flag in kept) + "def serve(): ...")
    assert tool["main"]([tmp_path]) == 1
    report = capsys.readouterr().out
    assert "1 faults\n  --tp_size is not declared" in report and "vllm serve: 26 flags NOT CHECKED" in report


@pytest.mark.parametrize(("engine", "flag"), [("vllm", "--hf-overrides"), ("sglang", "--json-model-override-args")])
def test_a_length_that_only_a_yarn_block_allows_raises_the_configs_limit(engine, flag):
    def flags_for(tokens):
        config = LLAMA_8B | {"max_position_embeddings": 8192, "rope_scaling": {"type": "yarn", "factor": 4}}
        serving = {"config": config, "users": 1, "longest_context_tokens": tokens, "engine": {"name": engine}}
        return flags(nodehour.size({"serving": serving}).to_dict()["answers"]["serving"]["command"])

    assert flags_for(20_000)[flag] == '{"max_position_embeddings": 32768}'
    assert flag not in flags_for(8192)
