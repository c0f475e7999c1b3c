"""The fastest layout that fits, and the fewest GPUs that have one."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodehour.catalog.fitted import fitted_speed
from nodehour.rounding import round_up
from nodehour.scenario.workload import MAX_GPUS
from nodehour.training.candidates import BATCH_TOLERANCE, Problem, candidates
from nodehour.training.memory import Memory, peak_memory
from nodehour.training.setup import Setup, state_bytes
from nodehour.training.shape import Numbers
from nodehour.training.speed import Step, step_time, tokens_per_s_per_gpu
from nodehour.training.split import Split
from nodehour.training.validity import gpus_in_unit

_EP_CODES = 8_192  # a way to split is coded as one number, with EP in its last place
_NEXT_STEPS = 12  # counts tried one by one, before the ladder takes longer strides
_REMEMBERED = 4_096  # one search of a deal's options asks for dozens, and a team shares the cache
_MOST_RANKED, _MOST_REJECTED = 8, 6


class Plan(NamedTuple):
    """One layout, worked out."""

    split: Split
    memory: Memory
    step: Step
    tokens_per_s_per_gpu: float
    fits: bool


class Search(NamedTuple):
    """The best settings for each way to split the GPUs. `best` is None where no layout is valid."""

    best: Plan | None  # the fastest that fits, or else the one that comes nearest to fitting
    ranked: tuple[Split, ...] = ()
    too_large: tuple[Split, ...] = ()
    batch_too_large: tuple[Split, ...] = ()


def plan_for(setup: Setup, split: Split) -> Plan:
    memory = Memory(*map(float, peak_memory(setup, split)))
    step = Step(*map(float, step_time(setup, split, fitted_speed("training").constants)))
    return _plan(setup, split, memory, step)


def plans_for(setup: Setup, splits: Sequence[Split]) -> list[Plan]:
    """As `plan_for` on each. numpy takes about as long over all of them as over one."""
    if not splits:
        return []
    together = Split(*np.array(splits, dtype=float).T)
    memory, step = peak_memory(setup, together), step_time(setup, together, fitted_speed("training").constants)
    memories, steps = (np.column_stack(np.broadcast_arrays(*parts)).tolist() for parts in (memory, step))
    return [
        _plan(setup, split, Memory(*sizes), Step(*seconds))
        for split, sizes, seconds in zip(splits, memories, steps, strict=True)
    ]


def _plan(setup: Setup, split: Split, memory: Memory, step: Step) -> Plan:
    speed = float(tokens_per_s_per_gpu(setup, split, step))
    return Plan(split, memory, step, speed, bool(memory.total <= setup.machine.memory_bytes))


def suits_batch(problem: Problem, gpus: int, split: Split, among: NDArray[np.bool]) -> NDArray[np.bool]:
    """A larger batch is always quicker but changes the training, so it is taken only where nothing smaller fits."""
    batch = np.asarray(split.global_batch)
    most = max(BATCH_TOLERANCE * problem.usual_batch(gpus), batch[np.asarray(among)].min())
    return np.asarray(batch <= most)


@lru_cache(maxsize=_REMEMBERED)
def search(problem: Problem, gpus: int) -> Search:
    if gpus > MAX_GPUS:
        return Search(None)
    setup, every = problem.setup, candidates(problem, gpus)
    if not np.size(every.tp):
        return Search(None)
    memory = np.asarray(peak_memory(setup, every).total)
    fits = memory <= setup.machine.memory_bytes
    way = ((every.tp * 2_048 + every.cp) * 2_048 + every.pp) * _EP_CODES + every.ep
    if not fits.any():
        too_large = _best_of_each_way(every, way, memory, _MOST_REJECTED)
        return Search(plan_for(setup, too_large[0]), too_large=too_large)

    allowed = fits & suits_batch(problem, gpus, every, fits)
    split = every.where(allowed)
    speed = tokens_per_s_per_gpu(setup, split, step_time(setup, split, fitted_speed("training").constants))
    ranked = _best_of_each_way(split, np.asarray(way)[allowed], -speed, _MOST_RANKED)

    def rejected(chosen: Numbers, score: Numbers) -> tuple[Split, ...]:
        """One EP stands for all those of a layout."""
        places = np.flatnonzero(chosen)
        return _best_of_each_way(
            every.where(places), np.asarray(way)[places] // _EP_CODES, np.asarray(score)[places], _MOST_REJECTED
        )

    never_fits = ~np.isin(way, np.unique(np.asarray(way)[fits]))
    never_allowed = fits & ~np.isin(way, np.unique(np.asarray(way)[allowed]))
    return Search(
        plan_for(setup, ranked[0]),
        ranked,
        rejected(never_fits, memory),
        rejected(never_allowed, every.global_batch + memory / memory.max()),
    )


def _best_of_each_way(split: Split, way: Numbers, score: Numbers, most: int) -> tuple[Split, ...]:
    """Lowest score first. Candidates come grouped by way."""
    way, score = np.asarray(way), np.asarray(score)
    if not way.size:
        return ()
    starts = np.flatnonzero(np.diff(way, prepend=-1))
    ends = np.append(starts[1:], way.size)
    groups = np.argsort(np.minimum.reduceat(score, starts), kind="stable")[:most]
    return tuple(split.at(int(starts[group] + score[starts[group] : ends[group]].argmin())) for group in groups)


@lru_cache(maxsize=_REMEMBERED)
def fewest_gpus(problem: Problem, at_least: int = 1) -> Split | None:
    """The leanest layout on the first count that has one that fits: 1, 2 or 4 GPUs of a node, then whole nodes."""
    setup = problem.setup
    floor = round_up(state_bytes(setup.shape, setup.recipe) / setup.machine.memory_bytes)
    for gpus in _counts(problem, max(at_least, floor)):
        lean = candidates(problem, gpus, lean=True)
        memory = np.asarray(peak_memory(setup, lean).total)
        if memory.size and memory.min() <= setup.machine.memory_bytes:
            return lean.at(int(memory.argmin()))
    return None


def _counts(problem: Problem, least: int) -> Iterator[int]:
    stated, per_node = problem.stated, problem.setup.machine.gpus_per_node
    yield from (2**power for power in range(per_node.bit_length()) if least <= 2**power < per_node)
    unit = math.lcm(gpus_in_unit(stated), per_node)
    first = round_up(least / unit)
    yield from range(first * unit, min((first + _NEXT_STEPS) * unit, MAX_GPUS + 1), unit)
    # Then the round numbers, which have the most ways to be split.
    for power in range((first + _NEXT_STEPS).bit_length() - 2, MAX_GPUS.bit_length()):
        for units in (2 * 2**power, 3 * 2**power):
            if units >= first + _NEXT_STEPS and units * unit <= MAX_GPUS:
                yield units * unit
