"""Weighs measurements so that each publisher counts alike, and within a publisher each set-up, whatever their rows.

Most of a prediction's error is a whole set-up being faster or slower, so its hundredth row adds little.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Published(Protocol):
    @property
    def publisher(self) -> str: ...

    @property
    def set_up(self) -> tuple[str, ...]: ...


def weights_of(runs: Sequence[Published]) -> NDArray[np.float64]:
    """A weight for each run, summing to 1. Pass only the runs being scored: the weights depend on the company."""
    rows = Counter((run.publisher, run.set_up) for run in runs)
    set_ups = Counter(publisher for publisher, _ in rows)
    return np.array([1 / (len(set_ups) * set_ups[run.publisher] * rows[run.publisher, run.set_up]) for run in runs])


def weighted_quantile(values: ArrayLike, weights: ArrayLike, share: float) -> float:
    """The value with `share` of the weight below it. Each value stands at the middle of its own weight."""
    order = np.argsort(values, kind="stable")
    ordered = np.asarray(weights)[order]
    return float(np.interp(share, (np.cumsum(ordered) - ordered / 2) / ordered.sum(), np.asarray(values)[order]))
