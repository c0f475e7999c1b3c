"""The one reader of CSV files: those in data/, and users' own as people and spreadsheets save them."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from nodehour.catalog.cells import Mark, marks_shown, read_date, read_number
from nodehour.errors import InputError, quoted
from nodehour.paths import DATA
from nodehour.scenario.fields import Inputs, about

Row = TypeVar("Row", bound=BaseModel)
_Kind = Literal["number", "share", "date", "other"]

MAX_BYTES = 5_000_000
MAX_ROWS = 20_000
_LINES_ABOVE_HEADER = 30
_UNITS = ("gb", "tb", "kw", "w", "kg", "gbps", "tflops")  # a cell may repeat the one that ends its column's name
_NOT_KNOWN = {"n/a", "#n/a", "na", "-", "–", "—", "null"}


@dataclass(frozen=True)
class Record:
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
    decimal_mark: Mark | None

    def rows(self) -> tuple[Row, ...]:
        return tuple(map(self.typed, self.records))

    def typed(self, record: Record) -> Row:
        """A blank cell means "not known", never zero. Columns that the row type lacks are passed over."""
        given = {}
        for column, kind in _kinds(self.row_type).items():
            cell = record.cells.get(column, "")
            if cell and (kind == "other" or cell.lower() not in _NOT_KNOWN):
                try:
                    given[column] = self._value(column, kind, cell)
                except ValueError as error:
                    raise self.error(record, column, f"got {quoted(cell)}; {error}") from None
        try:
            return self.row_type.model_validate(given)
        except ValidationError as failure:
            raise self._explained(record, failure) from None

    def error(self, record: Record, column: str, problem: str) -> InputError:
        return InputError(f"{self.name}, row {record.number}" + (f", column {column}" if column else ""), problem)

    def _value(self, column: str, kind: _Kind, cell: str) -> Any:
        if kind == "other":
            return _choice(self.row_type, column, cell)
        if kind == "date":
            return read_date(cell)
        percent_is = 0.01 if kind == "share" else 1 if column.endswith("_pct") else None
        unit = column.rpartition("_")[2]
        if unit in _UNITS:
            cell = cell.lower().removesuffix(unit)
        return read_number(cell, self.decimal_mark, percent_is=percent_is)

    def _explained(self, record: Record, failure: ValidationError) -> InputError:
        error = failure.errors(include_url=False)[0]
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return self.error(record, cause.field, cause.problem)
        column = str(error["loc"][0]) if error["loc"] else ""
        if error["type"] == "missing":
            return self.error(record, column, "it has no value, and every row needs one")
        reason = str(cause or "") or error["msg"].replace("Input should be", "accepted:").removesuffix(", ")
        if issubclass(self.row_type, Inputs) and not str(cause or "") and _is_declared(self.row_type, column):
            reason = f"accepted: {about(self.row_type, column).accepted}"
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
    text, kinds = decoded(content, name), _kinds(row_type)
    delimiter, header_number = _find_header(text, name, kinds)
    lines = _lines(text, name, delimiter)
    columns = [_column_name(cell) for cell in next(islice(lines, header_number - 1, None))[1]]
    _check_header(columns, f"{name}, row {header_number}", row_type)
    records: list[Record] = []
    for number, cells in lines:
        if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if _column_name(cells[0]) == columns[0] and list(map(_column_name, cells)) == columns:
            continue  # the header again, where two files were joined
        if any(cells[len(columns) :]):
            advice = f"accepted: the header's {len(columns)}. Put quotes round a cell that holds {delimiter!r}"
            raise InputError(f"{name}, row {number}", f"got {len(cells)} cells; {advice}")
        if len(records) == MAX_ROWS:
            raise InputError(name, f"it has too many rows; accepted: up to {MAX_ROWS:,}")
        records.append(Record(number, {column: cell for column, cell in zip(columns, cells, strict=False) if column}))
    numeric = [column for column in columns if kinds.get(column) in ("number", "share")]
    mark = _decimal_mark({record.cells.get(column, "") for record in records for column in numeric}, delimiter)
    return Table(name, row_type, tuple(filter(None, columns)), tuple(records), mark)


def _decimal_mark(numbers: set[str], delimiter: str) -> Mark | None:
    """Whether 1,500 is fifteen hundred is settled by the file's other numbers, or else left open."""
    shown = marks_shown(numbers)
    if not shown and delimiter != ";" and not any("," in number for number in numbers):
        return "."
    return shown.pop() if len(shown) == 1 else None


def decoded(content: bytes, name: str) -> str:
    if len(content) > MAX_BYTES:
        raise InputError(name, f"it is too large; accepted: up to {MAX_BYTES:,} bytes")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(name, "got a workbook or an archive; accepted: CSV. Save the sheet as CSV")
    encoding = json.detect_encoding(content)  # by byte-order mark, or by where the zero bytes fall
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")  # what Excel on Windows writes
    if "\0" in text:
        raise InputError(name, "this is not text; accepted: a CSV file")
    if not text.strip():
        raise InputError(name, "got an empty file; accepted: a header row with rows beneath it")
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", "").removesuffix("\x1a"))


def _lines(text: str, name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    # A line after the end shows whether the last quote was closed: an open one swallows it.
    reader = csv.reader(io.StringIO(text + "\n\x1a", newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if cells and cells[-1].endswith("\n\x1a"):
                raise InputError(f"{name}, row {number}", "a quote opens here and is never closed")
            if cells != ["\x1a"]:
                yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}", f"this is not CSV that can be read ({error})") from None


def _find_header(text: str, name: str, known: Collection[str]) -> tuple[str, int]:
    """The delimiter and the row that name the most known columns."""
    best = (0, ",", 0)
    for delimiter in ",;\t|":
        try:
            for number, cells in islice(_lines(text, name, delimiter), _LINES_ABOVE_HEADER):
                if (named := len({_column_name(cell) for cell in cells}.intersection(known))) > best[0]:
                    best = (named, delimiter, number)
        except InputError:
            continue  # with the right delimiter, the same fault is reported when the rows are read
    if not best[0]:
        raise InputError(name, "it has no header row; accepted: columns named " + ", ".join(known))
    return best[1:]


def _check_header(columns: list[str], place: str, row_type: type[BaseModel]) -> None:
    absent = [name for name in row_type.model_fields if name not in columns]
    for name, field in row_type.model_fields.items():
        if columns.count(name) > 1:
            raise InputError(f"{place}, column {name}", "got this column twice; accepted: each column once")
        if name in absent and field.is_required():
            near = get_close_matches(name, set(columns) - set(row_type.model_fields), n=1, cutoff=0.7)
            raise InputError(place, f"there is no column {name}" + "".join(f". Is it {quoted(n)}?" for n in near))


def _is_declared(row_type: type[BaseModel], column: str) -> bool:
    return column in row_type.model_fields and bool(row_type.model_fields[column].json_schema_extra)


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


@cache
def _kinds(row_type: type[BaseModel]) -> dict[str, _Kind]:
    kinds: dict[str, _Kind] = {}
    for name, field in row_type.model_fields.items():
        parts = [*field.metadata, *_parts(field.annotation)]
        if tuple in parts or str in parts:
            kinds[name] = "other"
        elif float in parts or int in parts:
            kinds[name] = "share" if "share" in parts else "number"
        else:
            kinds[name] = "date" if date in parts else "other"
    return kinds


@cache
def _choices(row_type: type[BaseModel], column: str) -> dict[str, Any]:
    parts = list(_parts(row_type.model_fields[column].annotation))
    if bool in parts:
        return {**dict.fromkeys(("yes", "y", "true", "1"), True), **dict.fromkeys(("no", "n", "false", "0"), False)}
    return {part.lower(): part for part in parts if isinstance(part, str)} if Literal in parts else {}


def _choice(row_type: type[BaseModel], column: str, cell: str) -> Any:
    return _choices(row_type, column).get(cell.lower(), cell)


def _parts(annotation: Any) -> Iterator[Any]:
    yield getattr(annotation, "__origin__", annotation)
    for argument in get_args(annotation):
        yield from _parts(argument)
