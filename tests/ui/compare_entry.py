"""A page with one input, the pin button and the comparison, so that they are tested apart from any real page."""

import streamlit as st

from nodehour.ui import widgets
from nodehour.ui.compare import compare_panel, pin_button
from nodehour.ui.frame import run_in_frame


def page():
    pin_button("training")
    widgets.box("training.tokens")
    compare_panel()


run_in_frame(st.navigation([st.Page(page, title="Compare")]))
