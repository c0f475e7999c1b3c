"""Turns cells edited in the bill into the deal's overrides and rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nodehour.draft.editing import Draft
from nodehour.draft.stated import Stated
from nodehour.errors import InputError, quoted
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.result.bill import BomRow
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.fields import field_spec
from nodehour.scenario.messages import validated
from nodehour.scenario.pricing import check_signs
from nodehour.scenario.quote import Override
from nodehour.sizing.sized import Sized, work_out
from nodehour.text.numerals import has_two_readings
from nodehour.workload.machines import NO_ENTRY
from nodehour.workload.sites import SITE_PREFIX

_PRICES = ("unit_price", "discount", "other_currencies")


def edit_rows(draft: Draft, host: Mapping[str, Any], edits: Iterable[tuple[BomRow, str, Any]]) -> list[str]:
    """Returns a message for each cell that cannot be read, and makes the other edits in the draft.

    `host` is as it stood before all of them.
    """
    overrides = {override["row"]: dict(override) for override in host.get("overrides", ())}
    extras = {f"own/{number}": dict(row) for number, row in enumerate(host.get("extra_rows", ()), 1)}
    problems, priced = [], []
    for row, name, cell in edits:
        try:
            value = read_cell(name, cell, draft.shown.currency)
        except InputError as error:
            problems.append(f"{row.description}, {field_spec(Override, name).label.lower()}: {error.problem}.")
            continue
        if name == "quantity" and value == row.sized_quantity:
            value = None  # so that it follows the sizing again
        extra = extras.get(re.sub(f"^{SITE_PREFIX}", "", row.id))
        fields = overrides.setdefault(row.id, {"row": row.id}) if extra is None else extra
        if name == "quantity" and extra is not None:
            if row.site and (per := extra.get("per", "deal")) != "deal":
                problems.append(
                    f"{row.description}, quantity: each site counts it per {per}; add it again to change that."
                )
                continue
            fields.pop("per", None)  # the cell shows the whole quantity
        fields.pop(name, None)
        if value is not None:
            fields[name] = value
            priced += [row.id] * (name == "unit_price")
    kept = [override for override in overrides.values() if len(override) > 1]
    own = [row for row in extras.values() if "description" in row]
    servers = _keeping_servers(draft.sized("host"), priced) if priced else {}
    draft.edit("host.overrides", kept or None, {"host.extra_rows": own or None, **servers})
    return problems


def read_cell(name: str, cell: object, currency: str) -> Any:
    """The value that a cell of the bill gives its field, or None if it is empty. A discount is always a percentage."""
    text = "" if cell is None else str(cell).strip()
    if not text:
        return None
    if name == "unit_price":
        check_signs(text, currency, name)
        if "." in text and has_two_readings(text):
            choices = f"write {text.replace('.', '')}, or {text}0 for the fraction"
            raise InputError(name, f"got {quoted(text)}; that has two readings: {choices}")
    return getattr(validated(Override, {"row": "any", name: as_percentage(text) if name == "discount" else text}), name)


def as_percentage(text: str) -> str:
    return text.removesuffix("%").strip() + "%"


def with_only_prices(overrides: Iterable[Stated]) -> list[Stated]:
    """The overrides without their quantities and words. A changed code stays where a price was typed for it."""
    return [
        {name: value for name, value in each.items() if name in ("row", *_PRICES) or (name == "code" and has_price)}
        for each in overrides
        if (has_price := "unit_price" in each or "other_currencies" in each) or "discount" in each
    ]


def _keeping_servers(sized: Sized, priced: Sequence[str]) -> dict[str, Any]:
    """The changes that state the servers behind these rows, so that a resize suggests no other and strands no price."""
    suggested = [each for each in sized.estate.groups if not each.inputs.server and each.server.id != UNLISTED]
    behind = [each for each in suggested if any(row.startswith(f"{each.key}/") for row in priced)]
    stated = sized.scenario.as_stated()
    # The first workload's server stands in for the others', so theirs may have to be stated too.
    for groups in (behind, suggested) if behind else ():
        changes = _stating_servers(groups, stated["host"])
        if _parts(work_out(with_changes(stated, changes), sized.base_catalog)) == _parts(sized):
            return changes
    return {}


def _stating_servers(groups: Iterable[MachineGroup], host: Stated) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    further = {entry["name"]: entry for entry in host.get("workloads", ())}
    for group in groups:
        path, name = group.request.stated.path, group.main_pool.workload.name
        if path.startswith(NO_ENTRY):
            further[name] = {**further.get(name, {"name": name}), "server": group.server.id}
            changes[NO_ENTRY] = list(further.values())
        else:
            changes[f"{path}.server"] = group.server.id
    return changes


def _parts(sized: Sized) -> list[tuple[str, int]]:
    return [(row.id, row.quantity) for row in sized.bill.bom.rows]
