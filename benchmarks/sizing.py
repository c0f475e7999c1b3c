"""The arithmetic and the command, against the peer."""

import compileall
import gc
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks import peer
from benchmarks.peer import CASE, LARGE_CASE
from benchmarks.results import Result, duration, faster, within
from nodehour import size
from nodehour.catalog import Chip, builtin_catalog
from nodehour.catalog.paths import ROOT
from nodehour.scenario.serving import Serving
from nodehour.scenario.techniques import TECHNIQUES
from nodehour.scenario.training import Training
from nodehour.serving.plan import plan_for
from nodehour.serving.replica.memory import memory_for
from nodehour.serving.replica.service import service_for
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.speed import Speed
from nodehour.training.layout.candidates import LayoutProblem
from nodehour.training.layout.search import search
from nodehour.training.sized import train

_SEARCH_GAIN, _TECHNIQUES_GAIN = 100, 50
_LAYOUT_MODELS = ("meta-llama/Meta-Llama-3.1-405B", "deepseek-ai/DeepSeek-V3")
_COMMAND_RUNS = 7


def cold_median(work: Callable[[int], object], repeats: int) -> float:
    """Returns the median seconds, with caches of results emptied each time. Unbounded ones hold data, and stay."""
    work(0)
    wrappers = (each for each in gc.get_objects() if type(each) is type(_search_timed_with_peer))
    caches = [each for each in wrappers if each.__module__.startswith("nodehour.") and each.cache_info().maxsize]
    times = []
    for turn in range(1, repeats + 1):
        for each in caches:
            each.cache_clear()
        start = perf_counter()
        work(turn)
        times.append(perf_counter() - start)
    return median(times)


def _timed_with_peer(
    name: str, work: Callable[[int], object], rounds: int, repeats: int, case: dict[str, Any] = CASE
) -> tuple[float, dict[str, float]]:
    """Returns our seconds and the peer's by mode. They take turns, so a change in the machine's speed hits both."""
    both = [(cold_median(work, repeats), modes) for modes in peer.rounds(name, rounds, case)]
    ours, theirs = zip(*both, strict=True)
    return median(ours), {mode: median(each[mode] for each in theirs) for mode in theirs[0]}


def _results_against_peer(work: str, seconds: float, modes: Mapping[str, float], times: float) -> Iterator[Result]:
    """Yields the target held against the peer's fastest mode, then its default mode, which `modes` lists first."""
    fastest, default = min(modes, key=modes.__getitem__), next(iter(modes))
    yield faster(work, seconds, f"peer ({fastest})", modes[fastest], times)
    beside = faster("", seconds, f"peer ({default})", modes[default], times)
    yield beside._replace(figure="", target="", held=None)


def _serving(turn: int, *names: str) -> dict[str, Any]:
    stated = {name: CASE[name] for name in ("model", "chip", "output_tokens", "users", *names)}
    return stated | {"prompt_tokens": CASE["prompt_tokens"] + turn}


def estimate() -> Iterator[Result]:
    catalog, shape = builtin_catalog(), ReplicaShape(CASE["tp"], 1)

    def work(turn: int) -> object:
        service = service_for(Serving.model_validate(_serving(turn)), catalog)
        memory = memory_for(service, catalog.chip(CASE["chip"], "chip"), shape)
        return Speed(service, memory, None).at(CASE["users"])

    yield from _results_against_peer("One serving speed estimate", *_timed_with_peer("estimate", work, 21, 100), 20)


def _main_chips() -> list[Chip]:
    return [chip for chip in builtin_catalog().chips.values() if chip.lead]


@cache
def _search_timed_with_peer() -> tuple[float, dict[str, float]]:
    catalog, chips = builtin_catalog(), _main_chips()

    def work(turn: int) -> object:
        stated = _serving(turn, "first_token_s", "user_tokens_per_s") | {"users": 200}
        service = service_for(Serving.model_validate(stated), catalog)
        return [plan_for(service, chip).estimate for chip in chips]

    return _timed_with_peer("search", work, 3, 40)


def serving_search() -> Iterator[Result]:
    yield from _results_against_peer(
        f"Serving search, {len(_main_chips())} chips", *_search_timed_with_peer(), _SEARCH_GAIN
    )


def technique_search() -> Iterator[Result]:
    catalog, names = (
        builtin_catalog(),
        ("model", "chip", "users", "output_tokens", "first_token_s", "user_tokens_per_s"),
    )
    stated = {name: LARGE_CASE[name] for name in names} | {"techniques": list(TECHNIQUES)}

    def work(turn: int) -> object:
        serving = Serving.model_validate(stated | {"prompt_tokens": LARGE_CASE["prompt_tokens"] + turn})
        return plan_for(service_for(serving, catalog), catalog.chips[LARGE_CASE["chip"]]).estimate

    seconds, modes = _timed_with_peer("techniques", work, 1, 20, LARGE_CASE)
    ((mode, peer_s),) = modes.items()
    yield faster("Serving search, DeepSeek-V3, all techniques", seconds, f"peer ({mode})", peer_s, _TECHNIQUES_GAIN)


def layout_search() -> Iterator[Result]:
    _, modes = _search_timed_with_peer()
    budget_s = min(modes.values()) / _SEARCH_GAIN
    for model in _LAYOUT_MODELS:
        run = train(Training.model_validate({"model": model, "tokens": 15e12, "gpus": 16_384}), builtin_catalog()).run
        assert run
        seconds = {}
        for gpus in (16_384, 131_072):
            seconds[gpus] = _layout_search_s(run.problem, gpus)
            work = f"Layout search, {model.rpartition('/')[2].removeprefix('Meta-')}, {gpus:,} GPUs"
            yield within(work, seconds[gpus], "serving search's target", budget_s, 1)
        yield within("", seconds[131_072], "on 16,384", seconds[16_384], 2)._replace(figure="")


def _layout_search_s(problem: LayoutProblem, gpus: int) -> float:
    if not search(problem, gpus).ranked:
        raise RuntimeError(f"no layout fits on {gpus:,} GPUs, so the search would stop early")
    return cold_median(lambda _: search(problem, gpus), 40)


def stages() -> Iterator[Result]:
    """Yields five stages against the first of them alone, each as far as its whole summary."""
    first = {"model": "Qwen/Qwen3-30B-A3B", "tokens": 4e12, "months": 3}
    later = [
        {"name": "Long context", "tokens": 50e9, "sequence_length": 32_768},
        {"name": "SFT", "tokens": 5e9, "sequence_length": 8_192, "repeats": 4},
        {"name": "DPO", "objective": "dpo", "pairs": 300_000},
        {"name": "RL", "objective": "grpo"},
    ]

    def seconds(training: object) -> float:
        return cold_median(lambda _: size({"training": training}).to_dict(), 5)

    one_s, five_s = map(median, zip(*((seconds(first), seconds([first, *later])) for _ in range(5)), strict=True))
    yield within("Five stages of training", five_s, "the first alone", one_s, 5)


def command() -> Iterator[Result]:
    compileall.compile_dir(ROOT / "nodehour", quiet=1)  # as pip does for an installed copy, and did for the peer
    with TemporaryDirectory() as folder:
        scenario = Path(folder) / "scenario.json"
        scenario.write_text(json.dumps({"serving": _serving(0) | {"engine": {"tp": CASE["tp"]}}}), encoding="utf-8")
        deal = Path(folder) / "deal.json"
        training = {"model": CASE["model"], "tokens": 1e12, "weeks": 6}
        deal.write_text(json.dumps({"training": training, "serving": _serving(0), "host": {}}), encoding="utf-8")
        ours = [str(Path(sys.executable).with_name("nodehour")), "size"]
        commands = {"serving": [*ours, str(scenario)], "deal": [*ours, str(deal)], **peer.estimate_commands()}
        rounds = [{name: _seconds(each, folder) for name, each in commands.items()} for _ in range(_COMMAND_RUNS + 1)]
    seconds = {name: median(each[name] for each in rounds[1:]) for name in commands}
    serving_s, deal_s = seconds.pop("serving"), seconds.pop("deal")
    yield from _results_against_peer("`nodehour size`, whole process", serving_s, seconds, 5)
    yield Result("`nodehour size`, with training and a host too", duration(deal_s))


def _seconds(command: list[str], folder: str) -> float:
    start = perf_counter()
    subprocess.run(command, check=True, capture_output=True, cwd=folder)
    return perf_counter() - start
