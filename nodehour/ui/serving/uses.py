"""The Serving page as a table of use cases, with the compliance table beneath it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.encoders import stated_tasks
from nodehour.draft.uses_table import of_every_use, set_for_every_use, use_table
from nodehour.errors import InputError
from nodehour.export.compliance_csv import compliance_csv
from nodehour.proposal.compliance import compliance_section
from nodehour.result.summary import Sheet
from nodehour.ui.kit import binding, folds, preview, widgets, workloads
from nodehour.ui.kit.blocks import as_html
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.findings import findings
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.serving.encoding import encoding_answer, encoding_inputs
from nodehour.ui.serving.uses_grid import uses_grid
from nodehour.ui.serving.uses_upload import template_button, uses_upload
from nodehour.ui.shell.toolbar import toolbar

_REFUSAL = "refused for every use"


def uses_page() -> None:
    draft = current_draft()
    preview.sheet_from(_shortfalls)
    toolbar(draft, "serving", "serving")
    reports = draft.reports("serving")
    answering = reports.order_sheet if len(draft.servings) > 1 else draft.summary("serving").sheets["serving"]
    st.html(tag("h2", answering.answer, css="answer"))
    with st.container():  # always there, so that the grid keeps its place
        if reports.first_short and not draft.is_example("serving"):
            findings(_shortfalls(draft), "deal")
        _for_every_use(draft)
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        workloads.table_button("One use in detail", "tune", opens=False)
        template_button()
        workloads.share_switch()
    uses_grid(draft)
    note(
        "Each/day and All/day are requests, and lengths are in tokens. A blank cell is not stated. Click the last row "
        "to add a use; to remove one, tick its left edge and press Delete."
    )
    upload = partial(uses_upload, draft.catalog, draft.value("serving.chip"), partial(use_table, draft))
    folds.section("Upload a table in place of this one", upload, icon=":material/upload:")
    with st.container():
        _encoding(draft)
    st.html(as_html(compliance_section(reports.compliance)))
    widgets.download(
        "Compliance, CSV", partial(compliance_csv, reports.compliance, draft.catalog.as_of), "compliance.csv"
    )


def _shortfalls(draft: Draft) -> Sheet:
    """Returns the deal's sheet with only what falls short. The compliance table tells what is merely unconfirmed."""
    sheet = draft.summary("deal").sheets["deal"]
    short = tuple(each for each in sheet.findings if each.state == "insufficient")
    return replace(sheet, findings=short, comparisons=())


def _for_every_use(draft: Draft) -> None:
    def choices(name: str) -> Mapping[str, str]:
        return widgets.field_of(f"serving.{name}").choices

    in_use = draft.catalog.chip(draft.value("serving.chip"), "chip")
    chips = sorted(draft.catalog.offered_chips(in_use), key=lambda chip: not chip.lead)
    lists = {
        "chip": {chip.id: chip.name for chip in chips},
        "weights": {"": "Each model's own", **choices("weights")},
        "redundancy": choices("redundancy"),
        "confidence": choices("confidence"),
    }
    grid = st.grid(len(lists), min_column_width=160, gap=("xsmall", "small"))
    for name, options in lists.items():
        field, now = widgets.field_of(f"serving.{name}"), partial(of_every_use, draft, name)
        grid.selectbox(
            f"{field.label}, for every use",
            list(options),
            None if (value := now()) is None else list(options).index(value),
            options.__getitem__,
            help=field.help,
            placeholder="They differ",
            **binding.bind(f"every use/{name}", now, partial(_set, draft, name)),
        )
    if refusal := st.session_state.pop(_REFUSAL, None):
        note(f"Not taken: {refusal}.", "error")


def _set(draft: Draft, name: str, value: str | None) -> None:
    if value is None:
        return
    try:
        set_for_every_use(draft, name, value)
    except InputError as error:
        st.session_state[_REFUSAL] = str(error)
        draft.generation += 1  # which redraws the list with the value that still holds


def _encoding(draft: Draft) -> None:
    if not stated_tasks(draft):
        workloads.add_encoding_button(draft, " table")
        return
    left, right = st.columns([1, 2], gap="large")
    with left:
        encoding_inputs()
    with right:
        encoding_answer()
