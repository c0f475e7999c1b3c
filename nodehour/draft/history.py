"""The steps that Undo and Redo move through. A history is never changed, so a copy of a draft cannot disturb it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from nodehour.draft.change_names import change_in_words
from nodehour.draft.state import DraftState, InputKey

MAX_STEPS, MAX_UPLOAD_STEPS = 100, 5
_MAX_CHARACTERS = 5_000_000  # of the scenarios kept, so that a very large deal has fewer steps


class Moment(NamedTuple):
    """What Undo or Redo brings back."""

    state: DraftState
    modes: Mapping[InputKey, str]
    opened_for: str


@dataclass(frozen=True)
class Step:
    before: Moment
    after: Moment
    announcement: str  # a sentence for a change that did more than its control shows. It may hold the user's words

    @cached_property
    def what(self) -> str:
        """The words that follow "Undo". They hold none of the user's own."""
        return change_in_words(self.before.state, self.after.state)

    @cached_property
    def characters(self) -> int:
        before, after = self.before.state, self.after.state
        if before.catalog is not after.catalog:  # an upload's rows are slow to measure, and may be many
            return _MAX_CHARACTERS // (MAX_UPLOAD_STEPS + 1) + 1
        return len(repr(before.stated))


@dataclass(frozen=True)
class History:
    """Both lists have the nearest step first."""

    done: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    news: str = ""  # what the last step, Undo or Redo has to tell the user

    def with_step(self, step: Step) -> "History":
        """The history with a new step and nothing to redo. The oldest steps go when there are too many."""
        steps = (step, *self.done)[:MAX_STEPS]
        fitting = sum(total <= _MAX_CHARACTERS for total in accumulate(each.characters for each in steps))
        return History(steps[: max(1, fitting)], (), step.announcement)

    def after_undo(self, now: Moment) -> "History":
        # A mode may have been picked since, which is no step.
        step = replace(self.done[0], after=self.done[0].after._replace(modes=now.modes, opened_for=now.opened_for))
        return History(self.done[1:], (step, *self.undone), f"Undone: {step.what}.")

    def after_redo(self) -> "History":
        step = self.undone[0]
        return History((step, *self.done), self.undone[1:], f"Redone: {step.what}.")
