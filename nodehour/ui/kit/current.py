"""The draft that this tab's widgets show and edit."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import streamlit as st

from nodehour.draft.editing import Draft

_drawn: ContextVar[Draft | None] = ContextVar("draft", default=None)


def current_draft() -> Draft:
    return _drawn.get() or st.session_state["draft"]


@contextmanager
def drawing(draft: Draft) -> Iterator[None]:
    """Keeps the draft close while a page is drawn: a page asks for it a hundred times, and session state is slow."""
    before = _drawn.set(draft)
    try:
        yield
    finally:
        _drawn.reset(before)
