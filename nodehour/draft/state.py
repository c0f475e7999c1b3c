"""What a draft holds at one moment. A state is never changed, so an undo has only to bring an earlier one back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.draft.pin import Pin
from nodehour.draft.stated import Stated
from nodehour.draft.stated_stages import is_of_a_stage, stage_ids
from nodehour.draft.stated_workloads import is_of_a_workload, serving_ids
from nodehour.scenario import Scenario
from nodehour.scenario.root import VERSION
from nodehour.workload import WorkloadId

_IN_VIEW, _STAGE_IN_VIEW = "workload in view", "stage in view"


class InputKey(NamedTuple):
    """One input of one serving workload or training stage, or of the rest of the deal if `workload` is None."""

    workload: WorkloadId | None
    path: str


def input_key(path: str, serving: WorkloadId, stage: WorkloadId) -> InputKey:
    return InputKey(serving if is_of_a_workload(path) else stage if is_of_a_stage(path) else None, path)


@dataclass(frozen=True)
class DraftState:
    catalog: Catalog  # with the tab's own uploads
    stated: Stated = field(default_factory=lambda: {"version": VERSION})
    in_view: WorkloadId = field(default=WorkloadId("serving"))  # the serving workload that the pages show
    set_aside: Mapping[InputKey, Any] = field(default_factory=dict)  # by a change of mode, to come back with it
    as_sent: Scenario | None = None  # the link or file that the deal came from
    shows_sellers_terms: bool = False  # in exports and links; another deal starts without
    pins: tuple[Pin, ...] = ()
    stage_in_view: WorkloadId = field(default=WorkloadId("training"))

    def holds_the_same(self, other: "DraftState") -> bool:
        """Whether going from one to the other is no step for Undo, as a change of view is not."""
        same_files = self.catalog is other.catalog and self.pins is other.pins
        return same_files and (self.stated, self.shows_sellers_terms) == (other.stated, other.shows_sellers_terms)


def stored_aside(state: DraftState) -> dict[str, Any]:
    """The values set aside and the workload in view, as JSON. A workload goes by its place, as in a scenario."""
    places = {id: place for ids in (serving_ids, stage_ids) for place, id in enumerate(ids(state.stated))}
    stored = {f"{places[id]}/{path}" if id else path: value for (id, path), value in state.set_aside.items()}
    in_view = {_IN_VIEW: places[state.in_view], _STAGE_IN_VIEW: places[state.stage_in_view]}
    return stored | {name: place for name, place in in_view.items() if place}


def with_stored_aside(state: DraftState, stored: Mapping[str, Any]) -> DraftState:
    """The state with what `stored_aside` gave. A workload's value that has no place belongs to the one in view."""
    servings, stages = ({str(at): id for at, id in enumerate(ids(state.stated))} for ids in (serving_ids, stage_ids))
    in_view = servings.get(str(stored.get(_IN_VIEW)), servings["0"])
    stage, set_aside = stages.get(str(stored.get(_STAGE_IN_VIEW)), stages["0"]), {}
    for name, value in stored.items():
        place, _, path = name.partition("/")
        if place in (stages if is_of_a_stage(path) else servings):
            set_aside[input_key(path, servings.get(place, in_view), stages.get(place, stage))] = value
        elif name not in (_IN_VIEW, _STAGE_IN_VIEW):
            set_aside[input_key(name, in_view, stage)] = value
    return replace(state, in_view=in_view, stage_in_view=stage, set_aside=set_aside)
