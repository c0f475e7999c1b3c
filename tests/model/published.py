"""The real configs and their reference counts, from the reference folder."""

import csv
from functools import cache
from typing import Any

from tests.reference import SHARED
from tools.build_model_catalog import load_config


@cache
def reference_rows() -> dict[str, dict[str, str]]:
    if not SHARED.is_dir():
        return {}
    with (SHARED / "models" / "counts.csv").open(encoding="utf-8", newline="") as table:
        return {row["model"]: row for row in csv.DictReader(table)}


def published_config(model_id: str) -> dict[str, Any]:
    return load_config(SHARED / "models", reference_rows()[model_id]["file"])
