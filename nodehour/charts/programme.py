"""A programme's calendar, and the phases of an RL step."""

from typing import Any

import altair as alt

from nodehour.charts.bars import named_bars
from nodehour.charts.calendar import day_axis, on_calendar
from nodehour.charts.chart import Chart, built_once, rows_of
from nodehour.charts.colours import ANSWER, INK, OTHER, SHORT, colour
from nodehour.charts.marks import label
from nodehour.result.summary import Sheet

_ROW_HEIGHT, _AXIS_HEIGHT = 36, 50


def calendar_charts(sheet: Sheet) -> list[Chart]:
    if not (rows := rows_of(sheet, "programme")):
        return []
    dated, height = bool(rows[0]["first_day"]), _AXIS_HEIGHT + _ROW_HEIGHT * len(rows)
    return [Chart("The stages inside their term", _calendar(dated), on_calendar(rows) if dated else rows, height)]


def rl_step_charts(sheet: Sheet) -> list[Chart]:
    return [
        named_bars(f"The phases of a step of {stage.workload if len(sheet.stages) > 1 else 'RL'}", rows, "Seconds")
        for stage in sheet.stages
        if (rows := rows_of(stage, "rl_step"))
    ]


@built_once
def _calendar(dated: bool) -> Any:
    kind = "T" if dated else "Q"
    base = alt.Chart().encode(y=alt.Y("place:O", axis=None), tooltip=alt.Tooltip("caption:N", title=" "))
    late = "datum.part != 'term' && datum.due_day != null && datum.end_day > datum.due_day"
    due = alt.Chart().transform_filter("datum.part == 'term' && datum.due_day != null").encode(x=f"due_day:{kind}")
    return alt.layer(
        base.mark_bar(height=12, yOffset=7, cornerRadius=3).encode(
            x=day_axis(dated),
            x2=f"end_day:{kind}",
            color=colour((late, SHORT), ("datum.part == 'stage'", ANSWER), otherwise=OTHER),
        ),
        due.mark_rule(color=INK, strokeWidth=2, strokeDash=[4, 3]),
        label(due, "'Due'", align="right", y=0, dx=-5, dy=6, fontSize=11),
        label(base, "datum.caption", x=0, dx=0, dy=-8),
    )
