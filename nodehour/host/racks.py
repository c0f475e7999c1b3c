"""Filling racks under a limit of power and of height."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nodehour.text.rounding import round_down, within


@dataclass(frozen=True)
class Equipment:
    """`count` of one thing. The other figures are for one of them."""

    name: str
    role: Literal["Server", "Switch", "Management"]
    count: int
    rack_units: int
    kw: float
    kg: float | None
    estimated: bool
    is_a_rack: bool = False


@dataclass(frozen=True)
class Racks:
    """`count` racks that are filled alike, so that a cluster of any size is a short list."""

    count: int
    contents: tuple[Equipment, ...]

    @property
    def kw(self) -> float:
        return sum(each.count * each.kw for each in self.contents)

    @property
    def rack_units(self) -> int:
        return sum(each.count * each.rack_units for each in self.contents)


def room_for(equipment: Equipment, kw: float, rack_units: int) -> int:
    return max(0, min(round_down(kw / equipment.kw), rack_units // equipment.rack_units))


def fill_racks(equipment: Sequence[Equipment], rack_kw: float, rack_units: int, *, mixed: bool = False) -> list[Racks]:
    """Returns the filled racks. Each kind of server has racks of its own, unless `mixed`.

    Whatever is too large for a rack gets one to itself. Switches and management nodes join the last rack of servers if
    they all fit there, and otherwise stand apart.
    """
    others = Racks(1, tuple(each for each in equipment if each.role != "Server"))
    filled = [racks for each in equipment if each.role == "Server" for racks in _alone(each, rack_kw, rack_units)]
    if mixed:
        filled = _merged(filled, rack_kw, rack_units)
    if filled and others.contents:
        last = filled[-1]
        if within(last.kw + others.kw, rack_kw) and last.rack_units + others.rack_units <= rack_units:
            before = [replace(last, count=last.count - 1)] if last.count > 1 else []
            return [*filled[:-1], *before, Racks(1, (*last.contents, *others.contents))]
    apart: list[Racks] = []
    for each in others.contents:
        joining = 0
        if apart and apart[-1].count == 1:
            joining = min(each.count, room_for(each, rack_kw - apart[-1].kw, rack_units - apart[-1].rack_units))
        if joining:
            apart[-1] = Racks(1, (*apart[-1].contents, replace(each, count=joining)))
        apart += _alone(replace(each, count=each.count - joining), rack_kw, rack_units)
    return [*filled, *apart]


def _merged(filled: Sequence[Racks], rack_kw: float, rack_units: int) -> list[Racks]:
    """Returns the racks, with a part-filled one's servers moved to the first that has room for them all."""

    def is_open(racks: Racks) -> bool:
        return racks.count == 1 and not racks.contents[0].is_a_rack

    merged: list[Racks] = []
    for racks in filled:
        for place, earlier in enumerate(merged):
            both = Racks(1, (*earlier.contents, *racks.contents))
            if is_open(earlier) and is_open(racks) and within(both.kw, rack_kw) and both.rack_units <= rack_units:
                merged[place] = both
                break
        else:
            merged.append(racks)
    return merged


def _alone(equipment: Equipment, rack_kw: float, rack_units: int) -> list[Racks]:
    per_rack = max(1, room_for(equipment, rack_kw, rack_units))
    full, rest = divmod(equipment.count, per_rack)
    groups = ((full, per_rack), (1, rest))
    return [Racks(racks, (replace(equipment, count=each),)) for racks, each in groups if racks and each]
