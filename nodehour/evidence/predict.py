"""Predicts the runs in a CSV file that has the columns of a shipped table."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import BaseModel, create_model

from nodehour.catalog.fitted import fitted_speed
from nodehour.catalog.table import Table, open_table
from nodehour.errors import InputError
from nodehour.evidence.study import AnyStudy, studies
from nodehour.text.spreadsheet import without_formulas

_PARTS = ("predicted", "low", "high")


def predict_runs(content: bytes, name: str) -> str:
    """The rows as given, with `predicted_X`, `low_X` and `high_X` for each measure X, and `reason` where none is."""
    study = _study_for(content, name)
    table = open_table(content, name, study.settings)
    added = [*(f"{part}_{measure.column}" for measure in study.measures for part in _PARTS), "reason"]
    kept = [column for column in table.columns if column not in added]
    printed = io.StringIO()
    writer = csv.writer(printed, lineterminator="\n")
    writer.writerow([*kept, *added])
    for record, answers in zip(table.records, _answers(study, table), strict=True):
        cells = [*(record.cells.get(column, "") for column in kept), *(answers.get(column, "") for column in added)]
        writer.writerow([without_formulas(cell.replace("\r", "")) for cell in cells])
    return printed.getvalue()


def _study_for(content: bytes, name: str) -> AnyStudy:
    """The study with the most of its settings among the file's columns."""
    columns = set(open_table(content, name, _any_run()).columns)
    return max(studies().values(), key=lambda study: len(columns & set(study.settings.model_fields)))


@cache
def _any_run() -> type[BaseModel]:
    """Made once, because the table reader remembers every row type that it is given."""
    known: dict[str, Any] = {column: (str, "") for each in studies().values() for column in each.settings.model_fields}
    return create_model("AnyRun", **known)


def _answers(study: AnyStudy, table: Table[Any]) -> Iterator[dict[str, str]]:
    fitted = fitted_speed(study.name)
    spread = study.spread_given(study.runs)
    for record in table.records:
        try:
            case = study.prepare(table.typed(record))
        except InputError as refusal:
            yield {"reason": str(refusal)}
            continue
        widening = spread(case)
        yield {
            f"{part}_{column}": f"{figure:.6g}"
            for column, predicted in study.predict(case, fitted.constants).items()
            for part, figure in zip(
                _PARTS, (predicted, *fitted.ranges[column].around(predicted, widening)), strict=True
            )
        }
