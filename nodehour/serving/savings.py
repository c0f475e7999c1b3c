"""What each technique in a plan saves."""

from typing import NamedTuple

from nodehour.serving.plan import ServingPlan


class Saving(NamedTuple):
    technique: str
    gpus_with: int
    gpus_without: int | None  # with the plan's other techniques; None where the targets are then out of reach


def savings_of(plan: ServingPlan) -> list[Saving]:
    """Returns a saving for each technique that the search chose. A stated shape has none."""
    if not (plan.techniques and plan.load.is_stated):
        return []
    search, end = plan.search_without_hardware, plan.service.inputs.confidence
    used = frozenset(plan.techniques) & search.techniques

    def fewest(allowed: frozenset[str]) -> int | None:
        choice = search.fewest(plan.load, plan.targets, end, allowed)
        return choice and choice.gpus

    gpus = fewest(used) if plan.is_on_stated_hardware else plan.gpus
    found = (Saving(each, gpus or 0, fewest(used - {each})) for each in plan.techniques if each in used)
    return [each for each in found if gpus and each.gpus_without != gpus]
