"""The time and the memory that `nodehour import` takes for a log of a million requests."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.results import Result, duration

_REQUESTS, _MOST_SECONDS, _MOST_MB = 1_000_000, 10, 500
_START = datetime(2026, 3, 10)
_HASH_IDS = list(range(100_000, 100_012))


def request_logs() -> Iterator[Result]:
    """Returns a result for made-up rows in the layout of Azure's traces, and one for Mooncake's."""
    yield _measured(
        "CSV",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n",
        lambda ms, prompt, output: (
            f"{_START + timedelta(milliseconds=ms):%Y-%m-%d %H:%M:%S.%f}+00:00,{prompt},{output}\n"
        ),
    )
    yield _measured(
        "JSON lines",
        "",
        lambda ms, prompt, output: (
            f'{{"timestamp": {ms}, "input_length": {prompt}, "output_length": {output}, "hash_ids": {_HASH_IDS}}}\n'
        ),
    )


def _measured(layout: str, header: str, line: Callable[[int, int, int], str]) -> Result:
    draw = random.Random(0)
    with TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with log.open("w", encoding="utf-8") as file:
            file.write(header)
            file.writelines(line(170 * n, draw.randint(1, 8_000), draw.randint(1, 900)) for n in range(_REQUESTS))
        command = [
            sys.executable,
            "-c",
            "from nodehour.cli import main; main()",
            "import",
            "--kind",
            "requests",
            str(log),
        ]
        start, process = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, file_mb = time.perf_counter() - start, log.stat().st_size / 1e6
    assert status == 0, "the log was refused"
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1_024) / 1e6
    return Result(
        f"A million requests as {layout} ({file_mb:.0f} MB), whole process",
        f"{duration(seconds)}, {peak_mb:.0f} MB",
        target=f"under {_MOST_SECONDS} s and {_MOST_MB} MB",
        held=seconds < _MOST_SECONDS and peak_mb < _MOST_MB,
    )
