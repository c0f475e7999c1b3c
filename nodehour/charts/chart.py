"""A chart ready to draw, and the colours that every chart shares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, ParamSpec

import altair as alt

from nodehour.result.summary import Rows

Spec = dict[str, Any]
Options = ParamSpec("Options")

# One colour for each meaning, close to Okabe and Ito's palette and legible on light and dark.
ANSWER = "#2B7BD6"
OTHER = "#94A3B8"
SHORT = "#D55E00"
INK = "currentColor"  # limits and labels take the page's text colour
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
        """The rows as the spec is fed them, with what `IN_ROW_ORDER` sorts by."""
        return [{**row, "rank": rank} for rank, row in enumerate(self.rows)]


def built_once(build: Callable[Options, Any]) -> Callable[Options, Spec]:
    """Turn a function that returns an Altair chart into one that returns its cached spec, with no data in it."""

    @wraps(build)
    def spec(*args: Options.args, **kwargs: Options.kwargs) -> Spec:
        built: Spec = build(*args, **kwargs).to_dict()
        return _without_data(built)

    cached: Any = lru_cache(maxsize=128)(spec)  # bounded, since an option may hold a currency that a user typed
    return cached  # type: ignore[no-any-return]


def _without_data(spec: Spec) -> Spec:
    kept = {key: value for key, value in spec.items() if key not in ("data", "datasets", "config")}
    return {**kept, "layer": list(map(_without_data, kept["layer"]))} if "layer" in kept else kept


def colour(*cases: tuple[str, str], otherwise: str = OTHER) -> Any:
    """The colour of the first case whose Vega expression holds."""
    return {"condition": [{"test": test, "value": value} for test, value in cases], "value": otherwise}


def label(chart: alt.Chart, text: str, **placing: Any) -> alt.Chart:
    """A direct label; `text` is a Vega expression."""
    placing = {"align": "left", "dx": 5, "fontSize": 12, "color": INK, **placing}
    labelled: alt.Chart = chart.transform_calculate(label=text).mark_text(**placing).encode(text="label:N")
    return labelled


def room_for_labels(chart: alt.Chart, field: str, factor: float) -> alt.Chart:
    """An unseen mark that stretches the x axis, so that labels beside the longest bar stay inside the chart."""
    stretched = chart.transform_calculate(room=f"datum.{field} * {factor}")
    unseen: alt.Chart = stretched.mark_point(opacity=0, tooltip=None, aria=False).encode(x="room:Q")
    return unseen


def categories(field: str) -> alt.Y:
    """A y axis of names, in the rows' own order."""
    return alt.Y(
        f"{field}:N", sort=IN_ROW_ORDER, title=None, axis=alt.Axis(labelLimit=170, labelOverlap=False, ticks=False)
    )


def amounts(field: str, title: str) -> alt.X:
    return alt.X(f"{field}:Q", title=title, axis=alt.Axis(tickCount=4, labelExpr=SHORT_NUMBER))


def bars_height(bars: int) -> int:
    return 70 + 24 * bars


SHORT_NUMBER = "datum.value < 1e4 ? format(datum.value, ',~g') : replace(format(datum.value, '~s'), 'G', 'B')"
