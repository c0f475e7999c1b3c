"""Adding, picking, naming and removing serving workloads."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.encoders import add_tasks, stated_tasks
from nodehour.scenario.servings import MAX_WORKLOADS
from nodehour.sizing.uses import gpus_of
from nodehour.text import units
from nodehour.ui.kit import binding, folds, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.offers import offer
from nodehour.workload import WorkloadId

# As with a row of tabs, a deal that is opened may ask for a view.
SERVING_VIEW, AS_TABLE = "serving view", "table"
_USES_OF_AN_ESTATE = 3


def is_table_open() -> bool:
    """Returns whether Serving shows the table. After a reload or from a link, it does for many uses that share."""
    draft = current_draft()
    is_an_estate = len(draft.servings) >= _USES_OF_AN_ESTATE and bool(draft.value("share_replicas"))
    return bool(st.session_state.setdefault(f"{SERVING_VIEW}/first", AS_TABLE * is_an_estate) == AS_TABLE)


def table_button(label: str, icon: str, *, opens: bool, **options: Any) -> None:
    """Draws a button that turns the Serving page into the table of use cases, or back."""

    def turn() -> None:
        st.session_state[f"{SERVING_VIEW}/first"] = AS_TABLE * opens
        st.session_state.pop("menu/Menu", None)

    st.button(label, icon=f":material/{icon}:", on_click=binding.as_edit(turn), **options)


def pick_workload(
    label: str, workloads: Sequence[WorkloadId], help: str | None = None, *, numbered: bool = False
) -> WorkloadId:
    """The workload picked from a list. A serving workload that is picked comes into view on every page."""
    draft = current_draft()
    by_title = {each.title: each for each in workloads}

    def picked() -> WorkloadId:
        kind = draft.modes.get(draft.key(label), workloads[0].kind)
        return next((each for each in workloads if each.kind == kind != "serving"), draft.in_view)

    def pick(title: str) -> None:
        draft.modes[draft.key(label)] = by_title[title].kind
        if by_title[title].kind == "serving":
            draft.after_edits(partial(draft.view, by_title[title]))

    # The browser sends back an option's label, so a new name needs a new widget.
    bound = binding.bind(label, lambda: (picked(), draft.servings), pick)
    place = workloads.index(picked())
    # The labels of buttons and tabs would read a name as Markdown.
    st.selectbox(label + numbered * f" {place + 1} of {len(workloads)}", list(by_title), place, help=help, **bound)
    return picked()


def workload_bar() -> None:
    """Draws the list of workloads and its menu above the inputs, once there are several."""
    draft = current_draft()
    if len(draft.servings) == 1:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        with st.container():
            help = "The inputs and the answer on this page are for this workload."
            pick_workload("Workload", draft.servings, help, numbered=True)
        key = f"workloads/Edit/{draft.generation}"  # a new key closes it once another workload is in view
        help = "Rename or remove this workload, or add another."
        folds.menu("Edit", "edit", partial(_actions, draft), key, help=help)
        table_button("Table", "table", opens=True, help="Every use as a row, with its requirements and its share.")
    widgets.show_problem("serving.name")
    share_switch()


def share_switch() -> None:
    """Draws the switch for sharing machines, once two workloads are on one chip."""
    draft = current_draft()
    chips = [draft.catalog.chip(serving.chip, "chip").id for serving in draft.shown.servings]
    if len(set(chips)) < len(chips) or draft.value("share_machines"):
        widgets.switch("share_machines")
    _share_replicas(draft)


def _share_replicas(draft: Draft) -> None:
    """Draws the switch while replicas are shared, and otherwise offers that where it would save GPUs."""
    if len(draft.servings) == 1:
        return
    sized = draft.sized("serving")
    if draft.value("share_replicas"):
        widgets.switch("share_replicas")
    elif saved := sized.gpus_saved_by_sharing:
        text = f"Sharing replicas saves {saved:,} of {units.count(gpus_of(sized.workloads), 'GPU')}."
        share = partial(draft.change, {"share_replicas": True}, "Uses of one model now share replicas.")
        offer(text, "Share replicas", partial(draft.after_edits, share), icon="merge")


def add_section() -> None:
    """Draws the menu's part for adding a workload, while there is only one."""
    draft = current_draft()
    if len(draft.servings) == 1:
        folds.section("Add a workload", partial(_add, draft))
    if len(draft.servings) == 1 and not is_table_open():
        table_button("List use cases as a table", "table", opens=True, width="stretch")


def _actions(draft: Draft) -> None:
    widgets.box("serving.name", placeholder="Serving")
    _add(draft)
    action_button("Remove this workload", "delete", partial(draft.remove_workload, draft.in_view))


def _add(draft: Draft) -> None:
    is_full = len(draft.servings) == MAX_WORKLOADS
    action_button("Add a copy of this one", "content_copy", partial(draft.add_workload, copy=True), disabled=is_full)
    action_button("Add a fresh one", "add", partial(draft.add_workload, copy=False), disabled=is_full)
    if not stated_tasks(draft):
        add_encoding_button(draft)
    if is_full:
        note(f"A deal holds up to {MAX_WORKLOADS} serving workloads.")


def add_encoding_button(draft: Draft, place: str = "") -> None:
    action_button("Add an embedder, guard or speech", "add", partial(add_tasks, draft, "embedder"), place=place)


def action_button(label: str, icon: str, act: Callable[[], None], *, disabled: bool = False, place: str = "") -> None:
    """Draws a button whose action waits for any edit. `place` tells it from another with the same label."""
    draft = current_draft()
    st.button(
        label,
        key=f"workloads{place}/{label}/{draft.generation}",
        icon=f":material/{icon}:",
        on_click=partial(draft.after_edits, act),
        disabled=disabled,
        width="stretch",
    )
