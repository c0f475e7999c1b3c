"""Adding, moving and removing a draft's training stages, and changing a stage's objective."""

from dataclasses import replace
from typing import Any

from nodehour.draft.editing import Draft
from nodehour.draft.stated import Stated, with_examples
from nodehour.draft.stated_stages import NEW_STAGES, stage_ids, stages_in, with_stage, with_stage_moved, without_stage
from nodehour.scenario import read_scenario
from nodehour.scenario.stage_inputs import NOT_FOR, Objective
from nodehour.scenario.stages import FIRST_TITLE
from nodehour.workload import WorkloadId

_OBJECTIVE = "training.objective"
_BY_OBJECTIVE = "training.inputs by objective"
_LENGTHS = ("tokens", "text_gb", "epochs", "pairs")


def title_of(stage: WorkloadId) -> str:
    return stage.name or FIRST_TITLE


def view_stage(draft: Draft, stage: WorkloadId) -> None:
    draft.commit(replace(draft.state, stage_in_view=stage))
    draft.generation += 1


def add_stage(draft: Draft, kind: str | None) -> None:
    """Adds a stage after the one in view, and brings it into view. With no kind, it is a copy of that one."""
    place = draft.stage_place
    _restage(draft, with_stage(with_examples(draft.stated, ["training"]), kind, place), place + 1)


def remove_stage(draft: Draft) -> None:
    """Removes the stage in view, which is one of several. The one before it takes its place."""
    place, said = draft.stage_place, f"{title_of(draft.state.stage_in_view)} was removed."
    _restage(draft, without_stage(draft.stated, place), max(0, place - 1), said)


def move_stage(draft: Draft, by: int) -> None:
    to = draft.stage_place + by
    _restage(draft, with_stage_moved(draft.stated, draft.stage_place, to), to)


def _restage(draft: Draft, stated: Stated, in_view: int, announcement: str = "") -> None:
    stated = read_scenario(stated).as_stated()
    stages, unnamed = stage_ids(stated), WorkloadId("training")
    # A first stage with no name takes its title for one when it moves.
    renamed = {} if unnamed in stages else {unnamed: WorkloadId("training", FIRST_TITLE)}
    draft.commit(replace(draft.state, stated=stated, stage_in_view=stages[in_view]), announcement, renamed=renamed)
    draft.generation += 1


def switch_objective(draft: Draft, objective: Objective | None) -> None:
    """Changes the objective of the stage in view. Inputs that do not suit it are set aside with the old one."""
    old, new = draft.value(_OBJECTIVE), objective or "next_token"
    stage = stages_in(with_examples(draft.stated, ["training"]))[draft.stage_place]
    aside: dict[str, Any] = {**draft.set_aside.get(_BY_OBJECTIVE, {})}
    going = {name: stage[name] for name in (*_LENGTHS, *NOT_FOR[new]) if name in stage} if old != new else {}
    returning = aside.pop(new, NEW_STAGES["DPO"] if new == "dpo" and old != new else {})
    changes = dict.fromkeys(going) | returning | {"objective": objective}
    with draft.one_step():
        draft.change({f"training.{name}": value for name, value in changes.items()})
        draft.put_aside({_BY_OBJECTIVE: aside | {old: going}})
    if old != new:
        draft.discard_rejected()
