"""Start a deal from what the buyer wants, from their request or from an example."""

import streamlit as st

from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import tag
from nodehour.ui.shell.toolbar import toolbar
from nodehour.ui.start.chips_sold import chips_sold_picker
from nodehour.ui.start.goals import GOALS
from nodehour.ui.start.opening import examples
from nodehour.ui.start.questions import ask
from nodehour.ui.start.request import GOAL, budget_goal, confirmed_inputs, request_box
from nodehour.ui.start.uses import ask_for_uses

QUESTION = "What does the buyer want?"

toolbar(current_draft(), "start")
st.html(tag("h2", QUESTION, css="answer"))
left, right = st.columns(2, gap="large")
with left:
    goal = st.radio(
        QUESTION,
        list(GOALS),
        index=None,
        format_func=lambda name: GOALS[name].title,
        captions=[each.answer for each in GOALS.values()],
        label_visibility="collapsed",
        key=GOAL,
    )
with right:
    request_box()

with st.container(border=goal is not None):
    if goal == "uses":
        ask_for_uses()
    elif goal:
        chosen = budget_goal() if goal == "budget" else GOALS[goal]
        ask(chosen, confirmed_inputs(chosen))
examples()
chips_sold_picker()
