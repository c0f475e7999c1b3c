"""Fits a study's constants, with each publisher left out in turn, and draws 80% ranges from the errors that leaves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodehour.catalog.fitted import FittedSpeed, Range
from nodehour.evidence.study import AnyStudy, Batch, Measure, StudyRow, Values
from nodehour.evidence.weighing import weighted_quantile, weights_of

# Errors beyond about 10% count by their size, not its square, so that a badly tuned run cannot drag the fit.
_SOFT_ERROR = 0.1
_OUTLYING_ERROR = 0.2
_PRIOR_WEIGHT = 2e-3  # of each constant's start, against all the runs of one measure
# How a publisher's runs differ from one another shows the physics without its tuning, so that counts again.
_CONTRAST_WEIGHT = 2
_TAIL = 0.1  # on each side of an 80% range
_LEAN_DISBELIEVED = 1 / 3  # which way the errors lean rests on one or two publishers


@dataclass(frozen=True)
class Fit:
    fitted: FittedSpeed  # to every publisher
    # By run id and column: the prediction, low and high, from constants and ranges that never saw its publisher's runs.
    left_out: Mapping[tuple[str, str], tuple[float, float, float]]
    left_out_constants: Mapping[str, Mapping[str, float]]  # by the publisher that they never saw


@dataclass(frozen=True)
class _Miss:
    run: StudyRow[Any]
    column: str
    predicted: float
    spread: float

    @property
    def scaled_error(self) -> float:
        return math.log((self.run.figure(self.column) or math.nan) / self.predicted) / self.spread


class _Target(NamedTuple):
    """The runs that have one measured column."""

    column: str
    rows: NDArray[np.intp]
    measured: NDArray[np.float64]
    weights: NDArray[np.float64]
    publishers: NDArray[np.intp]


def fit_study(study: AnyStudy) -> Fit:
    runs = [run for run in study.runs if run.case is not None]
    publishers = sorted({run.publisher for run in runs})
    without = {each: fit_constants(study, [run for run in runs if run.publisher != each]) for each in publishers}
    misses = [miss for each, constants in without.items() for miss in _left_out(study, runs, each, constants)]
    left_out = {}
    for publisher in publishers:
        ranges = _ranges([miss for miss in misses if miss.run.publisher != publisher])
        for miss in misses:
            if miss.run.publisher == publisher and miss.column in ranges:
                low, high = ranges[miss.column].around(miss.predicted, miss.spread)
                left_out[miss.run.cells["id"], miss.column] = miss.predicted, low, high
    return Fit(FittedSpeed(constants=fit_constants(study, runs), ranges=_ranges(misses)), left_out, without)


def fit_constants(study: AnyStudy, runs: Sequence[StudyRow[Any]]) -> dict[str, float]:
    """Always from the declared starts, so that nothing learnt from a left-out publisher leaks in."""
    from scipy.optimize import least_squares  # a development dependency

    predict = (study.batch or _one_by_one(study))([run.case for run in runs])
    names = [constant.name for constant in study.constants]
    start, low, high = np.log([(each.start, each.low, each.high) for each in study.constants]).T
    doubt = np.array([constant.doubt for constant in study.constants])
    at_start = predict(dict(zip(names, np.exp(start).tolist(), strict=True)))
    targets = [_target(measure, runs, at_start[measure.column]) for measure in study.measures]
    soften = _discounted if study.has_outliers else _softened

    def residuals(logarithms: NDArray[np.float64]) -> NDArray[np.float64]:
        predicted = predict(dict(zip(names, np.exp(logarithms).tolist(), strict=True)))
        parts = [(logarithms - start) / doubt * math.sqrt(_PRIOR_WEIGHT)]
        for column, rows, measured, weights, publishers in targets:
            errors = np.log(predicted[column][rows] / measured)
            usual = np.bincount(publishers, weights * errors) / np.bincount(publishers, weights)
            parts.append(soften(errors) * np.sqrt(weights))
            parts.append(soften(errors - usual[publishers]) * np.sqrt(_CONTRAST_WEIGHT * weights))
        return np.concatenate(parts)

    found = least_squares(residuals, start, bounds=(low, high), ftol=1e-7, xtol=1e-7, max_nfev=200)
    return {name: float(f"{value:.4g}") for name, value in zip(names, np.exp(found.x), strict=True)}


def _target(measure: Measure, runs: Sequence[StudyRow[Any]], predicted: NDArray[np.float64]) -> _Target:
    measured = np.array([run.figure(measure.column) or math.nan for run in runs])
    rows = np.flatnonzero(np.isfinite(measured * predicted))
    known = [runs[row] for row in rows.tolist()]
    publishers = np.unique([run.publisher for run in known], return_inverse=True)[1]
    return _Target(measure.column, rows, measured[rows], measure.weight * weights_of(known), publishers)


def _softened(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Squared, this is the pseudo-Huber loss."""
    return np.asarray(errors * np.sqrt(2 / (1 + np.hypot(1, errors / _SOFT_ERROR))))


def _discounted(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Squared, this is the Cauchy loss."""
    return np.asarray(np.sign(errors) * _OUTLYING_ERROR * np.sqrt(np.log1p((errors / _OUTLYING_ERROR) ** 2)))


def _one_by_one(study: AnyStudy) -> Any:
    def batch(cases: Sequence[Any]) -> Batch:
        def predict(constants: Values) -> dict[str, NDArray[np.float64]]:
            each = [study.predict(case, constants) for case in cases]
            return {m.column: np.array([one.get(m.column, math.nan) for one in each]) for m in study.measures}

        return predict

    return batch


def _left_out(study: AnyStudy, runs: Sequence[StudyRow[Any]], publisher: str, constants: Values) -> list[_Miss]:
    spread = study.spread_given([run for run in runs if run.publisher != publisher])
    return [
        _Miss(run, column, predicted, spread(run.case))
        for run in runs
        if run.publisher == publisher
        for column, predicted in study.predict(run.case, constants).items()
        if run.figure(column)
    ]


def _ranges(misses: Sequence[_Miss]) -> dict[str, Range]:
    ranges = {}
    for column in dict.fromkeys(miss.column for miss in misses):
        own = [miss for miss in misses if miss.column == column]
        errors, weights = [miss.scaled_error for miss in own], weights_of([miss.run for miss in own])
        # A few publishers understate how far the next may lie; this is about Student's allowance for a small sample.
        allowance = 1 + 1 / len({miss.run.publisher for miss in own})
        low, high = (allowance * weighted_quantile(errors, weights, share) for share in (_TAIL, 1 - _TAIL))
        shift = _LEAN_DISBELIEVED * (low + high) / 2
        low, high = low - shift, high - shift
        ranges[column] = Range(low=round(math.exp(min(low, 0)), 3), high=round(math.exp(max(high, 0)), 3))
    return ranges
