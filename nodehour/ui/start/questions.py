"""The form that asks what a goal needs and the request has not said."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import streamlit as st

from nodehour.catalog.model_names import name_in_a_sentence, search_labels
from nodehour.draft.stated import inherited_from
from nodehour.errors import InputError
from nodehour.explore.spending.table import USUAL_SERVING, USUAL_TRAINING
from nodehour.scenario.chips_sold import usual_chip
from nodehour.scenario.fields import FIRST_DAY, LAST_DAY
from nodehour.text import units
from nodehour.text.numerals import split_currency
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.field_text import from_box
from nodehour.ui.kit.markup import note
from nodehour.ui.start.goals import GOALS, Goal, Question, deal_for, open_questions
from nodehour.ui.start.opening import catalog_of_a_new_deal, open_deal

_SIZES = ("1B", "3B", "8B", "13B", "32B", "70B", "120B", "405B")
_UNITS = {
    "tokens": "tokens",
    "text_gb": "GB of text",
    "weeks": "weeks",
    "months": "months",
    "staff": "staff",
    "users": "users at once",
    "requests_per_s": "requests/s",
}


def ask(goal: Goal, confirmed: Mapping[str, Any]) -> None:
    draft, answers = current_draft(), dict(confirmed)
    with st.form("start", border=False):
        if questions := open_questions(goal, confirmed):
            grid = st.grid(4 if len(questions) <= 4 else 3, min_column_width=250, gap="small")
            for question in questions:
                with grid.cell():
                    answers |= {name: value for name, value in _answer(goal, question).items() if value}
        with st.container(horizontal=True, vertical_alignment="center"):
            is_sent = st.form_submit_button("Show the answer", type="primary")
            replaces = "" if draft.is_example("deal") else " It replaces the open deal, and Undo brings that back."
            note(f"Everything can be changed afterwards.{replaces}")
    if is_sent:
        try:
            scenario, remark = deal_for(goal, answers, draft.base_catalog, inherited_from(draft.stated))
            open_deal(scenario, goal.page, remark, goal.tabs)
        except InputError as error:
            note(_in_words(error, goal), "error")


def _in_words(error: InputError, goal: Goal) -> str:
    name = error.field.rpartition(".")[2]
    is_input = goal.takes(name) or name == "per_gpu_hour"
    label = widgets.field_of(error.field.replace("[0]", ".0")).label if is_input else name.capitalize()
    return f"{label}: {error.problem}" + "." * (not error.problem.endswith("?"))


def _answer(goal: Goal, question: Question) -> dict[str, Any]:
    name, key = question.names[0], f"start/{question.label}"
    field = widgets.field_of(goal.path(name))
    if name == "model":
        sizes = {size: f"Any {size} model" for size in _SIZES}
        unstated = f"{_usual_model(goal)} · not stated" if question.is_optional else "Type a name or a size"
        picked = _pick(question, sizes | search_labels(current_draft().catalog.models), unstated)
        return {"parameters" if picked in sizes else "model": picked}
    if name == "chip":
        return {name: _chip(goal, question)}
    if field.choices:
        return {name: st.selectbox(question.label, field.choices, 0, field.choices.__getitem__, key, field.help)}
    if field.kind == "day":
        return {name: st.date_input(question.label, date.today(), FIRST_DAY, LAST_DAY, key, format="YYYY-MM-DD")}
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        text = st.text_input(question.label, key=key, placeholder=f"Such as {question.example}", autocomplete="off")
        if len(counted := [each for each in question.names if each in _UNITS]) > 1:
            label = f"{question.label} Counted in"
            name = st.selectbox(label, counted, 0, _UNITS.__getitem__, label_visibility="collapsed", width=150)
    if name in ("budget", "rate"):
        return {name: text.strip() and (next(iter(split_currency(text)[1]), None), text)}
    return {name: from_box(text, widgets.field_of(goal.path(name)))}


def _usual_model(goal: Goal) -> str:
    if goal.section == "serving":
        return name_in_a_sentence(USUAL_SERVING["model"])
    return f"Any {units.compact(USUAL_TRAINING['parameters'])} model"


def _chip(goal: Goal, question: Question) -> str | None:
    draft = current_draft()
    catalog = catalog_of_a_new_deal()
    chips = catalog.chips.values() if goal is GOALS["owned"] else catalog.offered_chips()
    unstated = (
        f"{catalog.chip(usual_chip(draft.stated), 'chip').name} · not stated"
        if question.is_optional
        else "Type its name"
    )
    return _pick(question, {chip.id: chip.name for chip in sorted(chips, key=lambda chip: not chip.lead)}, unstated)


def _pick(question: Question, options: Mapping[str, str], placeholder: str) -> str | None:
    key = f"start/{question.label}"
    return st.selectbox(question.label, list(options), None, options.__getitem__, key, placeholder=placeholder)
