"""Weighs measurements so that each publisher counts alike, and within a publisher each set-up, whatever their rows.

Most of a prediction's error is a whole set-up being faster or slower, so its hundredth row adds little.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray


class PublishedRow(Protocol):
    @property
    def publisher(self) -> str: ...

    @property
    def set_up(self) -> tuple[str, ...]: ...


def publisher_weights(runs: Sequence[PublishedRow]) -> NDArray[np.float64]:
    """Returns a weight for each run, summing to 1. Each depends on the other runs, so pass only those being scored."""
    rows = Counter((run.publisher, run.set_up) for run in runs)
    set_ups = Counter(publisher for publisher, _ in rows)
    return np.array([1 / (len(set_ups) * set_ups[run.publisher] * rows[run.publisher, run.set_up]) for run in runs])


def median_and_p90(errors: Sequence[float], runs: Sequence[PublishedRow]) -> tuple[float, float]:
    """Returns those of the absolute errors, which are one for each run, with the runs weighted by publisher."""
    sizes, weights = np.abs(errors), publisher_weights(runs)
    return weighted_quantile(sizes, weights, 0.5), weighted_quantile(sizes, weights, 0.9)


def weighted_quantile(values: ArrayLike, weights: ArrayLike, share: float) -> float:
    """Returns the value with `share` of the weight below it. Each value stands at the middle of its own weight."""
    order = np.argsort(values, kind="stable")
    ordered = np.asarray(weights)[order]
    return float(np.interp(share, (np.cumsum(ordered) - ordered / 2) / ordered.sum(), np.asarray(values)[order]))
