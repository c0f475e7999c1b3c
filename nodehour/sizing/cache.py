"""The one cache of sizing, for a caller that sizes one deal again and again as it changes."""

from collections.abc import Callable, Container, Mapping, Sequence
from operator import is_
from typing import NamedTuple, TypeVar, cast

from nodehour.workload import WorkloadId

Result = TypeVar("Result")
_Key = tuple[str, WorkloadId | None]
_TRIALS_KEPT = 8


class _Entry(NamedTuple):
    equal: object
    same: Sequence[object]
    result: object


class SizingCache:
    """The last result of each step of a sizing, for each workload."""

    def __init__(self) -> None:
        self._entries: dict[_Key, _Entry] = {}
        self._inherited: Mapping[_Key, _Entry] = {}
        self._trials: dict[str, SizingCache] = {}

    def branch(self) -> "SizingCache":
        """Returns a cache that reads the results here, for a search to keep as long as it runs."""
        branch = SizingCache()
        branch._inherited = self._entries
        return branch

    def for_trial(self, name: str) -> "SizingCache":
        """Returns a cache for the trial of a fix, which reads the results here and leaves them in place."""
        trial = self._trials.pop(name, None) or SizingCache()
        trial._inherited = self._entries
        self._trials = dict([*self._trials.items(), (name, trial)][-_TRIALS_KEPT:])
        return trial

    def keep_only(self, workloads: Container[WorkloadId]) -> None:
        """Forgets the named workloads that have been removed or renamed."""
        self._entries = {
            (step, id): entry for (step, id), entry in self._entries.items() if not (id and id.name) or id in workloads
        }

    def result(self, key: _Key, work: Callable[[], Result], *, equal: object = None, same: Sequence[object]) -> Result:
        """Returns the last result if all that `work` reads is as before: `equal` by value, `same` the very objects.

        Inputs go in as their stated JSON, since equal ones may differ in what was stated. A catalogue goes under
        `same`, since equal ones hold other objects for the same chips.
        """
        for kept in (self._inherited.get(key), self._entries.get(key)):
            if kept and kept.equal == equal and len(kept.same) == len(same) and all(map(is_, kept.same, same)):
                return cast(Result, kept.result)
        result = work()
        self._entries[key] = _Entry(equal, same, result)
        return result
