"""The accuracy report, as Markdown tables that also line up in a terminal."""

from collections.abc import Iterable
from statistics import fmean, median

from nodehour.catalog.fitted import fitted_speed
from nodehour.evidence import vllm_memory
from nodehour.evidence.left_out import ErrorScore, LeftOutPoint, left_out_points, peer_score, score, scores_by
from nodehour.evidence.markdown import markdown_table
from nodehour.evidence.orders import count_scores_table
from nodehour.evidence.study import AnyStudy, studies

_GROUPS = {"publisher": "Publisher", "chip": "Chip", "kind": "Kind of model"}
FAMILY_TITLES = ("Median error", "In range", "Median error, each run alike", "In range, each run alike")
_INTRODUCTION = (
    "Absolute error against public measurements, as a new team would meet it. Each publisher's runs are\n"
    "predicted by constants fitted without them, and their 80% range comes from the other publishers'\n"
    "errors alone. Each publisher counts alike, and so does each of its set-ups, however many rows it\n"
    "has. The peers are scored in the same way."
)
_ORDERS = (
    "Our count ÷ the GPUs of a measured deployment, asked for ten times its users at speeds 10% looser.\n"
    "A deployment whose speeds were thought out of reach counts as over 2 ×."
)


def accuracy_report() -> str:
    sections = [
        f"## {study.title}\n\n{accuracy_tables(study, _GROUPS)}\n\n{_constants_table(study)}"
        for study in studies().values()
    ]
    count = f"## The GPU count for serving\n\n{_ORDERS}\n\n{count_scores_table()}"
    return "\n\n".join([_INTRODUCTION, count, *sections, f"## Serving memory\n\n{vllm_memory.report()}"]) + "\n"


def accuracy_tables(study: AnyStudy, groups: Iterable[str]) -> str:
    points = left_out_points(study.name)
    by_measure = {m.label: [point for point in points if point.measure is m] for m in study.measures}
    tables = [_overall(by_measure) + (f"\n\n{families_table(study)}" if study.families else "")]
    for attribute in groups:
        scores = [scores_by(each, attribute) for each in by_measure.values()]
        rows = [[name, *(_brief(each.get(name)) for each in scores)] for name in scores_by(points, attribute)]
        title = study.kind_title if attribute == "kind" else _GROUPS[attribute]
        tables.append(markdown_table([title, *by_measure], [row for row in rows if any(row[1:])]))
    legend = "Each cell below gives the median error / 90th percentile, and the share of its rows inside the range."
    return "\n\n".join([tables[0], legend, *tables[1:]])


def family_scores(study: AnyStudy) -> list[list[str]]:
    """Returns rows under FAMILY_TITLES: the first measure's error with each kind of group left out."""
    rows = []
    for grouping in ("", *study.families):
        points = [each for each in left_out_points(study.name, grouping) if each.measure is study.measures[0]]
        scored, errors = score(points), [abs(each.error) for each in points if each.error is not None]
        shares = scored.median_error, scored.coverage, median(errors), fmean(each.in_range for each in points)
        rows.append([f"{grouping.capitalize()} families" if grouping else "Publishers", *map("{:.0%}".format, shares)])
    return rows


def families_table(study: AnyStudy) -> str:
    return markdown_table([f"{study.measures[0].label}, leaving out", *FAMILY_TITLES], family_scores(study))


def _constants_table(study: AnyStudy) -> str:
    fitted = fitted_speed(study.name).constants
    rows = [[each.name, f"{fitted[each.name]:.3g}", each.unit, each.meaning] for each in study.constants]
    return markdown_table(["Constant", "Value", "Unit", "Meaning"], rows)


def _overall(by_measure: dict[str, list[LeftOutPoint]]) -> str:
    rows = []
    for label, points in by_measure.items():
        rows.append([label, "all", "Nodehour", *_figures(score(points))])
        for peer in points[0].measure.peers if points else ():
            shared = [point for point in points if peer in point.peers]
            if len(shared) < len(points):
                rows.append(["", f"{peer}'s", "Nodehour", *_figures(score(shared))])
            rows.append(["", f"{peer}'s", peer, *_figures(peer_score(points, peer))])
    return markdown_table(
        ["Quantity", "Rows", "Predicted by", "Answered", "Publishers", "Median", "90th percentile", "In range"], rows
    )


def _figures(each: ErrorScore) -> list[str]:
    shares = (each.median_error, each.p90_error, each.coverage)
    counts = f"{each.answered:,} of {each.rows:,}", str(each.publishers)
    return [*counts, *("" if share is None else f"{share:.1%}" for share in shares)]


def _brief(each: ErrorScore | None) -> str:
    if each is None or not each.answered:
        return ""
    return f"{each.median_error:.0%} / {each.p90_error:.0%}, {each.coverage:.0%} of {each.answered:,}"
