"""The last result of each part of a sizing, for a caller that sizes one deal again and again as it changes."""

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any, TypeVar

Result = TypeVar("Result")


class Remembered:
    def __init__(self) -> None:
        self._last: dict[str, tuple[object, Sequence[object], Any]] = {}

    def result(self, part: str, work: Callable[[], Result], *, equal: object = None, same: Sequence[object]) -> Result:
        """`work` runs again unless all that it reads is as before: `equal` by value, and `same` the very objects.

        Inputs go in as their stated JSON, since equal ones may differ in what was stated. A catalogue goes under
        `same`, since equal ones hold other objects for the same chips.
        """
        last = self._last.get(part)
        if last is None or last[0] != equal or len(last[1]) != len(same) or not all(map(is_, last[1], same)):
            last = self._last[part] = (equal, same, work())
        result: Result = last[2]
        return result
