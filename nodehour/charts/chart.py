"""A chart that is ready to draw: a cached spec, and the rows to feed it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, ParamSpec

import altair as alt

from nodehour.result.summary import Rows, Sheet

Spec = dict[str, Any]
Options = ParamSpec("Options")

PICKED = "picked"  # the name of the selection that holds a clicked point
# Unsorted, a chart that is fed new rows would keep its names in the order in which it first saw them.
IN_ROW_ORDER = alt.EncodingSortField("rank", op="min")


@dataclass(frozen=True)
class Chart:
    title: str
    spec: Spec
    rows: Rows
    height: int

    @property
    def data(self) -> Rows:
        """Returns the rows as the spec is fed them, each with the rank that `IN_ROW_ORDER` sorts by."""
        return [{**row, "rank": rank} for rank, row in enumerate(self.rows)]


def built_once(build: Callable[Options, Any]) -> Callable[Options, Spec]:
    """This decorator makes a function return its Altair chart as a cached spec, with no data in it."""

    @wraps(build)
    def spec(*args: Options.args, **kwargs: Options.kwargs) -> Spec:
        return _without_data(build(*args, **kwargs).to_dict())

    cached: Any = lru_cache(maxsize=128)(spec)  # bounded, since an option may hold a currency that a user typed
    return cached  # type: ignore[no-any-return]


def _without_data(spec: Spec) -> Spec:
    kept = {key: value for key, value in spec.items() if key not in ("data", "datasets", "config")}
    return {**kept, "layer": list(map(_without_data, kept["layer"]))} if "layer" in kept else kept


def rows_of(sheet: Sheet, table: str) -> Rows:
    return sheet.tables[table]() if table in sheet.tables else []


def bars_height(bars: int) -> int:
    return 70 + 24 * bars
