"""The chart that answers a tender: how many of each chip."""

from typing import Any

from nodehour.charts.bars import named_bars
from nodehour.charts.chart import Chart
from nodehour.result.summary import Sheet
from nodehour.text import units


def tender_charts(sheet: Sheet, *, every_chip: bool = False) -> list[Chart]:
    """Empty unless the work is a tender with a window."""
    table = sheet.tables.get("gpus_by_chip" if every_chip else "gpus_by_leading_chip")
    if table is None:
        return []
    rows = [
        {"name": row["chip"], "amount": row["gpus"], "text": _text(row), "chosen": row["chosen"]} for row in table()
    ]
    return [named_bars("GPUs for the window, by chip", rows, "GPUs", room=1.4)]


def _text(row: dict[str, Any]) -> str:
    months = row["shortest_months"]
    sooner = f", or {units.figure(row['gpus_at_shortest'])} in {units.count(months, 'month')}" if months else ""
    return units.figure(row["gpus"]) + sooner
