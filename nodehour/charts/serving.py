"""The serving charts."""

from typing import Any

import altair as alt

from nodehour.charts.chart import Chart, built_once, rows_of
from nodehour.charts.colours import ANSWER, OTHER, SHORT, colour
from nodehour.charts.marks import (
    GPUS_TEXT,
    SHORT_NUMBER,
    amounts,
    curve_against_limit,
    label,
    labelled_bars,
    log_axis,
    tooltips,
)
from nodehour.charts.stack import stack_chart
from nodehour.result.summary import Sheet

_HEIGHT = 200


def knee_charts(sheet: Sheet) -> list[Chart]:
    rows = rows_of(sheet, "knee")
    if len(rows) < 2:
        return []
    if rows[0]["is_first_token"]:
        return [Chart("GPUs, against the first-token target", _knee("First token within, s"), rows, _HEIGHT)]
    return [Chart("GPUs, against the target speed", _knee("Tokens/s per user"), rows, _HEIGHT)]


@built_once
def _knee(target_title: str) -> Any:
    curve = alt.Chart().encode(
        x=alt.X("target:Q", title=target_title, scale=alt.Scale(zero=False, padding=18), axis=alt.Axis(tickCount=5)),
        y=amounts("gpus", "GPUs", alt.Y, tickMinStep=1),
        tooltip=tooltips(target=(target_title, ""), gpus=("GPUs", ",")),
    )
    chosen = curve.transform_filter("datum.chosen")
    return alt.layer(
        curve.mark_line(color=OTHER),
        curve.mark_circle(size=45, opacity=1, color=OTHER),
        chosen.mark_circle(size=170, opacity=1, color=ANSWER),
        label(chosen, GPUS_TEXT, dx=10, dy=-11, fontWeight=600),
    )


def speed_charts(sheet: Sheet) -> list[Chart]:
    if "load_curve" not in sheet.tables:
        return []
    return [
        Chart("One replica, as its users grow", _load_curve(), sheet.tables["load_curve"](), _HEIGHT),
        Chart("What each output token waits for", _token_time(), sheet.tables["token_time"](), _HEIGHT),
    ]


@built_once
def _load_curve() -> Any:
    y = amounts("tokens_per_s", "Tokens/s per replica", alt.Y)
    speed = "Tokens/s per user, with its 80% range"
    curve = alt.Chart().encode(
        x=amounts("user_tokens_per_s", speed),
        y=y,
        order="users:Q",
        tooltip=tooltips(
            users=("Users", ","),
            user_tokens_per_s=("Tokens/s per user", ",.2r"),
            tokens_per_s=("Tokens/s per replica", ",.2r"),
            first_token_s=("First token, s", ",.2r"),
        ),
    )
    band = alt.Chart().encode(x=amounts("user_low", speed), x2="user_high:Q", y=y)
    chosen = curve.transform_filter("datum.chosen")
    target = alt.Chart().transform_filter("datum.chosen && datum.target").encode(x=amounts("target", speed))
    users = "format(datum.users, ',') + (datum.users == 1 ? ' user' : ' users')"
    return alt.layer(
        band.mark_area(color=OTHER, opacity=0.2, orient="horizontal", aria=False),
        *curve_against_limit(curve, target, "!datum.meets_targets", dot_size=35),
        label(chosen, users, dx=11, dy=-5, fontWeight=600),
        label(target, "'Target'", align="right", y="height", dx=-4, dy=-8),
    )


@built_once
def _token_time() -> Any:
    x, tooltip = amounts("ms", "Milliseconds"), tooltips(part="Part", ms=("ms", ",.2r"))
    fill = colour(("datum.longest", ANSWER))
    return labelled_bars("part", x, tooltip, fill, text="format(datum.ms, ',.2r')", end="datum.ms * 1.2", height=18)


def benchmark_charts(sheet: Sheet) -> list[Chart]:
    rows = rows_of(sheet, "measured_loads")
    titles = {"total": "Tokens/s per replica", "each": "Tokens/s per user"}
    return [
        Chart(f"{title}: your runs, on the prediction", _measured_loads(field, title), rows, _HEIGHT)
        for field, title in titles.items()
        if any(row[field] for row in rows if row["is_measured"])
    ]


@built_once
def _measured_loads(field: str, title: str) -> Any:
    base = alt.Chart().encode(x=log_axis(alt.X, "users", "Users at once"))
    figure = base.encode(
        y=amounts(field, title, alt.Y), tooltip=tooltips(users=("Users", ","), **{field: (title, ",.3r")})
    )
    band = base.transform_filter("!datum.is_measured").encode(
        y=amounts(f"{field}_low", title, alt.Y), y2=f"{field}_high:Q"
    )
    return alt.layer(
        band.mark_area(color=OTHER, opacity=0.2, aria=False),
        figure.transform_filter("!datum.is_measured").mark_line(color=OTHER),
        figure.transform_filter("datum.is_measured").mark_circle(size=70, opacity=1, color=ANSWER),
    )


def vram_charts(sheet: Sheet) -> list[Chart]:
    rows = rows_of(sheet, "vram")
    return [stack_chart("VRAM on each GPU, against its capacity", rows)] if rows else []


def capacity_charts(sheet: Sheet) -> list[Chart]:
    if "users_by_context" not in sheet.tables:
        return []
    return [
        Chart("Users that fit, against context length", _by_context(), sheet.tables["users_by_context"](), _HEIGHT),
        Chart("Users that fit in a share of memory", _by_share(), sheet.tables["users_by_share"](), _HEIGHT),
    ]


@built_once
def _by_context() -> Any:
    curve = alt.Chart().encode(
        x=alt.X(
            "context_tokens:Q",
            title="Prompt and output, tokens",
            scale=alt.Scale(type="log", nice=False, padding=14),
            axis=alt.Axis(values=[10**power for power in range(9)], labelExpr=SHORT_NUMBER),
        ),
        y=amounts("users", "Users at once", alt.Y, tickMinStep=1),
        tooltip=tooltips(context_tokens=("Tokens", ","), users=("Users", ",")),
    )
    chosen = curve.transform_filter("datum.chosen")
    wanted = alt.Chart().transform_filter("datum.chosen && datum.wanted").encode(y="wanted:Q")
    return alt.layer(
        *curve_against_limit(curve, wanted, "datum.users < max(1, datum.wanted)"),
        label(chosen, "format(datum.users, ',')", align="center", dx=6, dy=-15, fontWeight=600),
        label(wanted, "'Wanted: ' + format(datum.wanted, ',')", align="right", x="width", dx=0, dy=-8),
    )


@built_once
def _by_share() -> Any:
    x, tooltip = amounts("users", "Users at once (memory, not speed)"), tooltips(share="Share", users=("Users", ","))
    fill = colour(("datum.users < datum.wanted", SHORT), otherwise=ANSWER)
    text = "datum.users ? format(datum.users, ',') : 'none'"
    return labelled_bars("share", x, tooltip, fill, text=text, end="max(4, datum.users) * 1.2", height=22)


def serving_charts(sheet: Sheet) -> list[Chart]:
    return [
        *knee_charts(sheet),
        *speed_charts(sheet),
        *benchmark_charts(sheet),
        *vram_charts(sheet),
        *capacity_charts(sheet),
    ]
