"""The button that pins the deal."""

from functools import partial
from typing import Literal

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.pins import Pins
from nodehour.draft.stated import Stated, with_examples
from nodehour.errors import InputError
from nodehour.scenario import read_scenario
from nodehour.scenario.pinned import MAX_PINS
from nodehour.ui.kit.current import current_draft
from nodehour.ui.shell.session import current_pins


def pin_button(
    section: str | None = None, *, label: str = "Pin", width: Literal["content", "stretch"] = "content"
) -> None:
    """Draws the button that pins the deal, with the example of the page's `section` if the page shows that."""
    draft, pins = current_draft(), current_pins()
    in_view = _in_view(draft, section)
    pin, empty = pins.holding(in_view), not {"training", "serving", "encoding"} & in_view.keys()
    what = "the deal as it stands" if in_view == draft.portable() else "this page's example, with the rest of the deal"
    st.button(
        f"Pinned, {pins.all.index(pin) + 1} of {MAX_PINS}" if pin else label,
        icon=":material/check:" if pin else ":material/keep:",
        help="The deal is empty." if empty else f"Keeps {what}, to compare on the Deal page.",
        disabled=empty,  # not once pinned, since the click may bring with it an edit still being typed
        size="medium",
        width=width,
        key=f"pin/{label}",
        on_click=partial(draft.after_edits, partial(_pin, draft, pins, section)),
    )


def _in_view(draft: Draft, section: str | None) -> Stated:
    return with_examples(draft.portable(), [section] if section else [])


def _pin(draft: Draft, pins: Pins, section: str | None) -> None:
    try:
        pins.add(read_scenario(_in_view(draft, section)), draft.base_catalog)
    except InputError:
        if len(pins.all) == MAX_PINS:  # otherwise the deal was emptied as the button was pressed
            st.toast(f"Not pinned: {MAX_PINS} pins are the most. Remove one under Compare, on the Deal page.")
