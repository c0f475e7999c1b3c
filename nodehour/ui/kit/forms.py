"""A form for a small group of inputs that count only together, such as a chip's figures."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import streamlit as st

from nodehour.errors import InputError
from nodehour.scenario.fields import Inputs, field_spec
from nodehour.text import units
from nodehour.ui.kit.field_text import as_typed, from_box
from nodehour.ui.kit.markup import note


def form(group: type[Inputs], start: Mapping[str, Any], action: str, *, without: str = "") -> dict[str, Any] | None:
    """What was typed, once the form is submitted."""
    given: dict[str, Any] = {}
    with st.form(group.__name__, border=False):
        grid = st.grid(2, min_column_width=190, gap=("xsmall", "small"), vertical_alignment="bottom")
        for name, info in group.model_fields.items():
            field = field_spec(group, name)
            if field.kind == "switch":
                given[name] = grid.toggle(field.label, bool(start.get(name)), help=field.help)
            elif name != without:
                unit = f", {field.unit}" if not units.is_named_in(field.unit, field.label) else ""
                label = field.label + unit + ("" if info.is_required() else " *· optional*")
                given[name] = from_box(grid.text_input(label, as_typed(start.get(name), field), help=field.help), field)
        return given if st.form_submit_button(action, type="primary") else None


@contextmanager
def closing_dialog(group: type[Inputs] = Inputs) -> Iterator[None]:
    """Closes the dialog if the block succeeds. If it is refused, says why and keeps what was typed."""
    try:
        yield
    except InputError as error:
        name = error.field.rpartition(".")[2]
        label = field_spec(group, name).label if name in group.model_fields else error.field
        note(f"{label}: {error.problem}.", "error")
    else:
        st.rerun()
