"""CSV files whose text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

Cell = str | float | None

# Where a spreadsheet would start a formula: at the start of a cell, or after a semicolon where that splits columns.
# A signed number is no formula.
_FORMULA_START = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])(?!-[\d.,]*\d$)")


# A whole number of up to eleven digits is shown as it is written. Any other number, a date or a time is rewritten.
_REWRITTEN = re.compile(
    r"(?![1-9]\d{0,10}$)(?:\d[\d.,:/ -]*(?:e[+-]?\d+|%)?|\.\d+|true|false"
    r"|(?:\d\d?[ /-]?)?(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:[ /-]?\d{1,4})?)",
    re.IGNORECASE | re.ASCII,
)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')


class Code(str):
    """An order code. A spreadsheet must not take it for a number or a date, as it would 00123456 or 7E12."""


def as_shown(cell: str) -> str:
    """Returns the text that a spreadsheet shows for a CSV cell, which is 00123456 for `="00123456"`."""
    return kept[1] if cell[:1] == "=" and (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell


def without_formulas(cell: str) -> str:
    return _FORMULA_START.sub(r"\1'", cell)


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """Returns the file, with the byte-order mark that makes Excel read UTF-8 and with text that stays text."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([*map(_cell, row), *[""] * (len(columns) - len(row))] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _cell(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, Code) and _REWRITTEN.fullmatch(cell):
        return f'="{cell}"'  # CSV has no other way to mark a cell as text
    # Excel keeps 15 digits; more would only show floating-point dust.
    return without_formulas(cell) if isinstance(cell, str) else f"{cell:.15g}"
