"""Scores how well one measured throughput carries to another chip or load: by predictions, and by the desk's rule.

`python -m nodehour.evidence.carrying` prints the table in docs/accuracy.md.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from nodehour.catalog import builtin_catalog
from nodehour.evidence.left_out import Point, left_out_points
from nodehour.evidence.serving_study import STUDY
from nodehour.evidence.weighing import weighted_quantile, weights_of
from nodehour.serving.replica.speed import SPREAD_AT_OTHER_LOAD, SPREAD_ON_OTHER_HARDWARE

_ALWAYS_SAME = ("publisher", "year", "name", "engine", "weights", "kv_cache", "load")
_HARDWARE = ("chip", "gpus", "tp", "pp")
_LOAD = ("prompt_tokens", "output_tokens", "concurrency")


def report() -> str:
    rows = {row["id"]: row for row in STUDY.rows}
    lines = ["| Carried to | Pairs | By predictions | In range | By bandwidth |", "|---|---|---|---|---|"]
    for title, differing, same, spread in (
        ("Another chip or GPU count", _HARDWARE, _LOAD, SPREAD_ON_OTHER_HARDWARE),
        ("Other lengths or users", _LOAD, _HARDWARE, SPREAD_AT_OTHER_LOAD),
    ):
        pairs = list(_pairs(rows, differing, same))
        carried = [_carried(known, wanted, spread) for known, wanted in pairs]
        by_rule = [
            known.measured * _bandwidth(rows[wanted.id]) / _bandwidth(rows[known.id]) / wanted.measured
            for known, wanted in pairs
        ]
        targets = [wanted for _, wanted in pairs]
        held = weights_of(targets) @ [low <= 1 <= high for _, low, high in carried]
        own = _errors([each[0] for each in carried], targets)
        rule = _errors(by_rule, targets) if differing is _HARDWARE else ""
        lines.append(f"| {title} | {len(pairs):,} | {own} | {held:.0%} | {rule} |")
    return "\n".join(lines)


def _pairs(
    rows: Mapping[str, Mapping[str, str]], differing: tuple[str, ...], same: tuple[str, ...]
) -> Iterator[tuple[Point, Point]]:
    groups = defaultdict(list)
    for point in left_out_points(STUDY.name):
        if point.measure.column == "output_tokens_per_s" and point.predicted:
            groups[tuple(rows[point.id][column] for column in _ALWAYS_SAME + same)].append(point)
    for group in groups.values():
        for known, wanted in permutations(group, 2):
            if any(rows[known.id][column] != rows[wanted.id][column] for column in differing):
                yield known, wanted


def _carried(known: Point, wanted: Point, spread: float) -> tuple[float, float, float]:
    """The rescaled prediction and its range, as multiples of the second measurement."""
    assert known.predicted and wanted.predicted and wanted.low and wanted.high
    value = known.measured / known.predicted * wanted.predicted / wanted.measured
    return value, value * (wanted.low / wanted.predicted) ** spread, value * (wanted.high / wanted.predicted) ** spread


def _bandwidth(row: Mapping[str, str]) -> float:
    return int(row["gpus"]) * builtin_catalog().chips[row["chip"]].bandwidth_tb_s


def _errors(ratios: Sequence[float], targets: Sequence[Point]) -> str:
    errors, weights = [abs(ratio - 1) for ratio in ratios], weights_of(targets)
    return " / ".join(f"{weighted_quantile(errors, weights, share):.0%}" for share in (0.5, 0.9))


if __name__ == "__main__":
    print(report())
