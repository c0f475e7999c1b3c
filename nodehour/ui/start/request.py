"""The box for a pasted request, and the inputs read from it, which the user confirms."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from nodehour.catalog import Catalog
from nodehour.catalog.model_names import name_in_words
from nodehour.errors import InputError
from nodehour.imports.pasted_request import Suggestion, read_request
from nodehour.text import units
from nodehour.text.money import money
from nodehour.ui.kit import binding, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.start.goals import BUDGET_GOALS, Goal, likeliest_use
from nodehour.ui.start.opening import catalog_of_a_new_deal

GOAL = "start/goal"
_TEXT, _READING = "start/request", "start/request as read"
_PEOPLE = {"staff": "staff, who use it now and then", "users": "users, all at the same moment"}


class _Reading(NamedTuple):
    text: str = ""
    found: Sequence[Suggestion] = ()
    problem: str = ""


def _reading() -> _Reading:
    reading: _Reading = st.session_state.get(_READING, _Reading())
    return reading


def request_box() -> None:
    reading = _reading()
    with st.form("request", border=False):
        example = "Such as: 70B chat for 2,000 staff, by March"
        st.text_area("Or paste their request", reading.text, height=150, placeholder=example, key=_TEXT)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button("Read it", on_click=binding.as_edit(partial(_read, catalog_of_a_new_deal())))
            note("English only. The text goes to no other service, and is not kept in the deal.")
    if reading.problem:
        note(reading.problem, "error")
    elif reading.found and not st.session_state[GOAL]:
        note("The request does not say which one thing the buyer wants. Choose it, to see what was read.", "asked")


def _read(catalog: Catalog) -> None:
    text = st.session_state[_TEXT]
    try:
        found = read_request(text, catalog, date.today())
    except InputError as error:
        st.session_state[_READING] = _Reading(text, (), f"The request is too long: {error.problem}.")
        return
    nothing = "No input was recognised. Choose what the buyer wants, and answer its questions."
    st.session_state[_READING] = _Reading(text, found, nothing if text.strip() and not found else "")
    if found:
        goals = [each.values[0] for each in found if each.name == "goal" and each.is_certain]
        st.session_state[GOAL] = goals[0] if goals else None


def budget_goal() -> Goal:
    """Draws the choice of how the budget is spent, which starts on what a pasted request points to."""
    first = likeliest_use({each.name for each in _reading().found})
    return BUDGET_GOALS[st.segmented_control("How is it spent?", list(BUDGET_GOALS), default=first, required=True)]


def confirmed_inputs(goal: Goal) -> dict[str, Any]:
    """Draws what the request says for this goal, and returns what the user has left ticked or has chosen."""
    found = [each for each in _reading().found if each.name != "goal"]
    taken = [each for each in found if goal.takes("staff" if each.name == "people" else each.name)]
    confirmed: dict[str, Any] = {}
    if taken:
        st.html(tag("h3", "From the request: untick what is wrong", css="heading"))
        grid = st.grid(4, min_column_width=250, gap="small")
        for each in taken:
            with grid.cell(), st.container(gap="xxsmall"):
                if (value := _confirm(goal, each)) is not None:
                    confirmed.update([value] if each.name == "people" else [(each.name, value)])
    if unused := [each for each in found if each not in taken]:
        note(f"Not used for this goal: {', '.join(map(_quoted, unused))}.")
    return confirmed


def _confirm(goal: Goal, found: Suggestion) -> Any:
    label = "People" if found.name == "people" else widgets.field_of(goal.path(found.name)).label
    shown, key = partial(_shown, goal, found.name), f"start/confirm/{found.name}/{found.values}"
    if found.is_certain:
        is_ticked = st.checkbox(label, True, key)
        st.html(tag("p", tag("strong", shown(found.values[0])), f" from {_quoted(found)}", css="reading"))
        return found.values[0] if is_ticked else None
    chosen = st.selectbox(
        f"{label}: which is meant?", found.values, None, shown, key, placeholder="Left out until you choose"
    )
    st.html(tag("p", f"From {_quoted(found)}", css="reading"))
    return chosen


def _quoted(found: Suggestion) -> str:
    return " and ".join(f"“{words}”" for words in found.words)


def _shown(goal: Goal, name: str, value: Any) -> str:
    if name == "people":
        return f"{value[1]:,} {_PEOPLE[value[0]]}"
    if name in ("budget", "rate"):
        return money(value[1], value[0])
    if name == "model":
        return name_in_words(value)
    if name == "chip":
        return chip.name if (chip := current_draft().catalog.find_chip(value)) else str(value)
    field = widgets.field_of(goal.path(name))
    return units.day(value) if isinstance(value, date) else field.choices.get(value) or units.show(value, field.unit)
