"""Counting hours on a calendar, midnight to midnight."""

from datetime import date, timedelta

from nodehour.rounding import round_down
from nodehour.units import HOURS_PER_DAY


def hours_between(start: date, end: date) -> int:
    return (end - start).days * HOURS_PER_DAY


def day_after(start: date, hours: float) -> date | None:
    """The day that `hours` reach from the midnight that begins `start`; None beyond the calendar."""
    try:
        return start + timedelta(days=round_down(hours / HOURS_PER_DAY))
    except OverflowError:
        return None
