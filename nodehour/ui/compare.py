"""The button that pins the deal, and the panel that shows the pins side by side."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import streamlit as st

from nodehour.errors import InputError
from nodehour.explore.comparison import Cell, Column, Comparison, Row, compare
from nodehour.export.comparison_csv import comparison_csv
from nodehour.scenario import read_scenario
from nodehour.scenario.fields import MAX_TEXT
from nodehour.scenario.pinned import MAX_PINS
from nodehour.scenario.stored import MAX_FILE_BYTES
from nodehour.ui import markup, widgets
from nodehour.ui.deal import Deal
from nodehour.ui.markup import Html, note, tag
from nodehour.ui.pins import NOW, Pin, Pins
from nodehour.ui.session import current_deal, current_pins, write_address
from nodehour.ui.stated import Stated, with_examples

_UPLOADS = "uploads/pins"


def pin_button(section: str | None = None, *, label: str = "Pin") -> None:
    """Pins what is in view: the deal, with the example of the page's `section` if that is what the page shows."""
    deal, pins = current_deal(), current_pins()
    _pin_as_asked(deal, pins)
    in_view = _in_view(deal, section)
    pin, empty = pins.holding(in_view), not {"training", "serving"} & in_view.keys()
    what = "the deal as it stands" if in_view == deal.portable() else "this page's example, with the rest of the deal"
    st.button(
        f"Pinned, {pins.all.index(pin) + 1} of {MAX_PINS}" if pin else label,
        icon=":material/check:" if pin else ":material/keep:",
        help="The deal is empty." if empty else f"Keeps {what}, to compare on the Deal page.",
        disabled=empty,  # not once pinned, since the click may bring with it an edit still being typed
        size="medium",
        key=f"pin/{label}",
        # An edit that comes with the click is applied after callbacks, so the pinning itself has to wait.
        on_click=partial(pins.asked.append, section),
    )
    if pins.beyond_address and section:
        st.badge("Save the pins", color="orange", help=_beyond_address(pins))


def _in_view(deal: Deal, section: str | None) -> Stated:
    return with_examples(deal.portable(), [section] if section else [])


def _pin_as_asked(deal: Deal, pins: Pins) -> None:
    while pins.asked:
        in_view = _in_view(deal, pins.asked.pop(0))
        try:
            pins.add(read_scenario(in_view), deal.base_catalog)
        except InputError:
            if len(pins.all) < MAX_PINS:  # the deal was emptied as the button was pressed
                continue
            st.toast(f"Not pinned: {MAX_PINS} pins are the most. Remove one under Compare, on the Deal page.")
        else:
            write_address(deal)


def _beyond_address(pins: Pins) -> str:
    some = "the last pin" if pins.beyond_address == 1 else f"the last {pins.beyond_address} pins"
    lost = "them" if pins.beyond_address == len(pins.all) else some
    return f"The pins no longer fit in the address bar, so a reload would lose {lost}. Save the set under Compare."


def compare_panel() -> None:
    deal, pins = current_deal(), current_pins()
    _pin_as_asked(deal, pins)
    whole = deal.whole()
    now = [Column.of(NOW, whole, deal.base_catalog)] if whole.sheets else []
    comparison = compare([*now, *(pin.column for pin in pins.all)])
    with st.container(key="compare", gap="small"):
        _actions(deal, pins, comparison)
        _notices(pins)
        if not pins.all:
            note("Nothing is pinned yet. Pin the deal, change a chip, a date or a size, and see the two side by side.")
            return
        grid = st.grid(2, min_column_width=330, gap=("xsmall", "medium"))
        for place, pin in enumerate(pins.all, 1):
            with grid.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
                _pin_controls(deal, pins, pin, place)
        _tables(comparison)


def _actions(deal: Deal, pins: Pins, comparison: Comparison) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        pin_button(label="Pin the deal")
        st.space("stretch")
        downloads = (
            ("Comparison, CSV", partial(comparison_csv, comparison, deal.catalog.as_of), "comparison.csv", None),
            ("Save the set", pins.file, "pins.json", "The pins, as one file. Pin the deal first to keep it with them."),
        )
        for label, write, name, help in downloads if pins.all else ():
            st.download_button(
                label,
                write,
                f"nodehour-{name}",
                help=help,
                on_click="ignore",
                icon=":material/download:",
                size="medium",
            )
        # New for each file, which closes the menu, and keeps a refused file from being tried again later.
        serial = st.session_state.setdefault(_UPLOADS, 0)
        menu = st.popover(
            "Open a set", icon=":material/folder_open:", size="medium", key=f"pins menu/{serial}", on_change="rerun"
        )
        with menu, st.container(width=330):
            _open_file(deal, pins, f"pins file/{serial}")


def _open_file(deal: Deal, pins: Pins, key: str) -> None:
    upload = st.file_uploader("A set, a scenario or a JSON export", key=key, max_upload_size=MAX_FILE_BYTES // 10**6)
    note("A set takes the place of the pins, and you can undo that. A scenario or an export becomes one more pin.")
    if not upload:
        return
    before = pins.all
    try:
        pin = pins.open_file(upload.getvalue(), deal.base_catalog)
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
        if pins.beyond_address:
            note(_beyond_address(pins), "error")
        if pins.taken:
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.html(tag("p", pins.taken[-1].what_happened, css="quiet"), width="content")
                st.button("Undo", icon=":material/undo:", on_click=pins.undo, size="small", key="pins/undo")
        for pin in pins.all:
            if pin.since_saved:
                note(f"“{pin.name}”: {pin.since_saved}", "conditional")


def _pin_controls(deal: Deal, pins: Pins, pin: Pin, place: int) -> None:
    def name() -> str | None:
        return next((each.name for each in pins.all if each.id == pin.id), None)

    def rename(given: str) -> None:
        try:
            pins.rename(pin.id, given)
        except InputError as error:
            pins.problem = f"The pin was not renamed: {error.problem}."

    def open_as_deal() -> None:
        try:
            deal.open(read_scenario(pin.column.summary.scenario), f"“{pin.name}” is now the deal.")
        except InputError as error:
            pins.problem = f"“{pin.name}” was not opened. {error}."

    # The typed name is part of the key, so the box is redrawn when the pin took another, as a repeated name does.
    bound = widgets.bind(f"pins/{pin.id}/name/{pin.name}", name, rename)
    label = f"Name of pin {place}"
    st.text_input(
        label, pin.name, MAX_TEXT, label_visibility="collapsed", autocomplete="off", icon=":material/edit:", **bound
    )
    is_deal = pin.column.summary.scenario == deal.portable()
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

    widgets.section("Inputs that are the same", shared)


def _table(title: str, names: Sequence[str], rows: Sequence[Row]) -> Html:
    columns, body = (title, *names), []
    for group, members in groupby(rows, lambda row: row.group):
        body.append(tag("tr", tag("th", group, colspan=str(len(columns))), css="group"))
        body += (markup.row((row.label, *map(_cell, row.cells)), columns) for row in members)
    # On a phone the columns are stacked and their headings hidden, so the title stands above the table there.
    return tag("div", tag("h3", title, css="heading compare-title"), markup.table(columns, body, "compare stacks"))


def _cell(cell: Cell) -> str:
    if cell.state:
        return tag("span", cell.text, css=f"badge {cell.state}")
    parts = [cell.text, *([" ", tag("small", cell.remark)] if cell.remark else [])]
    if cell.differs:
        return tag("span", tag("span", "◆ ", role="img", **{"aria-label": "differs:"}), *parts, css="differs")
    return tag("span", *parts) if str(cell) else ""
