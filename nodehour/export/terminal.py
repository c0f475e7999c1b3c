"""The summary as tables for a terminal."""

from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import groupby

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table

from nodehour.export.titles import in_order, sheet_title, state_of
from nodehour.result.bill import Bom
from nodehour.result.summary import BASIS_WORDS, Sheet, Summary, notice

_NARROWEST_TABLE = 60


def summary_text(summary: Summary, width: int) -> str:
    parts = [f"Customer: {customer}"] if (customer := summary.scenario.get("customer")) else []
    for name, sheet in in_order(summary):
        answer = f"{sheet_title(name, sheet)}: {sheet.answer}"
        state = f" ({sheet.state})" if state_of(name, sheet) else ""
        notes = (f"- {note}" for note in _notes(sheet) if note)
        parts += ["\n".join([answer + state, *notes]), _lines(sheet, width), sheet.command]
    if summary.bom.rows:
        parts += [
            _bill(summary.bom, width),
            *summary.bom.site_totals,
            f"{summary.bom.total_text} {summary.bom.coverage}".rstrip(),
        ]
    return "\n\n".join(filter(None, [*parts, notice(summary.catalogue_date)]))


def _notes(sheet: Sheet) -> Iterator[str]:
    yield from sheet.comparisons
    yield from (f"{finding.text} {finding.fix}".rstrip() for finding in sheet.findings)
    yield from (f"Ask: {question.text}" for question in sheet.questions)
    yield sheet.left_out


def _lines(sheet: Sheet, width: int) -> str:
    rows = [
        (line.label, str(line), BASIS_WORDS[line.basis], line.working if key in sheet.results else "")
        for key, line in sheet.lines.items()
    ]
    return _table(("Line", "Value", "Basis", "Working"), rows, width)


def _bill(bom: Bom, width: int) -> str:
    rows: list[Sequence[str | Padding]] = []
    for group, members in groupby(bom.rows, lambda row: row.group):
        rows.append((group, "", "", "", ""))
        for row in members:
            description = f"Spare: {row.description}" if row.spare_of else row.description
            item = Padding.indent(description, 2)
            rows.append((item, row.quantity_text, row.code or "", row.code_status, row.total_text))
    return _table(("Item", "Quantity", "Code", "Code status", "Total"), rows, width)


def _table(headings: Sequence[str], rows: Sequence[Sequence[str | Padding]], width: int) -> str:
    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    text, size = StringIO(), max(width, _NARROWEST_TABLE)
    # Users' text stays text, so markup and emoji codes are off. With no height, a dumb terminal would set the width.
    console = Console(file=text, width=size, height=1, color_system=None, markup=False, emoji=False, highlight=False)
    console.print(table)
    return "\n".join(map(str.rstrip, text.getvalue().splitlines()))
