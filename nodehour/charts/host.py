"""Each host budget as need against what is fitted."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import altair as alt

from nodehour.charts.chart import ANSWER, SHORT, Chart, amounts, built_once, categories, colour, label, room_for_labels
from nodehour.summary import Sheet

_HEIGHT = 150


def budget_charts(sheet: Sheet) -> list[Chart]:
    budgets = groupby(sheet.tables["budgets"](), itemgetter("budget", "unit"))
    return [Chart(budget, _budget(unit), list(rows), _HEIGHT) for (budget, unit), rows in budgets]


@built_once
def _budget(unit: str) -> Any:
    base = alt.Chart().encode(y=categories("bar"))
    bars = base.encode(
        x=amounts("amount", unit), tooltip=[alt.Tooltip("bar:N", title="Figure"), alt.Tooltip("text:N", title="Amount")]
    )
    fill = colour(("datum.kind == 'needed'", ANSWER), ("datum.kind == 'short'", SHORT))
    return alt.layer(
        bars.mark_bar(cornerRadiusEnd=3, height=20).encode(color=fill),
        label(bars, "datum.text"),
        room_for_labels(base, "amount", 1.3),
    )
