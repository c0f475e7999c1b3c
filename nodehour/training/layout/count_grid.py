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
from nodehour.training.layout.candidates import LayoutProblem, counts_that_share_batch
from nodehour.training.layout.validity import gpus_in_unit

# Binary digits that a count keeps, in units of whole nodes that suit the stated layout.
_FINE_DIGITS = 6  # every count up to 64, then steps of 3% at most
_ROUND_DIGITS = 4  # steps of an eighth at most
_COARSE_DIGITS = 2  # 2, 3, 4, 6, 8, 12 and so on, which have the most layouts
_ALWAYS_TRIED = 16
_TRIED_UNDER = 8  # counts under the first fine count that passes


class CountGrid(NamedTuple):
    """A grid holds the counts, in whole nodes, that suit the stated layout. Each list thins out the one before."""

    counts: Sequence[int]
    fine_counts: Sequence[int]
    round_counts: Sequence[int]
    coarse_counts: Sequence[int]

    @property
    def round_only(self) -> "CountGrid":
        return self._replace(counts=(), fine_counts=self.round_counts)

    def coarse_beside(self, count: int) -> Sequence[int]:
        """Returns the coarse counts below and above this one, or only itself if it is one."""
        coarse = self.coarse_counts
        return coarse[max(0, bisect_right(coarse, count) - 1) : bisect_left(coarse, count) + 1]

    def counts_under(self, place: int) -> Sequence[int]:
        """Returns the counts between the fine one at this place and the one before, or more if that gap is short."""
        start = bisect_right(self.counts, self.fine_counts[place - 1]) if place else 0
        end = bisect_left(self.counts, self.fine_counts[place])
        return self.counts[min(start, max(2**_FINE_DIGITS, end - _TRIED_UNDER)) : end]


def count_grid(problem: LayoutProblem) -> CountGrid:
    unit = math.lcm(gpus_in_unit(problem.stated), problem.setup.hardware.count_step)
    return _grid_for_batch(problem, unit) if problem.stated.global_batch else grid_of_multiples(unit)


@lru_cache(maxsize=64)
def grid_of_multiples(unit: int) -> CountGrid:
    short = {digits << shift for digits in range(1, 2**_FINE_DIGITS) for shift in range(MAX_GPUS.bit_length())}
    fine_counts = sorted(each * unit for each in short if each * unit <= MAX_GPUS)
    return _grid(range(unit, MAX_GPUS + 1, unit), fine_counts, unit)


@lru_cache(maxsize=256)
def _grid_for_batch(problem: LayoutProblem, unit: int) -> CountGrid:
    counts = counts_that_share_batch(problem, unit)
    return _grid(counts, _roundest(counts, unit, _FINE_DIGITS), unit)


def _grid(counts: Sequence[int], fine: Sequence[int], unit: int) -> CountGrid:
    return CountGrid(counts, fine, _roundest(fine, unit, _ROUND_DIGITS), _roundest(fine, unit, _COARSE_DIGITS))


def _roundest(counts: Iterable[int], unit: int, digits: int) -> list[int]:
    """Returns one count of all those that round up to the same few digits: the one that can be halved most often."""
    chosen = {}
    for count in sorted(counts, key=lambda count: count & -count):
        units = count // unit
        chosen[round_up(units, 2 ** max(0, units.bit_length() - digits))] = count
    return sorted(chosen.values())


def first_passing_count(
    grid: CountGrid,
    least: int,
    passes: Callable[[int], bool],
    *,
    is_worth_trying: Callable[[int, int], bool],
    is_smooth: Callable[[int], bool],
) -> int | None:
    """Returns the first fine count that passes, or one just under it that passes too. It is None if none passes.

    `is_worth_trying(coarse, count)` judges a count by a coarse one beside it. The counts under the one found are tried
    in turn if they are few or it `is_smooth`; otherwise they are bisected, which tries the roundest first.
    """
    for place in range(bisect_left(grid.fine_counts, least), len(grid.fine_counts)):
        count = grid.fine_counts[place]
        is_tried = place < _ALWAYS_TRIED or any(is_worth_trying(coarse, count) for coarse in grid.coarse_beside(count))
        if is_tried and passes(count):
            under = grid.counts_under(place)
            if len(under) <= _TRIED_UNDER or is_smooth(count):
                return next(filter(passes, under[bisect_left(under, least) :]), count)
            found = bisect_left(under, True, key=lambda fewer: fewer >= least and passes(fewer))
            return under[found] if found < len(under) else count
    return None
