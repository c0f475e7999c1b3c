"""The proposal's section on growth and total cost, for a deal that states its years."""

from collections.abc import Iterator
from typing import NamedTuple

from nodehour.proposal.blocks import Block, Cell, ChartsOf, Column, Heading, Paragraph, Table
from nodehour.result.summary import Rows, Sheet
from nodehour.text.rounding import round_up

CHART = "total_cost"  # the name under which a document holds its chart
_MOST_COLUMNS = 6  # of figures, that fit across a page


class CostByYear(NamedTuple):
    verdict: str
    covers: str
    rows: Rows  # the first heads the others
    has_chart: bool


def cost_by_year(order_sheet: Sheet) -> CostByYear | None:
    tables = order_sheet.tables
    if "cost_by_year" not in tables:
        return None
    (words,) = tables["total_cost_words"]()
    return CostByYear(words["verdict"], words["covers"], tables["cost_by_year"](), "cumulative_cost" in tables)


def total_cost(told: CostByYear | None) -> Iterator[Block]:
    if told:
        yield from total_cost_opening(told)
        yield from [ChartsOf(CHART)] * told.has_chart
        yield from total_cost_table(told)


def total_cost_opening(told: CostByYear | None) -> Iterator[Block]:
    if told:
        yield Heading("Growth and total cost" if told.has_chart else "Growth")
        yield Paragraph(told.verdict)


def total_cost_table(told: CostByYear | None) -> Iterator[Block]:
    if not told:
        return
    heading, *rows = told.rows
    count = len(heading["cells"])
    width = round_up(count / round_up(count / _MOST_COLUMNS))
    for first in range(0, count, width):
        shown = slice(first, first + width)
        columns = [Column(heading["label"], 2), *(Column(title, 1, True) for title in heading["cells"][shown])]
        cells = [
            [Cell(text, is_strong=row["is_total"]) for text in (row["label"], *row["cells"][shown])]
            for row in rows
            if any(row["cells"][shown])
        ]
        yield Table(columns, cells, is_dense=True)
    if told.has_chart:
        yield Paragraph(told.covers, "quiet")
