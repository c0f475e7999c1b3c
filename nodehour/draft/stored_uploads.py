"""What a tab's uploads added to its catalogue, as JSON.

The rows are stored as they were read, and not the user's files, so that nobody is asked again what a column means.
"""

import base64
import json
from dataclasses import replace
from typing import Any

from nodehour.catalog import Catalog
from nodehour.catalog.own_files import NAME_FILE, TABLES, with_files
from nodehour.errors import InputError

_LOGO = "logo.png"


def stored_uploads(catalog: Catalog, shared: Catalog) -> dict[str, Any]:
    """The files that add to `shared` what `catalog` has, and the keys of the shared rates that it lacks."""
    files: dict[str, str] = {}
    for table, shape in TABLES.items():
        fields, known = set(shape.model_fields), getattr(shared, table)
        own = (row for key, row in getattr(catalog, table).items() if row is not known.get(key))
        if rows := [row.model_dump(mode="json", include=fields, exclude_unset=True) for row in own]:
            files[f"{table}.json"] = json.dumps(rows, separators=(",", ":"))
    if (name := catalog.letterhead.name) and name != shared.letterhead.name:
        files[NAME_FILE] = name
    if (logo := catalog.letterhead.logo_png) and logo != shared.letterhead.logo_png:
        files[_LOGO] = base64.b64encode(logo).decode()
    dropped = [key for key in shared.rates if key not in catalog.rates]
    return {"files": files, "rates_dropped": dropped} if files or dropped else {}


def with_stored_uploads(shared: Catalog, stored: Any) -> Catalog:
    """The catalogue with what `stored_uploads` gave, read as any upload is. Anything else raises InputError."""
    try:
        files = {
            name: base64.b64decode(text) if name == _LOGO else text.encode() for name, text in stored["files"].items()
        }
        dropped = set(stored.get("rates_dropped", ()))
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError("link", "it is damaged") from None
    if dropped:
        shared = replace(shared, rates={key: rate for key, rate in shared.rates.items() if key not in dropped})
    return with_files(shared, files)
