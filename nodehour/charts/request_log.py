"""The chart of a request log's day."""

from typing import Any

import altair as alt

from nodehour.charts.chart import Chart, built_once, rows_of
from nodehour.charts.colours import ANSWER, OTHER
from nodehour.charts.marks import amounts, label, limit_line, tooltips
from nodehour.result.summary import Sheet

_RATE = "Requests per second"


def day_charts(sheet: Sheet) -> list[Chart]:
    rows = rows_of(sheet, "day")
    return [Chart("The day, from your request log", _day(), rows, 200)] if rows else []


@built_once
def _day() -> Any:
    def clock(minute: str) -> str:
        return f"utcFormat({minute} * 60000, '%H:%M')"

    ticks = alt.Axis(labelExpr=clock("datum.value"), values=alt.ExprRef(_round_times()), labelOverlap=True)
    x = alt.X("minute:Q", title="Time, by the log's clock", axis=ticks, scale=alt.Scale(zero=False, nice=False))
    tooltip = tooltips(time="From", mean=("Mean", ",.3~r"), peak=("Busiest minute", ",.3~r"))
    steps = alt.Chart().transform_calculate(time=clock("datum.minute")).encode(x=x)
    mean, peak = (steps.encode(y=amounts(name, _RATE, alt.Y), tooltip=tooltip) for name in ("mean", "peak"))
    limit = (
        alt.Chart().transform_filter("datum.rank == 0 && datum.sized_for").encode(y=amounts("sized_for", _RATE, alt.Y))
    )
    first = alt.Chart().transform_filter("datum.rank == 0")
    return alt.layer(
        mean.mark_area(color=OTHER, opacity=0.5, interpolate="step-after"),
        peak.mark_line(color=ANSWER, interpolate="step-after"),
        peak.mark_point(opacity=0, size=200),
        limit_line(limit),
        label(limit, "'Sized for'", x="width", align="right", dx=0, dy=-8),
        # Above the plot: beside the curves, a quiet night would press the words against the axis.
        label(first, "'Line: the busiest minute. Area: the mean.'", x=0, y=0, dx=0, dy=-10),
    )


def _round_times() -> str:
    """Returns a Vega expression for ticks every 1, 10, 60 or 180 minutes, by the length of the axis."""
    span = "(domain('x')[1] - domain('x')[0])"
    return f"sequence(0, 2881, {span} <= 12 ? 1 : {span} <= 120 ? 10 : {span} <= 600 ? 60 : 180)"
