"""The Serving page as a table of use cases, with the compliance table beneath it."""

from functools import partial

import streamlit as st

from nodehour.draft.uses_table import use_table
from nodehour.export.compliance_csv import compliance_csv
from nodehour.proposal.compliance import compliance_section
from nodehour.ui.kit import widgets, workloads
from nodehour.ui.kit.blocks import as_html
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.serving.uses_grid import uses_grid
from nodehour.ui.serving.uses_upload import template_button, uses_upload
from nodehour.ui.shell.toolbar import toolbar


def uses_page() -> None:
    draft = current_draft()
    toolbar(draft, "serving", "serving")
    reports = draft.reports("serving")
    answering = reports.order_sheet if len(draft.servings) > 1 else draft.summary("serving").sheets["serving"]
    st.html(tag("h2", answering.answer, css="answer"))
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
    widgets.section("Upload a table in place of this one", upload, icon=":material/upload:")
    st.html(as_html(compliance_section(reports.compliance)))
    widgets.download(
        "Compliance, CSV", partial(compliance_csv, reports.compliance, draft.catalog.as_of), "compliance.csv"
    )
