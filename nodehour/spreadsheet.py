"""Text that stays text when a spreadsheet opens a CSV file."""

import re

# Where a spreadsheet would start a formula: at the start of a cell, or after a semicolon where that splits columns.
# A signed number is no formula.
_FORMULA_START = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])(?!-[\d.,]*\d$)")


def without_formulas(cell: str) -> str:
    return _FORMULA_START.sub(r"\1'", cell)
