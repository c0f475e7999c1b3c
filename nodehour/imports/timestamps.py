"""Turns a log's times into seconds, whether they are dates, times since 1970, or offsets from the log's start."""

import re
from array import array
from datetime import UTC, date, datetime

import numpy as np
from numpy.typing import NDArray

from nodehour.text.dates import order_shown, read_date
from nodehour.text.numerals import read_number

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SECONDS_PER_DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_SINCE_1970 = (9e8, 4.2e9)  # from 1998 to 2103; no log's offsets start so high
_SPREADSHEET_DAYS = (43_831, 55_153)  # from 2020 to 2050
_FAST_FOR_A_SHORT_LOG = 20  # requests per second
_CLOCK = re.compile(
    r"(?:(.*?)[ T,:@]+)??(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)?(?:([+-]\d\d):?(\d\d)?)?", re.I
)
_ACCEPTED = "accepted: a date with a time of day, seconds or milliseconds since 1970, or an offset from the start"


class Timestamps:
    """Takes a column's cells one at a time, and keeps eight bytes of each."""

    def __init__(self) -> None:
        self._values = array("d")
        self._are_numbers: bool | None = None
        self._days: dict[str, int] = {}  # dates that are not ISO, which can be read only once all of them are known
        self._day_of_value: dict[int, int] = {}  # by the place of the first value in each run of one day
        self._last_day = -1

    def add(self, cell: str) -> None:
        """Raises ValueError for a cell that is no time, or is not written as those before it."""
        if self._are_numbers is None:
            self._are_numbers = ":" not in cell and not re.match(r"\d{8}T", cell)
        if self._are_numbers:
            self._values.append(_number(cell))
            return
        day = -1
        try:
            moment = datetime.fromisoformat(cell)
            seconds = (moment - _EPOCH).total_seconds() if moment.tzinfo is None else moment.astimezone(UTC).timestamp()
        except (ValueError, OverflowError):
            written_day, seconds = _clock(cell)
            day = self._days.setdefault(written_day, len(self._days)) if written_day else -1
        if day != self._last_day:
            self._day_of_value[len(self._values)] = self._last_day = day
        self._values.append(seconds)

    def seconds(self, unit: str | None, usual_unit: str | None) -> tuple[NDArray[np.float64], str | None]:
        """Returns the times in seconds, and the unit that they were taken in if they are offsets."""
        values = np.array(self._values)
        if not self._are_numbers:
            order = order_shown(self._days)
            if len(self._days) == 1:
                order = order or "day first"  # within one day it makes no difference
            midnights = [(read_date(day, order) - date(1970, 1, 1)).days * _SECONDS_PER_DAY for day in self._days]
            runs = np.diff([0, *self._day_of_value, len(values)])
            return values + np.repeat([0, *([*midnights, 0][day] for day in self._day_of_value.values())], runs), None
        low, high = _SINCE_1970
        scales = [SECONDS_IN[unit]] if unit else SECONDS_IN.values()
        if scale := next((each for each in scales if low <= values.min() * each <= high), None):
            return values * scale, None
        unit = unit or _unit_of_offsets(values, usual_unit)
        return values * SECONDS_IN[unit], unit


def _unit_of_offsets(values: NDArray[np.float64], usual: str | None) -> str:
    """Returns the unit of offsets whose heading names none. `usual` is that of a published trace with this layout."""
    span, has_fractions = float(np.ptp(values)), bool((values % 1).any())
    rate_if_ms = len(values) / max(span, 1) * 1_000
    if usual == "s" or (
        usual == "ms" and not has_fractions and (span >= 60_000 or rate_if_ms < 10 * _FAST_FOR_A_SHORT_LOG)
    ):
        return usual
    if has_fractions and _SPREADSHEET_DAYS[0] < values.min() < _SPREADSHEET_DAYS[1] and span < 400:
        cause = "these may be a spreadsheet's day numbers, to be formatted as dates"
        raise ValueError(f"{cause}. Map it as 'timestamp in s' if not")
    if (has_fractions and not usual) or (span < 60_000 and rate_if_ms > _FAST_FOR_A_SHORT_LOG):
        return "s"
    cause = f"the log lasts {span:,.0f} seconds or as many milliseconds"
    raise ValueError(f"{cause}. Map it as 'timestamp in s' or 'timestamp in ms'")


def _number(cell: str) -> float:
    try:
        number = float(cell)
    except ValueError:
        try:
            number = read_number(cell, None)
        except ValueError:
            raise ValueError(_ACCEPTED) from None
    if not 0 <= number < 1e19:
        raise ValueError(_ACCEPTED)
    return number


def _clock(cell: str) -> tuple[str, float]:
    """Returns the date as it was written, and the seconds since its midnight."""
    found = _CLOCK.fullmatch(cell.strip()[:100])
    if not found:
        if re.fullmatch(r"\d+[/.]\d+[/.]\d+", cell):  # a spreadsheet leaves out a time of midnight
            return cell, 0
        raise ValueError(_ACCEPTED)
    day, hours, minutes, seconds, half, zone_hours, zone_minutes = found.groups(default="")
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    if hour > 24 or int(minutes) > 59:
        raise ValueError(_ACCEPTED)
    ahead = int(zone_hours) * 3_600 + int(zone_hours[0] + (zone_minutes or "0")) * 60 if zone_hours else 0
    return day, hour * 3_600 + int(minutes) * 60 + float(seconds.replace(",", ".") or 0) - ahead
