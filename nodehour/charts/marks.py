"""The axes, labels and marks that several charts share."""

from typing import Any

import altair as alt

from nodehour.charts.chart import IN_ROW_ORDER
from nodehour.charts.colours import ANSWER, INK, OTHER, SHORT, colour

SHORT_NUMBER = "datum.value < 1e4 ? format(datum.value, ',~g') : replace(format(datum.value, '~s'), 'G', 'B')"
GPUS_TEXT = "format(datum.gpus, ',') + (datum.gpus == 1 ? ' GPU' : ' GPUs')"


def categories(field: str) -> alt.Y:
    """Returns a y axis of names, in the rows' own order."""
    axis = alt.Axis(labelLimit=170, labelOverlap=False, ticks=False)
    return alt.Y(f"{field}:N", sort=IN_ROW_ORDER, title=None, axis=axis)


def amounts(field: str, title: str, channel: Any = alt.X, **axis: Any) -> Any:
    """Returns an axis of numbers, printed short: 4,096, 128k, 13B."""
    return channel(f"{field}:Q", title=title, axis=alt.Axis(**{"tickCount": 4, "labelExpr": SHORT_NUMBER, **axis}))


def log_axis(channel: Any, field: str, title: str) -> Any:
    ticks = [step * 10.0**power for power in range(-2, 10) for step in (1, 3)]
    axis = alt.Axis(values=ticks, labelExpr=SHORT_NUMBER, labelOverlap=True)
    return channel(f"{field}:Q", title=title, scale=alt.Scale(type="log", nice=False, padding=16), axis=axis)


def tooltips(**fields: str | tuple[str, str]) -> list[alt.Tooltip]:
    """Returns a tooltip for each field. Text takes a title; a number takes a title and a format."""
    return [
        alt.Tooltip(f"{name}:N", title=shown)
        if isinstance(shown, str)
        else alt.Tooltip(f"{name}:Q", title=shown[0], format=shown[1])
        for name, shown in fields.items()
    ]


def label(chart: alt.Chart, text: str, **placing: Any) -> Any:
    """Returns a direct label. `text` is a Vega expression."""
    placing = {"align": "left", "dx": 5, "fontSize": 12, "color": INK, **placing}
    return chart.transform_calculate(label=text).mark_text(**placing).encode(text="label:N")


def below_unless_at_foot(field: str) -> alt.ExprRef:
    """Returns the `dy` of a point's label: below the point, or above it where the axis's own labels are below."""
    return alt.ExprRef(f"scale('y', datum.{field}) > height - 24 ? -15 : 17")


def room_for_labels(chart: alt.Chart, end: str) -> Any:
    """Returns an unseen mark that stretches the x axis to the Vega expression `end`, so that labels stay inside."""
    return chart.transform_calculate(room=end).mark_point(opacity=0, tooltip=None, aria=False).encode(x="room:Q")


def limit_line(limit: alt.Chart) -> Any:
    return limit.mark_rule(strokeDash=[5, 4], color=INK, opacity=0.6)


def curve_against_limit(curve: alt.Chart, limit: alt.Chart, falls_short: str, dot_size: int = 45) -> list[Any]:
    """Returns the layers of a dotted curve and its limit, with a large dot on the chosen row."""
    short, chosen = (falls_short, SHORT), curve.transform_filter("datum.chosen")
    return [
        curve.mark_line(color=OTHER),
        limit_line(limit),
        curve.mark_circle(size=dot_size, opacity=1).encode(color=colour(short)),
        chosen.mark_circle(size=170, opacity=1).encode(color=colour(short, otherwise=ANSWER)),
    ]


def labelled_bars(name: str, x: Any, tooltip: Any, fill: Any, *, text: str, end: str, **bar: Any) -> Any:
    """Returns a bar for each value of the field `name`. `text` labels it, and the axis reaches to `end`."""
    base = alt.Chart().encode(y=categories(name))
    bars = base.encode(x=x, tooltip=tooltip)
    filled = bars.mark_bar(cornerRadiusEnd=3, **bar).encode(color=fill)
    return alt.layer(filled, label(bars, text), room_for_labels(base, end))
