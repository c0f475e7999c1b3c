"""A comparison as CSV: a column for each scenario, the answers first."""

from collections.abc import Iterator, Sequence
from datetime import date

from nodehour.explore.comparison import Comparison
from nodehour.result.summary import notice
from nodehour.text.spreadsheet import csv_bytes, without_formulas


def comparison_csv(comparison: Comparison, catalogue_date: date) -> bytes:
    columns = ("Part", "Section", "Item", *map(without_formulas, comparison.names))
    return csv_bytes(columns, _rows(comparison, catalogue_date))


def _rows(comparison: Comparison, catalogue_date: date) -> Iterator[Sequence[str]]:
    parts = {"Answer": comparison.answers, "Input that differs": comparison.differing, "Same input": comparison.shared}
    for part, rows in parts.items():
        yield from ((part, row.group, row.label, *map(str, row.cells)) for row in rows)
    yield "Notice", "", notice(catalogue_date)
