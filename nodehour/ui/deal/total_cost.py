"""The Deal page's tab for growth and total cost, with its own inputs."""

import re
from functools import partial

import streamlit as st

from nodehour.charts.chart import rows_of
from nodehour.charts.deal import total_cost_charts
from nodehour.cost.running import Input, administrators, power_draw, price_in_use
from nodehour.cost.total_cost import TotalCost
from nodehour.draft.editing import Draft
from nodehour.explore.exploration import Exploration
from nodehour.result.summary import Sheet
from nodehour.text import units
from nodehour.ui.deal.api_prices import api_prices
from nodehour.ui.deal.buying import boxes, purchase_inputs
from nodehour.ui.kit import answer, binding, folds, markup, preview, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html, note

_YEARS, _ADOPTION, _SOFTWARE = "pricing.years", "pricing.adoption", "host.software"
_USUAL_YEARS = 5
_LICENCE = "nvaie"
_LARGEST_BARE_FACTOR = 3  # "0.5, 1, 2" are factors, and "20, 50, 100" percentages


def total_cost_panel(explored: Exploration) -> None:
    draft, order = current_draft(), explored.sized.order
    if not explored.prices.inputs.adoption_by_year:
        note("The total cost of ownership (TCO): GPUs, purchases and running costs by year, beside renting and an API.")
        st.button(f"Add up {_USUAL_YEARS} years", on_click=draft.edit, args=(_YEARS, _USUAL_YEARS), type="primary")
        return
    grid = st.grid(3, min_column_width=160, gap=("xsmall", "small"))
    with grid.cell():
        widgets.box(_YEARS, assumed=str(len(explored.prices.inputs.adoption_by_year)))
    with grid.cell():
        if order.monthly:
            _adoption_box()
        else:
            widgets.box("pricing.training_runs_per_year")
    with grid.cell():
        widgets.box("pricing.discount_rate")
    total_cost = explored.reports.total_cost
    if isinstance(total_cost, TotalCost):
        # With no price, the question stands before an answer that has no cost in it.
        folds.section("What the machines cost", partial(purchase_inputs, explored), expanded=not total_cost.book.source)
        answer.stacked(preview.charts(explored, lambda explored: total_cost_charts(explored.reports.order_sheet)))
        preview.html("cost by year", explored, lambda explored: _by_year(explored.reports.order_sheet))
        folds.section("Support, licences, power, space and staff", partial(_running, total_cost))
    elif not order.lots:
        note("There is no total cost until the run has a size.")
    if order.monthly:
        folds.section("An API's price per token", partial(api_prices, explored.prices))
    leave_out = partial(draft.change, {_YEARS: None, _ADOPTION: None}, "The total cost was left out.")
    st.button("Leave the total cost out", icon=":material/delete:", on_click=leave_out, size="small")


def _adoption_box() -> None:
    draft, field = current_draft(), widgets.field_of(_ADOPTION)

    def typed() -> str:
        shares = draft.rejected[_ADOPTION].given if _ADOPTION in draft.rejected else draft.value(_ADOPTION)
        return ", ".join(each if isinstance(each, str) else units.percent(each, 6) for each in shares or ())

    def edit(draft: Draft, text: str) -> None:
        years = len(draft.value("pricing").adoption_by_year)  # or emptying this box could end the total cost
        draft.edit(_ADOPTION, shares_in(text) or None, {_YEARS: years})

    bound = binding.bind_with_preview("adoption", typed, edit)
    st.text_input(
        field.label, typed(), placeholder="100% · or 25%, 60%, 100%", help=field.help, autocomplete="off", **bound
    )
    if rejected := draft.rejected.get(_ADOPTION):
        note(f"{field.label}: {rejected.error.problem}.", "error")


def shares_in(text: str) -> list[str]:
    """The shares in a box's text. Bare numbers are percentages if any has the sign, or is too large for a factor."""
    # Where anything else parts the shares, a comma between digits is a decimal comma.
    between = r"[;\s]+|,(?!\d)|(?<=%)," if re.search(r"[;\s%]", text.strip()) else ","
    parts = list(filter(None, re.split(between, re.sub(r"\s+%", "%", text.strip()))))
    bare = {part: float(part.replace(",", ".")) for part in parts if re.fullmatch(r"\d+([.,]\d+)?", part)}
    per_unit = 1 if "%" in text or max(bare.values(), default=0) > _LARGEST_BARE_FACTOR else 100
    return [f"{bare[part] * per_unit:g}%" if part in bare else part for part in parts]


def _by_year(sheet: Sheet) -> Html | None:
    if not (rows := rows_of(sheet, "cost_by_year")):
        return None
    heading, *rest = rows
    columns = [heading["label"], *heading["cells"]]
    body = (markup.row([row["label"], *row["cells"]], columns, "sum" * row["is_total"]) for row in rest)
    return markup.table(columns, body, "numbers years")


def _running(total_cost: TotalCost) -> None:
    order, inputs = total_cost.order, total_cost.inputs
    prices, last = order.prices, total_cost.book.estate_of(total_cost.years[-1].order)
    plain = partial(price_in_use, prices)
    in_use = {name: plain(name) for name in ("life_years", "maintenance")}
    in_use["support_years"] = Input(max((each.support_years for each in inputs.purchases), default=0))
    in_use |= {name: plain(name) for name in ("network_share", "storage_share", "per_kwh")}
    in_use["power_draw"] = power_draw(prices, last)
    in_use |= {name: plain(name) for name in ("per_kw_month", "rack_per_month", "administrator_per_year")}
    in_use |= {"administrators": administrators(prices, last), "employees": Input(total_cost.staff)}
    if order.monthly and order.one_off:
        in_use["training_runs_per_year"] = Input(1)
    boxes(in_use)
    _licence_switch(total_cost)
    widgets.segments("pricing.licence_years")
    note("Other licences come from the Host page's software, once their rows in the bill have a price.")


def _licence_switch(total_cost: TotalCost) -> None:
    draft = current_draft()
    programs = total_cost.order.estate.sites[0].stack.programs
    is_listed = _LICENCE in (draft.value(_SOFTWARE) or ())
    if any(each.family == _LICENCE for each in programs) and not is_listed:
        return  # other software brings it, or another edition was chosen

    def edit(draft: Draft, is_on: bool) -> None:
        others = [name for name in draft.value(_SOFTWARE) or () if name != _LICENCE]
        draft.edit(_SOFTWARE, [*others, *[_LICENCE] * is_on] or None)

    bound = binding.bind_with_preview(
        "licence", lambda: _LICENCE in (draft.value(_SOFTWARE) or ()), edit, widgets.on_or_off
    )
    help = "It joins the Host page's software, and counts at its list price until its row in the bill has yours."
    st.toggle("NVIDIA AI Enterprise", is_listed, help=help, **bound)
