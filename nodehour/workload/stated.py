"""A workload's identity, and where a scenario states each of its workloads."""

from typing import Literal, NamedTuple

from nodehour.scenario import Scenario
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import Training

Kind = Literal["training", "serving"]


class WorkloadId(NamedTuple):
    """Which workload this is. It stays the same when others are added, removed or put in another order."""

    kind: Kind
    name: str = ""  # only the first of its kind may have none

    @property
    def title(self) -> str:
        """What the workload is called beside others."""
        return self.name or self.kind.capitalize()


class StatedWorkload(NamedTuple):
    """One workload's inputs, with the names that its place in the scenario gives it in files and exports."""

    id: WorkloadId
    inputs: Training | Serving
    path: str  # of its inputs: `training`, `serving`, or such as `serving.1`
    is_first: bool  # of its kind

    @property
    def key_prefix(self) -> str:
        """What an export puts before its keys: `NAME/`, or nothing for the first of its kind."""
        return "" if self.is_first else f"{self.id.name}/"

    @property
    def sheet_key(self) -> str:
        """Its key in `Summary.sheets`."""
        return self.key_prefix + self.id.kind


def workloads_of(scenario: Scenario) -> dict[WorkloadId, StatedWorkload]:
    """The scenario's workloads by id, with training first and the rest as they are listed."""
    by_kind: dict[Kind, tuple[Training | Serving, ...]] = {
        "training": (scenario.training,) if scenario.training else (),
        "serving": scenario.servings,
    }
    stated = {}
    for kind, entries in by_kind.items():
        for place, inputs in enumerate(entries):
            workload = WorkloadId(kind, getattr(inputs, "name", None) or "")
            path = f"{kind}.{place}" if len(entries) > 1 else kind
            stated[workload] = StatedWorkload(workload, inputs, path, is_first=place == 0)
    return stated
