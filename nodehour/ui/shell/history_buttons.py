"""Undo and Redo. `undo_keys.js` presses them for the keyboard."""

from functools import partial

import streamlit as st

from nodehour.draft.editing import Draft


def history_buttons(draft: Draft) -> None:
    for label, what, act in (("Undo", draft.to_undo, draft.undo), ("Redo", draft.to_redo, draft.redo)):
        st.button(
            label,
            icon=f":material/{label.lower()}:",
            help=f"{label} {what}." if what else f"There is nothing to {label.lower()}.",
            disabled=not what,
            on_click=partial(draft.after_edits, act),
            size="medium",
            key=label.lower(),
        )
