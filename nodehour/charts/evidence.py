"""Predictions against measurements."""

from typing import Any

import altair as alt

from nodehour.charts.chart import ANSWER, INK, SHORT, SHORT_NUMBER, Chart, built_once, label
from nodehour.result.summary import Rows

PICKED = "picked"  # the selection that holds the clicked point's row number
_INSIDE, _OUTSIDE = "inside", "outside"


def against_measured_chart(title: str, rows: Rows, across: str, up: str, band: str) -> Chart:
    """Rows have measured, predicted, inside, run, detail and source_url. `band` names what `inside` means."""
    marked = [row | {"row": at, "place": _INSIDE if row["inside"] else _OUTSIDE} for at, row in enumerate(rows)]
    return Chart(title, _against_measured(across, up, band), marked, 430)


def log_axis(channel: Any, field: str, title: str) -> Any:
    ticks = [step * 10.0**power for power in range(-2, 10) for step in (1, 3)]
    axis = alt.Axis(values=ticks, labelExpr=SHORT_NUMBER, labelOverlap=True)
    return channel(f"{field}:Q", title=title, scale=alt.Scale(type="log", nice=False, padding=16), axis=axis)


@built_once
def _against_measured(across: str, up: str, band: str) -> Any:
    legend = alt.Legend(
        title=None,
        orient="top-left",
        labelExpr=f"upper(slice(datum.label, 0, 1)) + slice(datum.label, 1) + ' {band}'",
        labelLimit=300,
    )
    picked = alt.selection_point(PICKED, fields=["row"], empty=False, toggle=False)
    places = [_INSIDE, _OUTSIDE]
    points = (
        alt.Chart()
        .mark_point(filled=True, opacity=0.6, cursor="pointer")
        .add_params(picked)
        .encode(
            x=log_axis(alt.X, "measured", across),
            y=log_axis(alt.Y, "predicted", up),
            color=alt.Color("place:N", scale=alt.Scale(domain=places, range=[ANSWER, SHORT]), legend=legend),
            shape=alt.Shape("place:N", scale=alt.Scale(domain=places, range=["circle", "diamond"]), legend=legend),
            size=alt.condition(picked, alt.value(220), alt.value(38)),
            tooltip=[
                alt.Tooltip("run:N", title="Run"),
                alt.Tooltip("detail:N", title="Settings"),
                alt.Tooltip("measured:Q", title=across, format=",.4~r"),
                alt.Tooltip("predicted:Q", title=up, format=",.4~r"),
            ],
        )
    )
    ends = (
        alt.Chart()
        .transform_aggregate(least="min(measured)", most="max(measured)")
        .transform_fold(["least", "most"])
        .encode(x="value:Q", y="value:Q")
    )
    equal = ends.mark_line(color=INK, opacity=0.5, strokeDash=[5, 4])
    return alt.layer(
        points, equal, label(ends.transform_filter("datum.key == 'most'"), "'Equal'", align="right", dx=-8, dy=-6)
    )
