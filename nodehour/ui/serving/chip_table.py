"""Chips side by side, for one serving workload."""

from functools import partial
from typing import Any

import streamlit as st

from nodehour.result.summary import Sheet
from nodehour.text import units
from nodehour.text.units import rounded
from nodehour.ui.kit import markup, preview
from nodehour.ui.kit.markup import Html, tag

_DESK_COLUMNS = {
    "memory_gb": "Memory, GB",
    "gpus_per_replica": "GPUs per replica",
    "replicas": "Replicas",
    "gpus": "GPUs",
    "nodes": "Nodes",
    "replica_tokens_per_s": "Tokens/s per replica",
}


def chip_table(sheet: Sheet) -> None:
    if "chips" not in sheet.tables:  # batch work that adds no GPUs has no chip to choose
        return
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.html(tag("h3", "Chips, side by side", css="heading"), width="content")
        every = st.toggle("Every chip", key="every chip")
    preview.html("chips", sheet, partial(_table, every=every))


def _table(sheet: Sheet, *, every: bool) -> Html:
    rows = sheet.tables["chips" if every else "leading_chips"]()
    titles, caveat = _plan_columns(rows[0]) if "shape" in rows[0] else _desk_columns(rows[0])
    caveat = "These counts are for the first site alone. " * ("serving_sites.gpus" in sheet.results) + caveat
    columns = ["Chip", *titles.values()]
    body = (
        markup.row([row["chip"], *(_cell(row, field) for field in titles)], columns, "chosen" if row["chosen"] else "")
        for row in rows
    )
    advice = tag("p", f"{caveat} Confirm the replica count by a benchmark on the chip that is offered.", css="quiet")
    return tag("div", markup.table(columns, body, "numbers tall"), advice)


def _desk_columns(row: dict[str, Any]) -> tuple[dict[str, str], str]:
    return {
        field: title for field, title in _DESK_COLUMNS.items() if row[field] is not None
    }, "Memory decides these shapes."


def _plan_columns(row: dict[str, Any]) -> tuple[dict[str, str], str]:
    answer = ("most_users", "Most users") if row["is_owned"] else ("planned_gpus", "GPUs")
    titles = {
        answer[0]: f"{answer[1]}, {row['weights']}",
        "shape": "Replicas",
        "first_token_s": "First token, s",
        **({"user_tokens_per_s": "Tokens/s per user"} if row["replies"] else {}),
        "best_weights": "At its best weights",
    }
    speed = row["held_to_tokens_per_s"]
    held = f", at {units.show(speed, 'tokens/s')} per user or more" if speed else ""
    return titles, f"Each chip gets its own plan{held}. Fewer bits can change a model's answers."


def _cell(row: dict[str, Any], field: str) -> str:
    if field in ("planned_gpus", "most_users"):
        return _answer_cell(row, field)
    if field == "best_weights":
        best = row["best_most_users"] if row["is_owned"] else row["best_gpus"]
        return f"{best:,} in {row[field]}" if best else ""
    if "shape" in row and not (row["works"] and row["is_within_reach"]):
        return ""
    if field == "shape":
        prefill = f" + {units.count(row['prefill_gpus'], 'GPU')} for prefill" if row["prefill_gpus"] else ""
        return f"{row['replicas']:,} of {row[field]}{prefill}"
    if field in ("first_token_s", "user_tokens_per_s"):
        low, high = row[f"{field}_low"], row[f"{field}_high"]
        return rounded(low) if low == high else f"{rounded(low)} to {rounded(high)}"
    return units.figure(row[field], 3)


def _answer_cell(row: dict[str, Any], field: str) -> str:
    why = " ".join(row["obstacles"])
    if not row["loads"] and why:
        return tag("span", "cannot load", css="basis insufficient", title=why)
    fit = row["users_that_fit"]
    # Owned GPUs are compared by the users that they serve in time, who may be far fewer than those that they hold.
    is_held_to_speed = field == "most_users" and fit and (row["most_users"] < fit or not row["is_within_reach"])
    if not (row["works"] or is_held_to_speed):
        return tag("span", f"holds only {fit:,}" if fit else "does not fit", css="basis insufficient")
    if not row["is_within_reach"]:
        return tag("span", "too slow", css="basis insufficient")
    figure = f"{row['most_users' if field == 'most_users' else 'gpus']:,}"
    if not (row["works"] and row["meets_targets"]):
        return tag("span", f"{figure}: too few", css="basis conditional")
    return tag("span", f"{figure}, if it loads", css="basis conditional", title=why) if why else figure
