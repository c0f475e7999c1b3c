"""The bill of materials on the Host page: to read, to price, to add to and to download."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import streamlit as st

from nodehour.draft.bom_edits import edit_rows
from nodehour.draft.editing import Draft
from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.result.bill import Bom, BomRow
from nodehour.scenario.fields import field_spec
from nodehour.scenario.messages import validated
from nodehour.scenario.quote import MAX_PRICE, ExtraRow
from nodehour.ui.kit import markup, widgets
from nodehour.ui.kit.currency import currency_box, other_currencies
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.exports import export_button
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import Html, note, tag


def bill() -> None:
    draft = current_draft()
    summary = draft.summary("host")
    bom = summary.bom
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        editing = st.toggle("Edit prices and rows", key="editing the bill")
        st.space("stretch")
        if st.button("Add a row", icon=":material/add:"):
            _add_row()
        export_button("Bill, CSV", bom_csv, summary, "bill.csv")
        export_button("Bill, XLSX", bom_xlsx, summary, "bill.xlsx")
    st.html(tag("h3", bom.total_text, css="heading"))
    other_currencies()
    if editing:
        _editor(draft, bom)
    else:
        st.html(_table(bom))


def _table(bom: Bom) -> Html:
    prices = ("Unit\u00a0price", "Total") if bom.total is not None else ()
    columns = ("Item, and why", "Quantity", "Code", *prices)
    return markup.grouped_table(columns, ((row.group, _cells(row)[: len(columns)]) for row in bom.rows), "stacks")


def _cells(row: BomRow) -> tuple[str, ...]:
    item = tag("span", row.description, tag("span", row.reason, css="quiet", style="font-weight: 400"))
    link = tag("a", row.link_kind or "", href=row.link, target="_blank", rel="noopener noreferrer") if row.link else ""
    if row.code:
        status = tag("span", row.code_status, css="basis feasible" if row.verified else "basis to_confirm")
        beneath = tag("div", row.code_kind_text, " ", status, " ", link)
        code = tag("div", row.code, beneath, style="min-width: 14rem")
    else:
        code = tag("div", tag("span", row.code_status, css="quiet"), link)
    price = tag("span", row.price_text, tag("span", row.discount_text, css="quiet"), style="white-space: nowrap")
    quantity, total = (tag("span", text, style="white-space: nowrap") for text in (row.quantity_text, row.total_text))
    return (
        item,
        quantity,
        code if row.code_status else "",
        price if row.price_text else "",
        total if row.total_text else "",
    )


@dataclass
class _Grid:
    """The bill as the grid was first given it. Its edits pile up against this, so the cursor stays where it is."""

    key: str = ""
    restarts: int = 0
    rows: Sequence[BomRow] = ()
    host: Mapping[str, Any] | None = None


def _editor(draft: Draft, bom: Bom) -> None:
    grid: _Grid = st.session_state.setdefault("bill grid", _Grid())

    def apply(state: Mapping[str, Any]) -> None:
        edited = state["edited_rows"].items()
        edits = [(grid.rows[int(place)], name, cell) for place, cells in edited for name, cell in cells.items()]
        edit_rows(draft, grid.host or {}, edits)
        grid.restarts += any(cell in (None, "") for _, _, cell in edits)  # to show what an emptied cell went back to

    bound = widgets.bind(f"bill/{grid.restarts}", lambda: draft.summary("host").bom, apply)
    if grid.key != bound["key"] or grid.key not in st.session_state:
        grid.key, grid.host = bound["key"], draft.stated.get("host")
        grid.rows = [row for row in bom.rows if not row.included]
    own = {override["row"]: override for override in (grid.host or {}).get("overrides", ())}
    number, text = st.column_config.NumberColumn, st.column_config.TextColumn
    st.data_editor(
        [_grid_row(row, own.get(row.id, {})) for row in grid.rows],
        column_config={
            "group": text("Group", disabled=True, width=125),
            "description": text("Item", max_chars=200, width=260),
            "quantity": number("Quantity", min_value=0, max_value=10**9, step=1, width=85),
            "code": text("Code", max_chars=200, width=150),
            "unit_price": number("Unit price", min_value=0, max_value=MAX_PRICE, format="%,.2f", width=100),
            "discount": number("Discount, %", min_value=0, max_value=100, width=105),
        },
        hide_index=True,
        height="content",
        placeholder="",
        **bound,
    )
    for path in ("host.overrides", "host.extra_rows"):
        widgets.show_problem(path)
    note("An emptied cell goes back to the sized value. Spares follow their rows. To remove your row, empty its name.")
    pair = st.grid(2, min_column_width=160, gap=("xsmall", "small"))
    with pair.cell():
        currency_box("host.currency")
    with pair.cell():
        widgets.box("host.discount")
    if draft.value("host.overrides"):
        st.button(
            "Undo all changes to sized rows", icon=":material/undo:", on_click=draft.edit, args=("host.overrides", None)
        )


def _grid_row(row: BomRow, override: Mapping[str, Any]) -> dict[str, Any]:
    """One row's cells. A spare shows only what was typed for it, since the rest follows a row that may change."""
    cells = override if row.spare_of else asdict(row)
    price, discount = (math.nan if cells.get(name) is None else cells[name] for name in ("unit_price", "discount"))
    return {
        "group": row.group,
        "description": row.description,
        "quantity": cells.get("quantity", math.nan),
        "code": cells.get("code") or "",
        "unit_price": float(price),
        "discount": round(discount * 100.0, 6),
    }


@st.dialog("Add a row")
def _add_row() -> None:
    draft, field = current_draft(), partial(field_spec, ExtraRow)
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
        given["unit_price"] = grid.text_input(f"Unit price, {draft.shown.currency}", placeholder="Optional")
        given["code"] = grid.text_input("Code", placeholder="Optional", help="A catalogue part's code brings its link.")
        if st.form_submit_button("Add this row", type="primary"):
            with closing_dialog(ExtraRow):
                row = validated(ExtraRow, {name: cell.strip() for name, cell in given.items() if cell.strip()})
                draft.change({"host.extra_rows": [*draft.value("host.extra_rows"), row]})
