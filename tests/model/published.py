"""The real configs and their reference counts, from the reference folder."""

import csv
from functools import cache
from pathlib import Path
from typing import Any

from tests.reference import SHARED
from tools.build_model_catalog import listed_models, load_config


@cache
def reference_rows() -> dict[str, dict[str, str]]:
    if not SHARED.is_dir():
        return {}
    with (SHARED / "models" / "counts.csv").open(encoding="utf-8", newline="") as table:
        return {row["model"]: row for row in csv.DictReader(table)}


def more_rows() -> list[dict[str, str]]:
    """The newer configs that have a reference count."""
    if not SHARED.is_dir():
        return []
    with (SHARED / "models" / "more" / "index.csv").open(encoding="utf-8", newline="") as table:
        return [row for row in csv.DictReader(table) if row["parameters"]]


def published_config(model_id: str) -> dict[str, Any]:
    return load_config(_paths()[model_id])


@cache
def _paths() -> dict[str, Path]:
    return {listed.id: listed.path for listed in listed_models(SHARED / "models")}
