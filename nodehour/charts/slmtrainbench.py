"""The SLMTrainBench explorer's charts."""

from typing import Any

import altair as alt

from nodehour.charts.chart import IN_ROW_ORDER, Chart, bars_height, built_once
from nodehour.charts.colours import ANSWER, OTHER, SHORT, colour
from nodehour.charts.marks import categories, label, log_axis, room_for_labels, tooltips
from nodehour.result.summary import Rows


def boundary_chart(title: str, rows: Rows) -> Chart:
    return Chart(title, _boundary(), rows, bars_height(len({row["model"] for row in rows})) + 20)


def offers_chart(rows: Rows) -> Chart:
    return Chart("Cost against time, for a billion tokens", _offers(), rows, 240)


@built_once
def _boundary() -> Any:
    contexts = alt.Axis(labelAngle=0, ticks=False, labelOverlap=False, labelFontSize=11)
    cells = alt.Chart().encode(
        x=alt.X("context:O", sort=IN_ROW_ORDER, title="Context, tokens", axis=contexts),
        y=categories("model").title("Model"),
        tooltip=tooltips(model="Model", context="Context", detail="Run"),
    )
    fill = colour(("datum.state == 'ran'", ANSWER), ("datum.state == 'failed'", SHORT))
    shade = alt.Opacity("shade:Q", scale=alt.Scale(domain=[0, 1], range=[0.08, 0.6]), legend=None)
    return alt.layer(
        cells.mark_rect(stroke=OTHER, strokeWidth=0.5).encode(color=fill, opacity=shade),
        label(cells, "datum.text", align="center", dx=0, fontSize=11),
    )


@built_once
def _offers() -> Any:
    offers = alt.Chart().encode(
        x=log_axis(alt.X, "hours", "Hours on one GPU"),
        y=log_axis(alt.Y, "usd", "USD"),
        tooltip=tooltips(gpu="GPU", provider="Provider", usd=("USD", ",.2f"), hours=("Hours", ",.1f")),
    )
    best = offers.transform_filter("datum.on_frontier")
    return alt.layer(
        best.mark_line(color=ANSWER, opacity=0.6),
        offers.mark_circle(size=60, opacity=0.9).encode(color=colour(("datum.on_frontier", ANSWER))),
        label(best, "datum.gpu", dx=7, dy=-7, fontSize=11),
        room_for_labels(alt.Chart(), "datum.hours * 1.4"),
    )
