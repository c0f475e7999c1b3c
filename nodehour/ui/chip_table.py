"""Chips side by side, for one serving workload."""

from functools import partial
from typing import Any

import streamlit as st

from nodehour import units
from nodehour.summary import Sheet
from nodehour.ui import markup, preview
from nodehour.ui.markup import Html, tag
from nodehour.units import rounded

_DESK_COLUMNS = {
    "memory_gb": "Memory, GB",
    "gpus_per_replica": "GPUs a replica",
    "replicas": "Replicas",
    "gpus": "GPUs",
    "nodes": "Nodes",
    "replica_tokens_per_s": "Tokens/s a replica",
}
_PLAN_COLUMNS = {
    "gpus": "GPUs",
    "nodes": "Nodes",
    "shape": "Replicas",
    "most_users": "Most users",
    "first_token_s": "First token, s",
    "user_tokens_per_s": "Tokens/s a user",
}


def chip_table(sheet: Sheet) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.html(tag("h3", "Chips, side by side", css="heading"), width="content")
        every = st.toggle("Every chip", key="every chip")
    preview.html("chips", sheet, partial(_table, every=every))


def _table(sheet: Sheet, *, every: bool) -> Html:
    rows = sheet.tables["chips" if every else "leading_chips"]()
    if "shape" in rows[0]:
        titles, caveat = _PLAN_COLUMNS, "Each chip gets its own plan, and its speed is predicted."
    else:
        titles = {field: title for field, title in _DESK_COLUMNS.items() if rows[0][field] is not None}
        caveat = "Memory decides these shapes."
    columns = ["Chip", *titles.values()]
    body = (
        markup.row([row["chip"], *(_cell(row, field) for field in titles)], columns, "chosen" if row["chosen"] else "")
        for row in rows
    )
    advice = tag("p", f"{caveat} Confirm the replica count by a benchmark on the chip that is offered.", css="quiet")
    return tag("div", markup.table(columns, body, "numbers tall"), advice)


def _cell(row: dict[str, Any], field: str) -> str:
    value = row[field]
    if field == "shape":
        return f"{row['replicas']:,} of {value}"
    if field == "most_users" and not row["works"]:
        return tag("span", f"{row['users_that_fit']:,}: too few" if value else "none", css="basis insufficient")
    if field == "most_users" and row["targets"] != "met":
        words, state = ("too slow", "insufficient") if row["targets"] == "missed" else ("may be slow", "conditional")
        return tag("span", words, css=f"basis {state}")
    if field in ("first_token_s", "user_tokens_per_s"):
        low, high = row[f"{field}_low"], row[f"{field}_high"]
        return "" if not row["works"] else rounded(value) if low == high else f"{rounded(low)} to {rounded(high)}"
    return units.figure(value, 3)
