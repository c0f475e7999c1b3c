"""The Deal page's charts: the frontier of options, the break-evens, and the tornado."""

from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import Any

import altair as alt

from nodehour.charts.chart import PICKED, Chart, bars_height, built_once, rows_of
from nodehour.charts.colours import ANSWER, INK, OTHER, SHORT, colour
from nodehour.charts.marks import SHORT_NUMBER, amounts, categories, label, limit_line, tooltips
from nodehour.explore.options import Option, Options
from nodehour.explore.sensitivity import Outcome, Tornado
from nodehour.result.summary import Rows, Sheet
from nodehour.text.money import short_money

_HEIGHT, _TOTAL_COST_HEIGHT = 250, 280
_WAY_COLOURS = colour(("datum.way == 'Rent'", ANSWER), ("datum.way == 'Buy'", "#009E73"), otherwise="#CC79A7")
_WHOLE_YEARS = alt.ExprRef(expr="sequence(0, 361, domain('x')[1] < 24 ? 3 : 12)")  # in months; quarters of a short span
_ROOM_FOR_A_BREAK_EVEN = 105  # pixels, for its label on two lines
_FAR_DEARER = 2  # times the dearest named option; beyond that a point would only squash the rest
_ROOM_FOR_LABELS = alt.ExprRef(expr="min(150, 0.4 * width)")  # pixels


def frontier_chart(options: Options, search: str = "", picked: Option | None = None) -> Chart:
    """Returns the options as points. A row's `option` is the search's name, a slash and its place in the ranking."""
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
    has_frontier = any(row["on_frontier"] for row in rows)
    title = "Nothing beats a blue point on both counts" if has_frontier else "The options that were tried"
    return Chart(title, _frontier(options.pace_title, amount), rows, 270)


@built_once
def _frontier(pace: str, amount: str) -> Any:
    base = alt.Chart().encode(
        x=amounts("pace", pace, tickCount=5).scale(zero=False, nice=False, padding=60),
        # Without its least extent, the plot would shift under a slider.
        y=amounts("amount", amount, alt.Y, tickCount=5, minExtent=48).scale(zero=False, nice=False, padding=34),
        tooltip=tooltips(title="Option", amount_text=amount, outcome="Speed"),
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
    return _spent_charts(rows_of(sheet, "ways_to_pay"), _HEIGHT)


def total_cost_charts(sheet: Sheet) -> list[Chart]:
    return _spent_charts(rows_of(sheet, "cumulative_cost"), _TOTAL_COST_HEIGHT)


def _spent_charts(rows: Rows, height: int) -> list[Chart]:
    if not rows:
        return []
    title = "All that has been spent, month by month" + ", at present values" * rows[0].get("is_discounted", False)
    return [Chart(title, _cost_lines("Months", rows[0]["currency"], False), rows, height)]


def volume_charts(rows: Rows, currency: str) -> list[Chart]:
    spec = _cost_lines("Traffic, as a share of today's", f"{currency} per month", True)
    return [Chart("A month's cost, as the traffic changes", spec, rows, _HEIGHT)] if rows else []


@built_once
def _cost_lines(x_title: str, y_title: str, by_traffic: bool) -> Any:
    axis = alt.Axis(tickCount=5, format=".0%") if by_traffic else alt.Axis(values=_WHOLE_YEARS)
    base = alt.Chart().encode(x=alt.X("x:Q", title=x_title, scale=alt.Scale(nice=False), axis=axis))
    spent = base.encode(
        y=amounts("y", y_title, alt.Y),
        tooltip=tooltips(way=" ", x=(x_title, ".0%" if by_traffic else ",.3~r"), y=(y_title, ",.0f")),
    )
    lines = (
        spent.transform_filter(f"datum.way == '{way}'")
        .mark_line(strokeWidth=2.5, point=by_traffic and way == "Rent")
        .encode(color=_WAY_COLOURS, order="rank:Q")  # a purchase is two points in one month
        for way in ("Rent", "Buy", "API")
    )
    evens = base.transform_filter("datum.is_even")
    # Costs only rise, so the top of the plot is free for the break-evens' labels, and most of all to their left.
    has_room = f"scale('x', datum.x) > {_ROOM_FOR_A_BREAK_EVEN}"
    return alt.layer(
        *lines,
        limit_line(evens),
        spent.transform_filter("datum.is_even").mark_circle(size=90, color=INK, opacity=1),
        label(spent.transform_filter("datum.text && !datum.is_even"), "datum.text", fontWeight=600),
        label(
            evens.transform_window(place="row_number()"),
            "split(replace(datum.text, / (after|from) /, '|$1 '), '|')",
            y=alt.ExprRef(expr="32 * datum.place - 22"),
            align=alt.ExprRef(expr=f"{has_room} ? 'right' : 'left'"),
            dx=alt.ExprRef(expr=f"{has_room} ? -6 : 6"),
        ),
    )


def tornado_charts(tornado: Tornado, currency: str) -> list[Chart]:
    if not tornado.swings:
        return []
    noun, height = f"{tornado.noun[0].upper()}{tornado.noun[1:]}s", bars_height(len(tornado.swings))
    rows = _swing_rows(tornado, attrgetter("number"), "{:,}".format)
    charts = [Chart(f"{noun}, from {tornado.base.number:,}", _tornado(noun), rows, height)]
    if tornado.base.cost:
        rows = _swing_rows(tornado, attrgetter("cost"), lambda cost: short_money(cost, "").strip())
        cost = "Rent per month" if tornado.is_monthly else "Cost of the term"
        title = f"{cost}, from {short_money(tornado.base.cost, currency)}"
        charts.append(Chart(title, _tornado(currency), rows, height))
    return charts


def _swing_rows(tornado: Tornado, figure: Callable[[Outcome], Any], shown: Callable[[Any], str]) -> Rows:
    """Returns a row for each assumption, widest swing first."""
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
    base = alt.Chart().encode(y=categories("name"), tooltip=tooltips(name=" ", tried=unit))
    scale = alt.Scale(zero=False, nice=False, padding=_ROOM_FOR_LABELS)
    low, high = (base.encode(x=alt.X(f"{end}:Q", title=unit, scale=scale, axis=axis)) for end in ("low", "high"))
    return alt.layer(
        low.encode(x2="base:Q").mark_bar(color=OTHER, height=16),
        high.encode(x2="base:Q").mark_bar(color=ANSWER, height=16),
        alt.Chart().mark_rule(color=INK, opacity=0.6).encode(x="min(base):Q"),
        label(low, "datum.low_text", align="right", dx=-4, fontSize=11),
        label(high, "datum.high_text", dx=4, fontSize=11),
    )
