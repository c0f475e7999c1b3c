"""Pickers for chips and terms, and the dialogs that add a user's own."""

import streamlit as st

from nodehour.catalog.terms import with_hours
from nodehour.draft.own_chips import choose_chip, use_own_chip
from nodehour.scenario.custom import CustomChip, Term
from nodehour.scenario.messages import validated
from nodehour.ui.kit import binding, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog, form
from nodehour.ui.kit.markup import note


def chip_select(path: str) -> None:
    draft = current_draft()
    chips = sorted(
        draft.catalog.offered_chips(draft.catalog.chip(draft.value(path), path)), key=lambda chip: not chip.lead
    )
    widgets.select(
        path,
        {chip.id: chip.name for chip in chips},
        lambda: draft.catalog.chip(draft.value(path), path).id,
        edit=lambda draft, chip_id: choose_chip(draft, path, chip_id),
    )


def chip_picker(section: str) -> None:
    if widgets.with_own_button(lambda: chip_select(f"{section}.chip"), "chip", "Define a chip of your own."):
        _own_chip(section)


def terms_picker() -> None:
    draft, path = current_draft(), "training.terms"

    def requested() -> list[str]:
        return list(dict.fromkeys(draft.catalog.term(name, path).name for name in draft.value(path)))

    st.multiselect(
        widgets.title(path, draft),
        list(draft.catalog.terms),
        requested(),
        format_func=lambda name: with_hours(draft.catalog.terms[name]),
        placeholder="Any term",
        help=widgets.field_of(path).help,
        **binding.bind(path, requested, lambda names: draft.edit(path, names or None)),
    )
    widgets.show_problem(path)
    _own_term_button()


def term_picker() -> None:
    draft, path = current_draft(), "serving.term"
    options = {"": "No term"} | {name: with_hours(term) for name, term in draft.catalog.terms.items()}
    widgets.select(
        path,
        options,
        lambda: draft.catalog.term(draft.value(path), path).name if draft.value(path) else "",
        edit=lambda draft, name: draft.edit(path, name or None),
    )
    _own_term_button()


def _own_term_button() -> None:
    if st.button("Own term", icon=":material/add:"):
        _own_term()


@st.dialog("Your own chip")
def _own_chip(section: str) -> None:
    draft = current_draft()
    own = draft.shown.custom_chips
    in_use = next((chip.model_dump() for chip in own if chip.id == draft.value(f"{section}.chip")), {})
    note("It travels in this deal's links and files. Saving under the same name changes it.")
    given = form(CustomChip, in_use, "Use this chip", without="id")
    if given is not None:
        with closing_dialog(CustomChip):
            use_own_chip(draft, section, given)


@st.dialog("Your own term")
def _own_term() -> None:
    draft = current_draft()
    given = form(Term, {}, "Add this term")
    if given is not None:
        with closing_dialog(Term):
            term = validated(Term, given)
            draft.change({"custom_terms": [*(old for old in draft.shown.custom_terms if old.name != term.name), term]})
