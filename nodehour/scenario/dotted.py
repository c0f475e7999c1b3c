"""Reading and changing a stated scenario by dotted field. A number is a place in a list, as in `serving.1.users`."""

from collections.abc import Mapping
from typing import Any


def value_at(stated: Any, field: str) -> Any:
    """Returns what is stated at the dotted field, or None."""
    for step in field.split("."):
        if isinstance(stated, list):
            stated = stated[int(step)] if int(step) < len(stated) else None
        elif stated is not None:
            stated = stated.get(step)
    return stated


def with_changes(stated: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a copy with these values. A value of None unsets its field."""
    changed = dict(stated)
    for field, value in changes.items():
        if value != value_at(changed, field):
            changed = _with_value(changed, field.split("."), value)
    return changed


def _with_value(group: Any, steps: list[str], value: Any) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(group, list):
        return [_with_value(entry, rest, value) if place == int(step) else entry for place, entry in enumerate(group)]
    group = group or {}
    changed = {**group, step: _with_value(group.get(step), rest, value)}
    return {name: each for name, each in changed.items() if each is not None}
