"""Between a row's cells and a serving workload as it is stated. A cell changes only the inputs that it stands for."""

import re
from collections.abc import Mapping

from nodehour.catalog import Catalog
from nodehour.catalog.cells import is_known, kinds_of
from nodehour.errors import InputError, quoted
from nodehour.imports.uses.demand import DEMAND_COLUMNS, FIELD_OF, Workload, requests_per_person, with_demand
from nodehour.imports.uses.headings import UseColumns
from nodehour.imports.uses.models import model_cell, model_inputs, why_no_model
from nodehour.imports.uses.phrases import hours_in, read_figure, read_target
from nodehour.scenario.fields import field_spec
from nodehour.scenario.messages import validated
from nodehour.scenario.presets import Usage
from nodehour.scenario.serving import Serving
from nodehour.scenario.spelling import choice_spellings, spelling_key
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.text import units
from nodehour.text.numerals import Mark

Cells = Mapping[str, str]  # by the name of their column

_OF_TARGET = ("response", "first_token_s", "user_tokens_per_s", "percentile")
_COLUMNS_OF = {
    **{field: (column,) for column, field in FIELD_OF.items()},
    **dict.fromkeys(Usage._fields, ("requests_per_person", "requests_in_total", "people")),
    **dict.fromkeys(_OF_TARGET, ("first_token_s", "target")),
    **dict.fromkeys(MODEL_FIELDS, ("model",)),
}
_OTHER_WORDS = {
    "preset": {
        "rag": "rag|retrieval.*|(?:document|knowledge) (?:q&a|search)",
        "chat": "chat ?bot|chat assistant|conversational",
        "completion": "autocomplete",
        "batch": "batch .*|offline",
    },
    "redundancy": {"server": r"n ?\+ ?1|yes|y|required|ha", "none": "n|no|not required"},
    "weights": {"bf16": "fp16|16.?bit"},
}
_SHORT_LABELS = {"rag": "RAG", "completion": "Completion"}
_TO_BE_SETTLED = ("tbd", "tbc", "tba", "?", "unknown")


def is_filled(cell: str) -> bool:
    return is_known(cell.strip()) and cell.strip().lower() not in _TO_BE_SETTLED


def with_cells(workload: Workload, cells: Cells, catalog: Catalog, mark: Mark | None = ".") -> Workload:
    """Returns the workload with these cells in it. An empty one unsets its inputs. An InputError names its column."""
    changes: Workload = {}
    for column in filter(cells.__contains__, UseColumns.model_fields):
        try:
            changes |= _inputs_of(column, cells[column], catalog, mark)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(column, f"got {quoted(cells[column])}; {error}") from None
    demand = {column: changes.pop(column) for column in DEMAND_COLUMNS if column in changes}
    changed = {name: value for name, value in (with_demand(workload, demand) | changes).items() if value is not None}
    try:
        # A row whose model is still to be chosen is checked with any model.
        validated(Serving, changed if changed.keys() & MODEL_FIELDS else changed | {"parameters": 1e9})
    except InputError as error:
        columns = (error.field, *_COLUMNS_OF.get(error.field, ()))
        raise InputError(next(filter(cells.__contains__, columns), error.field), error.problem) from None
    return changed


def choice_in(column: str, cell: str) -> str | None:
    """Returns the choice that a cell names, or None."""
    others = (name for name, words in _OTHER_WORDS[column].items() if re.fullmatch(words, cell.lower()))
    return choice_spellings(Serving, column).get(spelling_key(cell)) or next(others, None)


def choice_cells(column: str) -> dict[str, str]:
    """Returns the cell for each of a column's choices."""
    return {name: _SHORT_LABELS.get(name, label) for name, label in field_spec(Serving, column).choices.items()}


def _inputs_of(column: str, cell: str, catalog: Catalog, mark: Mark | None) -> Workload:
    if column == "name":
        return {column: " ".join(cell.split()) or None}
    if column == "model":
        if (found := model_inputs(cell, catalog)) is None:
            raise InputError(column, why_no_model(cell.strip(), catalog))
        return dict.fromkeys(MODEL_FIELDS) | found
    if column == "target":
        return dict.fromkeys(_OF_TARGET) | (read_target(cell, mark) if is_filled(cell) else {})
    if not is_filled(cell):
        return {column: None}
    if column == "first_token_s":
        return read_target(cell, mark)
    if column == "user_tokens_per_s" and re.search("[a-z]", cell.lower()):
        return read_target(cell, mark)
    if column == "hours":
        return {column: hours_in(cell)}
    if column == "chip":
        return {column: catalog.chip(cell.strip(), column).id}
    if column in _OTHER_WORDS:
        if (choice := choice_in(column, cell.strip())) is None:
            raise ValueError("accepted: " + ", ".join(field_spec(Serving, column).choices.values()))
        return {column: choice}
    is_count = kinds_of(UseColumns)[column] == "whole"
    figure = read_figure(cell, mark, is_count=is_count)
    if column in DEMAND_COLUMNS and figure <= 0:
        if figure:
            raise ValueError("accepted: a number above 0")
        return {column: None}  # a 0 stands where a column is not for this row
    return {column: round(figure) if figure % 1 == 0 or (is_count and column.endswith("_tokens")) else figure}


def cells_of(workload: Workload, catalog: Catalog) -> dict[str, str]:
    """Returns the row that shows a workload. What is not stated is blank, and the targets share one cell."""
    figures = {column: workload.get(FIELD_OF.get(column, column)) for column in UseColumns.model_fields}
    if each := requests_per_person(workload):
        figures |= {"requests_per_person": each, "requests_in_total": each * workload["staff"]}
    cells = {
        column: units.figure(value) if isinstance(value, int | float) else value or ""
        for column, value in figures.items()
        if column not in _OF_TARGET
    }
    for column in filter(workload.__contains__, _OTHER_WORDS):
        cells[column] = choice_cells(column)[workload[column]]
    cells["chip"] = catalog.chip(workload.get("chip", field_spec(Serving, "chip").default), "chip").name
    return cells | {"model": _model_cell(workload, catalog), "target": _target_cell(workload)}


def _model_cell(workload: Workload, catalog: Catalog) -> str:
    if "model" in workload:
        return model_cell(catalog.model(workload["model"], "model").id, catalog)
    return units.compact(workload["parameters"]) if "parameters" in workload else "Your config"


def _target_cell(workload: Workload) -> str:
    response, first_token_s, speed, percentile = map(workload.get, _OF_TARGET)
    parts = (
        response and (response != "any" or not (first_token_s or speed)) and response.replace("any", "none").title(),
        first_token_s and f"<{units.figure(first_token_s)} s",
        speed and f"{units.figure(speed)} tokens/s",
        percentile != "mean" and percentile,
    )
    return ", ".join(part for part in parts if isinstance(part, str))
