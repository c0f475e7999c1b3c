"""The fastest layout that fits so many GPUs and leaves the allocator room."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodehour.catalog.fitted import fitted_speed
from nodehour.scenario.workload import MAX_GPUS
from nodehour.training.layout.candidates import BATCH_TOLERANCE, LayoutProblem, candidates
from nodehour.training.layout.memory import MOST_SHARE_FILLED, TrainingMemory, peak_memory
from nodehour.training.layout.setup import RunSetup
from nodehour.training.layout.shape import Numbers
from nodehour.training.layout.speed import TrainingStep, step_time, tokens_per_s_per_gpu
from nodehour.training.layout.split import Split

_EP_CODES = 8_192  # a way to split is coded as one number, with EP in its last place
CACHED_SEARCHES = 4_096  # one search of a deal's options asks for dozens, and a team shares the cache
_MOST_RANKED, _MOST_REJECTED = 8, 6


class LayoutChoice(NamedTuple):
    """A layout choice is one split, with its memory and speed worked out."""

    split: Split
    memory: TrainingMemory
    step: TrainingStep
    tokens_per_s_per_gpu: float
    fits: bool


class LayoutSearch(NamedTuple):
    """A search gives the best settings for each way to split the GPUs. `best` is None if no layout is valid."""

    best: LayoutChoice | None  # the fastest that leaves room, or else the one that takes the least memory
    ranked: tuple[Split, ...] = ()
    has_enlarged_batch: bool = False  # the layouts with the usual batch do not fit, so the best takes a larger one


class RejectedLayouts(NamedTuple):
    """These are the nearest misses among the ways to split the GPUs."""

    too_large: tuple[Split, ...] = ()
    batch_too_large: tuple[Split, ...] = ()


class _Tried(NamedTuple):
    """Each array here has an entry for every candidate."""

    every: Split
    way: NDArray[np.float64]
    memory: TrainingMemory
    fits: NDArray[np.bool]  # with room; where none leaves room, the leanest that fit at all
    allowed: NDArray[np.bool]


def evaluate_layouts(setup: RunSetup, splits: Sequence[Split]) -> list[LayoutChoice]:
    """Returns each split's memory and speed. numpy takes about as long over all of them as over one."""
    if not splits:
        return []
    together = Split(*np.array(splits, dtype=float).T)
    memory, step = peak_memory(setup, together), step_time(setup, together, fitted_speed("training").constants)
    memories, steps = (np.column_stack(np.broadcast_arrays(*parts)).tolist() for parts in (memory, step))
    return [
        _choice(setup, split, TrainingMemory(*sizes), TrainingStep(*seconds))
        for split, sizes, seconds in zip(splits, memories, steps, strict=True)
    ]


def _choice(setup: RunSetup, split: Split, memory: TrainingMemory, step: TrainingStep) -> LayoutChoice:
    speed = float(tokens_per_s_per_gpu(setup, split, step))
    return LayoutChoice(split, memory, step, speed, bool(memory.total <= setup.hardware.memory_bytes))


def suits_batch(problem: LayoutProblem, gpus: int, split: Split, among: NDArray[np.bool]) -> NDArray[np.bool]:
    """Returns which layouts keep to the usual batch, or to the smallest batch `among` those that fit.

    A larger batch is always quicker but changes the training, so it is taken only where nothing smaller fits.
    """
    batch = np.asarray(split.global_batch)
    most = max(BATCH_TOLERANCE * problem.usual_batch(gpus), batch[np.asarray(among)].min())
    return np.asarray(batch <= most)


def _tried(problem: LayoutProblem, gpus: int) -> _Tried | None:
    if gpus > MAX_GPUS or not (every := candidates(problem, gpus)).size:
        return None
    memory = peak_memory(problem.setup, every)
    peak, capacity = np.asarray(memory.total), problem.setup.hardware.memory_bytes
    fits = np.asarray(peak <= min(capacity, max(MOST_SHARE_FILLED * capacity, peak.min())))
    way = np.asarray(((every.tp * 2_048 + every.cp) * 2_048 + every.pp) * _EP_CODES + every.ep)
    return _Tried(every, way, memory, fits, fits & suits_batch(problem, gpus, every, fits) if fits.any() else fits)


@lru_cache(maxsize=CACHED_SEARCHES)
def search(problem: LayoutProblem, gpus: int) -> LayoutSearch:
    setup, tried = problem.setup, _tried(problem, gpus)
    if tried is None:
        return LayoutSearch(None)
    if not tried.fits.any():
        smallest = tried.every.at(int(np.argmin(tried.memory.total)))
        return LayoutSearch(evaluate_layouts(setup, [smallest])[0])
    worth_timing = _with_least_recompute(tried.allowed, np.asarray(tried.every.recompute))
    places = np.flatnonzero(worth_timing)
    split = tried.every.take(places)
    step = step_time(setup, split, fitted_speed("training").constants)
    best = _best_of_each_way(tried.way[places], -tokens_per_s_per_gpu(setup, split, step), _MOST_RANKED)
    memory = TrainingMemory(*_entries(tried.memory, places[best[0]]))
    ranked = tuple(split.each_at(best))
    layout = _choice(setup, ranked[0], memory, TrainingStep(*_entries(step, best[0])))
    is_usual = suits_batch(problem, gpus, tried.every, np.ones_like(tried.fits))[places[best[0]]]
    return LayoutSearch(layout, ranked, not is_usual)


def _with_least_recompute(allowed: NDArray[np.bool], recompute: NDArray[np.float64]) -> NDArray[np.bool]:
    """Returns which candidates to time. Recompute only adds time, and those that differ only in it lie least first."""
    follows_one_allowed = np.append(False, allowed[:-1] & (recompute[1:] > recompute[:-1]))
    return np.asarray(allowed & ~follows_one_allowed)


def _entries(parts: Iterable[Numbers], place: int) -> list[float]:
    """Returns one candidate's entry in each part. A part that is the same for every candidate may be one number."""
    return [float(part[place] if isinstance(part, np.ndarray) and part.ndim else part) for part in parts]


def rejected(problem: LayoutProblem, gpus: int) -> RejectedLayouts:
    if (tried := _tried(problem, gpus)) is None:
        return RejectedLayouts()
    every, way, memory = tried.every, tried.way, np.asarray(tried.memory.total)
    if not tried.fits.any():
        return RejectedLayouts(tuple(every.each_at(_best_of_each_way(way, memory, _MOST_REJECTED))))

    def nearest(chosen: Numbers, score: Numbers) -> tuple[Split, ...]:
        """Returns the best of the chosen layouts, with only one EP for each."""
        places = np.flatnonzero(chosen)
        best = _best_of_each_way(way[places] // _EP_CODES, np.asarray(score)[places], _MOST_REJECTED)
        return tuple(every.each_at([places[each] for each in best]))

    never_fits, never_allowed = (~np.isin(way, np.unique(way[some])) for some in (tried.fits, tried.allowed))
    return RejectedLayouts(
        nearest(never_fits, memory), nearest(tried.fits & never_allowed, every.global_batch + memory / memory.max())
    )


def _best_of_each_way(way: Numbers, score: Numbers, most: int) -> list[int]:
    """Returns the place of each way's best candidate, lowest score first. Candidates come grouped by way."""
    way, score = np.asarray(way), np.asarray(score)
    if not way.size:
        return []
    starts = [0, *((way[1:] != way[:-1]).nonzero()[0] + 1).tolist()]
    ends = [*starts[1:], way.size]
    groups = np.minimum.reduceat(score, starts).argsort(kind="stable")[:most].tolist()
    return [starts[group] + int(score[starts[group] : ends[group]].argmin()) for group in groups]
