"""A pipeline's schedule, played out pass by pass."""

from functools import lru_cache
from typing import NamedTuple

_FORWARD_TIME, _BACKWARD_TIME = 1, 2


class Pass(NamedTuple):
    micro_batch: int
    virtual_stage: int
    backward: bool


class Slot(NamedTuple):
    """A slot is one pass on one stage. Its times are counted in forward passes of one virtual stage."""

    stage: int
    start: int
    end: int
    work: Pass


@lru_cache(maxsize=32)
def schedule(stages: int, micro_batches: int, virtual_stages: int) -> tuple[Slot, ...]:
    """Returns one step's slots. Each stage takes its passes in order, as soon as the stage before has handed over."""
    queues = [_order(stage, stages, micro_batches, virtual_stages)[::-1] for stage in range(stages)]
    last = stages * virtual_stages - 1
    ends: dict[tuple[int, int, bool], int] = {}
    clocks, slots = [0] * stages, list[Slot]()
    while any(queues):
        placed = len(slots)
        for stage, queue in enumerate(queues):
            while queue:
                batch, chunk, backward = work = queue[-1]
                depth = chunk * stages + stage
                after = (batch, min(last, depth + 1), depth < last) if backward else (batch, depth - 1, False)
                if after[1] >= 0 and after not in ends:
                    break
                start = max(clocks[stage], ends.get(after, 0))
                clocks[stage] = ends[batch, depth, backward] = start + (_BACKWARD_TIME if backward else _FORWARD_TIME)
                slots.append(Slot(stage, start, clocks[stage], work))
                queue.pop()
        assert len(slots) > placed, "the schedule is deadlocked"
    return tuple(slots)


def _order(stage: int, stages: int, micro_batches: int, virtual_stages: int) -> list[Pass]:
    """Returns a stage's passes: one forward, one backward, interleaved as in arXiv 2104.04473.

    That needs whole rounds of micro-batches. Any other count runs all its forward passes first, and idles no more.
    """
    in_rounds = virtual_stages == 1 or micro_batches % stages == 0
    size = stages if in_rounds else micro_batches
    turns = [
        (batch, chunk)
        for first in range(0, micro_batches, size)
        for chunk in range(virtual_stages)
        for batch in range(first, min(first + size, micro_batches))
    ]
    forward = [Pass(batch, chunk, False) for batch, chunk in turns]
    backward = [Pass(batch, virtual_stages - 1 - chunk, True) for batch, chunk in turns]
    later = stages - stage - 1
    ahead = later if virtual_stages == 1 else 2 * later + (virtual_stages - 1) * stages
    ahead = min(ahead, len(turns)) if in_rounds else len(turns)
    steady = [each for pair in zip(forward[ahead:], backward, strict=False) for each in pair]
    return forward[:ahead] + steady + backward[len(turns) - ahead :]
