"""Which counts of GPUs hold a run, and the fewest that do."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from nodehour.text.rounding import round_up
from nodehour.training.layout.candidates import LayoutProblem, candidates
from nodehour.training.layout.count_grid import count_grid, first_passing_count
from nodehour.training.layout.memory import MOST_SHARE_FILLED, peak_memory
from nodehour.training.layout.search import CACHED_SEARCHES
from nodehour.training.layout.setup import Hardware, state_bytes
from nodehour.training.layout.split import Split

_MANY_TIMES = 8  # the GPUs that the work or the state alone would take
_SLIVER = 0.1  # of the peak, saved by at least doubling the GPUs
_UNKNOWN_HARDWARE = Hardware._make(None for _ in Hardware._fields)


class LeastMemoryLayout(NamedTuple):
    split: Split
    peak_bytes: float


@lru_cache(maxsize=CACHED_SEARCHES)
def least_memory_layout(problem: LayoutProblem, gpus: int) -> LeastMemoryLayout | None:
    """Returns the layout that takes the least memory, or None if no layout is valid."""
    hardware = _UNKNOWN_HARDWARE._replace(domain_gpus=problem.setup.hardware.domain_gpus)
    return _leanest_on_any_chip(problem._replace(setup=problem.setup._replace(hardware=hardware)), gpus)


@lru_cache(maxsize=CACHED_SEARCHES)
def _leanest_on_any_chip(problem: LayoutProblem, gpus: int) -> LeastMemoryLayout | None:
    """A layout's memory depends on no rate or size of the chip, so a comparison of chips works it out once."""
    lean = candidates(problem, gpus, lean=True)
    if not lean.size:
        return None
    memory = np.asarray(peak_memory(problem.setup, lean).total)
    return LeastMemoryLayout(lean.at(int(memory.argmin())), float(memory.min()))


def leaves_room(problem: LayoutProblem, gpus: int) -> bool:
    leanest = least_memory_layout(problem, gpus)
    return bool(leanest and leanest.peak_bytes <= MOST_SHARE_FILLED * problem.setup.hardware.memory_bytes)


def can_hold(problem: LayoutProblem, gpus: int) -> bool:
    """Returns whether this count leaves the allocator room, or else fits when more GPUs would not help.

    The help is judged against the run's own size and not the GPU's, so that more memory never rules a count out.
    """
    leanest = least_memory_layout(problem, gpus)
    if leanest is None or leanest.peak_bytes > problem.setup.hardware.memory_bytes:
        return False
    if leaves_room(problem, gpus):
        return True
    doubled = least_memory_layout(problem, 2 * gpus)
    return doubled is None or doubled.peak_bytes > MOST_SHARE_FILLED * leanest.peak_bytes


@lru_cache(maxsize=CACHED_SEARCHES)
def fewest_gpus(problem: LayoutProblem, at_least: int = 1, *, with_room: bool = False) -> int | None:
    """Returns the first count that holds the run, trying 1, 2 or 4 GPUs of a node and then whole nodes."""
    shape, hardware, recipe = problem.setup
    least = max(at_least, 1 if recipe.offloads else round_up(state_bytes(shape, recipe) / hardware.memory_bytes))

    fits = partial(leaves_room if with_room else can_hold, problem)
    for gpus in (1 << power for power in range(hardware.count_step.bit_length())):
        if least <= gpus < hardware.count_step and fits(gpus):
            return gpus
    found = first_passing_count(
        count_grid(problem), least, fits, is_worth_trying=lambda coarse, _: fits(coarse), is_smooth=lambda _: True
    )
    return None if found and _only_just_squeezes_in(problem, found, least) else found


def _only_just_squeezes_in(problem: LayoutProblem, gpus: int, least: int) -> bool:
    """Returns whether so many GPUs were added that what cannot be sharded all but fills each of them.

    The last sliver of memory then costs hundreds of GPUs, and is within the prediction's own error.
    """
    if gpus < _MANY_TIMES * least or leaves_room(problem, gpus):
        return False
    leanest, halved = (least_memory_layout(problem, each) for each in (gpus, 1 << (gpus // 2).bit_length() - 1))
    return bool(leanest and halved and halved.peak_bytes < (1 + _SLIVER) * leanest.peak_bytes)
