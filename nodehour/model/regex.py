"""Regular expressions from a stranger's file, matched in bounded time.

Python's own engine backtracks, so a few characters can hold it for hours. Here all names are laid end to end, the
positions reached so far are the bits of one integer, and each piece of a pattern maps such a set to the next.
"""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_

_Step = Callable[[int], int]

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?:|[*+?]\??|\{\d{0,3}(?:,\d{0,3})?\}\??|.", re.DOTALL)
_SIMPLE_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_MAX_LENGTH, _MAX_DEPTH = 2000, 10
_WORK_LIMIT = 6 * 10**9  # steps × characters of all the names: well under a second
_LEAST_STEP_COST = 20_000  # what a step costs in the interpreter alone, in characters
_MASK_STEPS = 200  # what it costs to find one atom in the names, in steps


class UnsupportedPatternError(Exception):
    """The pattern is malformed, or uses look-arounds, back-references or flags."""


class TooCostlyError(Exception):
    """The patterns have used up the work allowed."""


class Matcher:
    """Matches patterns against one list of names, from each name's start, as `re.match` does."""

    def __init__(self, names: Sequence[str]) -> None:
        self._text = "".join(f"{name}\n" for name in names)
        self._alphabet = set(self._text)
        self._end_positions = [end - 1 for end in accumulate(len(name) + 1 for name in names)]
        self._work = 0
        self._masks: dict[str, int] = {}
        self._ends = self._positions_of({"\n"})
        self._starts = (self._ends << 1 | 1) & ((1 << len(self._text)) - 1)
        self._tokens: list[str] = []

    def matching(self, pattern: str) -> set[int]:
        """The indices of the names that match."""
        if len(pattern) > _MAX_LENGTH:
            raise UnsupportedPatternError
        self._spend(len(pattern) + _MASK_STEPS)
        self._tokens = _TOKEN.findall(pattern)[::-1]
        step = self._alternatives(depth=0)
        if self._tokens:
            raise UnsupportedPatternError
        reached = self._repeated(self._atom("."), 0, None)(step(self._starts))
        bits = f"{reached:b}".zfill(len(self._text))[::-1]
        return {index for index, end in enumerate(self._end_positions) if bits[end] == "1"}

    def _alternatives(self, depth: int) -> _Step:
        if depth > _MAX_DEPTH:
            raise UnsupportedPatternError
        branches: list[list[_Step]] = [[]]
        while self._tokens and self._tokens[-1] != ")":
            token = self._tokens.pop()
            if token == "|":
                branches.append([])
            else:
                branches[-1].append(self._with_repeat(self._piece(token, depth)))

        def either(positions: int) -> int:
            self._spend(len(branches))
            return reduce(or_, (reduce(lambda at, step: step(at), branch, positions) for branch in branches))

        return either

    def _piece(self, token: str, depth: int) -> _Step:
        if token in ("(", "(?:"):
            group = self._alternatives(depth + 1)
            if not self._tokens:
                raise UnsupportedPatternError
            self._tokens.pop()
            return group
        if token in ("^", "$"):
            anchors = self._starts if token == "^" else self._ends
            return self._keeping(anchors, advance=0)
        if token[0] in "*+?{" or (token[0] == "\\" and token[-1].isalnum() and token[-1] not in "dDwWsS"):
            raise UnsupportedPatternError
        return self._atom(token)

    def _with_repeat(self, step: _Step) -> _Step:
        token = self._tokens[-1] if self._tokens else " "
        if token[0] in _SIMPLE_REPEATS:
            least, most = _SIMPLE_REPEATS[token[0]]
        elif token[0] == "{" and any(character.isdigit() for character in token):
            bounds = token.strip("{}?").split(",")
            least, most = int(bounds[0] or 0), int(bounds[-1]) if bounds[-1] else None
        else:
            return step
        self._tokens.pop()
        return self._repeated(step, least, most)

    def _repeated(self, step: _Step, least: int, most: int | None) -> _Step:
        def repeat(positions: int) -> int:
            for _ in range(least):
                positions = step(positions)
            fresh, count = positions, least
            while fresh and (most is None or count < most):
                fresh, count = step(fresh) & ~positions, count + 1
                positions |= fresh
            return positions

        return repeat

    def _atom(self, token: str) -> _Step:
        """One character. `re` is safe to ask what a single character matches."""
        if token not in self._masks:
            self._spend(_MASK_STEPS)
            try:
                self._masks[token] = self._positions_of({c for c in self._alphabet - {"\n"} if re.fullmatch(token, c)})
            except re.error:
                raise UnsupportedPatternError from None
        return self._keeping(self._masks[token], advance=1)

    def _keeping(self, mask: int, advance: int) -> _Step:
        def step(positions: int) -> int:
            self._spend(1)
            return (positions & mask) << advance

        return step

    def _positions_of(self, characters: set[str]) -> int:
        digits = {ord(character): "01"[character in characters] for character in self._alphabet}
        return int(self._text.translate(digits)[::-1] or "0", 2)

    def _spend(self, steps: int) -> None:
        self._work += steps * max(len(self._text), _LEAST_STEP_COST)
        if self._work > _WORK_LIMIT:
            raise TooCostlyError
