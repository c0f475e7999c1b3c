"""The summary as CSV: the customer, the answer and the assumptions, then the working."""

from collections.abc import Iterator, Sequence

from nodehour.export.titles import in_order, sheet_title, state_of, working_title
from nodehour.result.summary import BASIS_WORDS, Line, Summary, notice
from nodehour.text.spreadsheet import Cell, csv_bytes

COLUMNS = (
    "Section",
    "Item",
    "Shown as",
    "Value",
    "Unit",
    "Low",
    "High",
    "Basis",
    "Formula",
    "Working",
    "Source",
    "Key",
)


def summary_csv(summary: Summary) -> bytes:
    return csv_bytes(COLUMNS, summary_rows(summary))


def summary_rows(summary: Summary) -> Iterator[Sequence[Cell]]:
    sheets = in_order(summary)
    yield "Deal", "Customer", summary.scenario.get("customer", "not stated")
    yield "Deal", "Notice", notice(summary.catalogue_date)
    for name, sheet in sheets:
        section = sheet_title(name, sheet)
        yield section, "Answer", sheet.answer
        if state := state_of(name, sheet):
            yield section, "State", state
        yield from ((section, "For comparison", text) for text in sheet.comparisons)
        for finding in sheet.findings:
            kind = "Remark" if finding.state == "feasible" else finding.state.capitalize()
            yield section, kind, f"{finding.text} {finding.fix}".rstrip()
        yield from ((section, "Open question", question.text) for question in sheet.questions)
        if sheet.left_out:
            yield section, "Not covered", sheet.left_out
    for name, sheet in sheets:
        yield from (_line(f"{sheet_title(name, sheet)} assumptions", *pair) for pair in sheet.assumptions.items())
    for name, sheet in sheets:
        yield from (_line(f"{working_title(key, sheet)} working", key, line) for key, line in sheet.results.items())
        if sheet.command:
            yield f"{sheet_title(name, sheet)} working", "Command", sheet.command.replace(" \\\n ", "")


def _line(section: str, key: str, line: Line) -> Sequence[Cell]:
    figures = (str(line), line.value, line.unit, line.low, line.high)
    return (section, line.label, *figures, BASIS_WORDS[line.basis], line.formula, line.working, line.source, key)
