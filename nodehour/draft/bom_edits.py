"""Turns cells edited in the bill into the deal's overrides and rows."""

from collections.abc import Iterable, Mapping
from typing import Any

from nodehour.draft.editing import Draft
from nodehour.result.bill import BomRow


def edit_rows(draft: Draft, host: Mapping[str, Any], edits: Iterable[tuple[BomRow, str, Any]]) -> None:
    """Makes the edits in the draft. `host` is as it stood before all of them, and discounts come as percentages."""
    overrides = {override["row"]: dict(override) for override in host.get("overrides", ())}
    extras = {f"own/{number}": dict(row) for number, row in enumerate(host.get("extra_rows", ()), 1)}
    for row, name, cell in edits:
        value = (cell.strip() or None) if isinstance(cell, str) else cell
        if name == "discount" and value is not None:
            value = round(float(value) / 100, 10)
        if name == "quantity" and value == row.sized_quantity:
            value = None  # so that it follows the sizing again
        fields = extras[row.id] if row.id in extras else overrides.setdefault(row.id, {"row": row.id})
        if name == "quantity" and row.id in extras:
            fields.pop("per", None)  # the cell shows the whole quantity
        fields.pop(name, None)
        if value is not None:
            fields[name] = value
    kept = [override for override in overrides.values() if len(override) > 1]
    own = [row for row in extras.values() if "description" in row]
    draft.edit("host.overrides", kept or None, {"host.extra_rows": own or None})
