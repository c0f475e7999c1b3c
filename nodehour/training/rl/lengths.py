"""How long the replies of one step are, given only their mean and their limit."""

import math
from functools import lru_cache
from typing import NamedTuple

_SPANS = 8


class Replies(NamedTuple):
    """Replies end at a steady rate for each token written, and those that reach the limit are cut off there."""

    longest_tokens: float
    shares_running: tuple[float, ...]  # of the replies, in each of some equal spans up to the longest
    mean_place: float  # of a token in its reply, which sets the cost of attention


@lru_cache(maxsize=256)
def replies_of(count: int, mean_tokens: float, limit_tokens: float) -> Replies:
    """Returns the lengths of so many replies. With no limit, the longest of n is about ln(n) times the mean."""
    scale = _uncut_mean(mean_tokens, limit_tokens)
    longest = min(limit_tokens, max(mean_tokens, scale * math.log(count)))
    span = longest / _SPANS
    written = [-math.expm1(-span / scale) * math.exp(-place * span / scale) for place in range(_SPANS)]
    shares = tuple(each / sum(written) * mean_tokens / span for each in written)
    return Replies(longest, shares, span * sum((place + 0.5) * each for place, each in enumerate(shares)) / sum(shares))


def _uncut_mean(mean: float, limit: float) -> float:
    """Returns the mean of the exponential lengths that have this mean once they are cut off, by bisection."""
    low, high = mean, mean * 1e6
    for _ in range(40):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if -middle * math.expm1(-limit / middle) < mean else (low, middle)
    return high
