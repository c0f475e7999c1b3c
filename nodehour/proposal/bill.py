"""The bill of materials, as a buyer reads it."""

from collections.abc import Iterator
from itertools import groupby

from nodehour.proposal.blocks import Block, Cell, Column, Heading, Paragraph, Table
from nodehour.result.bill import Bom, BomRow


def bill(bom: Bom) -> Iterator[Block]:
    """Yields the rows that are ordered. What comes inside them is listed under the first row of its group."""
    if not bom.rows:
        return
    is_priced = bom.total is not None
    columns = [Column("Item", 4), Column("Quantity", 1.15, True), Column("Code", 3.3)]
    columns += [Column(f"{name}, {bom.currency}", 1.5, True) for name in ("Unit", "Total")] * is_priced
    rows: list[list[Cell]] = []
    repeats = _repeats(bom)
    for title, group in groupby((row for row in bom.rows if row.site not in repeats), lambda row: row.group):
        members = list(group)
        ordered = [row for row in members if row.quantity or row.kind == "server"] or members
        inside = "; ".join(_inside(row) for row in members if row not in ordered and row.included)
        rows.append([Cell(title)])
        for row in ordered:
            rows.append(_cells(row, f"Includes {inside}." if inside and row is ordered[0] else "")[: len(columns)])
    yield Heading("Bill of materials")
    yield Table(columns, rows, is_dense=True)
    for site, first in repeats.items():
        yield Paragraph(f"{site} takes the same again as {first}, row for row.", "strong")
    yield from map(Paragraph, bom.site_totals)
    if is_priced:
        yield Paragraph(f"{bom.total_text} {bom.coverage}", "strong")
    yield Paragraph("A code is verified only if it was read in the vendor’s own document.", "quiet")


def _repeats(bom: Bom) -> dict[str, str]:
    """Returns, for each site whose bill reads just as an earlier one's does, the name of that one."""
    read = {site: [(_cells(row, ""), row.included) for row in each.rows] for site, each in bom.by_site.items()}
    firsts = {site: next(other for other in read if read[other] == read[site]) for site in read}
    return {site: first for site, first in firsts.items() if first != site}


def _inside(row: BomRow) -> str:
    return f"{row.included:,} × " * (row.included > 1) + row.description


def _cells(row: BomRow, note: str) -> list[Cell]:
    code = f"{row.code} {row.code_kind_text} · {row.code_status}" if row.code else "by specification"
    return [
        Cell(row.description, note),
        Cell(row.quantity_text),
        Cell(code if row.code_status else "", link=row.link, link_name=row.link_kind),
        Cell(row.price_text, row.discount_text),
        Cell(row.total_text),
    ]
