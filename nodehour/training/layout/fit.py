"""Which counts of GPUs hold a run, and the fewest that do."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nodehour.text.rounding import round_up
from nodehour.training.layout.candidates import Problem, candidates
from nodehour.training.layout.ladder import first_that_does, ladder_for
from nodehour.training.layout.memory import MOST_SHARE_FILLED, peak_memory
from nodehour.training.layout.search import REMEMBERED
from nodehour.training.layout.setup import state_bytes
from nodehour.training.layout.split import Split


class Leanest(NamedTuple):
    split: Split
    peak_bytes: float


@lru_cache(maxsize=REMEMBERED)
def leanest_on(problem: Problem, gpus: int) -> Leanest | None:
    """The layout that takes the least memory. None where no layout is valid."""
    lean = candidates(problem, gpus, lean=True)
    if not np.size(lean.tp):
        return None
    memory = np.asarray(peak_memory(problem.setup, lean).total)
    return Leanest(lean.at(int(memory.argmin())), float(memory.min()))


def leaves_room(problem: Problem, gpus: int) -> bool:
    leanest = leanest_on(problem, gpus)
    return bool(leanest and leanest.peak_bytes <= MOST_SHARE_FILLED * problem.setup.machine.memory_bytes)


def holds(problem: Problem, gpus: int) -> bool:
    """Whether a search may choose this count: it leaves the allocator room, or it fits and more GPUs would not help.

    The help is judged against the run's own size and not the GPU's, so that more memory never rules a count out.
    """
    leanest = leanest_on(problem, gpus)
    if leanest is None or leanest.peak_bytes > problem.setup.machine.memory_bytes:
        return False
    if leaves_room(problem, gpus):
        return True
    doubled = leanest_on(problem, 2 * gpus)
    return doubled is None or doubled.peak_bytes > MOST_SHARE_FILLED * leanest.peak_bytes


@lru_cache(maxsize=REMEMBERED)
def fewest_gpus(problem: Problem, at_least: int = 1, *, with_room: bool = False) -> int | None:
    """The first count that holds the run: 1, 2 or 4 GPUs of a node, then whole nodes."""
    shape, machine, recipe = problem.setup
    least = max(at_least, round_up(state_bytes(shape, recipe) / machine.memory_bytes))

    def does(gpus: int) -> bool:
        return leaves_room(problem, gpus) if with_room else holds(problem, gpus)

    of_a_node = (2**power for power in range(machine.gpus_per_node.bit_length()))
    return next((gpus for gpus in of_a_node if least <= gpus < machine.gpus_per_node and does(gpus)), None) or (
        first_that_does(
            ladder_for(problem), least, does, in_reach=lambda landing, _: does(landing), is_smooth=lambda _: True
        )
    )
