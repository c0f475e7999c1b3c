"""Rounding that ignores floating-point error, so that 24.000000001 GPUs is 24 and not 32."""

import math
from collections.abc import Sequence

_TOLERANCE = 1e-9


def round_up(amount: float, step: int = 1) -> int:
    """Returns the least multiple of `step` that holds `amount`."""
    steps = amount / step
    return (round(steps) if _is_whole(steps) else math.ceil(steps)) * step


def round_down(amount: float) -> int:
    return round(amount) if _is_whole(amount) else math.floor(amount)


def apportioned(parts: Sequence[float], step: float = 1) -> list[float]:
    """Returns the parts in whole steps that add up to their rounded sum. The largest remainders are rounded up."""
    steps = [round_down(each / step) for each in parts]
    by_remainder = sorted(range(len(parts)), key=lambda place: steps[place] - parts[place] / step)
    raised = set(by_remainder[: round(sum(parts) / step) - sum(steps)])
    return [(each + (place in raised)) * step for place, each in enumerate(steps)]


def within(amount: float, limit: float) -> bool:
    return amount <= limit * (1 + _TOLERANCE)


def _is_whole(amount: float) -> bool:
    return math.isclose(amount, round(amount), rel_tol=_TOLERANCE)
