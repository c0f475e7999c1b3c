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
    """A page asks for its draft a hundred times, and Streamlit's session state is slow to answer."""
    before = _drawn.set(draft)
    try:
        yield
    finally:
        _drawn.reset(before)
