"""Checks the flags that Nodehour prints against the engines' own argument lists. It reads their source and runs none.

    pip download --no-deps --only-binary :all: --dest wheels vllm sglang aiperf vllm-router sglang-router
    python tools/check_engine_flags.py wheels/*.whl [A CHECKOUT OF TensorRT-LLM]

It checks that each flag is declared, and that each value that is a choice is among the words of the file that lists
the choices. It does not check how flags combine. It exits with 1 on a fault, and says what had no source.
"""

import ast
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch
from itertools import product
from pathlib import Path
from typing import NamedTuple

from nodehour.catalog import builtin_catalog
from nodehour.scenario.engine import ENGINES
from nodehour.scenario.serving import Serving
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.serving.launch.benchmark import benchmark_command
from nodehour.serving.launch.commands import placed_commands
from nodehour.serving.launch.kubernetes import pod_command, router_pod_command
from nodehour.serving.launch.settings import Launch
from nodehour.serving.plan import plan_for
from nodehour.serving.replica.service import service_for


class Program(NamedTuple):
    declared_in: tuple[str, ...]  # files whose calls name the flags
    fields_in: tuple[str, ...] = ()  # files whose classes' fields become flags
    choices_in: Mapping[str, str] = {}  # by flag


PROGRAMS = {
    "vllm serve": Program(
        ("vllm/engine/arg_utils.py", "vllm/entrypoints/*cli_args.py"),
        ("vllm/entrypoints/*cli_args.py",),
        {
            "--quantization": "vllm/model_executor/layers/quantization/__init__.py",
            "--kv-cache-dtype": "vllm/config/cache.py",
            "--all2all-backend": "vllm/config/parallel.py",
            "--runner": "vllm/config/model.py",
        },
    ),
    "vllm bench serve": Program(
        ("vllm/benchmarks/serve.py", "vllm/benchmarks/datasets/datasets.py"),
        choices_in={"--dataset-name": "vllm/benchmarks/datasets/datasets.py"},
    ),
    "sglang serve": Program(
        (),
        ("sglang/srt/arg_groups/fields/*.py",),
        dict.fromkeys(("--quantization", "--kv-cache-dtype"), "sglang/srt/arg_groups/choices.py")
        | {
            "--moe-a2a-backend": "sglang/srt/arg_groups/fields/exec_.py",
            "--disaggregation-mode": "sglang/srt/arg_groups/fields/disagg.py",
        },
    ),
    "sglang.benchmark.server_traffic": Program(
        ("sglang/benchmark/traffic_args.py", "sglang/benchmark/options.py"),
        choices_in={
            "--dataset-name": "sglang/benchmark/datasets/__init__.py",
            "--backend": "sglang/benchmark/traffic_args.py",
        },
    ),
    **{
        name: Program((file,), choices_in=dict.fromkeys(("--policy", "--prefill-policy"), file))
        for name, file in (
            ("vllm-router", "vllm_router/router_args.py"),
            ("sglang-router", "sglang_router/router_args.py"),
        )
    },
    "trtllm-serve": Program(
        ("tensorrt_llm/commands/serve.py",), choices_in={"--kv_cache_dtype": "tensorrt_llm/commands/serve.py"}
    ),
    "aiperf profile": Program(("aiperf/config/flags/cli_config.py",)),
}
_DECLARING_CALLS = ("add_argument", "option", "CLIParameter")
_QWEN = {"model": "Qwen/Qwen3-32B"}
_DEEPSEEK = {"model": "deepseek-ai/DeepSeek-R1", "users": 20_000, "user_tokens_per_s": 20}
_SERVINGS = (
    _QWEN | {"weights": "fp8", "engine": {"kv_cache": "fp8", "block_tokens": 64, "offload_gb": 4}},
    _QWEN | {"users": None, "requests_per_s": 1, "preset": "chat"},
    {"model": "deepseek-ai/DeepSeek-V3.2", "engine": {"tp": 16, "attention_dp": True, "kv_cache": "bf16"}},
    {"model": "meta-llama/Llama-3.1-405B-Instruct-FP8", "engine": {"tp": 8, "pp": 2}},
    {"model": "nvidia/Llama-3_3-Nemotron-Super-49B-v1", "prompt_tokens": 20_000},
    {"model": "Qwen/Qwen3-Embedding-8B", "output_tokens": 1},
    _DEEPSEEK | {"techniques": ["expert_parallel", "speculation"]},
    _DEEPSEEK | {"techniques": list(TECHNIQUES), "prompt_tokens": 8_000},
    _DEEPSEEK | {"techniques": list(TECHNIQUES), "chip": "mi300x"},
    _QWEN | {"users": 400, "user_tokens_per_s": 120, "techniques": ["speculation"]},
)


def printed_flags() -> dict[str, dict[str, set[str]]]:
    """Returns, for each program, the values of every flag in the commands for a set of plans that has them all."""
    catalog = builtin_catalog()
    found: dict[str, dict[str, set[str]]] = {name: defaultdict(set) for name in PROGRAMS}
    for serving, engine in product(_SERVINGS, ENGINES):
        stated = {"users": 8, **serving, "engine": {**serving.get("engine", {}), "name": engine}}
        plan = plan_for(
            service_for(Serving.model_validate(stated), catalog), catalog.chips[serving.get("chip", "h200")]
        )
        launch = Launch(plan, plan.memory)
        commands = [*(each for _, each in placed_commands(launch)), pod_command(launch), benchmark_command(launch)]
        commands += [router_pod_command(launch, "llm")] if launch.prefill and engine != "trtllm" else []
        for command in commands:
            name = next(name for name in PROGRAMS if name in " ".join(command.program))
            for flag, value in command.flags.items():
                found[name][flag] |= set() if value is False else {str(value)}
    return found


def read_sources(places: Sequence[Path]) -> dict[str, ast.Module]:
    """Returns the files that `PROGRAMS` names, from wheels or checkouts, by their paths inside those."""
    patterns = {each for p in PROGRAMS.values() for each in (*p.declared_in, *p.fields_in, *p.choices_in.values())}
    sources = {}
    for place in places:
        if place.is_dir():
            files = {path.relative_to(place).as_posix(): path for path in place.rglob("*.py")}
        else:
            wheel = zipfile.ZipFile(place)
            files = {name: zipfile.Path(wheel, name) for name in wheel.namelist()}
        wanted = (name for name in files if any(fnmatch(name, pattern) for pattern in patterns))
        sources |= {name: ast.parse(files[name].read_bytes()) for name in wanted}
    return sources


def _nodes(sources: Mapping[str, ast.Module], *patterns: str) -> Iterator[ast.AST]:
    for name, module in sources.items():
        if any(fnmatch(name, pattern) for pattern in patterns):
            yield from ast.walk(module)


def _words(node: ast.AST) -> set[str]:
    return {each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)}


def declared_flags(program: Program, sources: Mapping[str, ast.Module]) -> set[str]:
    flags: set[str] = set()
    for node in _nodes(sources, *program.declared_in):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_DECLARING_CALLS):
            for name in (*node.args, *(each.value for each in node.keywords if each.arg == "name")):
                flags |= _words(name)
                if isinstance(name, ast.JoinedStr):  # the routers write f"--{prefix}name"
                    flags.add("".join(each.value for each in name.values if isinstance(each, ast.Constant)))
    for node in _nodes(sources, *program.fields_in):
        fields = (
            (each for each in node.body if isinstance(each, ast.AnnAssign)) if isinstance(node, ast.ClassDef) else ()
        )
        shown = (each for each in fields if "no_cli=True" not in ast.unparse(each))
        flags |= {"--" + ast.unparse(each.target).replace("_", "-") for each in shown}
    return flags


def faults(program: Program, printed: Mapping[str, set[str]], sources: Mapping[str, ast.Module]) -> list[str]:
    declared = declared_flags(program, sources)
    found = [f"{flag} is not declared" for flag in printed if flag not in declared]
    for flag, file in program.choices_in.items():
        choices = _words(sources[file]) if file in sources else set()
        found += [f"{flag} {value} is not in {file}" for value in sorted(printed[flag] - choices)]
    return found


def main(places: Sequence[Path]) -> int:
    sources, failed = read_sources(places), False
    packages = {name.partition("/")[0] for name in sources}
    for name, printed in printed_flags().items():
        program = PROGRAMS[name]
        if (*program.declared_in, *program.fields_in)[0].partition("/")[0] not in packages:
            print(f"{name}: {len(printed)} flags NOT CHECKED, for want of its source")
            continue
        found, choices = faults(program, printed, sources), sum(len(printed[flag]) for flag in program.choices_in)
        print(f"{name}: {len(printed)} flags and {choices} choices checked, {len(found)} faults", *found, sep="\n  ")
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(list(map(Path, sys.argv[1:]))) if sys.argv[1:] else __doc__)
