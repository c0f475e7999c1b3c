"""Every shipped measurement beside what was predicted for it with its publisher left out of the fit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import quantiles

from nodehour.catalog.paths import DATA
from nodehour.evidence.study import Measure, read_cells, studies
from nodehour.evidence.weighing import weighted_quantile, weights_of

COLUMNS = ("id", "column", "kind", "predicted", "low", "high")


@dataclass(frozen=True)
class Point:
    """One measured figure of one run. `predicted`, `low` and `high` are None where the model gave no answer."""

    id: str
    measure: Measure
    publisher: str
    set_up: tuple[str, ...]
    model: str
    chip: str  # its catalogue id
    kind: str  # of model
    settings: str
    source_url: str
    licence: str
    measured: float
    predicted: float | None
    low: float | None
    high: float | None
    peers: Mapping[str, float]

    @property
    def error(self) -> float | None:
        """Predicted ÷ measured − 1."""
        return None if self.predicted is None else self.predicted / self.measured - 1

    @property
    def in_range(self) -> bool:
        return self.low is not None and self.high is not None and self.low <= self.measured <= self.high


@dataclass(frozen=True)
class Score:
    """Errors are absolute, over the rows answered, with publishers and set-ups weighed alike; None where none is."""

    rows: int
    answered: int
    publishers: int  # of the rows answered
    median_error: float | None
    p90_error: float | None
    coverage: float | None  # the share inside their range; None for a peer, which gives no range


def left_out_file(study_name: str) -> Path:
    return DATA / f"left_out_{study_name}.csv"


def left_out_constants_file(study_name: str) -> Path:
    return DATA / f"left_out_{study_name}_constants.json"


def left_out_constants(study_name: str) -> dict[str, dict[str, float]]:
    """By publisher, the constants that were fitted without its runs."""
    return dict(json.loads(left_out_constants_file(study_name).read_bytes()))


@cache
def left_out_points(study_name: str) -> tuple[Point, ...]:
    study = studies()[study_name]
    stored = {(row["id"], row["column"]): row for row in read_cells(left_out_file(study_name))}
    points = []
    for cells in study.rows:
        settings = study.describe(study.read_settings(cells))
        for measure in study.measures:
            if row := stored.get((cells["id"], measure.column)):
                predicted, low, high = (float(row[name]) if row[name] else None for name in COLUMNS[3:])
                peers = {peer: float(cells[column]) for peer, column in measure.peers.items() if cells[column]}
                run = cells["publisher"], study.set_up_of(cells), cells["name"], cells["chip"], row["kind"], settings
                source = cells["source_url"], cells["licence"]
                measured = float(cells[measure.column])
                points.append(Point(cells["id"], measure, *run, *source, measured, predicted, low, high, peers))
    return tuple(points)


def score(points: Sequence[Point]) -> Score:
    answered = [point for point in points if point.predicted is not None]
    errors = [point.error for point in points if point.error is not None]
    coverage = float(weights_of(answered) @ [point.in_range for point in answered]) if answered else None
    return _score(len(points), answered, errors, coverage)


def peer_score(points: Sequence[Point], peer: str) -> Score:
    answered = [point for point in points if peer in point.peers]
    return _score(len(points), answered, [point.peers[peer] / point.measured - 1 for point in answered], None)


def scores_by(points: Sequence[Point], attribute: str) -> dict[str, Score]:
    """By "publisher", "chip" or "kind", the largest group first."""
    groups: dict[str, list[Point]] = {}
    for point in points:
        groups.setdefault(getattr(point, attribute), []).append(point)
    return {name: score(group) for name, group in sorted(groups.items(), key=lambda pair: (-len(pair[1]), pair[0]))}


def _score(rows: int, answered: Sequence[Point], errors: Sequence[float], coverage: float | None) -> Score:
    if not answered:
        return Score(rows, 0, 0, None, None, None)
    sizes, weights = [abs(error) for error in errors], weights_of(answered)
    median, ninetieth = (weighted_quantile(sizes, weights, share) for share in (0.5, 0.9))
    return Score(rows, len(answered), len({point.publisher for point in answered}), median, ninetieth, coverage)


def p90(errors: Sequence[float]) -> float:
    return quantiles(errors, n=10, method="inclusive")[-1] if len(errors) > 1 else errors[0]
