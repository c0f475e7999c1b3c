"""Finds the header of a table in a CSV file or a workbook, and gives the rows beneath it as text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from nodehour.catalog.workbook import Workbook, is_workbook
from nodehour.errors import InputError, check_size, quoted
from nodehour.text.saved import saved_text
from nodehour.text.spreadsheet import as_shown

MAX_COLUMNS = 500
MAX_HEADER_ROW = 30
_DELIMITERS = ",;\t|"

Lines = Iterator[tuple[int, list[str]]]  # each row's number, as a spreadsheet counts them, and its cells


class Choices(NamedTuple):
    """What a user chose by hand. `columns` maps a heading to the one that it is read as, or to "" to leave it out."""

    sheet: str | None = None
    columns: Mapping[str, str] = MappingProxyType({})

    def for_heading(self, heading: str) -> str | None:
        """Returns what this heading is to be read as, or None if that was left to the reader."""
        if heading in self.columns:
            return self.columns[heading]
        wanted = heading.casefold().split()
        return next((read_as for each, read_as in self.columns.items() if each.casefold().split() == wanted), None)


NO_CHOICES = Choices()


class HeaderFit(NamedTuple):
    """How well a row would do as the header. The best is the greatest."""

    is_complete: bool  # it names every column that a row needs
    named: int  # how many of its cells are known headings
    is_sure: bool = False  # no other row need be tried


class Grid(NamedTuple):
    """One sheet, or a text file split at one delimiter, with the row that suits best as its header."""

    name: str  # of the file and the sheet, as a message gives it
    lines: Callable[[], Lines]
    delimiter: str = ""
    sheet: str | None = None
    header_number: int = 0
    header: Sequence[str] = ()
    fit: HeaderFit = HeaderFit(False, 0)
    sheets: tuple[str, ...] = ()  # all those of the workbook
    rivals: tuple[str, ...] = ()  # the sheets that would do as well, where none was chosen

    def body(self) -> Lines:
        return islice(self.lines(), self.header_number, None)

    def check(self, file_name: str, choices: Choices, headings: Iterable[str]) -> None:
        """Raises InputError if the sheet is in doubt, or a chosen column is not among `headings`."""
        if self.rivals:
            sheets = ", ".join(map(quoted, (self.sheet, *self.rivals)))
            raise InputError(file_name, f"several sheets hold such a table: {sheets}. Choose a sheet")
        if any(self.header[MAX_COLUMNS:]):
            raise InputError(self.name, f"it has too many columns; accepted: up to {MAX_COLUMNS}")
        present = [heading for heading in headings if heading]
        for heading in choices.columns:
            if not any(each.casefold().split() == heading.casefold().split() for each in present):
                raise InputError(self.name, f"there is no column {quoted(heading)}; it has " + ", ".join(present))

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.name}, row {row}" + (f", column {column}" if column else ""), problem)

    def check_width(self, row: int, cells: Sequence[str], width: int) -> None:
        """Raises InputError where a delimiter has split a cell. In a workbook, cells beside a table are notes."""
        if self.delimiter and any(cells[width:]):
            advice = f"accepted: the header's {width}. Put quotes round a cell that holds {self.delimiter!r}"
            raise self.error(row, "", f"got {len(cells)} cells; {advice}")


FitOf = Callable[[Sequence[str]], HeaderFit]


def find_grid(content: bytes, name: str, sheet: str | None, fit_of: FitOf, most_bytes: int) -> Grid:
    """Returns the sheet or the delimiter, and the header, that fit best. Failing any, the fullest row stands in."""
    check_size(content, name, most_bytes)
    if is_workbook(content):
        return _best_sheet(Workbook(content, name), name, sheet, fit_of)
    if sheet is not None:
        raise InputError(name, f"got the sheet {quoted(sheet)}, but only a workbook has sheets")
    text = decoded(content, name)
    return best_delimiter(name, partial(_text_lines, text, name), fit_of)


def with_advice(problem: str, for_sheet: str, for_column: str) -> str:
    """Returns the message, saying how a choice is made if it ends by asking for one."""
    last = problem.rpartition(". ")[2]
    how = for_sheet if last == "Choose a sheet" else for_column if re.fullmatch("Map it [^,]*", last) else ""
    return f"{problem}, {how}" if how else problem


def decoded(content: bytes, name: str) -> str:
    text = saved_text(content, name).replace("\u200b", "").replace("\u00a0", " ")
    if "\0" in text:
        raise InputError(name, "this is not text; accepted: a CSV file or a workbook")
    if not text.strip():
        raise InputError(name, "got an empty file; accepted: a header row with rows beneath it")
    return text


def best_delimiter(name: str, split_at: Callable[[str], Lines], fit_of: FitOf) -> Grid:
    grids, faults = [], []
    for delimiter in _DELIMITERS:
        grid, fault = _with_header(Grid(name, partial(split_at, delimiter), delimiter), fit_of)
        if grid.fit.is_sure:
            return grid
        grids.append(grid)
        faults += [fault] if fault else []  # below a header, it is met again when the rows are read
    best = max(grids, key=_rank)
    if not best.fit.named and len(faults) == len(_DELIMITERS):
        raise faults[0]
    return best


def csv_lines(text: Iterable[str], name: str, delimiter: str) -> Lines:
    """Returns the rows with their cells as they were written, with any spaces after them."""
    number = 0
    try:
        for number, cells in enumerate(csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True), 1):
            yield number, cells
    except csv.Error as error:
        problem = f"a quote opens here and does not close at the end of its cell, or the cell is too long ({error})"
        raise InputError(f"{name}, row {number + 1}", problem) from None


def is_filler(cells: Sequence[str]) -> bool:
    """Returns whether the row is blank, a line that was drawn with dashes, or a comment."""
    return not "".join(cells).strip("-=: ") or (cells[0].startswith("#") and not any(cells[1:]))


def _text_lines(text: str, name: str, delimiter: str) -> Lines:
    unpadded = re.sub(rf'" ++(?=[{delimiter}\r\n]|\Z)', '"', text)  # columns that were lined up by hand
    for number, cells in csv_lines(io.StringIO(unpadded, newline=""), name, delimiter):
        yield number, list(map(_tidy, cells))


def _tidy(cell: str) -> str:
    """Returns the cell with its accents joined to their letters. That is quadratic, so a long cell is left alone."""
    cell = as_shown(cell.strip())
    return cell if cell.isascii() or len(cell) >= 1_000 else unicodedata.normalize("NFC", cell)


def _best_sheet(book: Workbook, name: str, wanted: str | None, fit_of: FitOf) -> Grid:
    def grid_of(sheet: str) -> tuple[Grid, InputError | None]:
        grid = Grid(f"{name}, sheet {sheet}", lambda: enumerate(book.rows(sheet), 1), sheet=sheet, sheets=book.sheets)
        return _with_header(grid, fit_of)

    sheets = book.visible_sheets or book.sheets
    if wanted is not None:
        sheets = tuple(each for each in book.sheets if each.strip().casefold() == wanted.strip().casefold())[:1]
    if not sheets:
        accepted = ", ".join(map(quoted, book.sheets)) or "a workbook with a sheet of cells"
        raise InputError(name, f"it has no sheet{f' {quoted(wanted)}' if wanted else ''}; accepted: {accepted}")
    tried = list(map(grid_of, sheets))
    if complete := [grid for grid, _ in tried if grid.fit.is_complete]:
        return complete[0]._replace(rivals=tuple(str(grid.sheet) for grid in complete[1:]))
    if fault := next((fault for _, fault in tried if fault), None):
        raise fault
    return max((grid for grid, _ in tried), key=_rank)


def _with_header(grid: Grid, fit_of: FitOf) -> tuple[Grid, InputError | None]:
    try:
        for number, cells in islice(grid.lines(), MAX_HEADER_ROW):
            tried = grid._replace(header_number=number, header=cells, fit=fit_of(cells[:MAX_COLUMNS]))
            if tried.fit.is_sure:
                return tried, None
            grid = max(grid, tried, key=_rank)
    except InputError as fault:
        return grid, fault
    return grid, None


def _rank(grid: Grid) -> tuple[HeaderFit, int]:
    return grid.fit, 0 if grid.fit.named else sum(map(bool, grid.header))
