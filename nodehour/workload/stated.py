"""A workload's identity, and where a scenario states each of its workloads."""

from typing import Literal, NamedTuple

from nodehour.scenario import Scenario
from nodehour.scenario.encoding import Encoding
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import Training

Kind = Literal["training", "serving", "encoding"]


class WorkloadId(NamedTuple):
    """Which workload this is. It stays the same when others are added, removed or put in another order."""

    kind: Kind
    name: str = ""  # only the first of its kind may have none

    @property
    def title(self) -> str:
        """What the workload is called beside others."""
        return self.name or self.kind.capitalize()


ENCODING = WorkloadId("encoding")


class StatedWorkload(NamedTuple):
    """One workload's inputs, with the names that its place in the scenario gives it in files and exports."""

    id: WorkloadId
    inputs: Training | Serving | Encoding
    path: str  # of its inputs: `training`, `serving`, or such as `serving.1`
    is_first: bool  # of its kind
    # Where training is more than one plain run. `inputs` is then the first stage, which states their one reservation.
    stages: tuple[Training, ...] = ()
    follows: tuple[Serving, ...] = ()  # the workloads that its demand and its defaults come from

    @property
    def is_one_of_several(self) -> bool:
        """Whether the scenario has others of its kind."""
        return self.path != self.id.kind and not self.stages

    def key(self, plain: str, pool: str = "") -> str:
        """Returns a key as exports write it: with `NAME/` in front, unless the workload is the first of its kind."""
        if pool:
            return f"{self.sheet_key}/{pool}/{plain}"
        return plain if self.is_first else f"{self.id.name}/{plain}"

    @property
    def sheet_key(self) -> str:
        """Its key in `Summary.sheets`."""
        return self.key(self.id.kind)

    def field(self, plain: str) -> str:
        """Returns the scenario's path for a field such as `serving.users`. Other parts' fields stay as they are."""
        kind, _, rest = plain.partition(".")
        has_place = rest.partition(".")[0].isdecimal()
        return self.path + plain.removeprefix(kind) if kind == self.id.kind and not has_place else plain


def workloads_of(scenario: Scenario) -> dict[WorkloadId, StatedWorkload]:
    """Returns the scenario's workloads by id, with training first and the rest as they are listed."""
    stated, stages, servings = {}, scenario.stages, scenario.servings
    if stages:
        training, is_programme = WorkloadId("training"), len(stages) > 1 or stages[0].needs_programme
        path = "training.0" if len(stages) > 1 else "training"
        stated[training] = StatedWorkload(training, stages[0], path, True, stages if is_programme else ())
    for place, inputs in enumerate(servings):
        workload, path = (
            WorkloadId("serving", inputs.name or ""),
            f"serving.{place}" if len(servings) > 1 else "serving",
        )
        stated[workload] = StatedWorkload(workload, inputs, path, is_first=place == 0)
    if scenario.encoding:
        stated[ENCODING] = StatedWorkload(ENCODING, scenario.encoding.beside(servings), "encoding", True, (), servings)
    return stated
