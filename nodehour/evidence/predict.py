"""Predicts the runs in a table that has the columns of a shipped table."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import BaseModel, create_model

from nodehour.catalog.cells import column_name
from nodehour.catalog.columns import unread_note
from nodehour.catalog.fitted import fitted_speed
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.catalog.table import Table, find_table, header_fit, open_table, survey_table
from nodehour.errors import InputError
from nodehour.evidence.study import AnyStudy, studies
from nodehour.text.spreadsheet import without_formulas

_PARTS = ("predicted", "low", "high")


def predict_runs(content: bytes, name: str, choices: Choices = NO_CHOICES) -> str:
    """Returns the rows as given, with `predicted_X`, `low_X` and `high_X` for each measure X, or a `reason`."""
    study = _study_for(content, name, choices)
    table = open_table(content, name, study.settings, choices)
    added = _added_columns(study)
    kept = [column for column in table.columns if column not in added]
    printed = io.StringIO()
    writer = csv.writer(printed, lineterminator="\n")
    writer.writerow([*(column_name(table.headings[column]) for column in kept), *added])
    for record, answers in zip(table.records, _answers(study, table), strict=True):
        cells = [*(record.cells.get(column, "") for column in kept), *(answers.get(column, "") for column in added)]
        writer.writerow([without_formulas(cell.replace("\r", "")) for cell in cells])
    return printed.getvalue()


def unread_in_runs(content: bytes, name: str, choices: Choices = NO_CHOICES) -> list[str]:
    """Returns a line that names the unread columns, other than those that no prediction may read."""
    study = _study_for(content, name, choices)
    never_read = {*_added_columns(study), *study.rows[0], *(study.base or study).rows[0], "source", "note", "doubt"}
    return unread_note(name, survey_table(content, name, study.settings, choices).columns, never_read)


def _added_columns(study: AnyStudy) -> list[str]:
    return [*(f"{part}_{measure.column}" for measure in study.measures for part in _PARTS), "reason"]


def _study_for(content: bytes, name: str, choices: Choices) -> AnyStudy:
    """Returns the study with the most of its settings among the file's columns. It also reads its base's."""
    grid = find_table(content, name, _any_run(), choices)
    bases = [study.base for study in studies().values()]
    return max(
        (study for study in studies().values() if study not in bases),
        key=lambda study: header_fit(study.settings, choices, grid.header).named,
    )


@cache
def _any_run() -> type[BaseModel]:
    """Returns a row type with every study's columns. It is made once, since the table reader remembers each type."""
    known: dict[str, Any] = {column: (str, "") for each in studies().values() for column in each.settings.model_fields}
    return create_model("AnyRun", **known)


def _answers(study: AnyStudy, table: Table[Any]) -> Iterator[dict[str, str]]:
    fitted = fitted_speed(study.name)
    base = fitted_speed(study.base.name) if study.base else fitted
    spread = study.spread_given(study.runs)
    for record in table.records:
        try:
            case = study.prepare(table.typed(record))
        except InputError as refusal:
            yield {"reason": str(refusal)}
            continue
        widening, ranges = spread(case), (base if study.needs_only_base(case) else fitted).ranges
        yield {
            f"{part}_{column}": f"{figure:.6g}"
            for column, predicted in study.predict(case, base.constants | fitted.constants).items()
            for part, figure in zip(_PARTS, (predicted, *ranges[column].around(predicted, widening)), strict=True)
        }
