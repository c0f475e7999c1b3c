"""Opens a new deal on the page that answers it, from the buyer's answers or from an example."""

from collections.abc import Mapping

import streamlit as st

from nodehour.catalog import Catalog
from nodehour.catalog.paths import ROOT
from nodehour.draft.stated import inherited_from
from nodehour.scenario import Scenario, read_scenario
from nodehour.ui.buyers_questions import buyers_questions
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.workloads import SERVING_VIEW


def catalog_of_a_new_deal() -> Catalog:
    draft = current_draft()
    return draft.base_catalog.including(read_scenario(inherited_from(draft.stated)))


def open_deal(scenario: Scenario, page: str, remark: str, tabs: Mapping[str, str]) -> None:
    draft = current_draft()
    draft.open(scenario, "" if draft.is_example("deal") else "This deal replaced the one before.")
    draft.opened_for = remark
    for key, tab in {SERVING_VIEW: "", **tabs}.items():
        st.session_state.pop(key, None)
        st.session_state[f"{key}/first"] = tab
    st.switch_page(ROOT / "pages" / f"{page}.py", query_params=st.query_params.to_dict())


def examples() -> None:
    st.html(tag("h3", "Or open an example", css="heading"))
    grid = st.grid(4, min_column_width=240, gap=("small", "small"))
    for question in buyers_questions():
        with grid.cell(), st.container(gap="xxsmall"):
            is_chosen = st.button(question.title, width="stretch")
            note(question.asked)
        if is_chosen:
            scenario = read_scenario(inherited_from(current_draft().stated) | question.scenario)
            open_deal(scenario, question.page, f"Example: “{question.asked}” {question.hint}", question.tabs)
