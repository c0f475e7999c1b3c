"""Times aiconfigurator in process. It runs in the peer's environment, so it imports nothing of Nodehour's.

Arguments: `estimate` or `search`, the workload as JSON, and the file that receives the seconds of each mode.
"""

import json
import logging
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from aiconfigurator.cli import api  # type: ignore[import-not-found]

_DATABASES = ("SILICON", "SOL")


def _warm_median(prepare: Callable[[int], Callable[[], object]], repeats: int) -> float:
    """The first call loads the peer's data, and is left out."""
    times = []
    for turn in range(repeats + 1):
        work = prepare(turn)
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times[1:])


def estimates(case: dict[str, Any]) -> dict[str, float]:
    def prepare(mode: str, database: str, turn: int) -> Callable[[], object]:
        return partial(
            api.cli_estimate,
            case["model"],
            case["system"],
            mode=mode,
            backend_name=case["backend"],
            backend_version=case["backend_version"],
            database_mode=database,
            isl=case["prompt_tokens"] + turn,
            osl=case["output_tokens"],
            batch_size=case["users"],
            tp_size=case["tp"],
        )

    return {
        f"{mode}, {database}": _warm_median(partial(prepare, mode, database), 40)
        for mode in ("agg", "static")
        for database in _DATABASES
    }


def searches(case: dict[str, Any]) -> dict[str, float]:
    def prepare(modes: tuple[str, ...], database: str, turn: int) -> Callable[[], object]:
        tasks = api.build_default_tasks(
            model_path=case["model"],
            total_gpus=case["gpus"],
            system=case["system"],
            backend=case["backend"],
            backend_version=case["backend_version"],
            database_mode=database,
            isl=case["prompt_tokens"] + turn,
            osl=case["output_tokens"],
            ttft=case["first_token_s"] * 1e3,
            tpot=1e3 / case["user_tokens_per_s"],
        )

        def search() -> None:
            for mode in modes:
                if tasks[mode].run().empty:
                    raise RuntimeError(f"the peer's {mode} search found nothing")

        return search

    seconds = {f"agg, {database}": _warm_median(partial(prepare, ("agg",), database), 3) for database in _DATABASES}
    return {"agg and disagg, SILICON": _warm_median(partial(prepare, ("agg", "disagg"), "SILICON"), 1), **seconds}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    work, workload, output = sys.argv[1:]
    timings = {"estimate": estimates, "search": searches}[work](json.loads(workload))
    Path(output).write_text(json.dumps(timings), encoding="utf-8")
