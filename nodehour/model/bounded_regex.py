"""Regular expressions from an untrusted file, matched in bounded time.

Python's own engine backtracks, so a few characters can hold it for hours. RE2 does not.
"""

from collections.abc import Sequence
from itertools import accumulate

import re2

_MAX_LENGTH = 2_000
_WORK_LIMIT = 2 * 10**8  # instructions in the patterns × bytes of all the names
_LEAST_TEXT_BYTES = 2_000  # what compiling a pattern costs, however few the names


class UnsupportedPatternError(Exception):
    """The pattern is malformed, or uses look-arounds or back-references."""


class TooCostlyError(Exception):
    """The patterns have used up the work allowed."""


class Matcher:
    """A list of names that patterns are matched against, from each name's start, as `re.match` does."""

    def __init__(self, names: Sequence[str]) -> None:
        lines = [name.encode() for name in names]
        self._text = b"\n".join(lines)
        starts = accumulate((len(line) + 1 for line in lines[:-1]), initial=0)
        self._index_at = {start: index for index, start in enumerate(starts)}
        self._work = 0

    def matching(self, pattern: str) -> set[int]:
        """The indices of the names that match."""
        options = re2.Options()
        options.never_nl, options.log_errors = True, False
        if len(pattern) > _MAX_LENGTH:
            raise UnsupportedPatternError
        try:
            re2.compile(pattern.encode(), options)  # alone, so that a stray bracket cannot pair with the ones below
            compiled = re2.compile(f"(?m)^(?:{pattern})".encode(), options)
        except (re2.error, UnicodeError):
            raise UnsupportedPatternError from None
        self._work += compiled.programsize * max(len(self._text), _LEAST_TEXT_BYTES)
        if self._work > _WORK_LIMIT:
            raise TooCostlyError
        return {self._index_at[match.start()] for match in compiled.finditer(self._text)}
