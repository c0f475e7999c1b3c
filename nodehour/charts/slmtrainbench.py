"""The SLMTrainBench explorer's charts."""

from typing import Any

import altair as alt

from nodehour.charts.chart import (
    ANSWER,
    IN_ROW_ORDER,
    OTHER,
    SHORT,
    Chart,
    bars_height,
    built_once,
    categories,
    colour,
    label,
    room_for_labels,
)
from nodehour.charts.evidence import log_axis
from nodehour.result.summary import Rows


def boundary_chart(title: str, rows: Rows) -> Chart:
    return Chart(title, _boundary(), rows, bars_height(len({row["model"] for row in rows})) + 20)


def frontier_chart(rows: Rows) -> Chart:
    return Chart("Cost against time, for a billion tokens", _frontier(), rows, 240)


@built_once
def _boundary() -> Any:
    cells = alt.Chart().encode(
        x=alt.X(
            "context:O",
            sort=IN_ROW_ORDER,
            title="Context, tokens",
            axis=alt.Axis(labelAngle=0, ticks=False, labelOverlap=False, labelFontSize=11),
        ),
        y=categories("model").title("Model"),
        tooltip=[
            alt.Tooltip("model:N", title="Model"),
            alt.Tooltip("context:O", title="Context"),
            alt.Tooltip("detail:N", title="Run"),
        ],
    )
    fill = colour(("datum.state == 'ran'", ANSWER), ("datum.state == 'failed'", SHORT))
    shade = alt.Opacity("shade:Q", scale=alt.Scale(domain=[0, 1], range=[0.08, 0.6]), legend=None)
    return alt.layer(
        cells.mark_rect(stroke=OTHER, strokeWidth=0.5).encode(color=fill, opacity=shade),
        label(cells, "datum.text", align="center", dx=0, fontSize=11),
    )


@built_once
def _frontier() -> Any:
    offers = alt.Chart().encode(
        x=log_axis(alt.X, "hours", "Hours on one GPU"),
        y=log_axis(alt.Y, "usd", "USD"),
        tooltip=[
            alt.Tooltip("gpu:N", title="GPU"),
            alt.Tooltip("provider:N", title="Provider"),
            alt.Tooltip("usd:Q", title="USD", format=",.2f"),
            alt.Tooltip("hours:Q", title="Hours", format=",.1f"),
        ],
    )
    best = offers.transform_filter("datum.on_frontier")
    return alt.layer(
        best.mark_line(color=ANSWER, opacity=0.6),
        offers.mark_circle(size=60, opacity=0.9).encode(color=colour(("datum.on_frontier", ANSWER))),
        label(best, "datum.gpu", dx=7, dy=-7, fontSize=11),
        room_for_labels(alt.Chart(), "hours", 1.4),
    )
