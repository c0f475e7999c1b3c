"""The bill of materials on the Host page: to read, to price, to add to and to download."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st

from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.scenario.fields import about
from nodehour.scenario.messages import validated
from nodehour.scenario.quote import MAX_PRICE, ExtraRow
from nodehour.summary import Bom, BomRow
from nodehour.ui import markup, widgets
from nodehour.ui.bom_edits import edit_rows
from nodehour.ui.deal import Deal
from nodehour.ui.forms import closing_dialog
from nodehour.ui.markup import Html, note, tag
from nodehour.ui.session import current_deal
from nodehour.ui.toolbar import download


def bill() -> None:
    deal = current_deal()
    summary = deal.summary("host")
    bom = summary.bom
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        editing = st.toggle("Edit prices and rows", key="editing the bill")
        st.space("stretch")
        if st.button("Add a row", icon=":material/add:"):
            _add_row()
        download("Bill, CSV", bom_csv, summary, "bill.csv")
        download("Bill, XLSX", bom_xlsx, summary, "bill.xlsx")
    st.html(tag("h3", bom.total_text, css="heading"))
    if editing:
        _editor(deal, bom)
    else:
        st.html(_table(bom))


def _table(bom: Bom) -> Html:
    prices = (f"Unit, {bom.currency}", "Total") if bom.total is not None else ()
    columns = ("Item, and why", "Quantity", "Code", *prices)
    body = []
    for group, rows in groupby(bom.rows, lambda row: row.group):
        body.append(tag("tr", tag("th", group, colspan=str(len(columns))), css="group"))
        body += (markup.row(_cells(row)[: len(columns)], columns) for row in rows)
    return markup.table(columns, body, "stacks bill")


def _cells(row: BomRow) -> tuple[str, ...]:
    item = tag("span", row.description, tag("span", row.reason, css="quiet", style="font-weight: 400"))
    code = tag("span", row.code_status, css="quiet")
    if row.code:
        status = tag("span", row.code_status, css="basis feasible" if row.verified else "basis to_confirm")
        code = tag(
            "span",
            tag("span", row.code, style="white-space: nowrap"),
            " ",
            status,
            tag("span", row.code_kind_text, css="quiet"),
        )
    link = tag("a", row.link_kind or "", href=row.link, target="_blank", rel="noopener noreferrer") if row.link else ""
    price = tag("span", row.price_text, tag("span", row.discount_text, css="quiet"), style="white-space: nowrap")
    quantity, total = (tag("span", text, style="white-space: nowrap") for text in (row.quantity_text, row.total_text))
    return item, quantity, tag("span", code, link), price, total


def _editor(deal: Deal, bom: Bom) -> None:
    rows = [row for row in bom.rows if not row.included]
    table = [
        {
            "description": row.description,
            "quantity": row.quantity,
            "code": row.code or "",
            "unit_price": float("nan") if row.unit_price is None else row.unit_price,
            "discount": round(row.discount * 100, 6),
            "total": row.total_text,
        }
        for row in rows
    ]
    number = st.column_config.NumberColumn

    def apply(state: Mapping[str, Any]) -> None:
        edited = state["edited_rows"].items()
        edit_rows(deal, [(rows[int(place)], name, cell) for place, cells in edited for name, cell in cells.items()])

    # The grid starts afresh whenever the bill changes, so an old edit never lands on another row.
    bound = widgets.bind(f"bill/{hash(tuple(rows))}", lambda: None, apply)
    st.data_editor(
        table,
        column_config={
            "description": st.column_config.TextColumn("Item", max_chars=200, width="large"),
            "quantity": number("Quantity", min_value=0, max_value=10**9, step=1),
            "code": st.column_config.TextColumn("Code", max_chars=200),
            "unit_price": number("Unit price", min_value=0, max_value=MAX_PRICE, format="%,.2f"),
            "discount": number("Discount, %", min_value=0, max_value=100),
            "total": st.column_config.TextColumn("Total", disabled=True, alignment="right"),
        },
        hide_index=True,
        height="content",
        placeholder="",
        **bound,
    )
    for path in ("host.overrides", "host.extra_rows"):
        widgets.show_problem(path)
    note("Empty a cell to go back to the sized value. To remove a row of your own, empty its name.")
    widgets.two_to_a_row(("host.currency", "host.discount"))
    if deal.value("host.overrides"):
        st.button(
            "Undo all changes to sized rows", icon=":material/undo:", on_click=deal.edit, args=("host.overrides", None)
        )


@st.dialog("Add a row")
def _add_row() -> None:
    deal, field = current_deal(), partial(about, ExtraRow)
    with st.form("extra row", border=False):
        given: dict[str, Any] = {
            "description": st.text_input("Description", placeholder="Support, rails, installation")
        }
        grid = st.grid(2, min_column_width=160, gap=("xsmall", "small"))
        given["quantity"] = grid.text_input("Quantity", "1", help=field("quantity").help)
        choices = field("per").choices
        given["per"] = grid.selectbox(
            "For each", list(choices), format_func=choices.__getitem__, help=field("per").help
        )
        given["unit_price"] = grid.text_input(f"Unit price, {deal.value('host.currency')}", placeholder="Optional")
        given["code"] = grid.text_input("Code", placeholder="Optional", help="A catalogue part's code brings its link.")
        if st.form_submit_button("Add this row", type="primary"):
            with closing_dialog(ExtraRow):
                row = validated(ExtraRow, {name: cell.strip() for name, cell in given.items() if cell.strip()})
                deal.change({"host.extra_rows": [*deal.value("host.extra_rows"), row]})
