"""Widgets drawn from the fields' own declarations, and bound to the deal by dotted path."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.modes import Mode, mode_in_use, switch_mode
from nodehour.scenario.fields import FIRST_DAY, LAST_DAY, FieldSpec, field_spec
from nodehour.scenario.root import group_and_name
from nodehour.text import units
from nodehour.ui.kit import preview
from nodehour.ui.kit.binding import DraftEdit, bind, bind_with_preview
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.field_text import as_typed, from_box, named_stops
from nodehour.ui.kit.markup import note

_BOX_WIDTH = 84
_NONE = "none"


@lru_cache(maxsize=1_024)
def field_of(path: str) -> FieldSpec:
    return field_spec(*group_and_name(path))


def title(path: str, draft: Draft, *, marked: bool = True) -> str:
    field = field_of(path)
    obvious = units.is_named_in(field.unit, field.label) or field.unit in (units.SHARE, units.DATE, "parameters")
    unit = f", {field.unit}" if not obvious else ""
    return field.label + unit + (" *· not stated*" if marked and not draft.is_stated(path) else "")


def _given(path: str, draft: Draft) -> Any:
    """What the user last put in: a rejected entry stays where it was typed."""
    if path in draft.rejected:
        return draft.rejected[path].given
    return draft.value(path) if draft.is_stated(path) else None


def show_problem(path: str) -> None:
    if rejected := current_draft().rejected.get(path):
        place = rejected.error.field
        label = field_of(path).label if place == path else place.rpartition(".")[2].replace("_", " ").capitalize()
        note(f"{label}: {rejected.error.problem}.", "error")


def _edit_of(path: str) -> DraftEdit:
    return lambda draft, given: draft.edit(path, given)


def by_place(values: Iterable[Any]) -> dict[str, Any]:
    """The choices of a row of segments, which is read as the place of the chosen one."""
    return {str(place): value for place, value in enumerate(values)}


def by_label(options: Mapping[Any, str]) -> dict[str, Any]:
    """The choices of a list, which is read as the label of the chosen one."""
    return {label: value for value, label in options.items()}


def on_or_off() -> dict[str, bool]:
    """The choices of a toggle."""
    return {"true": True, "false": False}


def _box(path: str, edit: DraftEdit, placeholder: str, **options: Any) -> None:
    draft, field = current_draft(), field_of(path)
    st.text_input(
        value=as_typed(_given(path, draft), field),
        placeholder=placeholder,
        autocomplete="off",
        **options,
        **bind_with_preview(
            f"{path}/box", partial(_given, path, draft), lambda draft, text: edit(draft, from_box(text, field))
        ),
    )


def box(path: str, *, edit: DraftEdit | None = None, placeholder: str = "", assumed: str = "") -> None:
    """Draws a box for a number or text. Emptying it makes the input not stated.

    `assumed` is what the sizing then uses, where that is not the field's own default.
    """
    draft, field = current_draft(), field_of(path)
    default = assumed or as_typed(draft.value(path), field)
    placeholder = f"{default} · not stated" if default else placeholder or "Not stated"
    _box(path, edit or _edit_of(path), placeholder, label=title(path, draft, marked=False), help=field.help)
    show_problem(path)


def slider(path: str, *, assumed: float | None = None, assumed_reads: str = "") -> None:
    """Draws a slider, logarithmic where the range spans decades, with a box beside it for any value.

    `assumed` is what the sizing uses while the input is not stated, and `assumed_reads` any other name for that.
    """
    draft, field = current_draft(), field_of(path)
    stops = named_stops(*group_and_name(path))

    def position() -> float | None:
        value: float | None = assumed if assumed and not draft.is_stated(path) else draft.value(path)
        return value

    edit = _edit_of(path)
    at = position()
    is_renamed = assumed and assumed_reads and assumed not in stops and not draft.is_stated(path)
    resting = assumed_reads if is_renamed else as_typed(at, field)
    in_use = {} if at is None else {at: resting}
    labels = {name: stop for stop, name in sorted({**in_use, **stops}.items())}
    # An input with no value rests on a stop of its own.
    names = [_NONE, *labels] if at is None else list(labels)
    bound = bind(f"{path}/slider", position, lambda text: edit(draft, labels.get(text)))
    # Back on its own stop, a slider reports nothing, and so must not be shown as stating that value.
    preview.slider(path, {name: stop for name, stop in labels.items() if name != resting})
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.select_slider(title(path, draft), names, resting or _NONE, help=field.help, **bound)
        placeholder = units.compact(assumed) if assumed and not is_renamed and draft.value(path) is None else resting
        _box(path, edit, placeholder, label=f"{field.label}, typed", label_visibility="collapsed", width=_BOX_WIDTH)
    show_problem(path)


def segments(
    path: str, *, edit: DraftEdit | None = None, assumed: Any = None, blank_until_stated: bool = False
) -> None:
    """Draws a short choice. Clicking the chosen one again makes it not stated."""
    draft, field = current_draft(), field_of(path)

    def chosen() -> Any:
        return None if blank_until_stated and not draft.is_stated(path) else draft.value(path) or assumed

    st.segmented_control(
        title(path, draft),
        list(field.choices),
        default=chosen(),
        format_func=field.choices.__getitem__,
        help=field.help,
        width="stretch",
        **bind_with_preview(path, chosen, edit or _edit_of(path), lambda: by_place(field.choices) | {"": None}),
    )
    show_problem(path)


def select(
    path: str,
    options: Mapping[str, str],
    chosen: Callable[[], str | None],
    *,
    edit: DraftEdit | None = None,
    label: str = "",
) -> None:
    """Draws a searchable list. `options` maps values to their labels."""
    draft, values = current_draft(), list(options)
    st.selectbox(
        label or title(path, draft),
        values,
        index=None if (value := chosen()) is None else values.index(value),
        format_func=options.__getitem__,
        help=field_of(path).help,
        placeholder="Not stated",
        **bind_with_preview(path, chosen, edit or _edit_of(path), partial(by_label, options)),
    )
    show_problem(path)


def day(path: str) -> None:
    draft, given = current_draft(), partial(_given, path, current_draft())
    bound = bind(path, given, partial(draft.edit, path), clearable=True)
    st.date_input(title(path, draft), None, FIRST_DAY, LAST_DAY, format="YYYY-MM-DD", help=field_of(path).help, **bound)
    show_problem(path)


def switch(path: str) -> None:
    draft, field = current_draft(), field_of(path)
    bound = bind_with_preview(path, partial(draft.value, path), _edit_of(path), on_or_off)
    st.toggle(field.label, draft.value(path), help=field.help, **bound)
    show_problem(path)


def mode_picker(label: str, modes: Mapping[str, Mode], help: str, *, as_list: bool = False) -> str:
    draft = current_draft()
    bound = bind_with_preview(
        label,
        lambda: mode_in_use(draft, modes),
        lambda draft, name: switch_mode(draft, modes, name),
        lambda: {name: name for name in modes} if as_list else by_place(modes),
    )
    in_use = mode_in_use(draft, modes)
    if as_list:
        st.selectbox(label, list(modes), list(modes).index(in_use), help=help, filter_mode=None, **bound)
        return in_use
    st.segmented_control(
        label,
        list(modes),
        default=in_use,
        required=True,
        format_func=lambda name: modes[name].short_name or name,
        help=help,
        width="stretch",
        **bound,
    )
    return in_use


def inputs(group: str, *names: str) -> None:
    """Draws each field as its kind suggests, with boxes and dates two to a row."""
    paired: list[str] = []
    for path in (f"{group}.{name}" for name in names):
        field = field_of(path)
        whole_row = slider if field.slider else {"choice": segments, "switch": switch}.get(field.kind)
        if whole_row:
            two_to_a_row(paired)
            paired = []
            whole_row(path)
        else:
            paired.append(path)
    two_to_a_row(paired)


def two_to_a_row(paths: Collection[str], placeholders: Mapping[str, str] | None = None) -> None:
    if paths:
        grid = st.grid(min(2, len(paths)), min_column_width=160, gap=("xsmall", "small"))
        for path in paths:
            with grid.cell():
                if field_of(path).kind == "day":
                    day(path)
                else:
                    box(path, placeholder=(placeholders or {}).get(path, ""))


def with_own_button(draw: Callable[[], None], what: str, help: str) -> bool:
    """Whether the user has pressed the Own button, which is drawn beside a list."""
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        with st.container():
            draw()
        return st.button("Own", icon=":material/add:", help=help, key=f"own {what}")


def download(label: str, write: Callable[[], bytes], name: str, **options: Any) -> None:
    st.download_button(label, write, f"nodehour-{name}", on_click="ignore", icon=":material/download:", **options)
