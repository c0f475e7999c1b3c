"""Menus, expanders and tabs, whose contents run only while they are open."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st


def menu(label: str, icon: str, draw: Callable[[], None], key: str = "", **options: Any) -> None:
    """Draws a popover that costs nothing while it is closed."""
    popover = st.popover(label, icon=f":material/{icon}:", key=key or f"menu/{label}", on_change="rerun", **options)
    if popover.open:
        with popover, st.container(width=330):
            draw()


def section(label: str, draw: Callable[[], object], *, icon: str | None = None, expanded: bool = False) -> None:
    """Draws an expander that costs nothing while it is closed."""
    expander = st.expander(label, expanded, key=f"section/{label}", icon=icon, on_change="rerun")
    if expander.open:
        with expander:
            draw()


def tabs(key: str, topics: Mapping[str, Callable[[], object]], **options: Any) -> None:
    """Draws tabs, of which only the open one runs."""
    first = st.session_state.get(f"{key}/first")  # an example may ask for one
    row = st.tabs(list(topics), default=first if first in topics else None, key=key, on_change="rerun", **options)
    for tab, draw in zip(row, topics.values(), strict=True):
        if tab.open:
            with tab:
                draw()
