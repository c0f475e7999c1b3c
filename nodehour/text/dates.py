"""Reading dates as people write them, and counting hours on a calendar, midnight to midnight."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal

from nodehour.text.numerals import tidied
from nodehour.text.rounding import round_down
from nodehour.text.units import HOURS_PER_DAY

DateOrder = Literal["day first", "month first"]

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, len(name))}
_WEEKDAY_OR_TIME = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* |(,? |(?<=\d)t)\d\d?:\d\d.*$")
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_LAYOUTS: tuple[tuple[str, DateOrder | None], ...] = (
    (r"(?P<year>\d{4})([-/.])(?P<month>\d\d?|[a-z]+)\2(?P<day>\d\d?)", None),
    (r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)", None),
    (rf"{_DAY}(?: of)?[-/. ]*(?P<month>[a-z]+)[-/., ]*{_YEAR}", None),
    (rf"(?P<month>[a-z]+)[-. ]*{_DAY}[-, ]+(?P<year>\d{{4}})", None),
    (rf"{_DAY}\. ?(?P<month>\d\d?)\. ?{_YEAR}", None),  # nobody who writes dots puts the month first
    # A short year between dashes could as well stand first.
    (rf"{_DAY}(/|-(?=.*\d{{4}}))(?P<month>\d\d?)\2{_YEAR}", "day first"),
    (rf"(?P<month>\d\d?)(/|-(?=.*\d{{4}})){_DAY}\2{_YEAR}", "month first"),
)


def read_date(text: str, order: DateOrder | None = None) -> date:
    """Returns the date in "2027-02-15", "15 Feb 2027" or "15/02/2027". Without an `order`, it refuses "04/01/2027"."""
    by_order = _dates_by_order(text)
    days = sorted(set(by_order.values()))
    if len(days) > 1 and order is None:
        raise ValueError(f"that has two readings: write {days[0]} or {days[1]}")
    if not days:
        advice = ". If it is a spreadsheet's day number, format the cell as a date" * bool(re.fullmatch(r"\d{5}", text))
        raise ValueError(f"that is not a date like 2026-12-31 or 31 Dec 2026{advice}")
    return by_order.get(order, days[0])


def order_shown(texts: Iterable[str]) -> DateOrder | None:
    """Returns the order of day and month that these dates prove, or None if they prove neither or both."""
    shown = {order for by_order in map(_dates_by_order, texts) if len(by_order) == 1 for order in by_order if order}
    return shown.pop() if len(shown) == 1 else None


def _dates_by_order(text: str) -> dict[DateOrder | None, date]:
    text = _WEEKDAY_OR_TIME.sub("", tidied(text).lower())
    by_order = {}
    for layout, order in _LAYOUTS:
        if parts := re.fullmatch(layout, text, re.ASCII):
            year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
            with suppress(ValueError):
                day = date(year, _MONTHS.get(parts["month"]) or int(parts["month"]), int(parts["day"]))
                if year >= 1900:
                    by_order[order] = day
            if order is None:  # no other layout can match, and each takes a while to compile
                break
    return by_order


def hours_between(start: date, end: date) -> int:
    return (end - start).days * HOURS_PER_DAY


def day_after(start: date, hours: float) -> date | None:
    """Returns the day that `hours` reach from the midnight that begins `start`, or None beyond the calendar."""
    try:
        return start + timedelta(days=round_down(hours / HOURS_PER_DAY))
    except OverflowError:
        return None
