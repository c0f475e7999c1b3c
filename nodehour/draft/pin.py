"""A pinned scenario, which keeps its summary."""

from dataclasses import dataclass

from nodehour.explore.comparison import Column
from nodehour.scenario import Scenario
from nodehour.scenario.root import Sent
from nodehour.text import units


@dataclass(frozen=True)
class Pin:
    id: int  # for its widgets, since its name and its place both change
    column: Column
    scenario: Scenario  # portable, and stamped with today's answer
    saved: Sent | None  # the stamp that it came with

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def since_saved(self) -> str:
        then, now = self.saved, self.scenario.sent
        if then is None or now is None:
            return ""
        today = _answers(now)
        sentences = [
            f"{name} took {units.count(gpus, 'GPU')} when it was saved; now: "
            + (f"{today[name]:,}." if today.get(name) else "no answer.")
            for name, gpus in _answers(then).items()
            if gpus and gpus != today.get(name)
        ]
        if (then.release, then.catalogue_date) != (now.release, now.catalogue_date):
            sentences.append(f"It was saved by Nodehour {then.release}, catalogue of {units.day(then.catalogue_date)}.")
        return " ".join(sentences)


def _answers(stamp: Sent) -> dict[str, int | None]:
    further = {f"Serving {workload.name}": workload.gpus for workload in stamp.workloads}
    return {"Training": stamp.training_gpus, "Serving": stamp.serving_gpus, "Encoding": stamp.encoding_gpus, **further}
