"""Predictions against measurements."""

from typing import Any

import altair as alt

from nodehour.charts.chart import PICKED, Chart, built_once
from nodehour.charts.colours import ANSWER, INK, SHORT
from nodehour.charts.marks import label, log_axis, tooltips
from nodehour.result.summary import Rows

_INSIDE, _OUTSIDE = "inside", "outside"


def against_measured_chart(title: str, rows: Rows, x_title: str, y_title: str, band: str) -> Chart:
    """Returns a scatter of rows that have measured, predicted, inside, run, detail and source_url.

    `band` names what a row is inside or outside of.
    """
    marked = [row | {"row": at, "place": _INSIDE if row["inside"] else _OUTSIDE} for at, row in enumerate(rows)]
    return Chart(title, _against_measured(x_title, y_title, band), marked, 430)


@built_once
def _against_measured(x_title: str, y_title: str, band: str) -> Any:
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
            x=log_axis(alt.X, "measured", x_title),
            y=log_axis(alt.Y, "predicted", y_title),
            color=alt.Color("place:N", scale=alt.Scale(domain=places, range=[ANSWER, SHORT]), legend=legend),
            shape=alt.Shape("place:N", scale=alt.Scale(domain=places, range=["circle", "diamond"]), legend=legend),
            size=alt.condition(picked, alt.value(220), alt.value(38)),
            tooltip=tooltips(run="Run", detail="Settings", measured=(x_title, ",.4~r"), predicted=(y_title, ",.4~r")),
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
