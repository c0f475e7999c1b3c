"""The one way that a draft's state changes, and the way back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from nodehour.draft.history import History, Moment, Step
from nodehour.draft.reading import Kept, ReadableDraft
from nodehour.draft.state import DraftState, InputKey
from nodehour.draft.stated_stages import stage_ids
from nodehour.draft.stated_workloads import serving_ids
from nodehour.errors import InputError
from nodehour.workload import WorkloadId


class Rejected(NamedTuple):
    given: Any
    error: InputError


class UndoableDraft(ReadableDraft):
    def __init__(self, state: DraftState) -> None:
        super().__init__(state)
        self.history = History()
        self.link_problem: str | None = None  # why the address could not be opened; shown until the deal changes
        self.opened_for = ""  # the buyer's question, where the deal began as one of the examples
        self.generation = 0  # counts wholesale changes, so that widgets know to start afresh
        self.modes: dict[InputKey, str] = {}  # a mode that is not here is read from what is stated
        self._rejected: dict[InputKey, Rejected] = {}
        self._just_rejected: InputKey | None = None  # a bad entry made since the last step, which Undo takes first
        self._announcements: tuple[str, ...] | None = None  # of the step being made; None between steps

    def commit(
        self, state: DraftState, announcement: str = "", *, renamed: Mapping[WorkloadId, WorkloadId] | None = None
    ) -> None:
        """Makes this the draft's state. `renamed` gives the new ids of workloads and stages by their old ones."""
        servings, stages = serving_ids(state.stated), stage_ids(state.stated)
        new_id: dict[WorkloadId | None, WorkloadId | None] = {each: each for each in (None, *servings, *stages)}
        new_id.update((old, new) for old, new in (renamed or {}).items() if new in new_id)

        def of_workloads_left(kept: Mapping[InputKey, Kept]) -> dict[InputKey, Kept]:
            return {InputKey(new_id[old], path): each for (old, path), each in kept.items() if old in new_id}

        with self.one_step():
            if announcement:
                self._announcements = (announcement,)
            self.modes, self._rejected = of_workloads_left(self.modes), of_workloads_left(self._rejected)
            in_view = state.in_view if state.in_view in servings else servings[0]
            stage = state.stage_in_view if state.stage_in_view in stages else stages[0]
            set_aside = of_workloads_left(state.set_aside)
            self._show(replace(state, in_view=in_view, stage_in_view=stage, set_aside=set_aside))

    @contextmanager
    def one_step(self) -> Iterator[None]:
        """Makes all that the block commits one step of the history, or part of the step that is being made."""
        if self._announcements is not None:
            yield
            return
        before, self._announcements = self._moment(), ()
        try:
            yield
        finally:
            announcement, self._announcements = "".join(self._announcements), None
            if not self.state.holds_the_same(before.state):
                self.history = self.history.with_step(Step(before, self._moment(), announcement))
                self.link_problem = self._just_rejected = None

    def _moment(self) -> Moment:
        return Moment(self.state, dict(self.modes), self.opened_for)

    @property
    def to_undo(self) -> str:
        """What Undo would take back, or nothing."""
        if self._just_rejected in self._rejected:
            return "the entry that was not accepted"
        return self.history.done[0].what if self.history.done else ""

    @property
    def to_redo(self) -> str:
        return self.history.undone[0].what if self.history.undone else ""

    def undo(self) -> None:
        if self._just_rejected in self._rejected:
            self._rejected = {key: entry for key, entry in self._rejected.items() if key != self._just_rejected}
            self.generation += 1
        elif self.history.done:
            self.history = self.history.after_undo(self._moment())
            self._return_to(self.history.undone[0].before)

    def redo(self) -> None:
        if self.history.undone:
            self.history = self.history.after_redo()
            self._return_to(self.history.done[0].after)

    def _return_to(self, moment: Moment) -> None:
        self._show(moment.state)
        self.modes, self.opened_for, self._rejected = dict(moment.modes), moment.opened_for, {}
        self.generation += 1
