"""What the cells of a table mean. Whatever has two readings is settled by the file's other cells, or named."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel

from nodehour.catalog.workbook import NumberCell
from nodehour.scenario.fields import Inputs, annotation_parts
from nodehour.scenario.spelling import SWITCH_WORDS, choice_spellings, spelling_key, spellings
from nodehour.text.dates import DateOrder, order_shown
from nodehour.text.numerals import (
    Mark,
    has_two_readings,
    marks_of_whole_numbers,
    marks_shown,
    read_number,
    split_currency,
    tidied,
    usual_mark,
)
from nodehour.text.units import significant

# "money" is never priced to a tenth of a cent, but a "rate", such as a price per hour, may be.
Kind = Literal["number", "whole", "money", "rate", "share", "discount", "date", "other"]

_NUMERIC = ("number", "whole", "money", "rate", "share", "discount")
_GBPS = {"gbps": 1, "gb/s": 1, "gbit/s": 1, "gbe": 1, "gb": 1, "g": 1, "t": 1_000, "tb/s": 1_000, "tbps": 1_000}
_GB = {"gb": 1, "gib": 1, "g": 1}
_TB = {"tb": 1, "t": 1, "gb": 0.001}
# By the end of a column's name: the units that a cell may carry, each as a multiple of the column's own.
UNITS: Mapping[str, Mapping[str, float]] = {
    "tb_s": {"tb/s": 1, "gb/s": 0.001},
    "gb_s": {"gb/s": 1, "tb/s": 1_000},
    "gb": _GB,
    "gib": {"gib": 1, "mib": 1 / 1_024},
    "tb": _TB,
    "kw": {"kw": 1, "w": 0.001},
    "w": {"w": 1, "kw": 1_000},
    "kg": {"kg": 1},
    "gbps": _GBPS,
    "tflops": {"tflops": 1, "tflop/s": 1, "pflops": 1_000},
    "ms": {"ms": 1, "s": 1_000},
    "units": {"u": 1, "ru": 1},
    "cores": {"cores": 1, "core": 1, "c": 1},
}
_WITH_UNIT = re.compile(r"(.*\d)[ -]?([a-z/]+)")
_NOT_KNOWN = {"", "n/a", "#n/a", "na", "-", "–", "—", "null"}
_SUMS_UP = re.compile(r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|average|avg\.?|mean|median) ?([:(].*)?", re.I)


class Notation(NamedTuple):
    """How one file writes numbers and dates. A mark or an order is None where the file does not show it."""

    decimal_mark: Mark | None
    date_order: DateOrder | None
    signs: Mapping[str, str]  # by column, the % or currency that its heading lends to its cells
    prices_show_point: bool
    in_points: frozenset[str]  # the columns of shares that hold a bare number over 1

    @classmethod
    def of(
        cls, rows: Sequence[Mapping[str, str]], kinds: Mapping[str, Kind], delimiter: str, signs: Mapping[str, str]
    ) -> Self:
        def typed(*wanted: str) -> set[str]:
            cells = (row.get(column, "") for column, kind in kinds.items() if kind in wanted for row in rows)
            return {cell for cell in cells if not isinstance(cell, NumberCell)}

        numbers = typed(*_NUMERIC)
        marks = marks_shown(numbers)
        if not marks and delimiter != ";" and not any("," in number for number in numbers):
            marks = {"."}
        marks = marks or marks_of_whole_numbers(typed("whole"))
        shares = (column for column, kind in kinds.items() if kind in ("share", "discount"))
        return cls(
            marks.pop() if len(marks) == 1 else None,
            order_shown(typed("date")),
            signs,
            marks_shown(typed("money", "rate")) == {"."},
            frozenset(column for column in shares if any(_is_over_one(row.get(column, "")) for row in rows)),
        )

    def signed(self, cell: str, column: str) -> str:
        """Returns the cell with its heading's sign, unless it has one of its own."""
        sign = self.signs.get(column)
        return f"{cell} {sign}" if sign and not cell.endswith("%") and not split_currency(cell)[1] else cell

    def number(self, cell: str, column: str, kind: Kind, currency: str = "", unit: str = "") -> float:
        """Returns the cell's number, in its column's unit. `currency` is the row's, and `unit` is a key of UNITS."""
        mark = "." if isinstance(cell, NumberCell) else self.decimal_mark
        if kind in ("money", "rate"):
            return self._price(cell, column, kind, currency)
        if kind in ("share", "discount"):
            return self._share(cell, column, kind, mark)
        units = UNITS.get(unit) or next((UNITS[end] for end in UNITS if column.endswith(f"_{end}")), None)
        if units and (parts := _WITH_UNIT.fullmatch(tidied(cell).lower())) and parts[2] in units:
            return significant(read_number(parts[1], mark) * units[parts[2]], 15)
        if "tokens_per_s" in column:
            cell = re.sub(r"(?i)tok(en)?s?/s(ec)?$", "", cell)
        return read_number(cell, mark, percent_is=1 if column.endswith("_pct") else None)

    def _price(self, cell: str, column: str, kind: Kind, currency: str) -> float:
        if isinstance(cell, NumberCell):
            return float(cell)
        amount, signed = split_currency(self.signed(cell, column))
        mark = self.decimal_mark
        if mark is None and "," in amount and not cell[0].isdigit():  # as in "$1,500"
            mark = usual_mark(signed)
        if kind == "money" and mark != "," and "." in amount and has_two_readings(amount):
            # Three decimals are far less likely than thousands, so only other prices can show that they are meant.
            currencies = signed or ((currency.upper(),) if currency else ())
            if not currencies or usual_mark(currencies):
                mark = "." if self.prices_show_point else None
            else:
                mark = "," if signed and not self.prices_show_point else None
        return read_number(amount, mark)

    def _share(self, cell: str, column: str, kind: Kind, mark: Mark | None) -> float:
        number = read_number(cell, mark, percent_is=0.01)
        if cell.endswith("%") or number == 0:
            return number
        is_stored, in_points = isinstance(cell, NumberCell), column in self.in_points
        if self.signs.get(column) != "%":
            is_in_doubt = kind == "discount" and number == 1
        elif is_stored and not in_points and number < 1:
            return number  # a workbook stores as 0.1 what it shows as 10%
        else:
            is_in_doubt = number <= 1 and (number < 1 or not in_points) if is_stored else number < 1 and not in_points
            if not is_in_doubt:
                return read_number(f"{cell}%", mark, percent_is=0.01)
        if is_in_doubt:
            raise ValueError(f"that has two readings: write {number:g}% or {number * 100:g}%")
        return number


def _is_over_one(cell: str) -> bool:
    return bool(re.fullmatch(r"[1-9]\d*([.,]\d+)?", cell)) and float(cell.replace(",", ".")) > 1


def is_known(cell: str) -> bool:
    return cell.lower() not in _NOT_KNOWN


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", cell[:200]).lower()).strip("_")


def sums_up(cells: Sequence[str], above: Collection[str]) -> bool:
    """Returns whether this is a row such as "Total", with only numbers or words from the row above."""
    label, *others = filter(None, cells)
    return bool(_SUMS_UP.fullmatch(label)) and all(
        cell in above or not is_known(cell) or not re.search(r"[^\W\d_eEkKMBT]", split_currency(cell)[0])
        for cell in others
    )


def repeats_units(cells: Mapping[str, str], kinds: Mapping[str, Kind]) -> bool:
    """Returns whether this row only repeats the units in the columns' names. Any other unit must not pass unseen."""

    def agrees(column: str, cell: str) -> bool:
        if cell in ("%", "$"):
            return column.endswith("_pct") if cell == "%" else kinds[column] == "money"
        return kinds[column] in _NUMERIC and set(column_name(cell).split("_")) <= set(column.split("_"))

    read = {column: cell for column, cell in cells.items() if column in kinds and cell}
    return bool(read) and all(not is_known(cell) or agrees(column, cell) for column, cell in read.items())


@cache
def kinds_of(row_type: type[BaseModel]) -> Mapping[str, Kind]:
    kinds: dict[str, Kind] = {}
    for name, field in row_type.model_fields.items():
        parts = [*field.metadata, *annotation_parts(field.annotation)]
        if tuple in parts or str in parts:
            kinds[name] = "other"
        elif float in parts:
            share: Kind = "discount" if name == "discount" else "share"
            kinds[name] = share if "share" in parts else "money" if "money" in parts else "number"
        else:
            kinds[name] = "whole" if int in parts else "date" if date in parts else "other"
    return kinds


def respelt_cell(row_type: type[BaseModel], column: str, cell: str) -> Any:
    """Returns a choice or a switch in its declared spelling, and other text as it is."""
    choices = _choices(row_type, column)
    return choices.get(spelling_key(cell), str(cell)) if choices and cell[0] not in "-–" else str(cell)


def is_declared(row_type: type[BaseModel], column: str) -> bool:
    return column in row_type.model_fields and bool(row_type.model_fields[column].json_schema_extra)


@cache
def _choices(row_type: type[BaseModel], column: str) -> Mapping[str, Any]:
    parts = list(annotation_parts(row_type.model_fields[column].annotation))
    if bool in parts:
        return SWITCH_WORDS
    if issubclass(row_type, Inputs) and is_declared(row_type, column):
        return choice_spellings(row_type, column)
    return spellings((part, part) for part in parts if isinstance(part, str)) if Literal in parts else {}
