"""The review of an uploaded table: which sheet, how each column is read, and what the user changes in that."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import streamlit as st
from streamlit.typing import UploadedFile

from nodehour.catalog.columns import Column, Survey
from nodehour.catalog.grid import Choices
from nodehour.errors import InputError
from nodehour.ui.kit import binding, markup
from nodehour.ui.kit.markup import note, tag

Read = TypeVar("Read")

TABLE_TYPES = ("csv", "tsv", "txt", "xlsx", "xlsm", "xlsb", "xls", "ods")
_AS_FOUND, _LEFT_OUT = "As it was found", "Leave it out"
_REMEMBERED = 32


def upload_box(
    label: str, types: Sequence[str], most_bytes: int, review: Callable[..., None], many: bool = False
) -> None:
    """Draws an uploader. Its files go to `review` in a dialog, with a function that closes it. Closing drops them."""
    serial = st.session_state.setdefault(f"uploads/{label}", 0)
    files: Any = st.file_uploader(
        label, types, accept_multiple_files=many, key=f"upload/{label}/{serial}", max_upload_size=most_bytes // 10**6
    )

    def empty() -> None:
        st.session_state[f"uploads/{label}"] = serial + 1

    if files:
        st.dialog(label, width="medium", on_dismiss=binding.as_edit(empty))(review)(files, empty)


def reviewed(
    upload: UploadedFile,
    survey: Callable[[bytes, str, Choices], Survey | None],
    read: Callable[[bytes, str, Choices], Read],
    depends_on: Hashable = None,
) -> Read | None:
    """Returns what the file holds, or None while it is refused. It draws the review, and the caller applies the result.

    `survey` gives None for a file that is no table. `depends_on` is whatever else the two functions' answers follow.
    """
    key = f"review/{upload.file_id}"
    sheet: str | None = st.session_state.get(f"{key}/sheet")
    columns: dict[str, str] = st.session_state.setdefault(f"{key}/columns/{sheet}", {})
    state = (key, sheet, *columns.items(), depends_on)
    found, problem = _remembered(
        (*state, "survey"), lambda: survey(upload.getvalue(), upload.name, Choices(sheet, columns))
    )
    if found:
        if len(found.sheets) > 1:
            st.selectbox(
                "Sheet",
                found.sheets,
                found.sheets.index(found.sheet),
                key=f"{key}/chosen sheet",
                on_change=_take_sheet,
                args=(key,),
            )
        markup.show_table(("Column", "Holds", "Read as"), map(_cells, found.columns), "tall")
        _change_a_column(found, columns, f"{key}/{sheet}")
    result = None
    if not problem:
        choices = Choices(found and found.sheet, columns)
        result, problem = _remembered((*state, "read"), lambda: read(upload.getvalue(), upload.name, choices))
    if problem:
        note(f"Nothing was taken. {problem.rstrip('.')}{'' if problem.endswith('?') else '.'}", "error")
    return result


def _take_sheet(key: str) -> None:
    st.session_state[f"{key}/sheet"] = st.session_state[f"{key}/chosen sheet"]


def _remembered(key: Hashable, work: Callable[[], Read]) -> tuple[Read | None, str]:
    """Returns the result, or the problem that was raised. A large file takes seconds, so each choice is read once."""
    results: dict[Hashable, tuple[Any, str]] = st.session_state.setdefault("reviews", {})
    if key not in results:
        if len(results) >= _REMEMBERED:
            del results[next(iter(results))]
        try:
            with st.spinner("Reading the file"):
                results[key] = (work(), "")
        except InputError as error:
            results[key] = (None, str(error))
    return results[key]


def _cells(column: Column) -> Sequence[str]:
    if column.needs_a_choice:
        reading: str = tag("strong", f"Not read, {column.doubt or 'and it may change a price'}")
    else:
        reading = column.read_as or tag("span", "Left out" if column.is_left_out else "Not read", css="quiet")
    examples = ", ".join(column.examples)
    return column.heading, tag("span", examples[:48] + "…" * (len(examples) > 48), css="quiet"), reading


def _change_a_column(survey: Survey, chosen: dict[str, str], key: str) -> None:
    headings = list(dict.fromkeys(column.heading for column in survey.columns))
    in_doubt = next((column.heading for column in survey.columns if column.needs_a_choice), None)
    grid = st.grid(2, min_column_width=190, gap=("xsmall", "small"))
    # The key names the column in doubt, so that the box moves on to the next one once this is settled.
    start = headings.index(in_doubt) if in_doubt else None
    heading = grid.selectbox("Change a column", headings, start, key=f"{key}/column/{in_doubt}", placeholder="None")
    if heading is None:
        return
    now = chosen.get(heading)
    options = list(dict.fromkeys([_AS_FOUND, _LEFT_OUT, *survey.targets, *filter(None, [now])]))
    box = f"{key}/read as/{heading}"

    def choose() -> None:
        if (picked := st.session_state[box]) in (_AS_FOUND, None):
            chosen.pop(heading, None)
        else:
            chosen[heading] = "" if picked == _LEFT_OUT else picked

    start = 0 if now is None else options.index(now or _LEFT_OUT)
    grid.selectbox("Read it as", options, start, key=box, on_change=choose, accept_new_options=True)
