"""Near a latency floor, a little more patience saves many GPUs. This finds where that is so."""

from typing import NamedTuple

from nodehour.result.summary import Rows
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.targets import Targets

EASED_BY, _GPUS_SAVED = 1.5, 1 / 3
_NEAR_FLOOR = 3
_TRIED = (0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3, 4)  # times the time allowed


class Knee(NamedTuple):
    name: str  # of the target
    eased: Targets
    gpus: int  # for the eased target


def knee_of(plan: ServingPlan) -> Knee | None:
    """Returns the target that saves most GPUs by allowing half as long again, if that saves a third or more."""
    if plan.is_on_stated_hardware or not plan.load.is_stated:
        return None
    knees = []
    for name in plan.targets.names:
        gpus = _gpus(plan, plan.targets.eased(name, EASED_BY, tidy=False))
        if gpus and gpus <= (1 - _GPUS_SAVED) * plan.gpus + 1e-9:
            eased = plan.targets.eased(name, EASED_BY)
            knees.append(Knee(name, eased, _gpus(plan, eased) or gpus))
    return min(knees, key=lambda knee: knee.gpus, default=None)


def is_near_floor(plan: ServingPlan, name: str) -> bool:
    """Returns whether the target allows less than three times what a lone user takes on the quickest shape."""
    quickest = plan.search.quickest(plan.targets)
    times = quickest and quickest.lone_latency
    return bool(times and plan.targets.overshoots(times)[name] * _NEAR_FLOOR > 1)


def knee_rows(plan: ServingPlan, name: str) -> Rows:
    """Returns the GPUs against one target, with the other as it is. Targets that are out of reach have no row."""
    tried = dict.fromkeys(plan.targets if each == 1 else plan.targets.eased(name, each) for each in _TRIED)
    return [
        {
            "target": float(getattr(targets, name)),
            "is_first_token": name == "first_token_s",
            "gpus": gpus,
            "chosen": targets == plan.targets,
        }
        for targets in tried
        if (gpus := _gpus(plan, targets))
    ]


def _gpus(plan: ServingPlan, targets: Targets) -> int | None:
    choice = plan.search.fewest(plan.load, targets, plan.service.inputs.confidence)
    return choice and choice.gpus
