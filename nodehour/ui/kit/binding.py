"""Carries a widget's edit to the deal, and the deal's value back to the widget, without losing either."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from random import randrange
from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.errors import InputError
from nodehour.ui.kit import preview
from nodehour.ui.kit.current import current_draft

Edit = Callable[[Any], None]
# It changes only the draft that it is given, which for a preview is a copy, and it does not call Streamlit.
DraftEdit = Callable[[Draft, Any], None]


@dataclass
class _Shown:
    """What a widget shows. `serial` is part of its key."""

    value: Any
    # After a restart, a browser would fill a widget of the same key with a value that the deal may never have had.
    serial: int = field(default_factory=partial(randrange, 10**9))


@dataclass
class _Bindings:
    shown: dict[str, _Shown] = field(default_factory=dict)
    edits: deque[Callable[[], None]] = field(default_factory=deque)


def _bindings() -> _Bindings:
    bindings: _Bindings | None = st.session_state.get("bindings")
    if bindings is None:
        bindings = st.session_state["bindings"] = _Bindings()
    return bindings


def bind(name: str, value: Callable[[], Any], edit: Edit, *, clearable: bool = False) -> dict[str, Any]:
    """The key and callback for a widget that shows `value()`.

    A widget gets a new key when its value changes by other means. Writing to its state instead would let the browser,
    which may not have heard yet, send the old value back as an edit.

    A list or a date can be cleared only if it has no default, so a `clearable` one starts with the value in its state.
    """
    draft, bindings = current_draft(), _bindings()
    if bindings.edits:  # a dialog reruns alone, without the frame
        apply_edits()
    now = (draft.generation, value())
    shown = bindings.shown.setdefault(name, _Shown(now))
    if shown.value != now:
        shown.value, shown.serial = now, shown.serial + 1
    serial = shown.serial
    key = f"{name}/{serial}"
    if clearable:
        st.session_state.setdefault(key, now[1])

    def apply() -> None:
        # A browser that has not yet seen the new widget still reports the old one, and Streamlit calls that a change.
        if serial == shown.serial and key in st.session_state:
            given = st.session_state[key]
            with draft.one_step():
                edit(given)
            # An emptied widget is left out of step, so that it is redrawn with the default.
            shown.value = (draft.generation, value()) if given is not None else None

    return {"key": key, "on_change": partial(bindings.edits.append, apply)}


def as_edit(act: Callable[[], None]) -> Callable[[], None]:
    """A callback that only puts `act` in the queue of edits, as a bound widget's does.

    The next input can cut a callback short at any use of Streamlit, `current_draft` included, and it is then lost.
    """
    return partial(_bindings().edits.append, act)


def bind_with_preview(
    name: str,
    value: Callable[[], Any],
    edit: DraftEdit,
    choices: Callable[[], Mapping[str, Any]] | None = None,
    *,
    clearable: bool = False,
) -> dict[str, Any]:
    """What `bind` gives, for a widget whose entry shows in the headline before the rerun.

    `choices` gives the widget's values by what `entries.js` reads from it. A box has none: its text is its value.
    """

    def try_entry(draft: Draft, entry: str) -> None:
        values = choices() if choices else {entry: entry}
        if entry in values:
            edit(draft, values[entry])

    bound = bind(name, value, partial(edit, current_draft()), clearable=clearable)
    preview.entry(bound["key"], try_entry)
    return bound


def apply_edits() -> None:
    """Makes the queued edits. One leaves the queue only once it is made, so a run cut short hands it to the next."""
    edits = _bindings().edits
    while edits:
        try:
            edits[0]()
        except InputError as refusal:  # a value that was set aside in the address, and has been damaged there
            current_draft().link_problem = str(refusal)
            current_draft().generation += 1
        except Exception:  # a fault, which must not recur on every rerun; an interruption is no Exception
            edits.popleft()
            raise
        edits.popleft()
