"""The chart that answers a tender: how many of each chip."""

from nodehour import units
from nodehour.charts.bars import named_bars
from nodehour.charts.chart import Chart
from nodehour.summary import Sheet


def gpus_by_chip(sheet: Sheet, *, every_chip: bool = False) -> Chart | None:
    """None unless the work is a tender with a window."""
    table = sheet.tables.get("gpus_by_chip" if every_chip else "gpus_by_leading_chip")
    if table is None:
        return None
    rows = [
        {"name": row["chip"], "amount": row["gpus"], "text": units.figure(row["gpus"]), "chosen": row["chosen"]}
        for row in table()
    ]
    return named_bars("GPUs for the window, by chip", rows, "GPUs", room=1.25)
