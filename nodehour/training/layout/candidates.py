"""The valid layouts that agree with what was stated."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nodehour.model import Architecture
from nodehour.scenario.cluster import Layout
from nodehour.scenario.workload import MAX_GPUS
from nodehour.training.layout.setup import RunSetup
from nodehour.training.layout.split import RECOMPUTES, Split

STEP_TOKENS = 2**22
ADAPTER_STEP_TOKENS = 2**17
STEP_TOKENS_PER_GPU = 1_024  # Llama 3 took 16M tokens per step on 16,384 GPUs
END_SLOTS = 2  # the embedding and the head each take a layer's place in a pipeline
BATCH_TOLERANCE = 1.5  # how far an unstated batch may grow to suit DP
_MOST_TP, _MOST_PP = 16, 128
_CONTEXT_WAYS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_FEWEST_TOKENS_UNDER_CP = 4_096
_VIRTUAL_STAGES = (1, 2, 4, 8)
_MICRO_BATCHES = (1, 2, 4, 8, 16, 32)
_MOST_EP_CHOICES = 5


class SearchSpace(NamedTuple):
    """A search space holds what a setting may be where it is not stated. The last of each takes the least memory."""

    splits_model: bool = True  # by TP, CP, PP and EP
    # Stage 1 sends no more than stage 0 and holds less, so stage 0 is usually only for a model with one copy.
    zero_stages: tuple[int, ...] = (1, 2, 3)
    recomputes: tuple[int, ...] = tuple(range(len(RECOMPUTES)))


class LayoutProblem(NamedTuple):
    """A layout problem holds all that a search depends on, except the number of GPUs."""

    model: Architecture
    setup: RunSetup
    stated: Layout
    step_tokens: float  # the usual batch, where none is stated
    step_tokens_per_gpu: float  # and the least, on a large cluster
    space: SearchSpace = SearchSpace()

    def with_stated(self, changes: Mapping[str, object]) -> "LayoutProblem":
        return self._replace(stated=self.stated.model_copy(update=changes))

    def usual_batch(self, gpus: int) -> float:
        return max(1, max(self.step_tokens, gpus * self.step_tokens_per_gpu) / self.setup.recipe.sequence_length)


@lru_cache(maxsize=256)
def _tensor_ways(model: Architecture, most: int) -> tuple[int, ...]:
    return tuple(tp for tp in range(1, most + 1) if model.tp_problem(tp) is None)


def _degrees(problem: LayoutProblem) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
    """Returns the degrees of TP, CP and PP to choose from, on any number of GPUs."""
    (shape, hardware, recipe), stated = problem.setup, problem.stated
    length = recipe.sequence_length
    if not problem.space.splits_model:
        return [stated.tp or 1], [cp for cp in [stated.cp or 1] if length % cp == 0], [stated.pp or 1]
    tps = (stated.tp,) if stated.tp else _tensor_ways(problem.model, min(hardware.domain_gpus, _MOST_TP))
    cps = (
        [stated.cp] if stated.cp else [cp for cp in _CONTEXT_WAYS if cp == 1 or length >= cp * _FEWEST_TOKENS_UNDER_CP]
    )
    pps = [stated.pp] if stated.pp else range(1, min(int(shape.layers), _MOST_PP) + 1)
    return tps, [cp for cp in cps if length % cp == 0], pps


def counts_that_share_batch(problem: LayoutProblem, unit: int) -> list[int]:
    """Returns the multiples of `unit` on which some DP divides the stated global batch, least first."""
    micro_batches, spare = divmod(problem.stated.global_batch or 0, problem.stated.micro_batch or 1)
    if spare:
        return []
    small = np.arange(1, math.isqrt(micro_batches) + 1)
    small = small[micro_batches % small == 0]
    counts = np.append(small, micro_batches // small)
    for degrees in _degrees(problem):
        counts = np.unique(np.outer(counts, degrees))
        counts = counts[counts <= MAX_GPUS]
    return [int(count) for count in counts[counts % unit == 0]]


def _parallel_splits(problem: LayoutProblem, gpus: int, lean: bool) -> list[tuple[int, int, int, int, int]]:
    """Returns each TP, CP, PP, DP and EP that divide these GPUs."""
    hardware, stated, experts = problem.setup.hardware, problem.stated, int(problem.setup.shape.experts)
    tps, cps, pps = _degrees(problem)
    eps = [stated.ep] if stated.ep else range(1, min(experts, 1_024 if problem.space.splits_model else 1) + 1)
    pps = [pp for pp in pps if gpus % pp == 0]
    eps = [ep for ep in eps if experts % ep == 0 and gpus % ep == 0]
    found = []
    for tp in (tp for tp in tps if gpus % tp == 0):
        for cp in cps:
            for pp in (pp for pp in pps if gpus % (tp * cp * pp) == 0):
                fitting = [ep for ep in eps if gpus // pp % ep == 0]
                # The widest hold the least, and the widest inside the link domain is the cheapest to reach.
                near = [ep for ep in fitting if ep <= hardware.domain_gpus][-1:]
                chosen = fitting[-1:] if lean else sorted({*near, *fitting[1 - _MOST_EP_CHOICES :]})
                found += [(tp, cp, pp, gpus // (tp * cp * pp), ep) for ep in chosen]
    return found


def candidates(problem: LayoutProblem, gpus: int, *, lean: bool = False) -> Split:
    """Returns the valid layouts as arrays, which may be empty. `lean` keeps only the settings of least memory."""
    stated, space, layers = problem.stated, problem.space, problem.setup.shape.layers

    def options(given: int | None, usual: tuple[int, ...], leanest: int) -> tuple[int, ...]:
        return (given,) if given is not None else (leanest,) if lean else usual

    ways = [] if stated.tp and problem.model.tp_problem(stated.tp) else _parallel_splits(problem, gpus, lean)
    split = Split(*np.array(ways, dtype=float).reshape(-1, 5).T, *np.ones((5, len(ways))))

    split = _with_each(split, "micro_batch", options(stated.micro_batch, _MICRO_BATCHES, 1))
    at_once = split.dp * split.micro_batch
    if stated.global_batch:
        split = split._replace(micro_batches=stated.global_batch / at_once).where(stated.global_batch % at_once == 0)
    else:
        batch = problem.usual_batch(gpus)
        split = split._replace(micro_batches=np.maximum(1, np.round(batch / at_once)))
        split = split.where((at_once <= BATCH_TOLERANCE * batch) | (split.micro_batch == (stated.micro_batch or 1)))

    split = _with_each(split, "virtual_stages", options(stated.virtual_stages, _VIRTUAL_STAGES, 1))
    interleaves = (split.pp > 1) & (split.micro_batches >= split.pp)
    is_wanted = (split.virtual_stages == 1) | interleaves | (stated.virtual_stages is not None)
    split = split.where(is_wanted & (split.pp * split.virtual_stages <= layers + END_SLOTS))

    split = _with_each(split, "zero_stage", options(stated.zero_stage, space.zero_stages, space.zero_stages[-1]))
    if stated.zero_stage is None:
        split = split.where((split.replicas > 1) | (split.zero_stage == space.zero_stages[-1]))
        split = split._replace(zero_stage=split.zero_stage * (split.replicas > 1))
    recompute = RECOMPUTES.index(stated.recompute) if stated.recompute else None
    return _with_each(split, "recompute", options(recompute, space.recomputes, space.recomputes[-1]))


def _with_each(split: Split, name: str, values: tuple[int, ...]) -> Split:
    """Returns every layout once for each of these values of the named setting."""
    if len(values) == 1:
        return split._replace(**{name: np.full(split.size, float(values[0]))})
    repeated = Split(*(np.asarray(column).repeat(len(values)) for column in split))
    return repeated._replace(**{name: np.tile(np.array(values, dtype=float), split.size)})
