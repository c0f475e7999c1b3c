"""The usual reservation lengths."""

import re

from nodehour.scenario.custom import Term
from nodehour.text import units

_USUAL = {
    "1m": (720, "1-month"),
    "6w": (1_008, "6-week"),
    "2m": (1_440, "2-month"),
    "3m": (2_160, "3-month"),
    "6m": (4_380, "6-month"),
    "1y": (8_760, "1-year"),
}
USUAL_TERMS = tuple(Term(name=name, hours=hours) for name, (hours, _) in _USUAL.items())


def hours_in(length: str) -> float | None:
    """Returns the hours in "2w", "18 months" or "3y". Up to three months count 30 days each, as the usual terms do."""
    match = re.fullmatch(r"([1-9]\d{0,2})[ -]?(d|days?|w|wks?|weeks?|m|mos?|months?|y|yrs?|years?)", length.lower())
    if not match:
        return None
    number = int(match[1])
    hours = {"d": units.HOURS_PER_DAY, "w": units.HOURS_PER_WEEK, "m": 720 if number <= 3 else 730, "y": 8_760}
    return number * hours[match[2][0]]


def spoken(term: Term) -> str:
    """Returns the term as a sentence names it: "6-week"."""
    if term in USUAL_TERMS:
        return _USUAL[term.name][1]
    return term.name if re.fullmatch(r"\d+-(week|month|year)", term.name) else f"“{term.name}”"


def term_in_words(term: Term) -> str:
    return f"{units.with_article(spoken(term))} term"


def with_hours(term: Term) -> str:
    return f"{term.name} ({units.figure(term.hours)} h)"
