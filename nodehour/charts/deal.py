"""The Deal page's charts: the frontier of options, the break-evens, and the tornado."""

from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import Any

import altair as alt

from nodehour.charts.chart import (
    ANSWER,
    INK,
    OTHER,
    SHORT,
    SHORT_NUMBER,
    Chart,
    bars_height,
    built_once,
    categories,
    colour,
    label,
)
from nodehour.explore.options import Option, Options
from nodehour.explore.sensitivity import Outcome, Tornado
from nodehour.result.summary import Rows, Sheet
from nodehour.text.money import short_money

_HEIGHT = 250
_WAYS = colour(("datum.way == 'Rent'", ANSWER), ("datum.way == 'Buy'", "#009E73"), otherwise="#CC79A7")
_FAR_DEARER = 2  # times the dearest named option; beyond that a point would only squash the rest
_ROOM_FOR_LABELS = alt.ExprRef(expr="min(150, 0.4 * width)")  # pixels
PICKED = "picked"


def frontier_chart(options: Options, search: str = "", picked: Option | None = None) -> Chart:
    """A row's `option` is its place in `options.ranked`, after the name of the search and a slash."""
    named = [*options.picks.values(), *(each for each in options.ranked if each.in_use)]
    most = _FAR_DEARER * max(map(options.amount, named or options.ranked))
    rows = []
    for place, option in enumerate(options.ranked):
        names = [name for name, pick in options.named if pick is option]
        if options.amount(option) <= most:
            rows.append(
                {
                    "option": f"{search}/{place}",
                    "title": option.title,
                    "pace": float(option.pace),
                    "amount": float(options.amount(option)),
                    "amount_text": option.amount_text,
                    "outcome": f"{option.outcome} {option.caveat} {option.price_note}".strip(),
                    "names": "".join(names),
                    "is_picked": option is picked,
                    "in_use": option.in_use,
                    "will_do": option.will_do,
                    "on_frontier": any(option is each for each in options.frontier),
                }
            )
    amount = options.cost_title if options.is_priced else options.size_title
    return Chart(
        "The frontier: nothing beats a blue point on both counts", _frontier(options.pace_title, amount), rows, 270
    )


@built_once
def _frontier(pace: str, amount: str) -> Any:
    scale = alt.Scale(zero=False, nice=False, padding=34)
    axis = alt.Axis(tickCount=5, labelExpr=SHORT_NUMBER)
    steady = alt.Axis(tickCount=5, labelExpr=SHORT_NUMBER, minExtent=48)  # or the plot shifts under a slider
    base = alt.Chart().encode(
        x=alt.X("pace:Q", title=pace, scale=alt.Scale(zero=False, nice=False, padding=60), axis=axis),
        y=alt.Y("amount:Q", title=amount, scale=scale, axis=steady),
        tooltip=[
            alt.Tooltip(f"{name}:N", title=title)
            for name, title in (("title", "Option"), ("amount_text", amount), ("outcome", "Speed"))
        ],
    )
    dots = base.mark_circle(cursor="pointer").encode(
        color=colour(("!datum.will_do", SHORT), ("datum.on_frontier", ANSWER)),
        size=alt.when("datum.on_frontier || datum.names").then(alt.value(130)).otherwise(alt.value(60)),
        opacity=alt.value(0.9),
    )
    others = base.transform_filter("datum.names && datum.names != 'Safest'")
    return alt.layer(
        base.transform_filter("datum.on_frontier").mark_line(color=ANSWER, opacity=0.5),
        base.transform_filter("datum.in_use").mark_point(size=330, color=INK, strokeWidth=1.5, opacity=0.8),
        dots.add_params(alt.selection_point(name=PICKED, fields=["option"], toggle=False)),
        base.transform_filter("datum.is_picked").mark_point(size=420, shape="square", color=ANSWER, strokeWidth=2),
        label(base.transform_filter("datum.in_use"), "'Now'", align="center", dx=0, dy=-18, fontWeight=600),
        # The safest often lies beside another pick, so its label takes another side.
        label(base.transform_filter("datum.names == 'Safest'"), "datum.names", dx=14, fontWeight=600),
        label(others, "datum.names", align="center", dx=0, dy=19, fontWeight=600),
    )


def ways_to_pay_charts(sheet: Sheet) -> list[Chart]:
    if "ways_to_pay" not in sheet.tables:
        return []
    rows = sheet.tables["ways_to_pay"]()
    return [
        Chart("All that has been spent, month by month", _ways("Months", rows[0]["currency"], False), rows, _HEIGHT)
    ]


def volume_charts(rows: Rows, currency: str) -> list[Chart]:
    spec = _ways("Traffic, as a share of today's", f"{currency} a month", True)
    return [Chart("A month's cost, as the traffic changes", spec, rows, _HEIGHT)] if rows else []


@built_once
def _ways(across: str, up: str, by_traffic: bool) -> Any:
    shown = ".0%" if by_traffic else ",.3~r"
    base = alt.Chart().encode(
        x=alt.X("x:Q", title=across, scale=alt.Scale(nice=False), axis=alt.Axis(tickCount=5, format=shown)),
        y=alt.Y("y:Q", title=up, axis=alt.Axis(tickCount=4, labelExpr=SHORT_NUMBER)),
        tooltip=[
            alt.Tooltip("way:N", title=" "),
            alt.Tooltip("x:Q", title=across, format=shown),
            alt.Tooltip("y:Q", title=up, format=",.0f"),
        ],
    )
    ends, even = base.transform_filter("datum.text && !datum.is_even"), base.transform_filter("datum.is_even")
    lines = (
        base.transform_filter(f"datum.way == '{way}'")
        .mark_line(strokeWidth=2.5, point=by_traffic and way == "Rent")
        .encode(color=_WAYS)
        for way in ("Rent", "Buy", "API")
    )
    return alt.layer(
        *lines,
        even.mark_circle(size=90, color=INK, opacity=1),
        label(ends, "datum.text", fontWeight=600),
        label(even, "datum.text", dx=8, dy=14),
    )


def tornado_charts(tornado: Tornado, currency: str) -> list[Chart]:
    if not tornado.swings:
        return []
    noun, height = f"{tornado.noun[0].upper()}{tornado.noun[1:]}s", bars_height(len(tornado.swings))
    rows = _swing_rows(tornado, attrgetter("number"), "{:,}".format)
    charts = [Chart(f"{noun}, from {tornado.base.number:,}", _tornado(noun), rows, height)]
    if tornado.base.cost:
        rows = _swing_rows(tornado, attrgetter("cost"), lambda cost: short_money(cost, "").strip())
        cost = "Rent a month" if tornado.is_monthly else "Cost of the term"
        title = f"{cost}, from {short_money(tornado.base.cost, currency)}"
        charts.append(Chart(title, _tornado(currency), rows, height))
    return charts


def _swing_rows(tornado: Tornado, figure: Callable[[Outcome], Any], shown: Callable[[Any], str]) -> Rows:
    """Widest first."""
    base, rows = figure(tornado.base), list[dict[str, Any]]()
    for swing in tornado.swings:
        tried = [
            (figure(each), f"{text} → {shown(figure(each))}")
            for text, each in swing.outcomes.items()
            if figure(each) is not None
        ]
        (low, low_text), (high, high_text) = (end([(base, ""), *tried], key=itemgetter(0)) for end in (min, max))
        rows.append(
            {
                "name": swing.assumption.label,
                "base": float(base),
                "low": float(low),
                "high": float(high),
                "low_text": low_text,
                "high_text": high_text or ("" if low_text else "no change" if tried else "no term covers it"),
                "tried": "; ".join(text for _, text in tried),
            }
        )
    return sorted(rows, key=lambda row: row["low"] - row["high"])


@built_once
def _tornado(unit: str) -> Any:
    axis = alt.Axis(tickCount=4, labelExpr=f"datum.value < 0 ? '' : {SHORT_NUMBER}", grid=False, ticks=False)
    base = alt.Chart().encode(
        y=categories("name"), tooltip=[alt.Tooltip("name:N", title=" "), alt.Tooltip("tried:N", title=unit)]
    )

    def at(field: str) -> alt.Chart:
        placed: alt.Chart = base.encode(
            x=alt.X(
                f"{field}:Q", title=unit, scale=alt.Scale(zero=False, nice=False, padding=_ROOM_FOR_LABELS), axis=axis
            )
        )
        return placed

    return alt.layer(
        at("low").encode(x2="base:Q").mark_bar(color=OTHER, height=16),
        at("high").encode(x2="base:Q").mark_bar(color=ANSWER, height=16),
        alt.Chart().mark_rule(color=INK, opacity=0.6).encode(x="min(base):Q"),
        label(at("low"), "datum.low_text", align="right", dx=-4, fontSize=11),
        label(at("high"), "datum.high_text", dx=4, fontSize=11),
    )
