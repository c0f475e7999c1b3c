"""Named amounts as labelled bars."""

from typing import Any

from nodehour.charts.chart import Chart, bars_height, built_once
from nodehour.charts.colours import ANSWER, colour
from nodehour.charts.marks import amounts, labelled_bars, tooltips
from nodehour.result.summary import Rows


def named_bars(title: str, rows: Rows, axis_title: str, *, shares: bool = False, room: float = 1.4) -> Chart:
    """Returns a bar for each row, which has name, amount, text and chosen. `room` stretches the axis for the text."""
    return Chart(title, _bars(axis_title, shares, room), rows, bars_height(len(rows)))


@built_once
def _bars(axis_title: str, shares: bool, room: float) -> Any:
    x = amounts("amount", axis_title)
    x = x.axis(tickCount=4, format="%") if shares else x
    tooltip, fill = tooltips(name=" ", text=axis_title), colour(("datum.chosen", ANSWER))
    return labelled_bars("name", x, tooltip, fill, text="datum.text", end=f"datum.amount * {room}")
