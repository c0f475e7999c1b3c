"""What the cells of a table mean. Whatever has two readings is settled by the file's other cells, or named."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel

from nodehour.scenario.fields import Inputs, annotation_parts
from nodehour.scenario.spelling import SWITCH_WORDS, choice_spellings, spelling_key, spellings
from nodehour.text.dates import DateOrder, order_shown, read_date
from nodehour.text.numerals import Mark, marks_of_whole_numbers, marks_shown, read_number, split_currency, usual_mark

Kind = Literal["number", "whole", "money", "share", "date", "other"]

_NUMERIC = ("number", "whole", "money", "share")
_UNITS = ("gb", "tb", "kw", "w", "kg", "gbps", "tflops", "ms", "tb_s", "gb_s")  # which a cell may repeat
_NOT_KNOWN = {"", "n/a", "#n/a", "na", "-", "–", "—", "null"}
_SUMS_UP = re.compile(r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|average|avg\.?|mean|median) ?([:(].*)?", re.I)


class Habits(NamedTuple):
    """How one file writes numbers and dates. None where it does not show."""

    decimal_mark: Mark | None
    date_order: DateOrder | None

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, str]], kinds: Mapping[str, Kind], delimiter: str) -> Self:
        def cells(*wanted: str) -> set[str]:
            return {row[column] for column, kind in kinds.items() if kind in wanted for row in rows if column in row}

        numbers = cells(*_NUMERIC)
        marks = marks_shown(numbers)
        if not marks and delimiter != ";" and not any("," in number for number in numbers):
            marks = {"."}
        marks = marks or marks_of_whole_numbers(cells("whole"))
        return cls(marks.pop() if len(marks) == 1 else None, order_shown(cells("date")))

    def read(self, cell: str, column: str, kind: Kind) -> float | date:
        if kind == "date":
            return read_date(cell, self.date_order)
        mark = self.decimal_mark
        if kind == "money":
            amount, currencies = split_currency(cell)
            if mark is None and "," in amount and not cell[0].isdigit():  # as in "$1,500"
                mark = usual_mark(currencies)
            return read_number(amount, mark)
        if unit := next((unit for unit in _UNITS if column.endswith(f"_{unit}")), None):
            cell = cell.lower().removesuffix(unit.replace("_", "/"))
        elif "tokens_per_s" in column:
            cell = re.sub(r"(?i)tok(en)?s?/s(ec)?$", "", cell)
        return read_number(cell, mark, percent_is=0.01 if kind == "share" else 1 if column.endswith("_pct") else None)


def is_known(cell: str) -> bool:
    return cell.lower() not in _NOT_KNOWN


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", cell[:200]).lower()).strip("_")


def heading(cell: str, kinds: Mapping[str, Kind]) -> tuple[str, str]:
    """A column's name, and the sign that its heading lends to its cells, as in "Discount, %" or "Unit price (€)"."""
    name, _, sign = re.sub(r"[(\[,_]|(?=[%€£])", " ", cell[:200]).rstrip(" )]").rpartition(" ")
    kind = kinds.get(column_name(name))
    if (kind == "share" and sign == "%") or (kind == "money" and split_currency(f"1 {sign}")[1]):
        return column_name(name), sign
    return column_name(cell), ""


def with_sign(cell: str, sign: str) -> str:
    return f"{cell} {sign}" if is_known(cell) and not cell.endswith("%") and not split_currency(cell)[1] else cell


def sums_up(cells: Sequence[str], above: Collection[str]) -> bool:
    """A row such as "Total": beside its label it holds only numbers, or words carried down from the row above."""
    label, *others = filter(None, cells)
    return bool(_SUMS_UP.fullmatch(label)) and all(
        cell in above or not is_known(cell) or not re.search(r"[^\W\d_eEkKMBT]", split_currency(cell)[0])
        for cell in others
    )


def repeats_units(cells: Mapping[str, str], kinds: Mapping[str, Kind]) -> bool:
    """A row of units that say what the columns' names do. Any other unit must not pass unseen."""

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
            kinds[name] = "share" if "share" in parts else "money" if "money" in parts else "number"
        else:
            kinds[name] = "whole" if int in parts else "date" if date in parts else "other"
    return kinds


def chosen(row_type: type[BaseModel], column: str, cell: str) -> Any:
    """A choice or a switch in its declared spelling; other text as it is."""
    choices = _choices(row_type, column)
    return choices.get(spelling_key(cell), cell) if choices and cell[0] not in "-–" else cell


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
