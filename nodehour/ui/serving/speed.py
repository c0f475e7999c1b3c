"""What stands behind a predicted serving speed, and how to confirm it."""

from typing import Any

import streamlit as st

from nodehour.result.summary import Sheet
from nodehour.text import units
from nodehour.ui.kit import markup, widgets
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.serving.measurement import import_button

_RUN_COLUMNS = ("Run", "Tokens in, out", "Users", "Tokens/s", "A user", "Source")


def confirming(sheet: Sheet) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.html(tag("h3", "Confirm the speed", css="heading"), width="content")
        import_button()
    if "benchmark" in sheet.tables:
        widgets.section("Commands for one replica", lambda: _commands(sheet), icon=":material/terminal:")
    if "nearest_runs" in sheet.tables:
        widgets.section("The nearest measured runs", lambda: _nearest(sheet), icon=":material/science:")


def _commands(sheet: Sheet) -> None:
    (commands,) = sheet.tables["benchmark"]()
    st.code(commands["serve"], language="bash")
    note("With the replica running, this saves a result file. Import it, and the prediction is rescaled to match.")
    st.code(commands["command"], language="bash", wrap_lines=True)


def _nearest(sheet: Sheet) -> None:
    markup.show_table(_RUN_COLUMNS, map(_run_cells, sheet.tables["nearest_runs"]()), "stacks")


def _run_cells(run: dict[str, Any]) -> list[str]:
    setup = f"{run['gpus']} × {run['chip']}, {run['weights']}, {run['engine']}"
    return [
        tag("span", run["model"], tag("span", setup, css="quiet")),
        f"{run['prompt_tokens']:,}, {run['output_tokens']:,}",
        f"{run['users']:,}" if run["users"] else "saturated",
        units.figure(run["tokens_per_s"], 3),
        units.figure(run["user_tokens_per_s"], 2) if run["user_tokens_per_s"] else "",
        tag("a", run["publisher"], href=run["source_url"], target="_blank", rel="noopener noreferrer"),
    ]
