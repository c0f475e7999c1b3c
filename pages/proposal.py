"""The buyer's view: the proposal, with a slider for each assumption to confirm."""

import streamlit as st

from nodehour.catalog.paths import ROOT
from nodehour.draft.proposing import proposed
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note
from nodehour.ui.proposal import panels
from nodehour.ui.shell.notices import notices

draft = current_draft()
explored = proposed(draft)

# The slider preview looks for its parts in a column.
with st.container(key="proposal").columns(1)[0]:
    if explored:
        panels.actions(draft, explored)
    notices(draft, "")
    if explored:
        panels.proposal(draft, explored)
    else:
        note("There is no proposal yet. Examples stay out of the deal until you edit or include them.")
        st.page_link(ROOT / "pages" / "serving.py", label="Open the full desk")
