"""The Deal page's tabs for cost, reverse questions and what to ask next."""

from collections.abc import Iterable

import streamlit as st

from nodehour.charts.deal import tornado_charts, volume_charts, ways_to_pay_charts
from nodehour.deal.assumptions import HOW_FAR
from nodehour.deal.explore import Exploration
from nodehour.scenario.workload import MAX_GPUS
from nodehour.summary import Line, Sheet
from nodehour.ui import answer, markup
from nodehour.ui.markup import Html, note, tag

_ORDER_COLUMNS = ("The order", "Chip", "GPUs", "Nodes", "Cost")
_LINE_COLUMNS = ("Line", "Value", "Working")


def cost_panel(explored: Exploration, sheet: Sheet) -> None:
    if "order" not in sheet.tables:
        note("There is no order until the run has a size.")
        return
    currency = explored.prices.currency
    answer.charts([*volume_charts(explored.by_volume, currency), *ways_to_pay_charts(sheet)])
    cells = (
        (row["workload"], row["chip"], f"{row['gpus']:,}", f"{row['nodes']:,}", row["cost"])
        for row in sheet.tables["order"]()
    )
    markup.show_table(_ORDER_COLUMNS, cells, "stacks")
    costs = [line for key, line in sheet.results.items() if line.unit == currency and not key.startswith("deal.")]
    if costs:
        st.html(_worked(costs))
    else:
        note("Cost is shown only where there is a price. Type a rate, pick a public one, or upload your rate card.")


def _worked(lines: Iterable[Line]) -> Html:
    cells = ((line.label, str(line), tag("span", line.formula, tag("code", line.working))) for line in lines)
    return markup.table(_LINE_COLUMNS, (markup.row(each, _LINE_COLUMNS) for each in cells), "stacks worked")


def what_if_panel(explored: Exploration, workload: str) -> None:
    sheet = explored.sized.sheets[workload]
    if sheet.gpus is None:
        note("These are answered once the run has a size.")
        return
    gpus = st.number_input(
        "Try a number of GPUs",
        1,
        MAX_GPUS,
        None,
        placeholder=f"{sheet.gpus:,}, as in the deal",
        help="It changes only the answers below, not the deal.",
        key=f"what if/{workload}",
        width=260,
    )
    for each in explored.reverse(workload, gpus):
        asked = tag("h3", each.question, css="heading")
        st.html(tag("div", asked, tag("p", each.text), _worked(each.lines) if each.lines else "", css="reverse"))


def ask_next_panel(explored: Exploration, workload: str) -> None:
    if explored.questions:
        asked = (tag("li", each.text, " ", tag("strong", each.stake)) for each in explored.questions)
        heading = tag("h3", "Open questions, the weightiest first", css="heading")
        st.html(tag("div", heading, tag("ol", *asked, css="questions")))
    else:
        note("No question is open.")
    if tornado := explored.tornado(workload):
        for chart in tornado_charts(tornado, explored.prices.currency):
            answer.chart(chart)
        note(f"{tornado.remark} {HOW_FAR}")
