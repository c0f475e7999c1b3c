"""The last result of each part of a sizing, for a caller that sizes one deal again and again as it changes."""

from collections.abc import Callable, Mapping, Sequence
from operator import is_
from typing import NamedTuple, TypeVar, cast

Result = TypeVar("Result")
_BRANCHES_KEPT = 8


class _Kept(NamedTuple):
    equal: object
    same: Sequence[object]
    result: object


class Remembered:
    def __init__(self) -> None:
        self._last: dict[str, _Kept] = {}
        self._inherited: Mapping[str, _Kept] = {}
        self._branches: dict[str, Remembered] = {}

    def branch(self, name: str) -> "Remembered":
        """A memory for a trial, which uses the results kept here and leaves them in place."""
        branch = self._branches.pop(name, None) or Remembered()
        branch._inherited = self._last
        self._branches = dict([*self._branches.items(), (name, branch)][-_BRANCHES_KEPT:])
        return branch

    def result(self, part: str, work: Callable[[], Result], *, equal: object = None, same: Sequence[object]) -> Result:
        """`work` runs again unless all that it reads is as before: `equal` by value, and `same` the very objects.

        Inputs go in as their stated JSON, since equal ones may differ in what was stated. A catalogue goes under
        `same`, since equal ones hold other objects for the same chips.
        """
        for kept in (self._inherited.get(part), self._last.get(part)):
            if kept and kept.equal == equal and len(kept.same) == len(same) and all(map(is_, kept.same, same)):
                return cast(Result, kept.result)
        result = work()
        self._last[part] = _Kept(equal, same, result)
        return result
