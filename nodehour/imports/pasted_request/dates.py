"""The dates by which a request wants something, and from which it can start."""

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
_LEADS = {
    "deadline": r"by|before|no later than|deadline(?: is| of|:)?|due|go[ -]live(?: is)?(?: planned for| on|:)?",
    "earliest_start": r"can (?:start|begin) (?:on|from)|start date(?: is|:)?",
}
_IN_WORDS = (
    rf"(?:(?P<edge>end|start|beginning) of |(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<month>{_MONTH})\b"
    r"(?: (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b(?![,.]\d))?(?:,? (?P<year>20\d\d)\b)?"
)
# A quarter with no year, or with "FY", may be that of a financial year.
_QUARTER = r"(?P<edge>end of )?q(?P<quarter>[1-4]) (?P<year>20\d\d)\b"


def days(request: Request, today: date) -> Iterator[Mention]:
    """Yields every day that is still to come and that the words may mean: "by March" is its first day or its last."""
    for name, lead in _LEADS.items():
        for match, readings in _readings(request, rf"\b(?:{lead}) (?:the )?", today):
            for day in () if request.clause_has(match.start(), OTHER_EVENTS) else readings:
                with suppress(ValueError):  # there is no such day
                    if date(*day) > today:
                        yield Mention(name, date(*day), *match.span())


def _readings(request: Request, lead: str, today: date) -> Iterator[tuple[re.Match[str], list[tuple[int, int, int]]]]:
    for match in request.take(lead + _IN_WORDS):
        yield match, _named_days(match, today)
    for match in request.take(lead + _QUARTER):
        year, month = int(match["year"]), 3 * int(match["quarter"])
        last = year, month, calendar.monthrange(year, month)[1]
        yield match, [last] if match["edge"] else [(year, month - 2, 1), last]
    for match in request.take(rf"{lead}(20\d\d)-(\d\d)-(\d\d)\b"):
        yield match, [(int(match[1]), int(match[2]), int(match[3]))]
    for match in request.take(rf"{lead}(\d\d?)[/.](\d\d?)[/.](20\d\d)\b"):
        first, second, year = map(int, match.groups())
        yield match, sorted([(year, first, second), (year, second, first)])


def _named_days(match: re.Match[str], today: date) -> list[tuple[int, int, int]]:
    month = [name[:3] for name in _MONTHS].index(match["month"][:3]) + 1
    day = int(match["day"] or match["day_after"] or 0)
    year = int(match["year"] or today.year + ((month, day or 31) < (today.month, today.day)))
    last = calendar.monthrange(year, month)[1]
    is_first = match["edge"] or match[0].startswith("before")
    days = [day] if day else [last] if match["edge"] == "end" else [1] if is_first else [1, last]
    return [(year, month, each) for each in days]
