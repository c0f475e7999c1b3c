"""Reads how GPUs are sold from words such as "on-demand", "Reserved 1 yr", "monthly" or "12 months"."""

import re
from functools import lru_cache
from typing import NamedTuple

from nodehour.scenario.pricing import RateKind

_KINDS: dict[RateKind, str] = {
    "spot": r"\b(spot|pre ?emptible|interruptible|low priority)\b",
    "on_demand": r"\b(on ?demand|od|pay ?go|payg|pay as you go|consumption|no (commit(ment)?|contract|term))\b",
    "reserved": r"\b(reserved?|reservations?|ri|cud|commit(ted|ments?)?( use)?|contract(ed)?|savings? plans?)\b",
}
_SPELT = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "nine": 9, "twelve": 12}
# Of a range such as "6-12 months", the shorter end earns the price.
_LENGTH = (
    rf"\b(\d{{1,4}}(?:\.5)?|{'|'.join(_SPELT)})(?: (?:to )?\d{{1,3}})? ?"
    r"(d|days?|w|wks?|weeks?|m|mos?|mths?|months?|y|yrs?|years?)\b"
)
_PERIODS = {"weekly": "1w", "monthly": "1m", "quarterly": "3m", "annual": "1y", "annually": "1y", "yearly": "1y"}
_ANY_TERM = ("none", "any", "0")
_FILLER = r"\b(a|for|of|min|minimum|at least|or more|or longer|term|plan|rolling|(no|all|partial) upfront|prepaid)\b"


class Commitment(NamedTuple):
    kind: RateKind | None = None
    term: str | None = None  # such as 6w, 3m or 1y

    def over(self, weaker: "Commitment") -> "Commitment":
        """Returns this commitment, with what it does not say taken from the other where the two agree."""
        if self.kind in ("spot", "on_demand") or (self.term and weaker.kind != "reserved"):
            return self
        return Commitment(self.kind or weaker.kind, self.term or weaker.term)


@lru_cache(maxsize=1_024)
def read_commitment(cell: str) -> Commitment | None:
    """Returns the commitment that a cell names, or None if the cell holds any other word."""
    text = spaced_words(cell)
    if text in _ANY_TERM:
        return Commitment() if text != "0" else None
    if text in ("hourly", "hour", "by the hour"):
        return Commitment("on_demand")
    if text == "month to month":
        return Commitment(term="1m")
    found, rest = split_commitment(text, periods_are_terms=True)
    return found if any(found) and not re.sub(_FILLER, "", rest).strip() else None


def split_commitment(text: str, *, periods_are_terms: bool) -> tuple[Commitment, str]:
    """Returns the first kind and term among `spaced_words`, and the words that remain."""
    kind = term = None
    for each, pattern in _KINDS.items():
        if kind in (None, "reserved") and re.search(pattern, text):
            kind, text = each, re.sub(pattern, " ", text)
    if length := re.search(_LENGTH, text):
        term = _term(_SPELT.get(length[1]) or float(length[1]), length[2][0])
        text = text.replace(length[0], " ", 1) if term else text
    elif periods_are_terms and (period := next((word for word in text.split() if word in _PERIODS), None)):
        term, text = _PERIODS[period], text.replace(period, " ", 1)
    return Commitment(kind, term), text


def spaced_words(text: str) -> str:
    """Returns the text in lower case, with one space between its words: "Reserved1Yr" gives "reserved 1 yr"."""
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z\d])", " ", text[:200])
    parted = re.sub(r"prices?|per(?=gpu|hour|month)|(?<=gpu)(?=per)", r" \g<0> ", parted.lower())
    return " ".join(re.findall(r"\d+\.5|[^\W_]+", parted))


def _term(number: float, unit: str) -> str | None:
    if unit == "d":
        days = next((days for days in (365, 30, 7) if number % days == 0), 1)
        number, unit = number / days, {365: "y", 30: "m", 7: "w", 1: "d"}[days]
    if unit == "y":
        number, unit = number * 12, "m"
    if unit == "m" and number % 12 == 0:
        number, unit = number / 12, "y"
    return f"{number:g}{unit}" if number % 1 == 0 and 0 < number < 1_000 else None
