"""A page with one input, the pin button and the comparison, so that they are tested apart from any real page."""

import streamlit as st

from nodehour.ui.deal.compare import compare_panel
from nodehour.ui.kit import widgets
from nodehour.ui.shell.frame import run_in_frame
from nodehour.ui.shell.pin_button import pin_button


def page():
    pin_button("training")
    widgets.box("training.tokens")
    compare_panel()


run_in_frame(st.navigation([st.Page(page, title="Compare")]))
