"""The bill of materials on the Host page: to read, to price, to add to and to download."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from nodehour.draft.bom_edits import as_percentage, edit_rows, read_cell, with_only_prices
from nodehour.draft.editing import Draft
from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.result.bill import Bom, BomRow
from nodehour.scenario.fields import field_spec
from nodehour.scenario.messages import validated
from nodehour.scenario.quote import ExtraRow
from nodehour.text import units
from nodehour.ui.kit import binding, markup, widgets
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
    if bom.coverage:
        note(" ".join([*bom.site_totals, bom.coverage]))
    other_currencies()
    if editing:
        _editor(draft, bom)
    else:
        st.html(_table(_of_picked_site(bom)))


def _of_picked_site(bom: Bom) -> Bom:
    by_site = bom.by_site
    if len(by_site) < 2:
        return bom
    picked = st.selectbox("Rows for", list(by_site), index=None, placeholder="All sites", width=280)
    return by_site[picked] if picked else bom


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
    problems: Sequence[str] = ()  # one for each cell that could not be read
    bill_then: Bom | None = None  # they are shown until the bill changes


def _editor(draft: Draft, bom: Bom) -> None:
    grid: _Grid = st.session_state.setdefault("bill grid", _Grid())

    def apply(state: Mapping[str, Any]) -> None:
        edited = state["edited_rows"].items()
        edits = [(grid.rows[int(place)], name, cell) for place, cells in edited for name, cell in cells.items()]
        grid.problems = edit_rows(draft, grid.host or {}, edits)
        grid.bill_then = draft.summary("host").bom
        typed = {row.id for row, name, _ in edits if name == "unit_price"}
        shown = {row.id: row.unit_price for row in grid.rows if row.id not in typed and not row.spare_of}
        is_shared = any(shown.get(row.id, row.unit_price) != row.unit_price for row in grid.bill_then.rows)
        # A fresh grid shows what an emptied cell went back to, and a price that the same part took in another row.
        grid.restarts += is_shared or any(cell in (None, "") for _, _, cell in edits)

    bound = binding.bind(f"bill/{grid.restarts}", lambda: draft.summary("host").bom, apply)
    if grid.key != bound["key"] or grid.key not in st.session_state:
        grid.key, grid.host = bound["key"], draft.stated.get("host")
        grid.rows = [row for row in bom.rows if not row.included]
    own = {override["row"]: override for override in (grid.host or {}).get("overrides", ())}
    text = st.column_config.TextColumn  # a column of numbers would drop "11,400" and misread "4.100,50"
    st.data_editor(
        [_grid_row(row, own.get(row.id, {})) for row in grid.rows],
        column_config={
            "group": text("Group", disabled=True, width=200 if bom.by_site else 125),
            "description": text("Item", max_chars=200, width=260),
            "quantity": text("Quantity", width=85, alignment="right"),
            "code": text("Code", max_chars=200, width=150),
            "unit_price": text(f"Unit price, {bom.currency}", width=125, alignment="right"),
            "discount": text("Discount, %", width=105, alignment="right"),
        },
        hide_index=True,
        height="content",
        placeholder="",
        **bound,
    )
    for problem in grid.problems if grid.bill_then == bom else ():
        note(f"Not taken: {problem}", "error")
    for path in ("host.overrides", "host.extra_rows"):
        widgets.show_problem(path)
    note(
        "An emptied cell goes back to the sized value. Spares follow their rows. To remove your row, empty its name. "
        "Pricing a machine keeps its server when the deal is resized."
        + " A change at the first site holds at the others too, but for a quantity."
        * bool(bom.by_site)
    )
    pair = st.grid(2, min_column_width=160, gap=("xsmall", "small"))
    with pair.cell():
        currency_box("host.currency")
    with pair.cell():
        _discount_box(draft)
    overrides = draft.stated.get("host", {}).get("overrides", [])
    if (prices := with_only_prices(overrides)) != overrides:
        reset = partial(draft.change, {"host.overrides": prices or None}, "The rows are as sized, with your prices.")
        st.button("Back to the sized rows, keeping prices", icon=":material/undo:", on_click=reset)


def _discount_box(draft: Draft) -> None:
    path = "host.discount"

    def typed() -> str:
        if path in draft.rejected:
            return str(draft.rejected[path].given)
        return _percentage(draft.value(path)) if draft.is_stated(path) else ""

    bound = binding.bind_with_preview(
        path, typed, lambda draft, text: draft.edit(path, as_percentage(text) if text.strip() else None)
    )
    help = widgets.field_of(path).help
    st.text_input("Discount, %", typed(), placeholder="None", help=help, autocomplete="off", **bound)
    widgets.show_problem(path)


def _percentage(share: float) -> str:
    return units.figure(share * 100, 10)


def _grid_row(row: BomRow, override: Mapping[str, Any]) -> dict[str, Any]:
    """One row's cells. A spare shows only what was typed for it, since the rest follows a row that may change."""
    cells = override if row.spare_of else asdict(row)
    quantity, price, discount = map(cells.get, ("quantity", "unit_price", "discount"))
    return {
        "group": row.group,
        "description": row.description,
        "quantity": "" if quantity is None else f"{quantity:,}",
        "code": cells.get("code") or "",
        "unit_price": replace(row, unit_price=price).price_text,
        "discount": _percentage(discount) if discount else "",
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
                cells = {name: cell.strip() for name, cell in given.items() if cell.strip()}
                price = read_cell("unit_price", cells.get("unit_price"), draft.shown.currency)
                row = validated(ExtraRow, cells | {"unit_price": price})
                draft.change({"host.extra_rows": [*draft.value("host.extra_rows"), row]})
