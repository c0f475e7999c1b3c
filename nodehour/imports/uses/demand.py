"""A row's cells of demand, which replace or agree with what its workload states."""

from collections.abc import Mapping
from typing import Any

from nodehour.errors import InputError
from nodehour.scenario.demand import BUSY_FIELDS, DEMAND_UNITS, FIELDS_OF_RULE, LIGHT_FIELDS
from nodehour.scenario.messages import validated
from nodehour.scenario.presets import Usage
from nodehour.scenario.serving import Serving
from nodehour.text import units

Workload = dict[str, Any]  # as it is stated

DEMAND_COLUMNS = (
    *("people", "requests_per_person", "requests_in_total"),
    *("users_at_once", "requests_per_s", "documents_per_night"),
)
_OF_STAFF = ("staff", "staff_rule", "usage", *Usage._fields, *BUSY_FIELDS, *LIGHT_FIELDS)
_DEMANDS = {"users", "documents_per_night", *_OF_STAFF, *(name for names in DEMAND_UNITS for name in names)}
FIELD_OF = {"people": "staff", "users_at_once": "users", "requests_in_total": "requests_per_day"}
_AGREES_WITHIN = 0.02


def with_demand(workload: Workload, typed: Mapping[str, Any]) -> Workload:
    """Returns the workload with these cells of demand. One that is filled replaces a demand in any other unit."""
    filled = {column: figure for column, figure in typed.items() if figure}
    if not typed:
        return workload
    by_day = {name: figure for name, figure in filled.items() if name in DEMAND_COLUMNS[:3]}
    direct = {FIELD_OF.get(name, name): figure for name, figure in filled.items() if name not in by_day}
    if len(rivals := [*list(by_day)[:1], *(name for name in direct if name != "users")]) > 1:
        raise InputError(rivals[1], f"got it beside {rivals[0]}; accepted: one kind of demand in a row")
    if by_day and "documents_per_night" in workload and "documents_per_night" not in typed:
        raise InputError(next(iter(by_day)), "batch work is sized by its documents; accepted once that cell is empty")
    rest = {name: value for name, value in workload.items() if name not in _DEMANDS}
    if direct and not by_day:
        return rest | direct
    emptied = {FIELD_OF.get(column, column) for column in typed if column not in filled}
    kept = rest if filled else {name: value for name, value in workload.items() if name not in emptied}
    if filled or not emptied.isdisjoint(("staff", "requests_per_day", "requests_per_person")):
        kept = {name: value for name, value in kept.items() if name not in (*_OF_STAFF, "requests_per_day")}
        kept |= _working_day(workload, typed)
    return kept | direct


def _working_day(workload: Workload, typed: Mapping[str, Any]) -> Workload:
    """Returns the inputs for the people and their requests. More people each ask as much as before."""
    people, before = typed.get("people", workload.get("staff")), requests_per_person(workload)
    each, total = typed.get("requests_per_person"), typed.get("requests_in_total")
    is_restated = "requests_per_person" in typed or "requests_in_total" in typed
    if not is_restated:
        total = workload.get("requests_per_day") or (before and not people and before * workload["staff"])
    if not people:
        if each and not total:
            raise InputError("requests_per_person", "got it with no people; accepted: people too, or a total")
        return {"requests_per_day": total or None}
    if each and total and abs(people * each / total - 1) > _AGREES_WITHIN:
        product = f"{people:,} people × {units.figure(each)} is {units.figure(people * each)}"
        raise InputError("requests_in_total", f"got {total:,}, but {product}; accepted: one of them, or both alike")
    of_staff = {name: workload[name] for name in _OF_STAFF if name in workload} | {"staff": people}
    if not (each := total / people if total else each):
        return of_staff | dict.fromkeys(Usage._fields) if is_restated else of_staff
    share = workload.get("daily_active_share", 1)
    share = share if each >= share else each  # someone who uses it asks at least once
    other_rules = dict.fromkeys(("staff_rule", *FIELDS_OF_RULE["busy"], *FIELDS_OF_RULE["light"]))
    return of_staff | other_rules | Usage(share, each / share)._asdict()


def requests_per_person(workload: Workload) -> float | None:
    """Returns a day's requests over all the people, active or not, where the workload states them."""
    if "staff" not in workload or workload.keys().isdisjoint(Usage._fields):
        return None
    inputs = validated(Serving, workload)
    return inputs.daily_active_share * inputs.requests_per_person_per_day if inputs.staff_rule == "daily" else None
