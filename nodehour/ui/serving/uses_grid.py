"""The serving workloads as an editable grid, a row for each use."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.stated import Stated, with_examples
from nodehour.draft.stated_workloads import servings_in
from nodehour.draft.uses_table import GridEdits, edit_grid
from nodehour.imports.uses.headings import TITLES
from nodehour.imports.uses.rows import Cells, cells_of, choice_cells
from nodehour.ui.kit import binding
from nodehour.ui.kit.markup import note

# A short title, a width in pixels and a line of help.
_COLUMNS = {
    "name": ("Name", 190, "A new row joins the deal once it has a name and a demand."),
    "preset": ("Kind", 88, "Typical lengths, targets and daily use, for the cells that are blank."),
    "people": ("People", 78, "People with access."),
    "requests_per_person": ("Each/day", 92, "Requests per person per day, over all the people."),
    "requests_in_total": ("All/day", 80, "Requests per day in total."),
    "users_at_once": ("At once", 85, "Requests being answered at the same moment."),
    "requests_per_s": ("Per second", 105, "Requests per second at the busiest time."),
    "documents_per_night": ("Docs/night", 104, "Documents per night, for batch work."),
    "prompt_tokens": ("Prompt", 82, "The mean prompt in tokens, such as 8k."),
    "output_tokens": ("Output", 80, "The mean reply in tokens."),
    "longest_context_tokens": ("Longest", 86, "The longest request's prompt and output, in tokens."),
    "hours": ("Hours", 90, "Such as 9-17, 22:00-06:00 or 24x7."),
    "model": ("Model", 112, "A name such as Llama 3.3 70B, or a size such as 70B."),
    "target": ("Target", 170, "The first token and each user's speed, such as: under 2 s, 20 tokens/s, p95."),
    "chip": ("Chip", 82, "The GPU on offer."),
    "weights": ("Weights", 86, "The checkpoint's own precision, if blank."),
    "redundancy": ("N+1", 70, "What it must be able to lose, and still be served."),
}
_SHOWN_IF_STATED = ("users_at_once", "requests_per_s", "longest_context_tokens")
_SHOWN_IF_UNLIKE = ("chip", "weights", "redundancy")  # the lists above the grid show what all the uses have
_CHOICES = ("preset", "weights", "redundancy")
_ROWS_IN_VIEW = 12


@dataclass
class _Grid:
    """The deal as the grid was first given it. Its edits pile up against this, so the cursor stays where it is."""

    key: str = ""
    restarts: int = 0
    stated: Stated = field(default_factory=dict)
    rows: Sequence[Cells] = ()
    problems: Sequence[str] = ()


def uses_grid(draft: Draft) -> None:
    grid: _Grid = st.session_state.setdefault("uses grid", _Grid())

    def apply(state: Mapping[str, Any]) -> None:
        edited = {int(place): _typed(cells) for place, cells in state["edited_rows"].items()}
        edits = GridEdits(edited, list(map(_typed, state["added_rows"])), state["deleted_rows"])
        grid.problems = edit_grid(draft, grid.stated, edits)
        # A fresh grid would drop a bad cell, which waits to be mended.
        grid.restarts += not grid.problems and _is_stale(grid.rows, edits, _rows(draft))

    bound = binding.bind(f"uses/{grid.restarts}", lambda: draft.stated, apply)
    if grid.key != bound["key"] or grid.key not in st.session_state:
        grid.key, grid.stated, grid.rows, grid.problems = bound["key"], draft.stated, _rows(draft), ()
    columns = [name for name in _COLUMNS if _is_shown(name, {row[name] for row in grid.rows})]
    defaults = {"preset": "Chat", **{name: grid.rows[-1][name] for name in ("model", *_SHOWN_IF_UNLIKE)}}
    st.data_editor(
        [{name: row[name] for name in columns} for row in grid.rows],
        column_config={name: _column(name, defaults.get(name) or None) for name in columns},
        num_rows="dynamic",
        hide_index=True,
        height="content" if len(grid.rows) < _ROWS_IN_VIEW else 460,
        placeholder="",
        **bound,
    )
    for problem in grid.problems:
        note(f"Not taken: {problem.rstrip('.')}{'' if problem.endswith('?') else '.'}", "error")


def _is_shown(column: str, cells: Collection[str]) -> bool:
    return len(cells) > 1 if column in _SHOWN_IF_UNLIKE else column not in _SHOWN_IF_STATED or any(cells)


def _rows(draft: Draft) -> list[dict[str, str]]:
    return [cells_of(each, draft.catalog) for each in servings_in(with_examples(draft.stated, ["serving"]))]


def _typed(cells: Mapping[str, Any]) -> Cells:
    return {column: cell or "" for column, cell in cells.items() if column in TITLES}


def _is_stale(drawn: Sequence[Cells], edits: GridEdits, now: Sequence[Cells]) -> bool:
    """Returns whether the grid shows a figure that an edit to another cell has changed."""
    kept = [(row, edits.edited.get(place, {})) for place, row in enumerate(drawn) if place not in edits.deleted]
    return any(
        cell and cell != row_now[column] and column not in typed
        for (row, typed), row_now in zip(kept, now, strict=False)
        for column, cell in row.items()
    )


def _column(name: str, default: str | None) -> Any:
    title, width, help = _COLUMNS[name]
    options: dict[str, Any] = {"width": width, "help": help, "default": default, "pinned": name == "name"}
    if name in _CHOICES:
        return st.column_config.SelectboxColumn(title, options=list(choice_cells(name).values()), **options)
    # A column of numbers would refuse "8k" and misread "2,000".
    return st.column_config.TextColumn(title, max_chars=200, **options)
