"""The appendix: each part's answer, charts, inputs and working."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby, zip_longest

from nodehour.export.titles import in_order, sheet_title, state_of, working_title
from nodehour.proposal.blocks import Block, Cell, ChartsOf, Column, Figure, Figures, Heading, Paragraph, Table
from nodehour.result.summary import BASIS_WORDS, Line, Sheet, Summary, part_of
from nodehour.text import units

_TITLES = {"deal": "The deal as a whole", "host": "Machines and site"}
_ADDRESS = re.compile(r"https://[^\s<>\"']+")
_WORKING = (Column("Line", 1.25), Column("Value", 1), Column("Formula, and the same with its numbers", 3.4))


def appendix(summary: Summary, featured: Collection[str]) -> Iterator[Block]:
    """Yields the appendix. Of several serving workloads it has those whose titles are `featured`."""
    yield Heading("Appendix: the working", starts_page=True)
    sheets = [
        (name, sheet)
        for name, sheet in in_order(summary)
        if part_of(name) != "serving" or not sheet.workload or sheet.workload in featured
    ]
    if others := len(summary.sheets) - len(sheets):
        yield Paragraph(f"The summary in CSV has the working of the other {units.count(others, 'use')}.", "quiet")
    for name, sheet in sheets:
        state = state_of(name, sheet)
        yield Heading(_TITLES.get(name, sheet_title(name, sheet)), 2)
        yield Paragraph(sheet.answer + (f" {state.capitalize()}." if state else ""), "strong")
        if lines := [sheet.lines[key] for key in sheet.headline]:
            yield Figures([Figure(line.label, line.headline, line.caveat) for line in lines])
        yield Paragraph(" ".join((*sheet.comparisons, sheet.left_out)), "quiet")
        yield from [ChartsOf(name)] * bool(sheet.tables or part_of(name) != "serving")
        yield from _inputs(sheet)
        yield from _software(sheet)
        yield from _working(sheet)
        if sheet.command:
            yield Heading("A starting configuration" if part_of(name) == "training" else "Launching one replica", 3)
            yield Paragraph(sheet.command, "code")
    if reasons := [(Cell(row.group), Cell(row.description), Cell(row.reason)) for row in summary.bom.rows]:
        yield Heading("Why each row is in the bill", 2)
        yield Table((Column("Group", 1), Column("Item", 2.2), Column("Reason", 3)), reasons, is_dense=True)


def _inputs(sheet: Sheet) -> Iterator[Table]:
    """Yields the inputs two to a row, under what they rest on."""
    titles = {"stated": "As stated", "default": "Defaults and catalogue figures"}
    by_basis: dict[str, list[tuple[Cell, Cell]]] = {title: [] for title in titles.values()}
    for line in sheet.assumptions.values():
        title = titles.get(line.basis) or BASIS_WORDS[line.basis].capitalize()
        by_basis.setdefault(title, []).append((Cell(line.label), _linked(str(line), "", line)))
    rows: list[tuple[Cell, ...]] = []
    for title, pairs in by_basis.items():
        rows += [(Cell(title),)] * bool(pairs)
        rows += [(*left, *right) for left, right in zip_longest(pairs[::2], pairs[1::2], fillvalue=(Cell(""),) * 2)]
    if rows:
        yield Table((Column("Input", 1), Column("Value", 1)) * 2, rows, is_dense=True)


def _software(sheet: Sheet) -> Iterator[Table]:
    rows = [
        (
            Cell(each["name"], f"Needed by {each['needed_by']}" if each["needed_by"] else ""),
            Cell(each["kind"]),
            Cell(f"{each['nodes']} apart from the GPU machines" if each["apart"] else f"at least {each['nodes']}"),
            Cell(each["takes"]),
        )
        for each in (sheet.tables["software"]() if "software" in sheet.tables else [])
    ]
    if rows:
        columns = Column("Software", 2), Column("Kind", 1), Column("Nodes", 1.6), Column("Takes on each node", 2)
        yield Table(columns, rows, is_dense=True)


def _working(sheet: Sheet) -> Iterator[Table]:
    rows: list[tuple[Cell, ...]] = []
    for title, pairs in groupby(sheet.results.items(), lambda pair: working_title(pair[0], sheet)):
        rows.append((Cell(title),))
        for _, line in pairs:
            value, basis = line.shown(line.value), "" if line.basis == "calculated" else BASIS_WORDS[line.basis]
            beneath = ", ".join(filter(None, (str(line).removeprefix(value).strip(" ()"), basis)))
            rows.append((Cell(line.label), Cell(value, beneath, True), _linked(line.formula, line.working, line)))
    if rows:
        yield Table(_WORKING, rows, is_dense=True)


def _linked(text: str, note: str, line: Line) -> Cell:
    # A user's own words may look like an address; only a source that the catalogue gave is made a link.
    address = None if line.source.startswith("Your") else _ADDRESS.search(line.source)
    name = "confirm here" if "confirm here" in line.source else "source"
    return Cell(text, note, link=address[0].rstrip(".,;"), link_name=name) if address else Cell(text, note)
