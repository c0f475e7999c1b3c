"""CSV files whose text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

Cell = str | float | None

# Where a spreadsheet would start a formula: at the start of a cell, or after a semicolon where that splits columns.
# A signed number is no formula.
_FORMULA_START = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])(?!-[\d.,]*\d$)")


def without_formulas(cell: str) -> str:
    return _FORMULA_START.sub(r"\1'", cell)


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """With the byte-order mark that makes Excel read UTF-8, and with text that stays text."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([*map(_cell, row), *[""] * (len(columns) - len(row))] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _cell(cell: Cell) -> str:
    if cell is None:
        return ""
    # Excel keeps 15 digits; more would only show floating-point dust.
    return without_formulas(cell) if isinstance(cell, str) else f"{cell:.15g}"
