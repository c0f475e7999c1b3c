"""Names the difference between two states of a draft, by the labels of its inputs."""

from collections.abc import Iterator
from typing import Any

from nodehour.draft.examples import EXAMPLES
from nodehour.draft.state import DraftState
from nodehour.draft.stated import Stated
from nodehour.draft.stated_stages import stage_ids, stages_in
from nodehour.draft.stated_workloads import servings_in
from nodehour.scenario import Scenario
from nodehour.scenario.fields import FieldSpec, Inputs, field_spec
from nodehour.text import units

_MOST_NAMED = 3
_LISTS = {"training": stages_in, "serving": servings_in}
_Difference = tuple[FieldSpec, Any, Any]


def change_in_words(before: DraftState, after: DraftState) -> str:
    """Words such as "the change to Weeks allowed, from 6 to 2". Of the values, only numbers are given."""
    if before.catalog is not after.catalog:
        return "the change to your uploads"
    if before.pins is not after.pins:
        return "the change to the pins"
    if before.stated == after.stated:
        return "the choice of whether to show your terms"
    if len(after.stated) == 1:
        return "the clearing of the deal"
    old, new = ({**EXAMPLES, **state.stated} for state in (before, after))
    if added := len(servings_in(new)) - len(servings_in(old)):
        return "the change to the number of workloads" if abs(added) > 1 or added < 0 else "the adding of a workload"
    if len(stages_in(new)) != len(stages_in(old)):
        return "the change to the number of stages"
    if stage_ids(new) != stage_ids(old) and set(stage_ids(new)) == set(stage_ids(old)):
        return "the change to the order of the stages"
    differences = list(_differences(Scenario, old, new))
    if not differences:
        return "the change to what the deal includes"
    labels = list(dict.fromkeys(field.label for field, _, _ in differences))
    if len(labels) > _MOST_NAMED:
        labels[_MOST_NAMED - 1 :] = [units.count(len(labels) - _MOST_NAMED + 1, "other input")]
    named = " and ".join(filter(None, (", ".join(labels[:-1]), labels[-1])))
    return f"the change to {named}{_from_and_to(*differences[0]) if len(differences) == 1 else ''}"


def _differences(group: type[Inputs], old: Stated, new: Stated) -> Iterator[_Difference]:
    for name in {**new, **old}:
        if (was := old.get(name)) == (now := new.get(name)):
            continue
        field = field_spec(group, name)
        if field.group and (listed := _LISTS.get(name)) and group is Scenario:
            for pair in zip(listed(old), listed(new), strict=True):
                yield from _differences(field.group, *pair)
        elif field.group and isinstance(was or now, dict) and name != "measured":
            yield from _differences(field.group, was or {}, now or {})
        else:
            yield field, was, now


def _from_and_to(field: FieldSpec, was: Any, now: Any) -> str:
    if field.kind not in ("share", "count", "quantity"):
        return ""
    old, new = (
        "not stated" if value is None else units.percent(value, 4) if field.kind == "share" else units.compact(value, 4)
        for value in (was, now)
    )
    return f", from {old} to {new}"
