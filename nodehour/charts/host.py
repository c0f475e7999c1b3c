"""Each host budget as need against what is fitted, and the drawing of the racks."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import altair as alt

from nodehour.charts.chart import IN_ROW_ORDER, Chart, bars_height, built_once, rows_of
from nodehour.charts.colours import ANSWER, INK, SHORT, colour
from nodehour.charts.marks import amounts, label, labelled_bars, tooltips
from nodehour.result.summary import Rows, Sheet

_HEIGHT = 135
_RACK_HEIGHT = 400
_RACK_COLOURS = {"Server": "#9CCBF5", "Switch": "#CC79A7", "Management": "#CBD5E1"}
_ON_COLOUR = "#10151D"


def budget_charts(sheet: Sheet, only: str | None = None) -> list[Chart]:
    """Returns a chart for each budget of every set of machines, or `only` of the set that has this workload."""
    rows = rows_of(sheet, "budgets")
    return [
        Chart(_title(f"{budget} per machine", workload, rows), _budget(unit), list(bars), _HEIGHT)
        for (workload, budget, unit), bars in groupby(rows, itemgetter("title", "budget", "unit"))
        if only is None or workload in _titles(rows, only)
    ]


def ram_charts(sheet: Sheet, only: str | None = None) -> list[Chart]:
    rows = rows_of(sheet, "ram_parts")
    groups = [(workload, list(bars)) for workload, bars in groupby(rows, itemgetter("title"))]
    return [
        Chart(_title("What takes a machine's RAM", workload, rows), _budget("GB"), bars, bars_height(len(bars)))
        for workload, bars in groups
        if only is None or workload in _titles(rows, only)
    ]


def _titles(rows: Rows, key: str) -> set[str]:
    return {row["title"] for row in rows if row["workload"] == key}


def _title(plain: str, workload: str, rows: Rows) -> str:
    return plain if all(row["title"] == workload for row in rows) else f"{plain}, {workload}"


@built_once
def _budget(unit: str) -> Any:
    fill = colour(("datum.kind == 'needed'", ANSWER), ("datum.kind == 'short'", SHORT))
    tooltip, end = tooltips(bar="Figure", text="Amount"), f"datum.amount * {1.7 if unit == 'GB' else 1.3}"
    return labelled_bars("bar", amounts("amount", unit), tooltip, fill, text="datum.text", end=end, height=16)


def rack_charts(sheet: Sheet) -> list[Chart]:
    rows = rows_of(sheet, "racks")
    return [Chart("Each kind of rack, with the power of one", _racks(), rows, _RACK_HEIGHT)] if rows else []


@built_once
def _racks() -> Any:
    width = "min(170, bandwidth('x') - 6)"
    names = alt.Axis(
        labelAngle=0,
        ticks=False,
        domain=False,
        labelExpr="split(replace(datum.value, ' ', '|'), '|')",
        labelOverlap=False,
        labelFlush=False,
    )
    named = alt.Chart().transform_calculate(place="datum.rack + '|' + datum.kw + ' kW'")
    base = named.encode(x=alt.X("place:N", sort=IN_ROW_ORDER, title=None, axis=names, scale=alt.Scale(padding=0)))
    height = alt.Y("bottom:Q", title="Rack units", axis=alt.Axis(grid=False, tickCount=6), scale=alt.Scale(nice=False))
    frames = base.transform_filter("datum.bottom == 0")
    roles = alt.Scale(domain=list(_RACK_COLOURS), range=list(_RACK_COLOURS.values()))
    return alt.layer(
        frames.mark_bar(width=alt.ExprRef(width), fill=None, stroke=INK, strokeOpacity=0.5).encode(
            y=height, y2="height:Q"
        ),
        base.mark_bar(width=alt.ExprRef(f"{width} - 6"), stroke=_ON_COLOUR, strokeWidth=0.5).encode(
            y=height,
            y2="top:Q",
            color=alt.Color("role:N", scale=roles, legend=alt.Legend(orient="bottom", title=None, symbolStrokeWidth=0)),
            tooltip=tooltips(name="Equipment", racks=("Racks like this", ","), kw=("kW per rack", "")),
        ),
        label(
            base.transform_calculate(middle="(datum.bottom + datum.top) / 2").encode(y="middle:Q"),
            "(datum.top - datum.bottom) * 27 >= datum.height ? datum.name : ''",
            align="center",
            dx=0,
            fontSize=10,
            color=_ON_COLOUR,
            limit=alt.ExprRef(f"{width} - 8"),
        ),
    )
