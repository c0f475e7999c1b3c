"""The serving charts."""

from typing import Any

import altair as alt

from nodehour.charts.chart import (
    ANSWER,
    INK,
    OTHER,
    SHORT,
    SHORT_NUMBER,
    Chart,
    amounts,
    built_once,
    categories,
    colour,
    label,
    room_for_labels,
)
from nodehour.charts.stack import stack_chart
from nodehour.result.summary import Sheet

_HEIGHT = 200


def knee_charts(sheet: Sheet) -> list[Chart]:
    rows = sheet.tables["knee"]() if "knee" in sheet.tables else []
    if len(rows) < 2:
        return []
    if rows[0]["is_first_token"]:
        return [Chart("GPUs, against the first-token target", _knee("First token within, s"), rows, _HEIGHT)]
    return [Chart("GPUs, against the target speed", _knee("Tokens/s per user"), rows, _HEIGHT)]


@built_once
def _knee(target_title: str) -> Any:
    curve = alt.Chart().encode(
        x=alt.X("target:Q", title=target_title, scale=alt.Scale(zero=False, padding=18), axis=alt.Axis(tickCount=5)),
        y=alt.Y("gpus:Q", title="GPUs", axis=alt.Axis(tickCount=4, tickMinStep=1, labelExpr=SHORT_NUMBER)),
        tooltip=[alt.Tooltip("target:Q", title=target_title), alt.Tooltip("gpus:Q", title="GPUs", format=",")],
    )
    chosen = curve.transform_filter("datum.chosen")
    return alt.layer(
        curve.mark_line(color=OTHER),
        curve.mark_circle(size=45, opacity=1, color=OTHER),
        chosen.mark_circle(size=170, opacity=1, color=ANSWER),
        label(
            chosen,
            "format(datum.gpus, ',') + (datum.gpus == 1 ? ' GPU' : ' GPUs')",
            dx=10,
            dy=-11,
            fontWeight=600,
        ),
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
    y = alt.Y("tokens_per_s:Q", title="Tokens/s a replica", axis=alt.Axis(tickCount=4, labelExpr=SHORT_NUMBER))
    speed = "Tokens/s a user, with its 80% range"
    curve = alt.Chart().encode(
        x=amounts("user_tokens_per_s", speed),
        y=y,
        order="users:Q",
        tooltip=[
            alt.Tooltip("users:Q", title="Users", format=","),
            alt.Tooltip("user_tokens_per_s:Q", title="Tokens/s a user", format=",.2r"),
            alt.Tooltip("tokens_per_s:Q", title="Tokens/s a replica", format=",.2r"),
            alt.Tooltip("first_token_s:Q", title="First token, s", format=",.2r"),
        ],
    )
    band = alt.Chart().encode(x=amounts("user_low", speed), x2="user_high:Q", y=y)
    chosen = curve.transform_filter("datum.chosen")
    target = alt.Chart().transform_filter("datum.chosen && datum.target").encode(x=amounts("target", speed))
    short = ("!datum.meets_targets", SHORT)
    users = "format(datum.users, ',') + (datum.users == 1 ? ' user' : ' users')"
    return alt.layer(
        band.mark_area(color=OTHER, opacity=0.2, orient="horizontal", aria=False),
        curve.mark_line(color=OTHER),
        target.mark_rule(strokeDash=[5, 4], color=INK, opacity=0.6),
        curve.mark_circle(size=35, opacity=1).encode(color=colour(short)),
        chosen.mark_circle(size=170, opacity=1).encode(color=colour(short, otherwise=ANSWER)),
        label(chosen, users, dx=11, dy=-5, fontWeight=600),
        label(target, "'Target'", align="right", y="height", dx=-4, dy=-8),
    )


@built_once
def _token_time() -> Any:
    base = alt.Chart().encode(y=categories("part"))
    bars = base.encode(
        x=amounts("ms", "Milliseconds"),
        tooltip=[alt.Tooltip("part:N", title="Part"), alt.Tooltip("ms:Q", title="ms", format=",.2r")],
    )
    return alt.layer(
        bars.mark_bar(cornerRadiusEnd=3, height=18).encode(color=colour(("datum.longest", ANSWER))),
        label(bars, "format(datum.ms, ',.2r')"),
        room_for_labels(base, "ms", 1.2),
    )


def vram_charts(sheet: Sheet) -> list[Chart]:
    if "vram" not in sheet.tables:
        return []
    return [stack_chart("VRAM on each GPU, against its capacity", sheet.tables["vram"]())]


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
        y=alt.Y("users:Q", title="Users at once", axis=alt.Axis(tickCount=4, tickMinStep=1, labelExpr=SHORT_NUMBER)),
        tooltip=[
            alt.Tooltip("context_tokens:Q", title="Tokens", format=","),
            alt.Tooltip("users:Q", title="Users", format=","),
        ],
    )
    chosen = curve.transform_filter("datum.chosen")
    wanted = alt.Chart().transform_filter("datum.chosen && datum.wanted").encode(y="wanted:Q")
    short = ("datum.users < max(1, datum.wanted)", SHORT)
    return alt.layer(
        curve.mark_line(color=OTHER),
        wanted.mark_rule(strokeDash=[5, 4], color=INK, opacity=0.6),
        curve.mark_circle(size=45, opacity=1).encode(color=colour(short)),
        chosen.mark_circle(size=170, opacity=1).encode(color=colour(short, otherwise=ANSWER)),
        label(chosen, "format(datum.users, ',')", align="center", dx=6, dy=-15, fontWeight=600),
        label(wanted, "'Wanted: ' + format(datum.wanted, ',')", align="right", x="width", dx=0, dy=-8),
    )


@built_once
def _by_share() -> Any:
    base = alt.Chart().encode(y=categories("share"))
    bars = base.encode(
        x=amounts("users", "Users at once (memory, not speed)"),
        tooltip=[alt.Tooltip("share:N", title="Share"), alt.Tooltip("users:Q", title="Users", format=",")],
    )
    return alt.layer(
        bars.mark_bar(cornerRadiusEnd=3, height=22).encode(
            color=colour(("datum.users < datum.wanted", SHORT), otherwise=ANSWER)
        ),
        label(bars, "datum.users ? format(datum.users, ',') : 'none'"),
        room_for_labels(base.transform_calculate(most="max(4, datum.users)"), "most", 1.2),
    )


def serving_charts(sheet: Sheet) -> list[Chart]:
    return [*knee_charts(sheet), *speed_charts(sheet), *vram_charts(sheet), *capacity_charts(sheet)]
