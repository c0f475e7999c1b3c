"""The one reader of CSV files: those in data/, and users' own as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from nodehour.catalog.cells import (
    Habits,
    Kind,
    chosen,
    column_name,
    heading,
    is_declared,
    is_known,
    kinds_of,
    repeats_units,
    sums_up,
    with_sign,
)
from nodehour.catalog.paths import DATA
from nodehour.errors import InputError, check_size, quoted
from nodehour.scenario.fields import Inputs, field_spec
from nodehour.text.numerals import split_currency
from nodehour.text.saved import saved_text

Row = TypeVar("Row", bound=BaseModel)

MAX_BYTES = 5_000_000
MAX_ROWS = 20_000
MAX_COLUMNS = 500
MAX_HEADER_ROW = 30
_DELIMITERS = ",;\t|"
_SURELY_A_HEADER = 5  # known columns, if they are also most of those known


class Record(NamedTuple):
    """One row as it was written. `cells` is keyed by column name, in lower case with underscores."""

    number: int  # as a spreadsheet counts rows
    cells: Mapping[str, str]


@dataclass(frozen=True)
class Table(Generic[Row]):
    """A file whose header has been found. Rows are typed one at a time, so a caller may go on past a bad one."""

    name: str
    row_type: type[Row]
    columns: tuple[str, ...]
    records: tuple[Record, ...]
    habits: Habits

    def rows(self) -> tuple[Row, ...]:
        return tuple(map(self.typed, self.records))

    def typed(self, record: Record) -> Row:
        """A blank cell means "not known", never zero. Columns that the row type lacks are passed over."""
        given: dict[str, Any] = {}
        for column, kind in kinds_of(self.row_type).items():
            cell = record.cells.get(column, "")
            if cell and kind == "other":
                given[column] = chosen(self.row_type, column, cell)
            elif is_known(cell):
                try:
                    given[column] = self.habits.read(cell, column, kind)
                    if kind == "money":
                        given |= self._currency(cell, record.cells.get("currency") or given.get("currency"))
                except ValueError as error:
                    raise self.error(record, column, f"got {quoted(cell)}; {error}") from None
        try:
            return self.row_type.model_validate(given)
        except ValidationError as failure:
            raise self._explained(record, failure) from None

    def error(self, record: Record, column: str, problem: str) -> InputError:
        return InputError(f"{self.name}, row {record.number}" + (f", column {column}" if column else ""), problem)

    def _currency(self, price: str, stated: str | None) -> dict[str, str]:
        """A price's sign fills a blank currency column, so that euros never count as dollars."""
        currencies = split_currency(price)[1]
        stated = stated if "currency" in self.row_type.model_fields else "USD"
        if stated and currencies and stated.upper() not in currencies:
            raise ValueError(f"this row's currency is {quoted(stated)}, and nothing is converted")
        if stated or not currencies:
            return {}
        if len(currencies) > 1 and "USD" not in currencies:
            raise ValueError(f"that may be {' or '.join(currencies)}: say which in the column currency")
        return {"currency": currencies[0]}

    def _explained(self, record: Record, failure: ValidationError) -> InputError:
        error = failure.errors(include_url=False)[0]
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return self.error(record, cause.field, cause.problem)
        column = str(error["loc"][0]) if error["loc"] else ""
        if error["type"] == "missing":
            return self.error(record, column, "it has no value, and every row needs one")
        reason = str(cause or "") or error["msg"].replace("Input should be", "accepted:").removesuffix(", ")
        if issubclass(self.row_type, Inputs) and not str(cause or "") and is_declared(self.row_type, column):
            reason = f"accepted: {field_spec(self.row_type, column).accepted}"
        given = f"got {quoted(record.cells[column])}; " if column in record.cells else ""
        return self.error(record, column, given + reason.replace("Value error", "that is not accepted here"))


def read_table(file_name: str, row_type: type[Row]) -> tuple[Row, ...]:
    """A file of data/."""
    return open_table((DATA / file_name).read_bytes(), file_name, row_type).rows()


def read_bytes(path: Path) -> bytes:
    """A user's file, up to one byte more than a table may hold."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(str(path), f"it cannot be read ({error.strerror})") from None


def open_table(content: bytes, name: str, row_type: type[Row]) -> Table[Row]:
    """Find the header of `row_type`'s columns and the rows beneath. Errors name the file, row and column."""
    text, kinds = decoded(content, name), kinds_of(row_type)
    delimiter, header_number = _find_header(text, name, kinds)
    lines = _lines(text, name, delimiter)
    header = next(islice(lines, header_number - 1, None))[1]
    if any(header[MAX_COLUMNS:]):
        raise InputError(name, f"it has too many columns; accepted: up to {MAX_COLUMNS}")
    headings = [heading(cell, kinds) for cell in header[:MAX_COLUMNS]]
    names = list(map(column_name, header[:MAX_COLUMNS]))
    columns = [column for column, _ in headings]
    signs = {column: sign for column, sign in headings if sign}
    _check_header(columns, f"{name}, row {header_number}", row_type)
    records: list[Record] = []
    above: set[str] = set()
    for number, cells in lines:
        if not "".join(cells).strip("-=") or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if column_name(cells[0]) == names[0] and list(map(column_name, cells[:MAX_COLUMNS])) == names:
            continue  # the header again, where two files were joined
        if any(cells[len(columns) :]):
            advice = f"accepted: the header's {len(columns)}. Put quotes round a cell that holds {delimiter!r}"
            raise InputError(f"{name}, row {number}", f"got {len(cells)} cells; {advice}")
        named = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
        if sums_up(cells, above) or (number == header_number + 1 and repeats_units(named, kinds)):
            continue
        if len(records) == MAX_ROWS:
            raise InputError(name, f"it has too many rows; accepted: up to {MAX_ROWS:,}")
        named |= {column: with_sign(named[column], sign) for column, sign in signs.items() if column in named}
        records.append(Record(number, named))
        above = set(cells)
    habits = Habits.of([record.cells for record in records], kinds, delimiter)
    return Table(name, row_type, tuple(filter(None, columns)), tuple(records), habits)


def decoded(content: bytes, name: str) -> str:
    check_size(content, name, MAX_BYTES)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(name, "got a workbook or an archive; accepted: CSV. Save the sheet as CSV")
    text = saved_text(content, name).replace("\u200b", "").replace("\u00a0", " ")
    if "\0" in text:
        raise InputError(name, "this is not text; accepted: a CSV file")
    if not text.strip():
        raise InputError(name, "got an empty file; accepted: a header row with rows beneath it")
    return text


def _lines(text: str, name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    unpadded = re.sub(rf'" ++(?=[{delimiter}\r\n]|\Z)', '"', text)  # columns that were lined up by hand
    reader = csv.reader(io.StringIO(unpadded, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, list(map(_composed, cells))
    except csv.Error as error:
        problem = f"a quote opens here and does not close at the end of its cell, or the cell is too long ({error})"
        raise InputError(f"{name}, row {number + 1}", problem) from None


def _composed(cell: str) -> str:
    """An accent saved apart from its letter joins it. That takes quadratic time, so a long cell is left alone."""
    return unicodedata.normalize("NFC", cell.strip()) if len(cell) < 1_000 else cell.strip()


def _find_header(text: str, name: str, known: Mapping[str, Kind]) -> tuple[str, int]:
    """The delimiter and the row that name the most known columns."""
    best, faults = (0, ",", 0), []
    for delimiter in _DELIMITERS:
        try:
            for number, cells in islice(_lines(text, name, delimiter), MAX_HEADER_ROW):
                named = len({heading(cell, known)[0] for cell in cells[:MAX_COLUMNS]}.intersection(known))
                if named > max(_SURELY_A_HEADER, len(known) / 2):
                    return delimiter, number
                if named > best[0]:
                    best = (named, delimiter, number)
        except InputError as fault:
            faults.append(fault)  # below a header, it is met again when the rows are read
    if not best[0] and len(faults) == len(_DELIMITERS):
        raise faults[0]
    if not best[0]:
        raise InputError(
            name, f"it has no header row among its first {MAX_HEADER_ROW}; accepted: columns named " + ", ".join(known)
        )
    return best[1:]


def _check_header(columns: list[str], place: str, row_type: type[BaseModel]) -> None:
    absent = [name for name in row_type.model_fields if name not in columns]
    for name, field in row_type.model_fields.items():
        if columns.count(name) > 1:
            raise InputError(f"{place}, column {name}", "got this column twice; accepted: each column once")
        if name in absent and field.is_required():
            near = get_close_matches(name, set(columns) - set(row_type.model_fields), n=1, cutoff=0.7)
            raise InputError(place, f"there is no column {name}" + "".join(f". Is it {quoted(n)}?" for n in near))
