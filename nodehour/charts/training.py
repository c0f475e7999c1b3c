"""The training desk's charts."""

from dataclasses import replace
from typing import Any

import altair as alt

from nodehour.charts.bars import named_bars
from nodehour.charts.calendar import day_axis, on_calendar
from nodehour.charts.chart import IN_ROW_ORDER, Chart, bars_height, built_once, rows_of
from nodehour.charts.cluster import copy_charts, failure_charts, traffic_charts
from nodehour.charts.colours import ANSWER, INK, OTHER, SHORT, colour
from nodehour.charts.marks import (
    GPUS_TEXT,
    amounts,
    below_unless_at_foot,
    categories,
    curve_against_limit,
    label,
    room_for_labels,
    tooltips,
)
from nodehour.charts.programme import calendar_charts, rl_step_charts
from nodehour.charts.stack import stack_chart
from nodehour.result.summary import Sheet
from nodehour.text.units import count, figure

_HEIGHT = 215


def training_charts(sheet: Sheet) -> list[Chart]:
    """Returns every chart of a training run, in the PDF's order."""
    if sheet.stages:
        return [*calendar_charts(sheet), *rl_step_charts(sheet)]
    groups = (desk_charts, memory_and_compute_charts, speed_charts, copy_charts, traffic_charts, failure_charts)
    return [chart for group in (tender_charts, *groups) for chart in group(sheet)]


def tender_charts(sheet: Sheet, *, every_chip: bool = False) -> list[Chart]:
    """Returns the chart of how many of each chip a tender takes. There is none unless it has a window."""
    rows = [
        {"name": row["chip"], "amount": row["gpus"], "text": _tender_text(row), "chosen": row["chosen"]}
        for row in rows_of(sheet, "gpus_by_chip" if every_chip else "gpus_by_leading_chip")
    ]
    return [named_bars("GPUs for the window, by chip", rows, "GPUs")] if rows else []


def _tender_text(row: dict[str, Any]) -> str:
    months = row["shortest_months"]
    sooner = f", or {figure(row['gpus_at_shortest'])} in {count(months, 'month')}" if months else ""
    return figure(row["gpus"]) + sooner


def memory_and_compute_charts(sheet: Sheet) -> list[Chart]:
    drawn = []
    if "memory" in sheet.tables:
        drawn.append(stack_chart("Memory on the busiest GPU, by method", sheet.tables["memory"]()))
    if "offload" in sheet.tables:
        drawn.append(named_bars("Offloaded to host RAM", sheet.tables["offload"](), "GB for each GPU"))
    if "flops" in sheet.tables:
        drawn.append(named_bars("FLOPs by part, beside 6ND", sheet.tables["flops"](), "Share of 6ND", shares=True))
    return drawn


def speed_charts(sheet: Sheet) -> list[Chart]:
    if "step" not in sheet.tables:
        return []
    step = named_bars("Where a step's time goes", sheet.tables["step"](), "Share of a step", shares=True)
    return [Chart("Days to finish, with the 80% range", _finish(), sheet.tables["finish"](), step.height), step]


def desk_charts(sheet: Sheet, *, every_chip: bool = False) -> list[Chart]:
    if "by_chip" not in sheet.tables:
        return []
    chips = [
        {"name": row["chip"], "amount": row["gpu_hours"], "text": figure(row["gpu_hours"], 3), "chosen": row["chosen"]}
        for row in sheet.tables["by_chip"]()
        if every_chip or row["lead"]
    ]
    by_chip = named_bars("GPU-hours by chip, at the same utilisation", chips, "GPU-hours", room=1.25)
    terms, calendar = sheet.tables["terms"](), sheet.tables["calendar"]()
    dated = all(row["first_day"] for row in calendar)
    return [
        Chart("Wall-clock against GPUs", _wall_clock(), sheet.tables["wall_clock"](), _HEIGHT),
        Chart("The run inside its term", _calendar(dated), on_calendar(calendar) if dated else calendar, _HEIGHT),
        Chart("Share of each term used", _terms(), terms, max(_HEIGHT, bars_height(len(terms)))),
        replace(by_chip, height=max(_HEIGHT, by_chip.height)),
    ]


@built_once
def _finish() -> Any:
    base = alt.Chart().encode(y=categories("name"), tooltip=tooltips(name=" ", text="Takes"))
    bars = base.encode(x=amounts("days", "Days"))
    spread = base.transform_filter("datum.low < datum.high").encode(x="low:Q", x2="high:Q")
    return alt.layer(
        bars.mark_bar(cornerRadiusEnd=3, height=20).encode(color=colour(("!datum.is_limit", ANSWER))),
        spread.mark_rule(color=INK, strokeWidth=2),
        label(base.encode(x="high:Q"), "datum.text"),
        room_for_labels(base, "datum.high * 1.45"),
    )


@built_once
def _wall_clock() -> Any:
    curve = alt.Chart().encode(
        x=amounts("gpus", "GPUs, in whole nodes", tickCount=5, tickMinStep=1).scale(zero=False, nice=False, padding=14),
        y=amounts("days", "Days", alt.Y),
        tooltip=tooltips(gpus=("GPUs", ","), nodes=("Nodes", ",.1~f"), days=("Days", ",.3~r")),
    )
    chosen = curve.transform_filter("datum.chosen")
    window = alt.Chart().transform_filter("datum.chosen && datum.window_days").encode(y="window_days:Q")
    window_text = "'Window: ' + format(datum.window_days, ',.3~r') + ' days'"
    return alt.layer(
        *curve_against_limit(curve, window, "!datum.in_time"),
        label(chosen, GPUS_TEXT, align="center", dx=0, dy=below_unless_at_foot("days"), fontWeight=600),
        label(window, window_text, align="right", x="width", dx=0, dy=-8),
    )


@built_once
def _terms() -> Any:
    base = alt.Chart().transform_calculate(filled="min(1, datum.share_used)").encode(y=categories("term"))
    bars = base.encode(
        x=alt.X(
            "filled:Q",
            title="Share of the reserved GPU-hours",
            scale=alt.Scale(domain=[0, 1.45], nice=False),
            axis=alt.Axis(format="%", values=[0, 0.5, 1]),
        ),
        tooltip=tooltips(
            term="Term", share_used=("Share used", ",.1%"), reserved_gpu_hours=("GPU-hours reserved", ",.0f")
        ),
    )
    return alt.layer(
        bars.mark_bar(cornerRadiusEnd=3).encode(color=colour(("datum.chosen", ANSWER), ("!datum.covers", SHORT))),
        label(bars, "datum.covers ? format(datum.share_used, '.2~p') : 'too short'"),
    )


@built_once
def _calendar(dated: bool) -> Any:
    kind = "T" if dated else "Q"
    start = day_axis(dated)
    base = alt.Chart().encode(
        y=alt.Y("case:N", sort=IN_ROW_ORDER, axis=None), tooltip=alt.Tooltip("caption:N", title=" ")
    )
    run, term = (base.transform_filter(f"datum.part == '{part}'") for part in ("run", "term"))
    due = run.transform_filter("datum.due_day != null").encode(x=f"due_day:{kind}")
    above_unless_by_caption = alt.ExprRef(expr="scale('x', datum.due_day) > 0.7 * width ? -22 : 0")
    late = "datum.due_day != null && datum.end_day > datum.due_day"
    return alt.layer(
        term.mark_bar(height=24, color=OTHER, opacity=0.35, cornerRadius=3).encode(x=start, x2=f"end_day:{kind}"),
        run.mark_bar(height=12, cornerRadius=3).encode(
            x=start, x2=f"end_day:{kind}", color=colour((late, SHORT), otherwise=ANSWER)
        ),
        due.mark_tick(size=30, thickness=2, color=INK, opacity=0.8, orient="vertical"),
        label(due, "'Due'", align="right", dx=-5, dy=above_unless_by_caption, fontSize=11),
        label(run, "datum.caption", x=0, dx=0, dy=-22, fontWeight=600),
        label(term, "datum.caption", x=0, dx=0, dy=23),
    )
