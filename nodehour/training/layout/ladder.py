"""The GPU counts that a search tries, and the walk up them.

Speed is jagged in the count, because 163 nodes can be split in far fewer ways than 160. What is tried therefore never
depends on the time allowed, the tokens or the memory: an easier run passes every test that a harder one passed, and so
never ends on more GPUs.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from nodehour.scenario.workload import MAX_GPUS
from nodehour.text.rounding import round_up
from nodehour.training.layout.candidates import Problem, counts_that_share_batch
from nodehour.training.layout.validity import gpus_in_unit

# Binary digits that a count keeps, in units of whole nodes that suit the stated layout.
_RUNG_DIGITS = 6  # every count up to 64, then steps of 3% at most
_ROUND_DIGITS = 4  # steps of an eighth at most
_LANDING_DIGITS = 2  # 2, 3, 4, 6, 8, 12 and so on, which have the most layouts
_ALWAYS_TRIED = 16
_TRIED_UNDER = 8  # counts under the first rung that does


class Ladder(NamedTuple):
    """Counts in whole nodes that suit the stated layout. Each list is a thinner choice from the one before."""

    counts: Sequence[int]
    rungs: Sequence[int]
    round_counts: Sequence[int]
    landings: Sequence[int]

    @property
    def rough(self) -> "Ladder":
        """With only the round counts to choose from."""
        return self._replace(counts=(), rungs=self.round_counts)

    def landings_beside(self, rung: int) -> Sequence[int]:
        """The landings below and above it; only itself, if it is one."""
        return self.landings[max(0, bisect_right(self.landings, rung) - 1) : bisect_left(self.landings, rung) + 1]

    def counts_under(self, place: int) -> Sequence[int]:
        """Those between the rung at this place and the one before, and further down where that gap is short."""
        start = bisect_right(self.counts, self.rungs[place - 1]) if place else 0
        end = bisect_left(self.counts, self.rungs[place])
        return self.counts[min(start, max(2**_RUNG_DIGITS, end - _TRIED_UNDER)) : end]


def ladder_for(problem: Problem) -> Ladder:
    unit = math.lcm(gpus_in_unit(problem.stated), problem.setup.machine.gpus_per_node)
    return _ladder_for_batch(problem, unit) if problem.stated.global_batch else _ladder_of_multiples(unit)


@lru_cache(maxsize=64)
def _ladder_of_multiples(unit: int) -> Ladder:
    short = {digits << shift for digits in range(1, 2**_RUNG_DIGITS) for shift in range(MAX_GPUS.bit_length())}
    rungs = sorted(each * unit for each in short if each * unit <= MAX_GPUS)
    return _ladder(range(unit, MAX_GPUS + 1, unit), rungs, unit)


@lru_cache(maxsize=256)
def _ladder_for_batch(problem: Problem, unit: int) -> Ladder:
    counts = counts_that_share_batch(problem, unit)
    return _ladder(counts, _roundest(counts, unit, _RUNG_DIGITS), unit)


def _ladder(counts: Sequence[int], rungs: Sequence[int], unit: int) -> Ladder:
    return Ladder(counts, rungs, _roundest(rungs, unit, _ROUND_DIGITS), _roundest(rungs, unit, _LANDING_DIGITS))


def _roundest(counts: Iterable[int], unit: int, digits: int) -> list[int]:
    """Of the counts that round up to the same few digits, the one that can be halved most often."""
    chosen = {}
    for count in sorted(counts, key=lambda count: count & -count):
        units = count // unit
        chosen[round_up(units, 2 ** max(0, units.bit_length() - digits))] = count
    return sorted(chosen.values())


def first_that_does(
    ladder: Ladder,
    least: int,
    does: Callable[[int], bool],
    *,
    in_reach: Callable[[int, int], bool],
    is_smooth: Callable[[int], bool],
) -> int | None:
    """The first rung that does, or a smaller count just under it that does too. None if no rung does.

    `in_reach(landing, rung)` says whether a rung is worth trying, to judge by a landing beside it. The counts under
    it are tried in turn if they are few or it `is_smooth`; otherwise they are halved, which tries the roundest first.
    """

    def passes(count: int) -> bool:
        return count >= least and does(count)

    for place in range(bisect_left(ladder.rungs, least), len(ladder.rungs)):
        rung = ladder.rungs[place]
        is_tried = place < _ALWAYS_TRIED or any(in_reach(landing, rung) for landing in ladder.landings_beside(rung))
        if is_tried and does(rung):
            under = ladder.counts_under(place)
            if len(under) <= _TRIED_UNDER or is_smooth(rung):
                return next(filter(does, under[bisect_left(under, least) :]), rung)
            found = bisect_left(under, True, key=passes)
            return under[found] if found < len(under) else rung
    return None
