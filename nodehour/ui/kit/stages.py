"""Adding, picking, naming, moving and removing the stages of training."""

from functools import partial

import streamlit as st

from nodehour.draft import stages
from nodehour.draft.editing import Draft
from nodehour.draft.stated_stages import NEW_STAGES
from nodehour.scenario.stages import FIRST_TITLE, MAX_STAGES
from nodehour.ui.kit import binding, folds, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.workloads import action_button


def stage_picker() -> None:
    """Draws the list of stages, once there are several. The one that is picked comes into view on every page."""
    draft = current_draft()
    if len(draft.stages) == 1:
        return
    by_title = {stages.title_of(each): each for each in draft.stages}
    bound = binding.bind(
        "stage",
        lambda: (draft.state.stage_in_view, draft.stages),
        lambda title: draft.after_edits(partial(stages.view_stage, draft, by_title[title])),
    )
    label = f"Stage {draft.stage_place + 1} of {len(by_title)}"
    help = "The chip, the dates and the term are shared. A stage takes the model of the one before, until you pick one."
    st.selectbox(label, list(by_title), draft.stage_place, help=help, **bound)


def stage_bar() -> None:
    """Draws the list of stages and its menu, once there are several."""
    draft = current_draft()
    if len(draft.stages) == 1:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        with st.container():
            stage_picker()
        help = "Rename, move or remove this stage, or add another."
        # A new key closes it once another stage is in view.
        folds.menu("Edit", "edit", partial(_actions, draft), f"stages/Edit/{draft.generation}", help=help)
    widgets.show_problem("training.name")


def add_section() -> None:
    """Draws the menu's part for adding a stage, while there is one run. A tender is not made of stages."""
    draft = current_draft()
    if len(draft.stages) == 1 and not draft.value("training.flops"):
        folds.section("Add a stage", partial(_add, draft))


def _actions(draft: Draft) -> None:
    widgets.box("training.name", placeholder=FIRST_TITLE)
    is_first, is_last = draft.stage_place == 0, draft.stage_place == len(draft.stages) - 1
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        action_button("Earlier", "arrow_upward", partial(stages.move_stage, draft, -1), disabled=is_first)
        action_button("Later", "arrow_downward", partial(stages.move_stage, draft, 1), disabled=is_last)
    action_button("Remove this stage", "delete", partial(stages.remove_stage, draft))
    _add(draft)


def _add(draft: Draft) -> None:
    is_full = len(draft.stages) == MAX_STAGES
    note(
        f"A deal holds up to {MAX_STAGES} stages."
        if is_full
        else "Follow this with another stage, on the same reservation:"
    )
    with st.grid(2, min_column_width=120, gap="xsmall"):
        for kind in NEW_STAGES:
            action_button(kind, "add", partial(stages.add_stage, draft, kind), disabled=is_full)
    action_button("A copy of this one", "content_copy", partial(stages.add_stage, draft, None), disabled=is_full)
