"""The buttons that download the proposal."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from nodehour.catalog import Catalog
from nodehour.export.pdf import font_warning, proposal_pdf
from nodehour.export.word import proposal_docx
from nodehour.proposal.story import Sending
from nodehour.result.summary import Summary
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.exports import export_button
from nodehour.ui.kit.markup import note


def proposal_files(whole: Summary, catalog: Catalog, sending: Sending | None = None) -> None:
    letterhead, buttons = current_draft().catalog.letterhead, st.container()
    with_working = st.checkbox("Add the working", help="An appendix with the charts, the inputs and every formula.")

    def writer(write: Callable[..., bytes]) -> Callable[[Summary], bytes]:
        return partial(write, letterhead=letterhead, catalog=catalog, with_working=with_working, sending=sending)

    with buttons:
        export_button("Proposal, PDF", writer(proposal_pdf), whole, "proposal.pdf", width="stretch", type="primary")
        export_button("Proposal, Word", writer(proposal_docx), whole, "proposal.docx", width="stretch")
    if warning := font_warning(whole, letterhead):
        note(warning, "conditional")
