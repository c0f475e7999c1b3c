"""A page with one input, the pin button and the comparison, so that they are tested apart from any real page."""

import streamlit as st

from nodehour.ui.deal.compare import compare_panel
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.shell.frame import run_in_frame
from nodehour.ui.shell.history_buttons import history_buttons
from nodehour.ui.shell.pin_button import pin_button


def page():
    history_buttons(current_draft())
    pin_button("training")
    widgets.box("training.tokens")
    compare_panel()


run_in_frame(st.navigation([st.Page(page, title="Compare")]))
