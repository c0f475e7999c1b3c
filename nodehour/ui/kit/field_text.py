"""An input's value as the text of a box or of a slider's stop, and a box's text as an input."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from nodehour.scenario.fields import FieldSpec, Inputs, field_spec
from nodehour.text import units

_STEPS_IN_A_DECADE = (1, 1.2, 1.3, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8)


def as_typed(value: Any, field: FieldSpec) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if field.kind == "share":
        return units.figure(value * 100, 10) + "%"
    return units.compact(value, 10) if field.unit in ("tokens", "parameters") else units.figure(value, 10)


def from_box(text: str, field: FieldSpec) -> str | None:
    """The input that a box's text means."""
    text = text.strip()
    if field.kind in ("quantity", "count"):
        return units.without_unit(text, field.unit) or None
    return (_share_from_box(text, field) if field.kind == "share" else text) or None


def _share_from_box(text: str, field: FieldSpec) -> str:
    """The share in a box of percentages, where 40 is 40%. A bare 0.4 is taken only if one reading alone is allowed."""
    try:
        number = units.read_share(text)
    except ValueError:
        return text  # the scenario will say what is wrong with it
    if "%" in text or number <= 0:
        return text
    if number >= 1:
        return f"{text}%"
    return units.FractionOrPercentage(text) if number / 100 >= (field.limits or (0, 1))[0] else text


def _stops(low: float, high: float, kind: str, unit: str) -> tuple[float, ...]:
    if kind == "share":
        return tuple(points / 100 for points in range(round(low * 100), round(high * 100) + 1))
    if unit == "weeks":
        return tuple(range(int(low), int(high) + 1))
    if unit in ("GPUs", "GB", "cores"):  # hardware comes in powers of two and their halves and quarters
        binary = {2**power * quarter // 4 for power in range(21) for quarter in (4, 5, 6, 7)}
        return tuple(sorted(stop for stop in binary if low <= stop <= high and (stop <= 8 or stop % 8 == 0)))
    decimal = {round(step * 10**power) for power in range(17) for step in _STEPS_IN_A_DECADE}
    return tuple(sorted(stop for stop in decimal if low <= stop <= high))


@cache
def named_stops(group: type[Inputs], name: str) -> Mapping[float, str]:
    field = field_spec(group, name)
    assert field.slider, f"{name} declares no slider"
    return {stop: as_typed(stop, field) for stop in _stops(*field.slider, field.kind, field.unit)}
