"""Scores how well one measured speed, rescaled by the model, predicts another run's.

`python -m nodehour.evidence.carrying` prints the serving table in docs/accuracy.md.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from nodehour.catalog import builtin_catalog
from nodehour.evidence.left_out import LeftOutPoint, left_out_points
from nodehour.evidence.markdown import markdown_table
from nodehour.evidence.study import studies
from nodehour.evidence.weighting import median_and_p90, publisher_weights
from nodehour.serving.replica.speed import SPREAD_AT_OTHER_LOAD, SPREAD_ON_OTHER_HARDWARE

Pair = tuple[LeftOutPoint, LeftOutPoint]  # the run that is taken as measured, and the run that is predicted from it
_ALWAYS_SAME = ("publisher", "year", "name", "engine", "weights", "kv_cache", "load")
_HARDWARE = ("chip", "gpus", "tp", "pp")
_LOAD = ("prompt_tokens", "output_tokens", "concurrency")


class PairScore(NamedTuple):
    median_error: float
    p90_error: float
    in_range: float


def run_pairs(study_name: str, column: str, same: Sequence[str]) -> list[Pair]:
    """Returns every ordered pair of the study's runs that measured `column`, and agree in the columns `same`."""
    rows, groups = {row["id"]: row for row in studies()[study_name].rows}, defaultdict(list)
    for point in left_out_points(study_name):
        if point.measure.column == column and point.predicted:
            groups[tuple(rows[point.id][name] for name in same)].append(point)
    return [pair for group in groups.values() for pair in permutations(group, 2)]


def score_pairs(pairs: Sequence[Pair], spread: float) -> PairScore:
    """Returns the score of each second run's prediction, rescaled by the first. `spread` widens its range."""
    errors, is_inside = [], []
    for known, wanted in pairs:
        assert known.predicted and wanted.predicted and wanted.low and wanted.high
        ratio = known.measured / known.predicted * wanted.predicted / wanted.measured
        low, high = (ratio * (end / wanted.predicted) ** spread for end in (wanted.low, wanted.high))
        errors.append(ratio - 1)
        is_inside.append(low <= 1 <= high)
    targets = [wanted for _, wanted in pairs]
    return PairScore(*median_and_p90(errors, targets), float(publisher_weights(targets) @ is_inside))


def report() -> str:
    rows, table = {row["id"]: row for row in studies()["serving"].rows}, []
    for title, differing, same, spread in (
        ("Another chip or GPU count", _HARDWARE, _LOAD, SPREAD_ON_OTHER_HARDWARE),
        ("Other lengths or users", _LOAD, _HARDWARE, SPREAD_AT_OTHER_LOAD),
    ):
        pairs = run_pairs("serving", "output_tokens_per_s", _ALWAYS_SAME + same)
        pairs = [(a, b) for a, b in pairs if any(rows[a.id][name] != rows[b.id][name] for name in differing)]
        score, by_rule = score_pairs(pairs, spread), ""
        if differing is _HARDWARE:
            errors = [a.measured * _bandwidth(rows[b.id]) / _bandwidth(rows[a.id]) / b.measured - 1 for a, b in pairs]
            by_rule = "{:.0%} / {:.0%}".format(*median_and_p90(errors, [wanted for _, wanted in pairs]))
        by_model = f"{score.median_error:.0%} / {score.p90_error:.0%}"
        table.append([title, f"{len(pairs):,}", by_model, f"{score.in_range:.0%}", by_rule])
    return markdown_table(["Carried to", "Pairs", "By predictions", "In range", "By bandwidth"], table)


def _bandwidth(row: Mapping[str, str]) -> float:
    return int(row["gpus"]) * builtin_catalog().chips[row["chip"]].bandwidth_tb_s


if __name__ == "__main__":
    print(report())
