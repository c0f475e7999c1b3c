"""Reads a table into typed rows: the files in data/, and users' own as people and spreadsheets save them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from nodehour.catalog.cells import (
    Notation,
    column_name,
    is_declared,
    is_known,
    kinds_of,
    repeats_units,
    respelt_cell,
    sums_up,
)
from nodehour.catalog.columns import (
    Column,
    FreelyHeaded,
    Match,
    Survey,
    check_targets,
    examples_of,
    heading_words,
    match_headings,
    may_change_price,
)
from nodehour.catalog.grid import (
    MAX_COLUMNS,
    MAX_HEADER_ROW,
    NO_CHOICES,
    Choices,
    Grid,
    HeaderFit,
    find_grid,
    is_filler,
)
from nodehour.catalog.paths import DATA
from nodehour.errors import InputError, quoted
from nodehour.scenario.equipment import CustomPart, Price
from nodehour.scenario.fields import Inputs, field_spec
from nodehour.text.dates import read_date
from nodehour.text.numerals import CURRENCY_SIGNS, split_currency

Row = TypeVar("Row", bound=BaseModel)

MAX_BYTES = 5_000_000
MAX_ROWS = 20_000
_SURELY_A_HEADER = 5  # known columns, if they are also most of those known
_LEAST_FREE_HEADINGS = 3  # a cover sheet may well say "Name" and "Model"
_FAULTS_NAMED = 8
_SIZE_UNITS = {"cpu": "cores", "dimm": "gb", "drive": "tb"}  # of a part, by its kind; any other is in Gb/s


class Record(NamedTuple):
    """One row as it was written. `cells` is keyed by field, or by `column_name` where a column is not read."""

    number: int  # as a spreadsheet counts rows
    cells: Mapping[str, str]


class _HasNumber(Protocol):
    @property
    def number(self) -> int: ...


Numbered = TypeVar("Numbered", bound=_HasNumber)


@dataclass(frozen=True)
class Table(Generic[Row]):
    """A file whose header has been found. Rows are typed one at a time, so a caller may go on past a bad one."""

    grid: Grid
    row_type: type[Row]
    choices: Choices
    headings: Mapping[str, str]  # as they were written, by the keys of a record's cells
    records: tuple[Record, ...]
    notation: Notation

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.headings)

    @cached_property
    def survey(self) -> Survey:
        return survey_of(self.grid, self.row_type, self.choices)

    def rows(self) -> tuple[Row, ...]:
        return tuple(map(self.typed, self.records))

    def typed(self, record: Record) -> Row:
        """Returns the record as a row. A blank cell means "not known", never zero."""
        given: dict[str, Any] = {}
        currency = record.cells.get("currency", "")
        for column, kind in kinds_of(self.row_type).items():
            cell = record.cells.get(column, "")
            if cell and kind == "other":
                given.setdefault(column, respelt_cell(self.row_type, column, cell))  # a price has set its currency
            elif is_known(cell):
                try:
                    if kind == "date":
                        given[column] = read_date(cell, self.notation.date_order)
                    else:
                        given[column] = self.notation.number(cell, column, kind, currency, self._unit(column, given))
                    if kind == "money":
                        given |= self._currency(self.notation.signed(cell, column), currency or given.get("currency"))
                except ValueError as error:
                    raise self.error(record, column, f"got {quoted(cell)}; {error}") from None
        try:
            return self.row_type.model_validate(given)
        except ValidationError as failure:
            raise self._explained(record, failure) from None

    def error(self, record: Record, column: str, problem: str) -> InputError:
        """Returns an error that names the column as the file does, where that is not the field's own name."""
        heading = self.headings.get(column, column)
        return self.grid.error(record.number, column if column_name(heading) == column else heading, problem)

    def _unit(self, column: str, given: Mapping[str, Any]) -> str:
        if column == "size" and issubclass(self.row_type, CustomPart):
            return _SIZE_UNITS.get(given.get("kind", ""), "gbps")
        return ""

    def _currency(self, price: str, stated: str | None) -> dict[str, str]:
        """Returns the row's currency, from its price's sign if the column is blank, so euros never count as dollars."""
        has_column = "currency" in self.row_type.model_fields
        currency = currency_of(price, (stated or "") if has_column else "USD")
        return {"currency": currency} if currency and has_column else {}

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
    """Returns the rows of a file in data/, whose columns are read only by their own names."""
    content, fields = (DATA / file_name).read_bytes(), kinds_of(row_type)
    grid = find_grid(
        content, file_name, None, lambda first_row: HeaderFit(True, len(first_row), is_sure=True), MAX_BYTES
    )
    matches = [Match(heading) if heading in fields else Match() for heading in grid.header]
    return _table(grid, row_type, NO_CHOICES, matches).rows()


def read_bytes(path: Path, most_bytes: int = MAX_BYTES) -> bytes:
    """Returns a user's file, up to one byte more than it may hold."""
    try:
        with path.open("rb") as file:
            # Python sets aside all that is asked for, so a file that knows its size is asked for no more.
            return file.read(min(path.stat().st_size or most_bytes, most_bytes) + 1)
    except OSError as error:
        raise InputError(str(path), f"it cannot be read ({error.strerror})") from None


def open_table(content: bytes, name: str, row_type: type[Row], choices: Choices = NO_CHOICES) -> Table[Row]:
    """Returns the table of `row_type`'s columns in a CSV file or a workbook. Errors name the row and column."""
    grid = find_table(content, name, row_type, choices)
    return _table(grid, row_type, choices, checked_matches(grid, name, row_type, choices))


def survey_table(content: bytes, name: str, row_type: type[BaseModel], choices: Choices = NO_CHOICES) -> Survey:
    """Returns how the file's columns would be read. It answers even if some are missing, for a user to map."""
    return survey_of(find_table(content, name, row_type, choices), row_type, choices)


def find_table(content: bytes, name: str, row_type: type[BaseModel], choices: Choices) -> Grid:
    return find_grid(content, name, choices.sheet, partial(header_fit, row_type, choices), MAX_BYTES)


def header_fit(row_type: type[BaseModel], choices: Choices, cells: Sequence[str]) -> HeaderFit:
    kinds = kinds_of(row_type)
    named = {match.field for match in _matched(cells, row_type, choices)} - {""}
    least = _LEAST_FREE_HEADINGS if issubclass(row_type, FreelyHeaded) else 1
    is_complete = len(named) >= least and all(name in named for name in _required(row_type))
    return HeaderFit(is_complete, len(named), is_complete and len(named) > max(_SURELY_A_HEADER, len(kinds) / 2))


def survey_of(grid: Grid, row_type: type[BaseModel], choices: Choices) -> Survey:
    rows = [cells for _, cells in islice(grid.body(), MAX_ROWS) if not is_filler(cells) and cells != grid.header]
    columns = []
    for place, (heading, match) in enumerate(zip(grid.header, _matches(grid, row_type, choices), strict=False)):
        cells = [row[place] for row in rows if place < len(row)]
        is_left_out = choices.for_heading(heading) == ""
        is_risk = row_type is Price and not (match.field or is_left_out) and may_change_price(heading, cells)
        if heading:
            read_as = match.field + " %" * (match.sign == "%")
            doubt = match.doubt if match.doubt and any(map(is_known, cells)) else ""
            columns.append(Column(heading, read_as, examples_of(cells), is_risk, is_left_out, doubt))
    return Survey(grid.sheets, grid.sheet, tuple(columns), _targets(row_type))


def checked_matches(grid: Grid, name: str, row_type: type[BaseModel], choices: Choices) -> list[Match]:
    """Returns the field of each column. It raises InputError if a needed one is missing, or one is there twice."""
    grid.check(name, choices, grid.header)
    if not grid.fit.named:
        accepted = "accepted: columns named " + ", ".join(row_type.model_fields)
        raise InputError(grid.name, f"it has no header row among its first {MAX_HEADER_ROW}; {accepted}")
    matches = _matches(grid, row_type, choices)
    read = [Column(heading, match.field) for heading, match in zip(grid.header, matches, strict=False)]
    check_targets(grid, choices, read, _targets(row_type))
    for field in row_type.model_fields:
        headings = [column.heading for column in read if column.read_as == field]
        if len(headings) > 1:
            both = " and ".join(map(quoted, headings[:2]))
            raise grid.error(grid.header_number, field, f"got this column twice, as {both}; accepted: each column once")
        if not headings and field in _required(row_type):
            unread = {column_name(column.heading) for column in read if not column.read_as}
            near = "".join(f". Is it {quoted(each)}?" for each in get_close_matches(field, unread, n=1, cutoff=0.7))
            raise grid.error(grid.header_number, "", f"there is no column {field}{near}")
    return matches


def currency_of(price: str, stated: str) -> str | None:
    """Returns the code of a price's currency, from its sign and from its row, or None if neither says."""
    signed = split_currency(price)[1]
    named = CURRENCY_SIGNS.get(stated.upper(), (stated.upper(),)) if stated else ()
    currencies = [code for code in signed if code in named] if signed and named else signed or named
    if signed and not currencies:
        raise ValueError(f"this row's currency is {quoted(stated)}, and nothing is converted")
    if len(currencies) > 1 and "USD" not in currencies:
        raise ValueError(f"that may be {' or '.join(currencies)}: say which in the column currency")
    return currencies[0] if currencies else None


def take_each(records: Iterable[Numbered], take: Callable[[Numbered], None]) -> None:
    """Takes every record. The first fault is explained and the next few rows are named, so one round may mend them."""
    faults: dict[int, InputError] = {}
    for record in records:
        try:
            take(record)
        except InputError as error:
            faults[record.number] = error
        if len(faults) > _FAULTS_NAMED:
            break
    if faults:
        (_, first), *others = list(faults.items())[:_FAULTS_NAMED]
        numbers = ", ".join(str(number) for number, _ in others) + " and more" * (len(faults) > _FAULTS_NAMED)
        also = f"{'' if first.problem.endswith(('.', '?')) else '.'} Other rows with a fault: {numbers}"
        raise InputError(first.field, first.problem + (also if others else ""))


def _table(grid: Grid, row_type: type[Row], choices: Choices, matches: Sequence[Match]) -> Table[Row]:
    kinds, header = kinds_of(row_type), grid.header[:MAX_COLUMNS]
    names = list(map(column_name, header))
    # A column that was left out must not be read after all because it has a field's name.
    keys = [match.field or name + "_" * (name in kinds) for match, name in zip(matches, names, strict=False)]
    records: list[Record] = []
    above: set[str] = set()
    for number, cells in grid.body():
        if is_filler(cells) or not any(cells[: len(keys)]):
            continue
        if column_name(cells[0]) == names[0] and list(map(column_name, cells[:MAX_COLUMNS])) == names:
            continue  # the header again, where two files were joined
        grid.check_width(number, cells, len(keys))
        named = {key: cell for key, cell in zip(keys, cells, strict=False) if key}
        if sums_up(cells, above) or (number == grid.header_number + 1 and repeats_units(named, kinds)):
            continue
        if len(records) == MAX_ROWS:
            raise InputError(grid.name, f"it has too many rows; accepted: up to {MAX_ROWS:,}")
        records.append(Record(number, named))
        above = set(cells)
    signs = {match.field: match.sign for match in matches if match.sign}
    notation = Notation.of([record.cells for record in records], kinds, grid.delimiter, signs)
    headings = {key: heading for key, heading in zip(keys, header, strict=False) if key}
    return Table(grid, row_type, choices, headings, tuple(records), notation)


def _matched(header: Sequence[str], row_type: type[BaseModel], choices: Choices) -> list[Match]:
    own = row_type.matches(header, choices) if issubclass(row_type, FreelyHeaded) else ()
    return match_headings(header, kinds_of(row_type), choices, own)


def _matches(grid: Grid, row_type: type[BaseModel], choices: Choices) -> list[Match]:
    """Returns each column's field, leaving unread those that only a user can say how to read."""
    header = grid.header[:MAX_COLUMNS]
    pairs = list(zip(header, _matched(header, row_type, choices), strict=True))
    is_net = any(match.field == "unit_price" and "net" in heading_words(heading) for heading, match in pairs)

    def is_in_doubt(heading: str, match: Match) -> bool:
        if match.field == "discount":
            return is_net and match.distance > 0  # it may be in that price already
        # In a list of goods, "Hardware" or "GPU" is as likely to be a kind or a count as a chip.
        is_bare = len(heading_words(heading)) == 1 and match.distance > 1
        return match.field == "chip" and is_bare and row_type in (Price, CustomPart)

    return [Match() if is_in_doubt(heading, match) else match for heading, match in pairs]


def _targets(row_type: type[BaseModel]) -> tuple[str, ...]:
    kinds = kinds_of(row_type)
    return (*kinds, *(f"{field} %" for field, kind in kinds.items() if kind in ("share", "discount")))


def _required(row_type: type[BaseModel]) -> list[str]:
    return [name for name, field in row_type.model_fields.items() if field.is_required()]
