"""The dates by which a request wants something."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from nodehour.imports.pasted_request.mentions import OTHER_EVENTS, Mention, Request

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH = "|".join(f"{name}|{name[:3]}" for name in _MONTHS)
_BY = r"\b(?:by|before|no later than|deadline(?: is| of|:)?|due) (?:the )?"
_IN_WORDS = (
    rf"{_BY}(?:(?P<edge>end|start|beginning) of |(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<month>{_MONTH})\b"
    r"(?: (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b(?![,.]\d))?(?:,? (?P<year>20\d\d)\b)?"
)


def deadlines(request: Request, today: date) -> Iterator[Mention]:
    """Yields every day that is still to come and that the words may mean: "by March" is its first day or its last."""
    readings = [(match, _named_days(match, today)) for match in request.take(_IN_WORDS)]
    for match in request.take(rf"{_BY}(20\d\d)-(\d\d)-(\d\d)\b"):
        readings.append((match, [(int(match[1]), int(match[2]), int(match[3]))]))
    for match in request.take(rf"{_BY}(\d\d?)[/.](\d\d?)[/.](20\d\d)\b"):
        first, second, year = map(int, match.groups())
        readings.append((match, sorted([(year, first, second), (year, second, first)])))
    for match, days in readings:
        for day in () if request.clause_has(match, OTHER_EVENTS) else days:
            with suppress(ValueError):  # there is no such day
                if date(*day) > today:
                    yield Mention("deadline", date(*day), *match.span())


def _named_days(match: re.Match[str], today: date) -> list[tuple[int, int, int]]:
    month = [name[:3] for name in _MONTHS].index(match["month"][:3]) + 1
    day = int(match["day"] or match["day_after"] or 0)
    year = int(match["year"] or today.year + ((month, day or 31) < (today.month, today.day)))
    last = calendar.monthrange(year, month)[1]
    days = [day] if day else [last] if match["edge"] == "end" else [1] if match["edge"] else [1, last]
    return [(year, month, each) for each in days]
