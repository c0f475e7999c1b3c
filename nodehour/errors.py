"""The one error that bad input raises."""

import reprlib
from collections import Counter
from collections.abc import Iterable

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80
_BRIEF.maxlevel = 2


class InputError(ValueError):
    """An input is bad. The text names the field, what was given and what is accepted; `field` is its dotted path."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


def quoted(given: object) -> str:
    """Returns what a user gave, cut short enough for a one-line message."""
    try:
        return _BRIEF.repr(given)
    except ValueError:  # an integer with more digits than Python will print
        return "a number of thousands of digits"


def check_unique(names: Iterable[str], field: str, noun: str = "name") -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(field, f"got {quoted(name)} twice; accepted: each {noun} once")


def check_size(content: bytes | str, field: str, most_bytes: int) -> None:
    if len(content) > most_bytes:
        raise InputError(field, f"it is too large; accepted: up to {most_bytes:,} bytes")
