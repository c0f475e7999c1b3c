"""A sentence with a button beside it, such as Undo."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from nodehour.text import units
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import tag


def offer(text: str, action: str, act: Callable[[], None], tone: str = "quiet", icon: str = "undo") -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(tag("p", text, css=tone), width="content")
        st.button(action, icon=f":material/{icon}:", on_click=act, size="small", key=f"offer/{action}")


def fixed_out_of_sight(paths: Iterable[str]) -> None:
    """Names the stated inputs that override the sizing from a closed expander or another page."""
    draft = current_draft()
    if fixed := draft.stated_values(paths):
        values = "; ".join(f"{widgets.field_of(path).label} {units.show(fixed[path], '')}" for path in fixed)
        release = partial(draft.change, dict.fromkeys(fixed), "What was fixed is now sized afresh.")
        offer(f"Fixed by you: {values}.", "Release", release)
