"""The panel that shows the pins side by side."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from nodehour.catalog import Catalog
from nodehour.draft.editing import Draft
from nodehour.draft.pin import Pin
from nodehour.draft.pins import NOW, Pins
from nodehour.errors import InputError
from nodehour.explore.comparison import Cell, Column, Comparison, Row, compare
from nodehour.export.comparison_csv import comparison_csv
from nodehour.result.summary import Summary
from nodehour.scenario import read_scenario
from nodehour.scenario.fields import MAX_TEXT
from nodehour.scenario.stored import MAX_FILE_BYTES
from nodehour.ui.kit import binding, folds, markup, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html, note, tag
from nodehour.ui.shell.pin_button import pin_button
from nodehour.ui.shell.session import current_pins

_UPLOADS = "uploads/pins"


def compare_panel() -> None:
    draft, pins = current_draft(), current_pins()
    whole = draft.whole()
    now = [Column.of(NOW, whole, draft.base_catalog)] if whole.sheets else []
    columns = [*now, *(pin.column for pin in pins.all)]
    with st.container(key="compare", gap="small"):
        _actions(draft, pins, columns)
        _notices(pins)
        if not pins.all:
            note("Nothing is pinned yet. Pin the deal, change a chip, a date or a size, and see the two side by side.")
            return
        grid = st.grid(2, min_column_width=330, gap=("xsmall", "medium"))
        for place, pin in enumerate(pins.all, 1):
            with grid.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
                _pin_controls(draft, pins, pin, place)
        _tables(compare(columns))


def _actions(draft: Draft, pins: Pins, columns: Sequence[Column]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        pin_button(label="Pin the deal")
        st.space("stretch")
        if pins.all:
            write = partial(_outgoing_csv, columns, draft.outgoing, draft.base_catalog)
            widgets.download("Comparison, CSV", write, "comparison.csv", size="medium")
            help = "The pins, as one file. Pin the deal first to keep it with them."
            widgets.download("Save the set", pins.file, "pins.json", help=help, size="medium")
        # New for each file, which closes the menu, and keeps a refused file from being tried again later.
        serial = st.session_state.setdefault(_UPLOADS, 0)
        menu = st.popover(
            "Open a set", icon=":material/folder_open:", size="medium", key=f"pins menu/{serial}", on_change="rerun"
        )
        with menu, st.container(width=330):
            _open_file(draft, pins, f"pins file/{serial}")


def _outgoing_csv(columns: Sequence[Column], outgoing: Callable[[Summary], Summary], catalog: Catalog) -> bytes:
    copies = [Column.of(each.name, outgoing(each.summary), catalog) for each in columns]
    return comparison_csv(compare(copies), catalog.as_of)


def _open_file(draft: Draft, pins: Pins, key: str) -> None:
    upload = st.file_uploader("A set, a scenario or a JSON export", key=key, max_upload_size=MAX_FILE_BYTES // 10**6)
    note("A set takes the place of the pins, and you can undo that. A scenario or an export becomes one more pin.")
    if not upload:
        return
    before = pins.all
    try:
        pin = pins.open_file(upload.getvalue(), draft.base_catalog)
    except InputError as error:
        pins.problem = f"The file was not opened. {error}."
    else:
        if pin and pins.all == before:
            pins.problem = f"That scenario is already pinned, as “{pin.name}”."
    st.session_state[_UPLOADS] += 1
    st.rerun()


def _notices(pins: Pins) -> None:
    with st.container(gap="xsmall"):
        if pins.problem:
            note(pins.problem, "error")
        for pin in pins.all:
            if pin.since_saved:
                note(f"“{pin.name}”: {pin.since_saved}", "conditional")


def _pin_controls(draft: Draft, pins: Pins, pin: Pin, place: int) -> None:
    def name() -> str | None:
        return next((each.name for each in pins.all if each.id == pin.id), None)

    def rename(given: str) -> None:
        try:
            pins.rename(pin.id, given)
        except InputError as error:
            pins.problem = f"The pin was not renamed: {error.problem}."

    def open_as_deal() -> None:
        try:
            draft.open(read_scenario(pin.column.summary.scenario), f"“{pin.name}” is now the deal.")
        except InputError as error:
            pins.problem = f"“{pin.name}” was not opened. {error}."

    # The typed name is part of the key, so the box is redrawn when the pin took another, as a repeated name does.
    bound = binding.bind(f"pins/{pin.id}/name/{pin.name}", name, rename)
    label = f"Name of pin {place}"
    st.text_input(
        label, pin.name, MAX_TEXT, label_visibility="collapsed", autocomplete="off", icon=":material/edit:", **bound
    )
    is_deal = pin.column.summary.scenario == draft.portable()
    help = "This is the deal as it stands." if is_deal else "Makes this pin the deal. You can undo it."
    st.button("Open", help=help, disabled=is_deal, on_click=open_as_deal, key=f"pins/{pin.id}/open", size="medium")
    st.button("Remove", on_click=pins.remove, args=(pin.id,), key=f"pins/{pin.id}/remove", size="medium")


def _tables(comparison: Comparison) -> None:
    names = comparison.names
    st.html(_table("Answers", names, comparison.answers))
    if comparison.differing:
        st.html(_table("Inputs that differ", names, comparison.differing))
        note(f"◆ marks a value that differs from the first column, “{names[0]}”.")
    else:
        note("No input differs. Change the deal, or pin another, to see a difference.")

    def shared() -> None:
        st.html(_table("Input", names, comparison.shared))
        note("Every other input is not stated in any of them.")

    folds.section("Inputs that are the same", shared)


def _table(title: str, names: Sequence[str], rows: Sequence[Row]) -> Html:
    cells = ((row.group, (row.label, *map(_cell, row.cells))) for row in rows)
    table = markup.grouped_table((title, *names), cells, "compare stacks")
    # On a phone the columns are stacked and their headings hidden, so the title stands above the table there.
    return tag("div", tag("h3", title, css="heading compare-title"), table)


def _cell(cell: Cell) -> str:
    if cell.state:
        return tag("span", cell.text, css=f"badge {cell.state}")
    parts = [cell.text, *([" ", tag("small", cell.remark)] if cell.remark else [])]
    if cell.differs:
        return tag("span", tag("span", "◆ ", role="img", **{"aria-label": "differs:"}), *parts, css="differs")
    return tag("span", *parts) if str(cell) else ""
