"""The summary as tables for a terminal."""

from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nodehour.bill import Bom
from nodehour.export.titles import in_order, sheet_title, state_of
from nodehour.summary import BASIS_WORDS, Sheet, Summary, notice

_STYLES = {"feasible": "green", "conditional": "yellow", "insufficient": "red"}


def print_summary(summary: Summary, console: Console) -> None:
    # Everything goes through Text, so that brackets in a user's words are never read as markup.
    if customer := summary.scenario.get("customer"):
        console.print(Text(f"Customer: {customer}\n"))
    for name, sheet in in_order(summary):
        state = (f" ({sheet.state})", _STYLES[sheet.state]) if state_of(name, sheet) else ""
        console.print(Text.assemble((f"{sheet_title(name, sheet)}: {sheet.answer}", "bold"), state))
        notes = [
            *sheet.comparisons,
            *(f"{finding.text} {finding.fix}".rstrip() for finding in sheet.findings),
            *(f"Ask: {question.text}" for question in sheet.questions),
            sheet.left_out,
        ]
        console.print(Text("\n".join(f"- {note}" for note in notes if note)))
        console.print(_table(sheet))
        if sheet.command:
            console.print(Text(sheet.command + "\n"), soft_wrap=True)
    if summary.bom.rows:
        console.print(_bill(summary.bom))
        console.print(Text(summary.bom.total_text))
    console.print(Text(notice(summary.catalogue_date)))


def _table(sheet: Sheet) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for column in ("Line", "Value", "Basis", "Working"):
        table.add_column(column, overflow="fold")
    for key, line in sheet.lines.items():
        working = line.working if key in sheet.results else ""
        table.add_row(*map(Text, (line.label, str(line), BASIS_WORDS[line.basis], working)))
    return table


def _bill(bom: Bom) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for column in ("Item", "Quantity", "Code", "Code status", "Total"):
        table.add_column(column, overflow="fold")
    for group, rows in groupby(bom.rows, lambda row: row.group):
        table.add_row(Text(group, "bold"))
        for row in rows:
            description = f"Spare: {row.description}" if row.spare_of else row.description
            table.add_row(*map(Text, (description, row.quantity_text, row.code or "", row.code_status, row.total_text)))
    return table
