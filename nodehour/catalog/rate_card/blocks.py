"""Splits a hand-kept sheet into its tables, each with its header, its rows and what its titles say of the prices."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from nodehour.catalog.grid import MAX_COLUMNS, Choices, Grid, HeaderFit, is_filler
from nodehour.catalog.rate_card.roles import PRICE, NamesChip, is_amount, role_of
from nodehour.catalog.rate_card.wording import Meaning, first_said, read_footnote, read_title, read_wording
from nodehour.errors import InputError

MAX_PRICE_ROWS = 200_000


class SheetRow(NamedTuple):
    number: int
    cells: Sequence[str]
    section: Meaning  # what the last title between the rows above it says


@dataclass
class Block:
    header_number: int
    header: list[str]
    rows: list[SheetRow] = field(default_factory=list)


class Blocks(NamedTuple):
    tables: list[Block]
    titles: Meaning  # what the sheet's name, its titles and its footnotes say


def header_fit(choices: Choices, names_chip: NamesChip, cells: Sequence[str]) -> HeaderFit:
    """Returns how well the row would do as a header, which names a price and what it is for, and holds no amount."""
    if any(map(is_amount, cells)):
        return HeaderFit(False, 0)
    chosen = [choices.for_heading(cell) for cell in cells]
    roles = [role_of(choice or cell) for cell, choice in zip(cells, chosen, strict=True)]
    chips = [place for place, cell in enumerate(cells) if names_chip(cell)]
    if chips:
        return (
            HeaderFit(True, len(chips), True)
            if len(chips) > 1 and chips[0] > 0 and PRICE not in roles[1:]
            else HeaderFit(False, 0)
        )
    has_subject = not {"chip", "gpus", "instance", "description", "kind"}.isdisjoint(roles) or not "".join(cells[:1])
    is_complete = PRICE in roles and has_subject and sum(map(bool, cells)) > 1
    return HeaderFit(is_complete, sum(map(bool, roles)), is_complete)


def blocks_of(grid: Grid, choices: Choices, names_chip: NamesChip) -> Blocks:
    tables: list[Block] = []
    titles = [read_title(grid.sheet or "")]
    section, notes = Meaning(), list[str]()
    above: Sequence[str] = ()
    for number, cells in grid.lines():
        if number > MAX_PRICE_ROWS:
            raise InputError(grid.name, f"it has too many rows; accepted: up to {MAX_PRICE_ROWS:,}")
        cells, filled = cells[:MAX_COLUMNS], [cell for cell in cells if cell]
        is_below = number > grid.header_number
        if is_below and not tables[-1].rows and _is_one_header(tables[-1].header, cells, names_chip):
            tables[-1].header = _joined(tables[-1].header, cells)
        elif number == grid.header_number or (is_below and header_fit(choices, names_chip, cells).is_complete):
            if is_split := _is_one_header(above, cells, names_chip):
                notes = notes[:-1]
            if tables:
                section = first_said(map(read_title, reversed(notes))).over(Meaning() if notes else section)
            else:
                titles = [*map(read_title, reversed(notes)), *titles]
            tables.append(Block(number, _joined(above, cells) if is_split else list(cells)))
            notes = []
        elif is_filler(cells) and not "".join(cells).startswith("#"):
            pass
        elif not is_below or (not any(map(is_amount, filled)) and _is_note(filled, len(tables[-1].header), names_chip)):
            notes.append(" ".join(filled).lstrip("# "))
        else:
            if notes:
                section, notes = first_said(map(read_title, reversed(notes))).over(_lasting(section, notes)), []
            tables[-1].rows.append(SheetRow(number, cells, section))
        above = cells
    for table in tables:
        _name_blank_headings(table)
    return Blocks(tables, first_said([*titles, *map(read_footnote, notes)]))


def _lasting(section: Meaning, titles: Sequence[str]) -> Meaning:
    """Returns what still holds of a section under new titles. "Reserved" ends its commitment, and "AMD" does not."""
    ends = any(any(read_title(title).commitment) for title in titles)
    return section._replace(commitment=Meaning().commitment) if ends else section


def _is_note(filled: Sequence[str], width: int, names_chip: NamesChip) -> bool:
    """Returns whether the row is a note, which its commas may have split: it has few cells, or starts with a phrase."""
    return not any(map(names_chip, filled)) and (
        len(filled) == 1 or len(filled[0].split()) > 3 or len(filled) < width / 2
    )


def _is_one_header(upper: Sequence[str], lower: Sequence[str], names_chip: NamesChip) -> bool:
    """Returns whether two rows make one header, as "Reserved" does with "1 year" and "3 years" beneath it."""
    if not (any(upper[1:]) and any(lower[1:])) or (upper[0] and lower[0] and upper[0] != lower[0]) or upper == lower:
        return False
    if any(is_amount(cell) or names_chip(cell) for cell in (*upper, *lower)):
        return False
    pairs = [(top, bottom) for top, bottom in zip(upper, lower, strict=False) if top and bottom and top != bottom]
    return bool(pairs) and any(not read_wording(f"{top} {bottom}").unknown for top, bottom in pairs)


def _joined(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    header, spanning = [], ""
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        spanning = top or spanning
        if role_of(bottom) not in (PRICE, "") and role_of(f"{top} {bottom}") != PRICE:
            header.append(bottom)
        else:
            over = spanning if bottom and not read_wording(spanning).unknown and spanning != upper[0] else top
            header.append(bottom if over == bottom else f"{over} {bottom}".strip())
    return header


def _name_blank_headings(table: Block) -> None:
    """Gives each column that has cells and no heading a name, by which a user can map it."""
    for place, heading in enumerate(table.header):
        if not heading and any(place < len(row.cells) and row.cells[place] for row in table.rows):
            table.header[place] = f"Column {place + 1}"
