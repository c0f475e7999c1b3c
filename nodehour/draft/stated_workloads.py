"""Changes to the serving workloads of a scenario as it was stated. What the host says of each follows it."""

from itertools import count
from typing import Any

from nodehour.draft.stated import Stated, machines_and_rest, with_value
from nodehour.scenario.servings import MAX_NAME

OWN_MACHINES = "host.workloads"  # as a path's start, the entry of the workload that is meant


def servings_in(stated: Stated) -> list[Stated]:
    serving = stated.get("serving", [])
    return list(serving) if isinstance(serving, list) else [serving]


def is_of_a_workload(path: str) -> bool:
    return path.startswith(("serving.", f"{OWN_MACHINES}."))


def with_change(stated: Stated, path: str, value: Any, index: int) -> Stated:
    """`serving.*` and `host.workloads.*` are those of the workload at `index`."""
    servings, steps = servings_in(stated), path.split(".")
    if len(servings) > 1 and steps[0] == "serving":
        servings[index] = with_value({"serving": servings[index]}, steps, value).get("serving", {})
        return {**stated, "serving": servings}
    if path.startswith(f"{OWN_MACHINES}."):
        name = servings[index].get("name", "")
        return _with_machines(stated, name, with_value(_machines(stated, name), steps[2:], value))
    return with_value(stated, steps, value)


def with_workload(stated: Stated, serving: Stated) -> Stated:
    """One more, under a name that is free."""
    servings = servings_in(stated)
    taken = {each.get("name", "").casefold() for each in servings}
    stem = serving.get("name", "Workload").rstrip("0123456789")[: MAX_NAME - 3].strip() or "Workload"
    name = next(name for number in count(len(servings) + 1) if (name := f"{stem} {number}").casefold() not in taken)
    return {**stated, "serving": [*servings, {**serving, "name": name}]}


def without_workload(stated: Stated, index: int) -> Stated:
    """One of several. If it is the first, the second takes over the host's own fields and the plain row ids."""
    servings = servings_in(stated)
    gone = servings.pop(index)
    new = {**stated, "serving": servings}
    if len(servings) == 1:
        new.pop("share_machines", None)
    if "host" not in new:
        return new
    if index:
        return _with_rows_moved(_with_machines(new, gone["name"], {}), f"{gone['name']}/", None)
    heir = servings[0]["name"]
    new["host"] = {**_machines(new, heir), **machines_and_rest(new["host"])[1]}
    return _with_rows_moved(_with_rows_moved(_with_machines(new, heir, {}), "", None), f"{heir}/", "")


def with_host_renamed(stated: Stated, old: str, new: str) -> Stated:
    """After a workload beyond the first has changed its name."""
    if "host" not in stated or old == new:
        return stated
    renamed = _with_machines(_with_machines(stated, old, {}), new, _machines(stated, old))
    return _with_rows_moved(_with_rows_moved(renamed, f"{new}/", None), f"{old}/", f"{new}/")


def _entries(stated: Stated) -> list[Stated]:
    return list(stated.get("host", {}).get("workloads", ()))


def _machines(stated: Stated, name: str) -> Stated:
    return next((machines_and_rest(entry)[0] for entry in _entries(stated) if entry["name"] == name), {})


def _with_machines(stated: Stated, name: str, machines: Stated) -> Stated:
    entries = [entry for entry in _entries(stated) if entry["name"] != name]
    entries += [{"name": name, **machines}] if machines else []
    return with_value(stated, OWN_MACHINES.split("."), entries or None)


def _with_rows_moved(stated: Stated, old: str, new: str | None) -> Stated:
    """The changes to one workload's rows and their spares, under another prefix, or dropped if that is None."""
    kept = []
    for override in stated["host"].get("overrides", ()):
        spare = "spare/" * override["row"].startswith("spare/")
        if not override["row"].startswith(f"{spare}{old}serving/"):
            kept.append(override)
        elif new is not None:
            kept.append({**override, "row": spare + new + override["row"].removeprefix(spare + old)})
    return with_value(stated, ["host", "overrides"], kept or None)
