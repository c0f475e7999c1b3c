"""Predicted against measured speed, for one study."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from nodehour.catalog import builtin_catalog
from nodehour.charts.evidence import against_measured_chart
from nodehour.evidence.left_out import ErrorScore, LeftOutPoint, left_out_points, peer_score, score, scores_by
from nodehour.evidence.report import FAMILY_TITLES, family_scores
from nodehour.evidence.study import Measure, studies
from nodehour.text import units
from nodehour.ui.evidence.scatter import linked_scatter
from nodehour.ui.kit import answer, folds, markup
from nodehour.ui.kit.markup import note, tag

_GROUPS = {"publisher": "Publisher", "chip": "Chip", "kind": "Kind of model"}
_SCORE_COLUMNS = ("Runs answered", "Publishers", "Median error", "90th percentile", "Inside the range")
_WORST = 10


def speed_evidence(name: str) -> None:
    left, right = st.columns([1, 2], gap="large")
    with left:
        measure = _measure(name)
        points = _filtered(name, [point for point in left_out_points(name) if point.measure is measure])
        note(
            "Each run is predicted by constants fitted without its publisher, and its 80% range comes from the other "
            "publishers' errors. Each publisher counts alike, and so does each of its set-ups, however many runs it "
            "has. The form of the model was chosen with all of these runs in view."
        )
    with right:
        scored = score(points)
        if not scored.answered:
            note("No predicted run matches all of these filters.")
            return
        _headline(measure, scored)
        _scatter(measure, points)
        topics = {"Against the peers": lambda: _peers(measure, points), "Worst misses": lambda: _worst(points)}
        by_group = {f"By {title.lower()}": partial(_by, points, group, title) for group, title in _groups(name).items()}
        if (study := studies()[name]).families:
            topics["Models and chips left out"] = lambda: markup.show_table(
                (f"{study.measures[0].label}, leaving out", *FAMILY_TITLES), family_scores(study), "numbers"
            )
        if not any(each.peers for each in study.measures) or (study.base and not measure.peers):
            del topics["Against the peers"]
        folds.tabs(f"evidence/{name}", topics | by_group)


def _kept(key: str) -> dict[str, Any]:
    """The options that keep a filter while another page is shown, and in the address for a reload."""
    return {"key": key, "persist_state": "session", "bind": "query-params"}


def _measure(name: str) -> Measure:
    measures = {measure.label: measure for measure in studies()[name].measures}
    if len(measures) == 1:
        return next(iter(measures.values()))
    return measures[st.selectbox("Quantity", list(measures), **_kept(f"evidence.{name}.measure"))]


def _groups(name: str) -> dict[str, str]:
    return _GROUPS | {"kind": studies()[name].kind_title}


def _named(group: str, value: str) -> str:
    chip = builtin_catalog().chips.get(value) if group == "chip" else None
    return chip.name if chip else value


def _filtered(name: str, points: list[LeftOutPoint]) -> list[LeftOutPoint]:
    for group, title in (_groups(name) | {"model": "Model"}).items():
        options = sorted({getattr(point, group) for point in left_out_points(name)})
        if chosen := st.multiselect(
            title, options, format_func=partial(_named, group), placeholder="All", **_kept(f"evidence.{name}.{group}")
        ):
            points = [point for point in points if getattr(point, group) in chosen]
    return points


def _headline(measure: Measure, scored: ErrorScore) -> None:
    figures = dict(zip(_SCORE_COLUMNS, _score_cells(scored), strict=True))
    publishers = units.count(scored.publishers, "publisher")
    del figures["Publishers"]
    sentence = f"{measure.label}: half of the predictions for {publishers} are within {figures['Median error']}."
    answer.sentence_and_figures(sentence, figures)


def _score_cells(scored: ErrorScore) -> list[str]:
    runs = f"{scored.rows:,}" if scored.answered == scored.rows else f"{scored.answered:,} of {scored.rows:,}"
    shares = (scored.median_error, scored.p90_error, scored.coverage)
    return [runs, str(scored.publishers), *("none" if share is None else f"{share:.0%}" for share in shares)]


def _run(point: LeftOutPoint) -> str:
    return f"{point.model} on {_named('chip', point.chip)}, by {point.publisher}"


def _scatter(measure: Measure, points: Sequence[LeftOutPoint]) -> None:
    rows = [
        {
            "measured": point.measured,
            "predicted": point.predicted,
            "inside": point.in_range,
            "run": _run(point),
            "detail": point.settings,
            "source_url": point.source_url,
        }
        for point in points
        if point.predicted
    ]
    axes = f"Measured, {measure.unit}", f"Predicted, {measure.unit}"
    linked_scatter(against_measured_chart("Predicted against measured", rows, *axes, "its 80% range"))


def _peers(measure: Measure, points: Sequence[LeftOutPoint]) -> None:
    rows = []
    for peer in measure.peers:
        if shared := [point for point in points if peer in point.peers]:
            rows.append([peer, *_score_cells(peer_score(points, peer))])
            rows.append(["Nodehour, on the same runs", *_score_cells(score(shared))])
    if rows:
        markup.show_table(("Predicted by", *_SCORE_COLUMNS), rows, "numbers")
    else:
        note("No peer answers any of these runs.")


def _by(points: Sequence[LeftOutPoint], group: str, title: str) -> None:
    rows = [[_named(group, name), *_score_cells(each)] for name, each in scores_by(points, group).items()]
    markup.show_table((title, *_SCORE_COLUMNS), rows, "numbers")


def _worst(points: Sequence[LeftOutPoint]) -> None:
    """Shows the worst misses. They are ranked by ratio, so that half and double count alike."""
    ratios = [(point.predicted / point.measured, point) for point in points if point.predicted]
    rows = [
        (
            tag("span", _run(point), tag("span", point.settings, css="quiet")),
            units.show(point.measured, point.measure.unit),
            units.show(point.measured * ratio, point.measure.unit),
            f"{ratio - 1:+.0%}",
            markup.with_links(point.source_url),
        )
        for ratio, point in sorted(ratios, key=lambda pair: min(pair[0], 1 / pair[0]))[:_WORST]
    ]
    markup.show_table(("Run", "Measured", "Predicted", "Error", "Source"), rows, "stacks")
