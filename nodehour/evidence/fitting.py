"""Fits a study's constants, with each publisher left out in turn, and draws 80% ranges from the errors that leaves."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodehour.catalog.fitted import FittedSpeed, Range, fitted_speed
from nodehour.evidence.left_out import left_out_constants
from nodehour.evidence.study import AnyStudy, Measure, StudyRow, Values
from nodehour.evidence.weighting import publisher_weights, weighted_quantile

# Errors beyond about 10% count by their size, not its square, so that a badly tuned run cannot drag the fit.
_SOFT_ERROR = 0.1
_OUTLYING_ERROR = 0.2
_PRIOR_WEIGHT = 2e-3  # of each constant's start, against all the runs of one measure
# How a publisher's runs differ from one another shows the physics without its tuning, so that counts again.
_CONTRAST_WEIGHT = 2
RANGE_TAIL = 0.1  # on each side of an 80% range
_SKEW_REMOVED = 1 / 3  # of the range's skew, which rests on one or two publishers
LeftOut = Mapping[tuple[str, str], tuple[float, float, float]]


@dataclass(frozen=True)
class StudyFit:
    fitted: FittedSpeed  # to every publisher
    # By run id and column: the prediction, low and high, from constants and ranges that never saw its publisher's runs.
    left_out: LeftOut
    left_out_constants: Mapping[str, Mapping[str, float]]  # by the publisher that they never saw


@dataclass(frozen=True)
class _LeftOutPrediction:
    run: StudyRow[Any]
    group: str  # that was left out of the fit
    column: str
    predicted: float
    spread: float

    @property
    def scaled_error(self) -> float:
        return math.log((self.run.figure(self.column) or math.nan) / self.predicted) / self.spread


class _MeasuredColumn(NamedTuple):
    """These are the runs that have a figure in one measured column."""

    column: str
    rows: NDArray[np.intp]
    measured: NDArray[np.float64]
    weights: NDArray[np.float64]
    publishers: NDArray[np.intp]


def fit_study(study: AnyStudy) -> StudyFit:
    """Returns the fit. A base's constants are read as its own refit stored them, with the same publisher left out."""
    base = fitted_speed(study.base.name).constants if study.base else {}
    base_without = left_out_constants(study.base.name) if study.base else {}
    without, predictions = _fits_without(study, _publisher, lambda publisher: base_without.get(publisher, base))
    fitted = FittedSpeed(constants=fit_constants(study, _usable(study), base), ranges=_ranges(study, predictions))
    return StudyFit(fitted, _with_ranges(study, predictions), without)


def fit_without_families(study: AnyStudy, grouping: str) -> LeftOut:
    """Returns the predictions with each family of models or chips left out of this fit and of its base's."""
    family_of, base = study.families[grouping], study.base

    def base_without(family: str) -> Values:
        return fit_constants(base, [run for run in _usable(base) if family_of(run.cells) != family]) if base else {}

    return _with_ranges(study, _fits_without(study, family_of, base_without)[1])


def _publisher(cells: Mapping[str, str]) -> str:
    return cells["publisher"]


def _usable(study: AnyStudy) -> list[StudyRow[Any]]:
    return [run for run in study.runs if run.case is not None]


def _fits_without(
    study: AnyStudy, group_of: Callable[[Mapping[str, str]], str], held_without: Callable[[str], Values]
) -> tuple[dict[str, dict[str, float]], list[_LeftOutPrediction]]:
    """Returns the constants fitted without each group of runs, and what they predict for that group."""
    runs, without, predictions = _usable(study), {}, []
    for group in sorted({group_of(run.cells) for run in runs}):
        others, held = [run for run in runs if group_of(run.cells) != group], held_without(group)
        without[group], spread = fit_constants(study, others, held), study.spread_given(others)
        predictions += [
            _LeftOutPrediction(run, group, column, predicted, spread(run.case))
            for run in runs
            if group_of(run.cells) == group
            for column, predicted in study.predict(run.case, {**held, **without[group]}).items()
            if run.figure(column)
        ]
    return without, predictions


def _with_ranges(study: AnyStudy, predictions: Sequence[_LeftOutPrediction]) -> LeftOut:
    """Returns each prediction with the range that the other groups' errors give."""
    groups = {each.group for each in predictions}
    ranges = {group: _ranges(study, [each for each in predictions if each.group != group]) for group in groups}
    return {
        (each.run.cells["id"], each.column): (each.predicted, *known.around(each.predicted, each.spread))
        for each in predictions
        if (known := ranges[each.group].get(each.column))
    }


def fit_constants(study: AnyStudy, runs: Sequence[StudyRow[Any]], held: Values | None = None) -> dict[str, float]:
    """Returns the fitted constants. It starts from the declared values, so that no left-out publisher leaks in."""
    from scipy.optimize import least_squares  # a development dependency

    predict_all = study.batch([run.case for run in runs])

    def predict(constants: Values) -> Mapping[str, NDArray[np.float64]]:
        return predict_all({**(held or {}), **constants})

    names = [constant.name for constant in study.constants]
    start, low, high = np.log([(each.start, each.low, each.high) for each in study.constants]).T
    prior_sigma = np.array([constant.prior_sigma for constant in study.constants])
    at_start = predict(dict(zip(names, np.exp(start).tolist(), strict=True)))
    columns = [_measured_column(measure, runs, at_start[measure.column]) for measure in study.measures]
    loss = _cauchy if study.has_outliers else _pseudo_huber

    def residuals(logarithms: NDArray[np.float64]) -> NDArray[np.float64]:
        predicted = predict(dict(zip(names, np.exp(logarithms).tolist(), strict=True)))
        parts = [(logarithms - start) / prior_sigma * math.sqrt(_PRIOR_WEIGHT)]
        for column, rows, measured, weights, publishers in columns:
            errors = np.log(predicted[column][rows] / measured)
            usual = np.bincount(publishers, weights * errors) / np.bincount(publishers, weights)
            parts.append(loss(errors) * np.sqrt(weights))
            parts.append(loss(errors - usual[publishers]) * np.sqrt(_CONTRAST_WEIGHT * weights))
        return np.concatenate(parts)

    found = least_squares(residuals, start, bounds=(low, high), ftol=1e-7, xtol=1e-7, max_nfev=200)
    return {name: float(f"{value:.4g}") for name, value in zip(names, np.exp(found.x), strict=True)}


def _measured_column(
    measure: Measure, runs: Sequence[StudyRow[Any]], predicted: NDArray[np.float64]
) -> _MeasuredColumn:
    measured = np.array([run.figure(measure.column) or math.nan for run in runs])
    rows = np.flatnonzero(np.isfinite(measured * predicted))
    known = [runs[row] for row in rows.tolist()]
    publishers = np.unique([run.publisher for run in known], return_inverse=True)[1]
    return _MeasuredColumn(measure.column, rows, measured[rows], measure.weight * publisher_weights(known), publishers)


def _pseudo_huber(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns residuals whose squares are the pseudo-Huber loss."""
    return np.asarray(errors * np.sqrt(2 / (1 + np.hypot(1, errors / _SOFT_ERROR))))


def _cauchy(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns residuals whose squares are the Cauchy loss."""
    return np.asarray(np.sign(errors) * _OUTLYING_ERROR * np.sqrt(np.log1p((errors / _OUTLYING_ERROR) ** 2)))


def range_from_logs(low: float, high: float) -> Range:
    """Returns the range with these logarithms as its ends, widened if need be to hold the prediction itself."""
    return Range(low=round(math.exp(min(low, 0)), 3), high=round(math.exp(max(high, 0)), 3))


def _ranges(study: AnyStudy, predictions: Sequence[_LeftOutPrediction]) -> dict[str, Range]:
    ranges = {}
    for column in dict.fromkeys(prediction.column for prediction in predictions):
        own = [prediction for prediction in predictions if prediction.column == column]
        errors, weights = (
            [prediction.scaled_error for prediction in own],
            publisher_weights([prediction.run for prediction in own]),
        )
        # A few publishers understate how far the next may lie; this is about Student's allowance for a small sample.
        allowance = 1 + 1 / len({prediction.run.publisher for prediction in own})
        low, high = (allowance * weighted_quantile(errors, weights, share) for share in (RANGE_TAIL, 1 - RANGE_TAIL))
        shift = _SKEW_REMOVED * (low + high) / 2
        ranges[column] = range_from_logs(low - shift, high - shift)
    borrowing = (each for each in study.measures if each.range_from in ranges)
    return ranges | {each.column: _as_borrowed(ranges[each.range_from], each) for each in borrowing}


def _as_borrowed(lent: Range, measure: Measure) -> Range:
    return range_from_logs(-math.log(lent.high), -math.log(lent.low)) if measure.is_inverse else lent
