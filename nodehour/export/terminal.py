"""The summary as tables for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from textwrap import wrap

from nodehour.bill import Bom
from nodehour.export.titles import in_order, sheet_title, state_of
from nodehour.summary import BASIS_WORDS, Sheet, Summary, notice

_GAP, _NARROWEST_COLUMN = "  ", 10


def summary_text(summary: Summary, width: int) -> str:
    parts = [f"Customer: {customer}"] if (customer := summary.scenario.get("customer")) else []
    for name, sheet in in_order(summary):
        answer = f"{sheet_title(name, sheet)}: {sheet.answer}"
        state = f" ({sheet.state})" if state_of(name, sheet) else ""
        notes = (f"- {note}" for note in _notes(sheet) if note)
        parts += ["\n".join([answer + state, *notes]), _lines(sheet, width), sheet.command]
    if summary.bom.rows:
        parts += [_bill(summary.bom, width), summary.bom.total_text]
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
    rows = []
    for group, members in groupby(bom.rows, lambda row: row.group):
        rows.append((group, "", "", "", ""))
        for row in members:
            description = f"Spare: {row.description}" if row.spare_of else row.description
            rows.append((f"  {description}", row.quantity_text, row.code or "", row.code_status, row.total_text))
    return _table(("Item", "Quantity", "Code", "Code status", "Total"), rows, width)


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> str:
    """The widest columns are wrapped until the table fits. Rich would add a sixth to the command's time."""
    needs = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
    room = width - len(_GAP) * (len(columns) - 1)
    fitting = (most for most in range(width, _NARROWEST_COLUMN, -1) if sum(min(need, most) for need in needs) <= room)
    most = next(fitting, _NARROWEST_COLUMN)
    widths = [min(need, most) for need in needs]
    lines = (
        _GAP.join(map(str.ljust, pieces, widths)).rstrip()
        for row in (columns, ["-" * each for each in widths], *rows)
        for pieces in zip_longest(*(_wrapped(cell, most) for cell in row), fillvalue="")
    )
    return "\n".join(lines)


def _wrapped(cell: str, width: int) -> list[str]:
    indent = cell.removesuffix(cell.lstrip())
    return wrap(cell, width, subsequent_indent=indent) if len(cell) > width else [cell]
