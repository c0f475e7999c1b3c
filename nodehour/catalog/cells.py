"""Numbers and dates as spreadsheets write them. Whatever has two readings is named, never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from nodehour import units

Mark = Literal[".", ","]

_DOLLARS = re.compile(r"^(US\$|\$|USD)|(\$|USD)$", re.IGNORECASE)
_SPACED = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"([+-]?)([\d.,]{1,40})(e[+-]?\d{1,3})?\s*([a-z]*|%)", re.ASCII | re.IGNORECASE)
_TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WRITTEN_WITH: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)


def marks_shown(cells: Iterable[str]) -> set[Mark]:
    """The decimal marks that these numbers leave no doubt about."""
    shown: set[Mark] = set()
    for cell in cells:
        if (match := _NUMBER.fullmatch(_bare(cell))) and len(marks := _possible_marks(match[2])) == 1:
            shown.update(marks)
    return shown


def read_number(cell: str, mark: Mark | None, *, percent_is: float | None = None) -> float:
    """A number from "1,500.25", "1.500,25", "$2.50" or "13B". "40%" is 40 × `percent_is`, where that is given."""
    match = _NUMBER.fullmatch(_bare(cell))
    if not match or not (marks := _possible_marks(match[2])) or not match[2].strip(".,"):
        raise ValueError("that is not a number" + (" in dollars" if re.search("[€£¥₹]", cell) else ""))
    sign, digits, exponent, suffix = match.groups(default="")
    if _TWO_READINGS.fullmatch(digits) and not exponent:
        if mark is None:
            whole, rest = re.split("[.,]", digits)
            raise ValueError(f"that has two readings: write {whole}{rest}, or {whole}.{rest}0 for the fraction")
        marks = [mark]
    elif exponent:
        marks = [mark for mark in marks if mark in digits] or marks
    plain = sign + digits.replace("," if marks[0] == "." else ".", "").replace(",", ".") + exponent
    if suffix != "%":
        return units.read_quantity(plain + suffix)
    if percent_is is None:
        raise ValueError("this column does not hold a percentage")
    return float(Decimal(plain) * Decimal(str(percent_is)))


def read_date(cell: str) -> date:
    day = re.sub(r"[ T]\d\d?:\d\d.*$", "", cell)
    readings = set()
    for layout in _DATE_FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(day, layout).date())
    readings = {reading for reading in readings if reading.year >= 1900}
    if len(readings) == 1:
        return readings.pop()
    if readings:
        raise ValueError("that has two readings: write " + " or ".join(map(str, sorted(readings))))
    raise ValueError("that is not a date like 2026-12-31")


def _bare(cell: str) -> str:
    return _SPACED.sub("", _DOLLARS.sub("", unicodedata.normalize("NFKC", cell).replace("−", "-")).strip())


def _possible_marks(digits: str) -> list[Mark]:
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]
