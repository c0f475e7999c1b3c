"""Every chip side by side, for one serving workload."""

from typing import Any

import streamlit as st

from nodehour import units
from nodehour.summary import Sheet
from nodehour.ui import markup
from nodehour.ui.markup import tag

_COLUMNS = {
    "memory_gb": "Memory, GB",
    "shape": "Shape",
    "gpus_per_replica": "GPUs a replica",
    "replicas": "Replicas",
    "gpus": "GPUs",
    "nodes": "Nodes",
    "users_that_fit": "Users that fit",
    "replica_tokens_per_s": "Tokens/s a replica",
}


def chip_table(sheet: Sheet) -> None:
    rows = sheet.tables["chips"]()
    fields = [field for field in _COLUMNS if rows[0].get(field) is not None]
    columns = ["Chip", *(_COLUMNS[field] for field in fields)]
    body = (
        markup.row([row["chip"], *(_cell(row, field) for field in fields)], columns, "chosen" if row["chosen"] else "")
        for row in rows
    )
    caveat = "Memory decides these shapes. Confirm the replica count by a benchmark on the chip that is offered."
    heading = tag("h3", "Every chip, side by side", css="heading")
    st.html(tag("div", heading, tag("p", caveat, css="quiet"), markup.table(columns, body, "numbers tall")))


def _cell(row: dict[str, Any], field: str) -> str:
    value = row[field]
    if field == "users_that_fit" and not row["works"]:
        return tag("span", f"{value:,}: too few" if value else "none", css="basis insufficient")
    return value if isinstance(value, str) else units.figure(value, 3)
