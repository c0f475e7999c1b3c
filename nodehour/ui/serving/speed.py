"""What stands behind a predicted serving speed, and how to confirm it."""

from typing import Any

import streamlit as st

from nodehour.charts.serving import benchmark_charts
from nodehour.result.summary import Sheet
from nodehour.serving.report.technique_lines import PREFILL_GPUS
from nodehour.text import units
from nodehour.ui.kit import answer, folds, markup
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.serving.economics import frontier
from nodehour.ui.serving.measurement import import_button, measurement_in_brief

_RUN_COLUMNS = ("Run", "Tokens in, out", "Users", "Tokens/s", "Per user", "Source")
_ON_REPLICA = "With the replica running, this saves a result file. Import it, and the prediction is rescaled to match."
_ON_ROUTER = "On the router's machine, this puts the whole load on both pools. Compare its speeds with those above."


def confirming(sheet: Sheet) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.html(tag("h3", "Confirm the speed", css="heading"), width="content")
        import_button()
    measurement_in_brief()
    if drawn := benchmark_charts(sheet):
        answer.charts(drawn)
        note("Dots are your runs. The line and its 80% range are for their setup, before your measurement rescales it.")
    if "launch" in sheet.tables:
        title = "Commands for both pools" if _has_pools(sheet) else "Commands for one replica"
        folds.section(title, lambda: _commands(sheet), icon=":material/terminal:")
    if "nearest_runs" in sheet.tables:
        folds.section("The nearest measured runs", lambda: _nearest(sheet), icon=":material/science:")


def _has_pools(sheet: Sheet) -> bool:
    return PREFILL_GPUS.key in sheet.lines


def _commands(sheet: Sheet) -> None:
    commands, node = sheet.tables["launch"](), 0
    if len(commands) > 1:
        nodes = range(len(commands))
        node = st.selectbox("Run on", nodes, format_func=lambda at: commands[at]["place"].capitalize(), width=420)
    st.code(commands[node]["command"], language="bash")
    if "benchmark" in sheet.tables:
        note(_ON_ROUTER if _has_pools(sheet) else _ON_REPLICA)
        st.code(sheet.tables["benchmark"]()[0]["command"], language="bash", wrap_lines=True)
    for row in sheet.tables["kubernetes"]():
        st.download_button(
            "Kubernetes manifest",
            row["manifest"],
            "nodehour-kubernetes.yaml",
            help="Every replica of this plan, behind one Service.",
            on_click="ignore",
            icon=":material/download:",
        )


def _nearest(sheet: Sheet) -> None:
    if "frontier_by_chip" in sheet.tables and "frontier_by_technique" not in sheet.tables:
        frontier(sheet, with_techniques=False)  # a larger deal has a section for it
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
