"""The chart of tokens/s per GPU, or of their cost, against tokens/s per user."""

from typing import Any

import altair as alt

from nodehour.charts.chart import IN_ROW_ORDER, Chart, built_once, rows_of
from nodehour.charts.colours import INK, SERIES
from nodehour.charts.marks import label, log_axis, tooltips
from nodehour.result.summary import Sheet

_HEIGHT = 340
_SPEED = "Tokens/s per user"


def frontier_charts(sheet: Sheet, *, by: str, as_cost: bool) -> list[Chart]:
    """Returns the chart with a curve for each "chip" or "technique", or none if there is no curve to draw."""
    rows = rows_of(sheet, f"frontier_{'cost_' * as_cost}by_{by}")
    if not any(row["kind"] == "curve" for row in rows):
        return []
    if as_cost:
        spec = _frontier("cost_per_million", f"{rows[0]['currency']} per million tokens out")
        return [Chart("Cost per million tokens, against each user's speed", spec, rows, _HEIGHT)]
    spec = _frontier("tokens_per_s_per_gpu", "Tokens/s per GPU")
    return [Chart("Tokens/s per GPU, against each user's speed", spec, rows, _HEIGHT)]


@built_once
def _frontier(field: str, title: str) -> Any:
    base = alt.Chart().encode(
        x=log_axis(alt.X, "user_tokens_per_s", _SPEED),
        y=log_axis(alt.Y, field, title),
        tooltip=tooltips(name="What", detail="Shape", user_tokens_per_s=(_SPEED, ",.3r"), **{field: (title, ",.3r")}),
    )
    # The curves cross and end together, so labels on them would collide.
    legend = alt.Legend(orient="bottom", title=None, symbolType="stroke", symbolStrokeWidth=3, columns=4)
    curves = base.transform_filter("datum.kind == 'curve'").encode(
        color=alt.Color("name:N", sort=IN_ROW_ORDER, scale=alt.Scale(range=list(SERIES)), legend=legend)
    )
    width: Any = {"condition": {"test": "datum.chosen", "value": 3.5}, "value": 1.8}
    plan = base.transform_filter("datum.kind == 'plan'")
    return alt.layer(
        curves.mark_line().encode(strokeWidth=width),
        curves.mark_circle(size=90, opacity=0, aria=False),
        base.transform_filter("datum.kind == 'run'").mark_point(shape="diamond", size=55, color=INK, opacity=0.7),
        plan.mark_circle(size=170, opacity=1, color=INK),
        label(plan, "datum.name", align="right", dx=-11, dy=10, fontWeight=600),
    )
