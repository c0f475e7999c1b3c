"""The valid layouts that agree with what was stated."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    # The widest hold the least, and the widest inside the link domain is the cheapest to reach.
    eps_by_pp = {}
    for pp in pps:
        fitting = [ep for ep in eps if gpus // pp % ep == 0]
        near = [ep for ep in fitting if ep <= hardware.domain_gpus][-1:]
        eps_by_pp[pp] = fitting[-1:] if lean else sorted({*near, *fitting[1 - _MOST_EP_CHOICES :]})
    return [
        (tp, cp, pp, gpus // (tp * cp * pp), ep)
        for tp in tps
        if gpus % tp == 0
        for cp in cps
        for pp in pps
        if gpus % (tp * cp * pp) == 0
        for ep in eps_by_pp[pp]
    ]


def candidates(problem: LayoutProblem, gpus: int, *, lean: bool = False) -> Split:
    """Returns the valid layouts as arrays, which may be empty. `lean` keeps only the settings of least memory."""
    stated, space = problem.stated, problem.space

    def options(given: int | None, usual: tuple[int, ...], leanest: int) -> tuple[int, ...]:
        return (given,) if given is not None else (leanest,) if lean else usual

    recompute = RECOMPUTES.index(stated.recompute) if stated.recompute else None
    settings = _settings(
        options(stated.micro_batch, _MICRO_BATCHES, 1),
        options(stated.virtual_stages, _VIRTUAL_STAGES, 1),
        options(stated.zero_stage, space.zero_stages, space.zero_stages[-1]),
        options(recompute, space.recomputes, space.recomputes[-1]),
    )
    listed = [] if stated.tp and problem.model.tp_problem(stated.tp) else _parallel_splits(problem, gpus, lean)
    ways = np.array(listed, dtype=float).reshape(-1, 5).T

    # These have a row for each way and a column for each mix of settings.
    (_, cp, pp, dp, _), (micro_batch, virtual_stages, zero_stage, _) = ways[:, :, np.newaxis], settings
    at_once = dp * micro_batch
    if stated.global_batch:
        micro_batches, is_valid = stated.global_batch / at_once, stated.global_batch % at_once == 0
    else:
        batch = problem.usual_batch(gpus)
        micro_batches = np.maximum(1, np.rint(batch / at_once))
        is_valid = (at_once <= BATCH_TOLERANCE * batch) | (micro_batch == (stated.micro_batch or 1))
    is_valid &= pp * virtual_stages <= problem.setup.shape.layers + END_SLOTS
    if stated.virtual_stages is None:
        is_valid &= (virtual_stages == 1) | (pp > 1) & (micro_batches >= pp)
    if stated.zero_stage is None:
        is_valid &= (dp * cp > 1) | (zero_stage == space.zero_stages[-1])

    rows, columns = is_valid.nonzero()
    (tp, cp, pp, dp, ep), (micro_batch, virtual_stages, zero_stage, recomputes) = (
        ways.take(rows, axis=1),
        settings.take(columns, axis=1),
    )
    if stated.zero_stage is None:
        zero_stage = zero_stage * (dp * cp > 1)
    return Split(tp, cp, pp, dp, ep, virtual_stages, micro_batch, micro_batches[is_valid], zero_stage, recomputes)


@lru_cache(maxsize=64)
def _settings(*options: tuple[int, ...]) -> NDArray[np.float64]:
    """Returns a row for each setting and a column for each mix of their options, in which the last varies fastest."""
    return np.array(list(product(*options)), dtype=float).T.copy()
