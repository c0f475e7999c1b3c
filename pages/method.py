"""Every formula, default and limit."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from nodehour.explore.reverse.rules import REVERSE
from nodehour.scenario import Scenario
from nodehour.sizing import chapters
from nodehour.ui.kit.current import current_draft
from nodehour.ui.method import tables
from nodehour.ui.shell.toolbar import toolbar

toolbar(current_draft(), "method")
topics: dict[str, Callable[[], str]] = {
    chapter.title: partial(tables.rules_table, chapter) for chapter in (*chapters(), REVERSE)
}
topics["Inputs"] = partial(tables.inputs_table, Scenario)
topics["Chips"] = partial(tables.chips_table, current_draft().catalog)
topics["States"] = tables.states_table

st.subheader("How each figure is worked out", anchor=False)
st.caption("Generated from the definitions that the other pages calculate with. GB is decimal, and peaks are dense.")
topic = st.pills(
    "Topic", list(topics), default=next(iter(topics)), required=True, key="topic", label_visibility="collapsed"
)
st.html(topics[topic]())
