"""Changes to the serving workloads that are made as a table: typed into its cells, or uploaded whole."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.draft.editing import Draft
from nodehour.draft.stated import Stated, with_examples
from nodehour.draft.stated_workloads import serving_ids, servings_in, with_inputs, without_workload
from nodehour.errors import InputError
from nodehour.imports.uses.demand import DEMAND_COLUMNS, Workload
from nodehour.imports.uses.headings import TITLES
from nodehour.imports.uses.rows import Cells, with_cells
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.servings import MAX_WORKLOADS, check_name

# A new row has these from the others, or it could not share their replicas.
_OF_THE_RESERVATION, _OF_THE_HARDWARE = ("term", "start"), ("chip", "weights", "redundancy", "confidence")

_SHARING = {"share_replicas": True, "share_machines": True}  # or each small use would buy a server of its own


class GridEdits(NamedTuple):
    """All that was typed since the grid was drawn. Rows go by the place that they had then."""

    edited: Mapping[int, Cells] = {}
    added: Sequence[Cells] = ()
    deleted: Sequence[int] = ()


def with_table(
    stated: Stated, workloads: Sequence[Workload], defaults: Workload, encoding: Mapping[str, Any]
) -> Stated:
    """Returns the scenario with these serving workloads in place of its own. `defaults` fill what a row leaves out.

    The models in `encoding` replace only those of their own tasks.
    """
    old = servings_in(stated)
    shares = _SHARING | {name: stated[name] for name in stated.keys() & {"share_machines"}}
    for place in reversed(range(1, len(old))):
        stated = without_workload(stated, place)
    common = {**(_taken_from(old[0], _OF_THE_RESERVATION) if old else {}), **defaults}
    table: Stated = {"serving": [{**common, **each} for each in workloads]}
    if encoding:
        table["encoding"] = {**stated.get("encoding", {}), **encoding}
    return with_examples(stated, ["serving"]) | table | (shares if len(workloads) > 1 else {})


def use_table(draft: Draft, workloads: Sequence[Workload], defaults: Workload, encoding: Mapping[str, Any]) -> None:
    """Makes an uploaded table the deal's serving workloads, in one step that can be undone."""
    replaced = "" if draft.is_example("serving") else "The table replaced the serving workloads."
    draft.restate(with_table(draft.stated, workloads, defaults, encoding), replaced)


def of_every_use(draft: Draft, name: str) -> str | None:
    """Returns the value that all the uses have for this input: "" where they have none, and None where they differ."""
    values = {getattr(each, name) or "" for each in draft.shown.servings}
    first, *others = {draft.catalog.chip(each, name).id for each in values} if name == "chip" else values
    return None if others else first


def set_for_every_use(draft: Draft, name: str, value: str) -> None:
    """Gives every use this value, in one step. "" unsets the input."""
    stated = with_examples(draft.stated, ["serving"])
    servings = [with_changes(each, {name: value or None}) for each in servings_in(stated)]
    draft.restate({**stated, "serving": servings}, in_view=draft.servings.index(draft.in_view))


def edit_grid(draft: Draft, before: Stated, edits: GridEdits) -> list[str]:
    """Returns a sentence for each cell that was not taken. Every other edit is made to `before`, as one step."""
    editing = _Editing(with_examples(before, ["serving"]), draft.catalog)
    stated = editing.with_edits(edits)
    try:
        draft.restate(stated, in_view=editing.place_of(draft.in_view.name))
    except InputError as error:
        place = next((int(step) for step in error.field.split(".") if step.isdecimal()), 0)
        editing.problems.append(f"{serving_ids(stated)[place].title}, {error.field}: {error.problem}")
    return editing.problems


def _taken_from(workload: Workload, names: Sequence[str]) -> Workload:
    return {name: workload[name] for name in names if name in workload}


class _Editing:
    def __init__(self, stated: Stated, catalog: Catalog) -> None:
        self.stated, self.catalog = stated, catalog
        self.problems: list[str] = []

    def with_edits(self, edits: GridEdits) -> Stated:
        rows = servings_in(self.stated)
        kept = [place for place in range(len(rows)) if place not in edits.deleted]
        for place in sorted(edits.deleted, reverse=True)[: len(rows) - 1]:
            self.stated = without_workload(self.stated, place)
        for place, was in enumerate(kept):
            if was in edits.edited:
                self._edit(place, edits.edited[was])
        servings = servings_in(self.stated)[: len(kept)]
        for number, cells in enumerate(edits.added, len(kept) + 1):
            servings += self._added(
                cells, number, servings, _taken_from(rows[-1], (*_OF_THE_RESERVATION, *_OF_THE_HARDWARE))
            )
        if not servings:
            self.problems.append("The table needs one row at least. To drop the last, remove serving in the menu")
            return self.stated
        starts_sharing = _SHARING if len(rows) == 1 < len(servings) else {}
        self.stated = {**starts_sharing, **self.stated, "serving": servings}
        return self.stated

    def place_of(self, name: str) -> int:
        return next((place for place, id in enumerate(serving_ids(self.stated)) if id.name == name), 0)

    def _edit(self, place: int, cells: Cells) -> None:
        servings, title = servings_in(self.stated), serving_ids(self.stated)[place].title
        others = {column: cell for column, cell in cells.items() if column != "name"}
        servings[place] = self._with_good_cells(servings[place], others, title)
        self.stated = {**self.stated, "serving": servings if len(servings) > 1 else servings[0]}
        if "name" in cells:
            try:
                self.stated = with_inputs(self.stated, {"serving.name": cells["name"].strip() or None}, place)
            except InputError as error:
                self._refuse(title, error)

    def _added(self, cells: Cells, number: int, above: Sequence[Workload], start: Workload) -> list[Workload]:
        title = " ".join(cells.get("name", "").split())
        has_demand = any(map(cells.get, DEMAND_COLUMNS))
        if not (title or has_demand):
            return []  # it has only just been added
        try:
            if len(above) == MAX_WORKLOADS:
                raise InputError("name", f"a table holds up to {MAX_WORKLOADS} uses")
            if not title:
                raise InputError("name", "the row joins the deal once it has one")
            if not has_demand:  # it would add two nodes, as a starting shape
                raise InputError("people", "the row joins the deal once it has people, requests or documents")
            check_name(title, [each.get("name") for each in above], "workload")
            row = with_cells(start, {"name": title, "model": cells.get("model", "")}, self.catalog)
        except InputError as error:
            self._refuse(title or f"Row {number}", error)
            return []
        return [self._with_good_cells(row, {column: cell for column, cell in cells.items() if cell}, title)]

    def _with_good_cells(self, workload: Workload, cells: Cells, title: str) -> Workload:
        while cells:
            try:
                return with_cells(workload, cells, self.catalog)
            except InputError as error:
                self._refuse(title, error)
                is_one_cell = error.field in cells
                cells = {column: cell for column, cell in cells.items() if is_one_cell and column != error.field}
        return workload

    def _refuse(self, title: str, error: InputError) -> None:
        column = error.field.rpartition(".")[2]
        self.problems.append(f"{title}, {TITLES.get(column, column)}: {error.problem}")
