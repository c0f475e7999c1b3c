"""Changes to the serving workloads of a scenario as it was stated. What the host says of each follows it."""

import re
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from nodehour.draft.stated import Stated, machines_and_rest, with_value
from nodehour.draft.stated_stages import stages_in, with_stage_input
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.encoding import TASKS
from nodehour.scenario.servings import MAX_NAME
from nodehour.workload import WorkloadId
from nodehour.workload.sites import SITE_PREFIX

OWN_MACHINES = "host.workloads"  # as a path's start, the entry of the workload that is meant


def servings_in(stated: Stated) -> list[Stated]:
    serving = stated.get("serving", [])
    return list(serving) if isinstance(serving, list) else [serving]


def serving_ids(stated: Stated) -> list[WorkloadId]:
    """The ids of the serving workloads, or that of the example while there is none."""
    return [WorkloadId("serving", each.get("name", "")) for each in servings_in(stated) or [{}]]


def is_of_a_workload(path: str) -> bool:
    return path.startswith(("serving.", f"{OWN_MACHINES}."))


def with_inputs(
    stated: Stated,
    changes: Mapping[str, Any],
    index: int,
    stage: int = 0,
    read: Callable[[Stated], Scenario] = read_scenario,
) -> Stated:
    """The scenario with these changes, checked.

    `serving.*` and `host.workloads.*` mean the workload at `index`, and `training.*` the stage at `stage`.
    """
    changed = stated
    for path, value in changes.items():
        if path.startswith("training.") and len(stages_in(changed)) > 1:
            changed = with_stage_input(changed, path, value, stage)
        else:
            changed = _with_input(changed, path, value, index)
    changed = read(changed).as_stated()
    old, new = (serving_ids(each)[index].name for each in (stated, changed))
    changed = _with_use_renamed(changed, old or "Serving", new or "Serving") if old != new else changed
    if not index or old == new or "host" not in changed:
        return changed
    renamed = _with_machines(_with_machines(changed, old, {}), new, _machines(changed, old))
    return _with_rows_moved(_with_rows_moved(renamed, f"{new}/", None), f"{old}/", f"{new}/")


def _with_use_renamed(stated: Stated, old: str, new: str) -> Stated:
    """The scenario with the new name wherever a model of the encoding workload follows the old one."""
    for task in TASKS:
        if uses := stated.get("encoding", {}).get(task, {}).get("uses"):
            renamed = [new if each.casefold() == old.casefold() else each for each in uses]
            stated = with_value(stated, ["encoding", task, "uses"], renamed)
    return stated


def _with_input(stated: Stated, path: str, value: Any, index: int) -> Stated:
    servings, steps = servings_in(stated), path.split(".")
    if len(servings) > 1 and steps[0] == "serving":
        servings[index] = with_value({"serving": servings[index]}, steps, value).get("serving", {})
        return {**stated, "serving": servings}
    if path.startswith(f"{OWN_MACHINES}."):
        name = servings[index].get("name", "")
        return _with_machines(stated, name, with_value(_machines(stated, name), steps[2:], value))
    return (
        with_changes(stated, {path: value}) if path.startswith("sites.locations.") else with_value(stated, steps, value)
    )


def with_workload(stated: Stated, serving: Stated) -> Stated:
    """The scenario with one more serving workload, under a name that is free."""
    servings = servings_in(stated)
    taken = {each.get("name", "").casefold() for each in servings}
    stem = serving.get("name", "Workload").rstrip("0123456789")[: MAX_NAME - 3].strip() or "Workload"
    name = next(name for number in count(len(servings) + 1) if (name := f"{stem} {number}").casefold() not in taken)
    return {**stated, "serving": [*servings, {**serving, "name": name}]}


def without_workload(stated: Stated, index: int) -> Stated:
    """The scenario without one of several workloads. If that was the first, the second takes over the host's fields."""
    servings = servings_in(stated)
    gone = servings.pop(index)
    new = {**stated, "serving": servings}
    if len(servings) == 1:
        new.pop("share_machines", None)
        new.pop("share_replicas", None)
    if "host" not in new:
        return new
    if index:
        return _with_rows_moved(_with_machines(new, gone["name"], {}), f"{gone['name']}/", None)
    heir = servings[0]["name"]
    new["host"] = {**_machines(new, heir), **machines_and_rest(new["host"])[1]}
    return _with_rows_moved(_with_rows_moved(_with_machines(new, heir, {}), "", None), f"{heir}/", "")


def _entries(stated: Stated) -> list[Stated]:
    return list(stated.get("host", {}).get("workloads", ()))


def _machines(stated: Stated, name: str) -> Stated:
    return next((machines_and_rest(entry)[0] for entry in _entries(stated) if entry["name"] == name), {})


def _with_machines(stated: Stated, name: str, machines: Stated) -> Stated:
    entries = [entry for entry in _entries(stated) if entry["name"] != name]
    entries += [{"name": name, **machines}] if machines else []
    return with_value(stated, OWN_MACHINES.split("."), entries or None)


def _with_rows_moved(stated: Stated, old: str, new: str | None) -> Stated:
    """The scenario with one workload's overrides under another prefix, or without them if `new` is None."""
    kept = []
    for override in stated["host"].get("overrides", ()):
        of_workload = re.fullmatch(f"((?:spare/)?(?:{SITE_PREFIX})?){re.escape(old)}(serving/.*)", override["row"])
        if not of_workload:
            kept.append(override)
        elif new is not None:
            kept.append({**override, "row": of_workload[1] + new + of_workload[2]})
    return with_value(stated, ["host", "overrides"], kept or None)
