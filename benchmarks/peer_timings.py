"""Times aiconfigurator in process. It runs in the peer's environment, so it imports nothing of Nodehour's.

Arguments: `estimate`, `search` or `techniques`, and the workload as JSON. Each line of input asks for a round, and is
answered by a line of JSON with the seconds of each mode.
"""

import json
import logging
import os
import sys
from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

from aiconfigurator.cli import api  # type: ignore[import-not-found]

_DATABASES = ("SILICON", "SOL")
_ESTIMATES_A_ROUND = 5
Prepare = Callable[[int], Callable[[], object]]  # given the number of the call, and not timed


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def estimates(case: dict[str, Any]) -> dict[str, Prepare]:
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
        f"{mode}, {database}": partial(prepare, mode, database) for mode in ("agg", "static") for database in _DATABASES
    }


def searches(case: dict[str, Any]) -> dict[str, Prepare]:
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

    alone = {f"agg, {database}": partial(prepare, ("agg",), database) for database in _DATABASES}
    return {"agg and disagg, SILICON": partial(prepare, ("agg", "disagg"), "SILICON"), **alone}


def whole_searches(case: dict[str, Any]) -> dict[str, Prepare]:
    return {mode: prepare for mode, prepare in searches(case).items() if "disagg" in mode}


def main(work: str, workload: str) -> None:
    logging.disable(logging.WARNING)
    # The peer prints too, so the answers keep the real output to themselves.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    works = {"estimate": (estimates, _ESTIMATES_A_ROUND), "search": (searches, 1), "techniques": (whole_searches, 1)}
    modes_of, calls = works[work]
    modes = modes_of(json.loads(workload))
    for number, _ in enumerate(sys.stdin):
        turns = range(number * calls, (number + 1) * calls)
        seconds = {mode: median(_seconds(prepare(turn)) for turn in turns) for mode, prepare in modes.items()}
        print(json.dumps(seconds), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
