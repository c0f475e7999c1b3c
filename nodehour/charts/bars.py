"""Named amounts as labelled bars."""

from typing import Any

import altair as alt

from nodehour.charts.chart import (
    ANSWER,
    Chart,
    amounts,
    bars_height,
    built_once,
    categories,
    colour,
    label,
    room_for_labels,
)
from nodehour.result.summary import Rows


def named_bars(title: str, rows: Rows, axis_title: str, *, shares: bool = False, room: float = 1.4) -> Chart:
    """Rows have name, amount, text and chosen. `room` stretches the axis for the text."""
    return Chart(title, _bars(axis_title, shares, room), rows, bars_height(len(rows)))


@built_once
def _bars(axis_title: str, shares: bool, room: float) -> Any:
    base = alt.Chart().encode(y=categories("name"))
    x = amounts("amount", axis_title)
    bars = base.encode(
        x=x.axis(tickCount=4, format="%") if shares else x,
        tooltip=[alt.Tooltip("name:N", title=" "), alt.Tooltip("text:N", title=axis_title)],
    )
    return alt.layer(
        bars.mark_bar(cornerRadiusEnd=3).encode(color=colour(("datum.chosen", ANSWER))),
        label(bars, "datum.text"),
        room_for_labels(base, "amount", room),
    )
