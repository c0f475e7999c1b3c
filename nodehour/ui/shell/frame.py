"""What surrounds every page."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.result.summary import Sheet, notice
from nodehour.ui.kit import preview
from nodehour.ui.kit.binding import apply_edits
from nodehour.ui.kit.current import current_draft, drawing
from nodehour.ui.kit.markup import Html, tag
from nodehour.ui.kit.rerun_queue import queued
from nodehour.ui.shell.session import keep, open_session
from nodehour.ui.shell.toolbar import toolbar

_HERE = Path(__file__).parent
_ICON, _LOGO = ((_HERE / name).read_text(encoding="utf-8") for name in ("icon.svg", "logo.svg"))
_STYLE = Html(f"<style>{(_HERE / 'style.css').read_text(encoding='utf-8')}</style>")
# Streamlit's sanitiser drops a script in which a less-than sign stands directly before a letter.
_SCRIPTS = "".join(
    f"<script>{(_HERE.parent / name).read_text(encoding='utf-8')}</script>"
    for name in (
        "shell/reruns.js",
        "kit/preview/entries.js",
        "kit/preview/follow.js",
        "shell/patient_clicks.js",
        "kit/apply_clicks.js",
        "kit/drag_over_typing.js",
        "kit/cell_keys.js",
        "kit/help_clicks.js",
        "shell/undo_keys.js",
        "shell/menu_keys.js",
        "shell/unsaved_edits.js",
    )
)
_reruns = count()  # a footer that differs from the last has its script run again


@queued()
def run_in_frame(page: st.Page) -> None:
    st.set_page_config(f"{page.title} · Nodehour", _ICON, layout="wide")
    st.logo(_LOGO)
    st.html(_STYLE)
    session = open_session()
    draft = session.keeper.draft
    apply_edits()
    draft.edits_are_done()
    keep(session)
    with drawing(draft), preview.recording(draft) as token:
        page.run()
    footer = tag("p", notice(draft.catalog.as_of), css="quiet", **{"data-tab": token, "data-rerun": str(next(_reruns))})
    st.html(Html(_SCRIPTS), unsafe_allow_javascript=True)
    st.html(Html(f"{footer}<script>window.nodehourReruns?.drawn()</script>"), unsafe_allow_javascript=True)
    _rerun_on_reconnect()


@st.fragment(run_every=timedelta(days=1))
def _rerun_on_reconnect() -> None:
    """Streamlit reruns a page when it reconnects only if the page has a timer.

    Without that rerun, a restarted server would first hear of the tab through a click, which may have left the address.
    """


def sizing_page(
    section: str, page: str | None = None, view: Callable[[Sheet], Sheet] | None = None
) -> tuple[Sheet, AbstractContextManager[object], AbstractContextManager[object]]:
    """The section's sheet, the left third for its inputs, and the rest for its answer.

    `view` gives a second page on the same section a sentence and figures of its own.
    """

    def sheet_of(draft: Draft) -> Sheet:
        sheet = draft.summary(section).sheets[section]
        return view(sheet) if view else sheet

    draft = current_draft()
    beside = draft.summary("encoding").sheets if section == "serving" and "encoding" in draft.stated else {}
    summary = replace(draft.summary(section), sheets={section: sheet_of(draft), **beside})
    preview.sheet_from(sheet_of)
    left, right = st.columns([1, 2], gap="large")
    with right:
        toolbar(draft, page or section, section, summary)
    return summary.sheets[section], left.container(key="inputs", gap="xsmall"), right
