"""Adding, picking, naming and removing serving workloads."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import streamlit as st

from nodehour.scenario.servings import MAX_WORKLOADS
from nodehour.ui import widgets
from nodehour.ui.deal import Deal
from nodehour.ui.markup import note
from nodehour.ui.session import current_deal

_ADD_HELP = "Serve a further model, or the same one to other users. The deal adds them up."


def workload_bar() -> None:
    """Above the inputs, once there are several workloads."""
    deal = current_deal()
    names = deal.workload_names
    if len(names) == 1:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        with st.container():
            # A list, because the labels of buttons and tabs would read a name as Markdown.
            st.selectbox(
                f"Workload {deal.in_view + 1} of {len(names)}",
                range(len(names)),
                deal.in_view,
                names.__getitem__,
                help="The inputs and the answer on this page are for this workload alone.",
                # The browser sends back an option's label, so a new name needs a new widget.
                **widgets.bind(
                    "workload",
                    lambda: (deal.in_view, deal.workload_names),
                    lambda index: deal.after_edits(partial(deal.view, index)),
                ),
            )
        _menu("Edit", "edit", "secondary", "Rename or remove this workload, or add another.", partial(_actions, deal))
    widgets.show_problem("serving.name")
    share_switch()


def share_switch() -> None:
    """Once two workloads are on one chip."""
    deal = current_deal()
    chips = [deal.catalog.chip(serving.chip, "chip").id for serving in deal.shown.servings]
    if len(set(chips)) < len(chips) or deal.value("share_machines"):
        widgets.switch("share_machines")


def add_button() -> None:
    """For the toolbar, while there is one workload."""
    deal = current_deal()
    if len(deal.workload_names) == 1:
        _menu("Add a workload", "add", "tertiary", _ADD_HELP, partial(_add, deal))


def _menu(label: str, icon: str, kind: Literal["secondary", "tertiary"], help: str, draw: Callable[[], None]) -> None:
    # A new key closes it once another workload is in view.
    key = f"workloads/{label}/{current_deal().generation}"
    popover = st.popover(label, type=kind, icon=f":material/{icon}:", help=help, key=key, on_change="rerun")
    if popover.open:
        with popover, st.container(width=300, gap="xsmall"):
            draw()


def _actions(deal: Deal) -> None:
    widgets.box("serving.name", placeholder="Serving")
    _add(deal)
    _button("Remove this workload", "delete", partial(deal.remove_workload, deal.in_view))


def _add(deal: Deal) -> None:
    is_full = len(deal.workload_names) == MAX_WORKLOADS
    _button("Add a copy of this one", "content_copy", partial(deal.add_workload, copy=True), disabled=is_full)
    _button("Add a fresh one", "add", partial(deal.add_workload, copy=False), disabled=is_full)
    if is_full:
        note(f"A deal holds up to {MAX_WORKLOADS} serving workloads.")


def _button(label: str, icon: str, act: Callable[[], None], *, disabled: bool = False) -> None:
    deal = current_deal()
    st.button(
        label,
        key=f"workloads/{label}/{deal.generation}",
        icon=f":material/{icon}:",
        on_click=partial(deal.after_edits, act),
        disabled=disabled,
        width="stretch",
    )
