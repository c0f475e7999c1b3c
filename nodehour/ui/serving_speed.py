"""A predicted serving speed: its ranges, what stands behind it, and how to confirm it."""

from dataclasses import replace
from typing import Any

import streamlit as st

from nodehour import units
from nodehour.serving.speed_findings import rounded
from nodehour.serving.speed_lines import SPEED
from nodehour.summary import Line, Sheet
from nodehour.ui import markup, widgets
from nodehour.ui.markup import note, tag
from nodehour.ui.measurement import import_button

_RUN_COLUMNS = ("Run", "Tokens in, out", "Users", "Tokens/s", "A user", "Source")


def with_ranges_in_view(sheet: Sheet) -> Sheet:
    """For the headline alone: each speed to the digits that it has, with its range in small type beside it."""

    def shown(line: Line) -> Line:
        value, unit = float(line.value), "" if units.is_named_in(line.unit, line.label) else f" {line.unit}"
        if line.low is None or line.high is None:
            figure, beside = units.figure(value, 3), "measured"
        else:
            figure, beside = rounded(value), f"{rounded(line.low)} to {rounded(line.high)}"
        return replace(line, value=f"{figure}{unit} :small[:gray[{beside}]]", low=None, high=None)

    speeds = {key: shown(sheet.results[key]) for key in sheet.headline if key.startswith(SPEED.prefix)}
    return replace(sheet, results={**sheet.results, **speeds})


def confirming(sheet: Sheet) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.html(tag("h3", "Confirm the speed", css="heading"), width="content")
        import_button()
    if "benchmark" in sheet.tables:
        widgets.section("Commands for one replica", lambda: _commands(sheet), icon=":material/terminal:")
    if "nearest_runs" in sheet.tables:
        widgets.section("The nearest measured runs", lambda: _nearest(sheet), icon=":material/science:")


def _commands(sheet: Sheet) -> None:
    if sheet.command:
        st.code(sheet.command, language="bash")
    note("With the replica running, this saves a result file. Import it, and the prediction is rescaled to match.")
    st.code(sheet.tables["benchmark"]()[0]["command"], language="bash", wrap_lines=True)


def _nearest(sheet: Sheet) -> None:
    rows = (markup.row(_run_cells(run), _RUN_COLUMNS) for run in sheet.tables["nearest_runs"]())
    st.html(markup.table(_RUN_COLUMNS, rows, "stacks"))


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
