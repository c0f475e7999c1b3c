"""aiconfigurator, in an environment of its own, and the workload that both programs are given."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nodehour.catalog.paths import ROOT

REQUIREMENT = "aiconfigurator==0.12.0"
CASE: dict[str, Any] = {
    "model": "Qwen/Qwen3-32B",
    "chip": "h200",
    "system": "h200_sxm",  # the peer's name for the chip
    "backend": "vllm",
    "backend_version": "0.24.0",
    "prompt_tokens": 2_000,
    "output_tokens": 500,
    "users": 32,
    "tp": 2,
    "gpus": 8,
    "first_token_s": 2,
    "user_tokens_per_s": 30,
}
LARGE_CASE: dict[str, Any] = CASE | {
    "model": "deepseek-ai/DeepSeek-V3",
    "prompt_tokens": 4_000,
    "output_tokens": 1_000,
    "users": 1_000,
    "gpus": 32,
    "first_token_s": 5,
    "user_tokens_per_s": 20,
}
_ENVIRONMENT = ROOT / ".venv-peer"


def _installed_program(name: str) -> str:
    """Returns the path of a program in the peer's environment, which it installs on first use."""
    installed = _ENVIRONMENT / REQUIREMENT
    if not installed.exists():
        print(f"Installing {REQUIREMENT} into {_ENVIRONMENT.name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
        subprocess.run([_ENVIRONMENT / "bin/python", "-m", "pip", "install", "--quiet", REQUIREMENT], check=True)
        installed.touch()
    return str(_ENVIRONMENT / "bin" / name)


def rounds(work: str, count: int, case: dict[str, Any] = CASE) -> Iterator[dict[str, float]]:
    """Yields the seconds of `estimate`, `search` or `techniques` in each of the peer's modes, its default first.

    The peer rests between rounds, while the caller takes its own turn. One more comes first, to load its data.
    """
    command = [
        _installed_program("python"),
        "-I",
        str(Path(__file__).with_name("peer_timings.py")),
        work,
        json.dumps(case),
    ]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder) as process,
    ):
        assert process.stdin and process.stdout
        for number in range(count + 1):
            print(file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise RuntimeError(f"the peer stopped with status {process.wait()}")
            if number:
                yield json.loads(answer)


def estimate_commands() -> dict[str, list[str]]:
    """Returns the peer's command in its default mode, and in the one that loads and computes least."""
    flags = {
        "model-path": "model",
        "system": "system",
        "backend": "backend",
        "backend-version": "backend_version",
        "isl": "prompt_tokens",
        "osl": "output_tokens",
        "batch-size": "users",
        "tp-size": "tp",
    }
    command = [
        _installed_program("aiconfigurator"),
        "cli",
        "estimate",
        *(f"--{flag}={CASE[key]}" for flag, key in flags.items()),
    ]
    return {"agg, SILICON": command, "static, SOL": [*command, "--estimate-mode=static", "--database-mode=SOL"]}
