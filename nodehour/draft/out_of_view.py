"""Parked and rejected values are kept by path. Those of a serving workload out of view have `INDEX/` before it."""

import re
from collections.abc import Mapping
from typing import TypeVar

from nodehour.draft.stated_workloads import is_of_a_workload

Kept = TypeVar("Kept")
IN_VIEW = "workload in view"  # kept among the set_aside values, so that the address carries it
_KEY = re.compile(r"(\d\d?)/(.*)")


def holds(key: str) -> bool:
    return bool(_KEY.fullmatch(key))


def put_away(values: Mapping[str, Kept], workload: int) -> dict[str, Kept]:
    return {
        f"{workload}/{key}" if is_of_a_workload(key) else key: each for key, each in values.items() if key != IN_VIEW
    }


def taken_out(values: Mapping[str, Kept], workload: int) -> dict[str, Kept]:
    return {key.removeprefix(f"{workload}/"): each for key, each in values.items()}


def closed_up(values: Mapping[str, Kept], removed: int) -> dict[str, Kept]:
    kept = {}
    for key, each in values.items():
        if not (found := _KEY.fullmatch(key)):
            kept[key] = each
        elif (workload := int(found[1])) != removed:
            kept[f"{workload - (workload > removed)}/{found[2]}"] = each
    return kept
