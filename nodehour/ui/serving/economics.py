"""What each GPU yields at each speed per user, and what its tokens earn."""

from functools import partial
from typing import Any

import streamlit as st

from nodehour.charts.frontier import frontier_charts
from nodehour.result.summary import Sheet
from nodehour.text import units
from nodehour.ui.kit import answer, markup, preview
from nodehour.ui.kit.markup import Html, note, tag

_CURVES = {"chip": "By chip", "technique": "By technique"}
_LEAST_IN_CENTS = 0.1


def frontier(sheet: Sheet, *, with_techniques: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        by = "chip"
        if with_techniques:
            by = st.segmented_control(
                "Curves",
                list(_CURVES),
                default=by,
                required=True,
                format_func=_CURVES.__getitem__,
                label_visibility="collapsed",
                key="frontier curves",
            )
        as_cost = st.toggle("As cost per million tokens", key="frontier cost")
    drawn = preview.charts(sheet, partial(frontier_charts, by=by, as_cost=as_cost))
    answer.stacked(drawn)
    if drawn:
        priced = " Only chips with a price are drawn." * as_cost
        note(
            "Each curve takes the best shape at each speed, with every replica full. The plan has whole replicas, so "
            f"it may do less well. Diamonds are the nearest measured runs, whose model and lengths may differ.{priced}"
        )
    else:
        note("Give the chips a price per GPU-hour on the Deal page." if as_cost else "No shape meets the targets.")


def margins(sheet: Sheet) -> None:
    st.html(tag("h3", "Selling these tokens, chip by chip", css="heading"))
    preview.html("margins", sheet, _margins)


def _margins(sheet: Sheet) -> Html:
    rows = sheet.tables["margins"]() if "margins" in sheet.tables else []
    if not rows:
        return tag("p", "Give the chips a price per GPU-hour on the Deal page.", css="quiet")
    speed = rows[0]["held_to_tokens_per_s"]
    columns = ("Chip", "GPUs", f"{rows[0]['currency']} per million tokens", "Margin", "Breaks even at, per day")
    body = (markup.row(_cells(row), columns, "chosen" if row["chosen"] else "") for row in rows)
    held = f" at {units.show(speed, 'tokens/s')} per user or more" if speed else ""
    text = (
        f"Each chip with a price gets its own plan{held}. Tokens count in and out, ranges are those of the GPU "
        "count, and the only cost is the GPUs' rent."
    )
    return tag("div", markup.table(columns, body, "numbers"), tag("p", text, css="quiet"))


def _price(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= _LEAST_IN_CENTS else units.figure(amount, 2)


def _cells(row: dict[str, Any]) -> list[str]:
    if not row["gpus"]:
        return [row["chip"], tag("span", "cannot serve this", css="basis insufficient"), "", "", ""]

    def ranged(name: str, shown: Any) -> Html:
        low, high = (shown(row[name + end]) for end in ("_low", "_high"))
        return tag("span", shown(row[name]), "" if low == high else tag("span", f" ({low} to {high})", css="quiet"))

    share = row["break_even_share"]
    even = f"{units.compact(row['break_even_tokens_per_day'], 2)} tokens, {share:.0%} of the traffic"
    return [
        row["chip"],
        f"{row['gpus']:,}",
        ranged("cost_per_million", _price),
        ranged("share_kept", lambda each: f"{each:.0%}".replace("-", "−")),
        even if share <= 1 else tag("span", "not on these GPUs", css="basis insufficient"),
    ]
