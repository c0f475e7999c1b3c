"""Every shipped measurement beside what was predicted for it with its publisher left out of the fit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nodehour.catalog.paths import DATA
from nodehour.evidence.study import Measure, read_cells, studies
from nodehour.evidence.weighting import median_and_p90, publisher_weights

COLUMNS = ("id", "column", "kind", "predicted", "low", "high")


@dataclass(frozen=True)
class LeftOutPoint:
    """A point is one measured figure of one run. `predicted`, `low` and `high` are None if the model gave none."""

    id: str
    measure: Measure
    publisher: str
    set_up: tuple[str, ...]
    model: str
    chip: str  # its catalogue id
    kind: str  # of model
    settings: str
    source_url: str
    measured: float
    predicted: float | None
    low: float | None
    high: float | None
    peers: Mapping[str, float]

    @property
    def error(self) -> float | None:
        """Returns predicted ÷ measured − 1."""
        return None if self.predicted is None else self.predicted / self.measured - 1

    @property
    def in_range(self) -> bool:
        return self.low is not None and self.high is not None and self.low <= self.measured <= self.high


@dataclass(frozen=True)
class ErrorScore:
    """A score's errors are absolute, over the rows answered, weighted by publisher. With no answers they are None."""

    rows: int
    answered: int
    publishers: int  # of the rows answered
    median_error: float | None
    p90_error: float | None
    coverage: float | None  # the share inside their range; None for a peer, which gives no range


def left_out_file(study_name: str, grouping: str = "") -> Path:
    """Returns the file of predictions with publishers left out, or else with the families of one grouping."""
    return DATA / f"left_out_{study_name}{grouping and f'_by_{grouping}'}.csv"


def left_out_constants_file(study_name: str) -> Path:
    return DATA / f"left_out_{study_name}_constants.json"


def left_out_constants(study_name: str) -> dict[str, dict[str, float]]:
    """Returns, for each publisher, the constants that were fitted without its runs."""
    return dict(json.loads(left_out_constants_file(study_name).read_bytes()))


@cache
def left_out_points(study_name: str, grouping: str = "") -> tuple[LeftOutPoint, ...]:
    study = studies()[study_name]
    stored = {(row["id"], row["column"]): row for row in read_cells(left_out_file(study_name, grouping))}
    points = []
    for cells in study.rows:
        settings = study.describe(study.read_settings(cells))
        for measure in study.measures:
            if row := stored.get((cells["id"], measure.column)):
                predicted, low, high = (float(row[name]) if row[name] else None for name in COLUMNS[3:])
                peers = {peer: float(cells[column]) for peer, column in measure.peers.items() if cells[column]}
                chip = cells["chip"] or cells.get("chip_name") or "not stated"
                run = cells["publisher"], study.set_up_of(cells), cells["name"], chip, row["kind"], settings
                figures = float(cells[measure.column]), predicted, low, high
                points.append(LeftOutPoint(cells["id"], measure, *run, cells["source_url"], *figures, peers))
    return tuple(points)


def score(points: Sequence[LeftOutPoint]) -> ErrorScore:
    answered = [point for point in points if point.predicted is not None]
    errors = [point.error for point in points if point.error is not None]
    coverage = float(publisher_weights(answered) @ [point.in_range for point in answered]) if answered else None
    return _score(len(points), answered, errors, coverage)


def peer_score(points: Sequence[LeftOutPoint], peer: str) -> ErrorScore:
    answered = [point for point in points if peer in point.peers]
    return _score(len(points), answered, [point.peers[peer] / point.measured - 1 for point in answered], None)


def scores_by(points: Sequence[LeftOutPoint], attribute: str) -> dict[str, ErrorScore]:
    """Returns a score for each "publisher", "chip" or "kind", the largest group first."""
    groups: dict[str, list[LeftOutPoint]] = {}
    for point in points:
        groups.setdefault(getattr(point, attribute), []).append(point)
    return {name: score(group) for name, group in sorted(groups.items(), key=lambda pair: (-len(pair[1]), pair[0]))}


def _score(rows: int, answered: Sequence[LeftOutPoint], errors: Sequence[float], coverage: float | None) -> ErrorScore:
    if not answered:
        return ErrorScore(rows, 0, 0, None, None, None)
    publishers = {point.publisher for point in answered}
    return ErrorScore(rows, len(answered), len(publishers), *median_and_p90(errors, answered), coverage)
