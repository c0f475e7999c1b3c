"""Reads the sheets of an Excel or OpenDocument workbook as rows of text."""

import io
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from nodehour.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_CELLS = 5_000_000
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class NumberCell(str):
    """The text of a cell that the workbook stores as a number, so its point is surely a decimal point."""


def is_workbook(content: bytes) -> bool:
    return content.startswith(_SIGNATURES)


class Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        import python_calamine as calamine  # sizing seldom needs it

        self._name, self._errors = name, (calamine.CalamineError, OSError, ValueError, OverflowError)
        try:
            self._book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        except self._errors as error:
            problem = f"this workbook cannot be read ({error}); accepted: .xlsx, .xls or .ods without a password"
            raise InputError(name, problem) from None
        tables = [sheet for sheet in self._book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        self.sheets = tuple(sheet.name for sheet in tables)
        self.visible_sheets = tuple(each.name for each in tables if each.visible == calamine.SheetVisibleEnum.Visible)
        self._loaded: dict[str, tuple[Any, list[Any]]] = {}

    def rows(self, sheet: str) -> Iterator[list[str]]:
        """Returns the sheet's rows from row 1 on. A cell that is merged downward stands in each of its rows."""
        loaded, merges = self._loaded.get(sheet) or self._loaded.setdefault(sheet, self._load(sheet))
        if loaded.end is None:
            return
        rows = loaded.to_python(skip_empty_area=False, preserve_errors=True)
        for (top, left), (bottom, _) in merges:
            if top < len(rows) and left < len(rows[top]):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left]
        for row in rows:
            yield list(map(_text, row))

    def _load(self, sheet: str) -> tuple[Any, list[Any]]:
        from python_calamine import MergedCellsNotSupported

        place = f"{self._name}, sheet {sheet}"
        try:
            try:
                loaded = self._book.get_sheet_by_name(sheet, load_merged_cells=True)
                merges = loaded.merged_cell_ranges
            except MergedCellsNotSupported:  # in OpenDocument
                loaded, merges = self._book.get_sheet_by_name(sheet, load_merged_cells=False), None
        except self._errors as error:
            raise InputError(place, f"it cannot be read ({error})") from None
        if loaded.end and (loaded.end[0] + 1) * (loaded.end[1] + 1) > MAX_CELLS:
            raise InputError(place, f"it has too many cells; accepted: up to {MAX_CELLS:,}, from A1 to the last in use")
        return loaded, merges or []


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("\u200b", "").replace("\u00a0", " ").strip()
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, int | float):
        return NumberCell(f"{cell:.16g}" if cell % 1 == 0 else f"{cell:.15g}")
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    if isinstance(cell, date | time):
        return cell.isoformat()
    return str(getattr(cell, "value", cell))  # an error such as #REF!, or a length of time
