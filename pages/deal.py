"""The deal as a whole: its options, its cost, and what to ask next."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from nodehour.explore.exploration import TRAINING
from nodehour.explore.spending.words import TAB
from nodehour.ui.deal import options, panels
from nodehour.ui.deal.compare import compare_panel
from nodehour.ui.deal.prices import price_inputs
from nodehour.ui.deal.spending import spending_panel
from nodehour.ui.deal.total_cost import total_cost_panel
from nodehour.ui.deal.workload import main_inputs, workload_picker
from nodehour.ui.kit import answer, folds
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.offers import offer
from nodehour.ui.shell.frame import sizing_page

draft = current_draft()
sheet, left, right = sizing_page("deal")
explored = draft.exploration

with right:
    answer.headline(sheet, "deal")
    if explored.better:
        said, better = explored.better
        with st.container(key="with-answer"):
            offer(said, "Adopt it", partial(options.adopt, draft, TRAINING, better), "feasible", "check")

with left:
    workload = workload_picker()
    main_inputs(explored, workload)
    price_inputs(explored, workload)

with right:
    topics: dict[str, Callable[[], object]] = {
        "Options": partial(options.options_panel, explored, workload),
        "Cost": partial(panels.cost_panel, explored, sheet),
        "Total cost": partial(total_cost_panel, explored),
        "What if": partial(panels.what_if_panel, explored, workload),
        "Ask next": partial(panels.ask_next_panel, explored, workload),
        "Compare": compare_panel,
    }
    if explored.prices.inputs.budget:
        topics[TAB] = partial(spending_panel, explored, workload)
    folds.tabs("deal topic", topics)
    answer.working(sheet)
