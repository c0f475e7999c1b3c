"""The Deal page's tabs for cost, reverse questions and what to ask next."""

from collections.abc import Iterable

import streamlit as st

from nodehour.charts.chart import Chart
from nodehour.charts.deal import tornado_charts, volume_charts, ways_to_pay_charts
from nodehour.explore.assumptions import HOW_FAR
from nodehour.explore.exploration import Exploration
from nodehour.explore.reverse.answer import Answer
from nodehour.result.summary import Line, Sheet, plain_key
from nodehour.scenario.workload import MAX_GPUS
from nodehour.ui.kit import answer, folds, markup, preview
from nodehour.ui.kit.markup import Html, note, tag
from nodehour.workload import ENCODING, WorkloadId

_MOST_QUESTIONS, _MOST_IN_VIEW = 20, 6
_ORDER_COLUMNS = ("The order", "Chip", "GPUs", "Nodes", "Cost")
_LINE_COLUMNS = ("Line", "Value", "Working")
_SHOWN_ELSEWHERE = ("deal.", "deal_tco.")
_NO_PRICE = "Cost is shown only where there is a price. Type a rate, pick a public one, or upload your rate card."


def cost_panel(explored: Exploration, sheet: Sheet) -> None:
    if "order" not in sheet.tables:
        note("There is no order until the run has a size.")
        return
    answer.charts(preview.charts(explored, _cost_charts))
    if len(explored.workloads) <= _MOST_IN_VIEW:
        preview.html("order", explored, _order)
    else:
        folds.section("The order, and the cost of each workload", lambda: preview.html("order", explored, _order))


def _cost_charts(explored: Exploration) -> list[Chart]:
    by_volume = volume_charts(explored.by_volume, explored.prices.currency)
    return [*by_volume, *ways_to_pay_charts(explored.summary.sheets["deal"])]


def _order(explored: Exploration) -> Html | None:
    sheet, currency = explored.summary.sheets["deal"], explored.prices.currency
    if "order" not in sheet.tables:
        return None
    cells = (
        (row["workload"], row["chip"], f"{row['gpus']:,}", f"{row['nodes']:,}", row["cost"])
        for row in sheet.tables["order"]()
    )
    order = markup.table_of_cells(_ORDER_COLUMNS, cells, "stacks")
    costs = [
        line
        for key, line in sheet.results.items()
        if line.unit == currency and not plain_key(key).startswith(_SHOWN_ELSEWHERE)
    ]
    return tag("div", order, _worked(costs) if costs else tag("p", _NO_PRICE, css="quiet"), css="spaced")


def _worked(lines: Iterable[Line]) -> Html:
    cells = ((line.label, str(line), tag("span", line.formula, tag("code", line.working))) for line in lines)
    return markup.table_of_cells(_LINE_COLUMNS, cells, "stacks worked")


def what_if_panel(explored: Exploration, workload: WorkloadId) -> None:
    sheet = explored.reports.sheet(workload)
    if sheet.gpus is None or workload == ENCODING:
        note("These are answered for training and serving, once they have a size.")
        return
    use = explored.deployments.get(workload)
    if use and not use.runs_on.pools:
        note("It runs on the GPUs of other workloads, so ask these of one of those.")
        return
    gpus = st.number_input(
        "Try a number of GPUs",
        1,
        MAX_GPUS,
        None,
        placeholder=f"{use.runs_on.gpus if use and use.share < 1 else sheet.gpus:,}, as in the deal",
        help="It changes only the answers below, not the deal.",
        key=f"what if/{workload.kind}/{workload.name}",
        width=260,
    )
    preview.html("reverse", explored, lambda explored: answers(explored.reverse(workload, gpus)))


def answers(found: Iterable[Answer]) -> Html:
    def shown(each: Answer) -> Html:
        asked = tag("h3", each.question, css="heading")
        return tag("div", asked, tag("p", each.text), _worked(each.lines) if each.lines else "", css="reverse")

    return tag("div", *map(shown, found), css="spaced")


def _questions(explored: Exploration) -> Html:
    if not explored.questions:
        return tag("p", "No question is open.", css="quiet")
    asked = (tag("li", each.text, " ", tag("strong", each.stake)) for each in explored.questions[:_MOST_QUESTIONS])
    heading = tag("h3", "Open questions, the weightiest first", css="heading")
    more = len(explored.questions) - _MOST_QUESTIONS
    rest = tag("p", f"Each workload's page has the other {more:,}.", css="quiet") if more > 0 else ""
    return tag("div", heading, tag("ol", *asked, css="questions"), rest)


def ask_next_panel(explored: Exploration, workload: WorkloadId) -> None:
    def tornadoes(explored: Exploration) -> list[Chart]:
        tornado = explored.tornado(workload)
        return tornado_charts(tornado, explored.prices.currency) if tornado else []

    preview.html("questions", explored, _questions)
    answer.stacked(preview.charts(explored, tornadoes))
    if tornado := explored.tornado(workload):
        note(f"{tornado.remark} {HOW_FAR}")
