"""A slider for each assumption that the buyer is asked to confirm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.stated import Stated
from nodehour.explore.exploration import Exploration
from nodehour.proposal.to_confirm import ToConfirm, most_telling, value_in_use
from nodehour.text import units
from nodehour.text.rounding import round_up
from nodehour.ui.kit import binding, preview, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.field_text import as_typed
from nodehour.ui.kit.markup import tag

_TIMES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.1, 1.25, 1.5, 2, 3, 4, 10)


@dataclass
class AssumptionsInView:
    """The assumptions in view. They are ranked afresh only when the deal changes by other means than their sliders."""

    stated: Stated
    assumptions: Sequence[ToConfirm]
    stops: Sequence[Mapping[str, Any]]


def asked_about(explored: Exploration) -> AssumptionsInView:
    draft, asked = current_draft(), st.session_state.get("to confirm")
    if not isinstance(asked, AssumptionsInView) or asked.stated != draft.stated:
        assumptions = most_telling(explored)
        stops = [_stops(each, value_in_use(explored, each.workload, each.name)) for each in assumptions]
        asked = st.session_state["to confirm"] = AssumptionsInView(draft.stated, assumptions, stops)
    return asked


def _stops(assumption: ToConfirm, value: Any) -> dict[str, Any]:
    """The values by how they read: every choice, or from a tenth of the number to ten times it, within its limits."""
    field = assumption.field
    if field.kind == "choice":
        return {name: choice for choice, name in field.choices.items()}
    low, high = field.slider if field.kind == "share" and field.slider else field.limits or (0, float("inf"))
    near = (units.significant(value * times, 2) for times in _TIMES)
    if field.kind == "share":
        near = (points / 100 for points in range(0, 151, 5))
    others = {round_up(each) if field.kind == "count" else each for each in near if low <= each <= high}
    return {as_typed(each, field): each for each in sorted({value, *others})}


def _edit(draft: Draft, value: Any, *, assumption: ToConfirm) -> None:
    draft.edit_workload(assumption.workload, assumption.name, value, assumption.unsets)


def slider(asked: AssumptionsInView, place: int, label: str) -> None:
    draft, assumption, stops = current_draft(), asked.assumptions[place], asked.stops[place]
    workload, field = assumption.workload, assumption.field

    def position() -> str:
        value = value_in_use(draft.exploration, workload, assumption.name)
        return field.choices.get(value) or as_typed(value, field)

    def edit(stop: str) -> None:
        _edit(draft, stops[stop], assumption=assumption)
        asked.stated = draft.stated

    resting, name = position(), f"confirm{place}"
    if resting not in stops:  # another slider has moved what this one follows from
        stops = _stops(assumption, value_in_use(draft.exploration, workload, assumption.name))
    if field.unit and field.kind != "share" and not units.is_named_in(field.unit, field.label):
        label += f", {field.unit}"
    st.html(tag("p", tag("strong", f"{label}."), " ", assumption.question, css="run"))
    moved = {stop: value for stop, value in stops.items() if stop != resting}
    preview.slider(name, moved, partial(_edit, assumption=assumption))
    bound = binding.bind(f"{name}/slider", lambda: (workload, assumption.name, position()), edit)
    st.select_slider(field.label, list(stops), resting, label_visibility="collapsed", **bound)
    st.empty()  # the preview fades what follows a slider, which on other pages is its box
    if workload.kind == "training" or workload == draft.in_view:
        widgets.show_problem(f"{workload.kind}.{assumption.name}")
