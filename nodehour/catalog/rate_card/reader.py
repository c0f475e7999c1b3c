"""Reads a price list into rates, each for one GPU for one hour, and counts the rows that give none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from nodehour.catalog.columns import Survey, check_targets, check_unread_columns, unread_note
from nodehour.catalog.grid import MAX_HEADER_ROW, Choices, Grid, find_grid
from nodehour.catalog.rate_card.blocks import Block, blocks_of, header_fit
from nodehour.catalog.rate_card.plausibility import check_counts
from nodehour.catalog.rate_card.roles import TARGETS, ColumnRoles, find_roles
from nodehour.catalog.rate_card.row import PriceRow
from nodehour.catalog.rate_card.row_chip import counted_chip
from nodehour.catalog.rate_card.row_rates import PassedOver, RowRates
from nodehour.catalog.rate_card.wording import Meaning
from nodehour.catalog.root import Catalog
from nodehour.catalog.table import take_each
from nodehour.errors import InputError, quoted
from nodehour.scenario.pricing import Rate
from nodehour.text import units

_NAMED = 6


class RateCard(NamedTuple):
    rates: tuple[Rate, ...]
    notes: tuple[str, ...]  # on what was passed over or taken for granted
    unread: tuple[str, ...]  # the line that names the columns which were not read, if any were


class _PriceList(NamedTuple):
    grid: Grid
    tables: list[tuple[Block, ColumnRoles]]
    titles: Meaning

    @property
    def survey(self) -> Survey:
        columns = {column.heading: column for _, table in reversed(self.tables) for column in table.columns}
        in_order = dict.fromkeys(column.heading for _, table in self.tables for column in table.columns)
        return Survey(self.grid.sheets, self.grid.sheet, tuple(columns[heading] for heading in in_order), TARGETS)


class _Found:
    """The rates so far, each under its key with its row's number, and the count of the rows that gave none."""

    def __init__(self, catalog: Catalog) -> None:
        self.rates: dict[str, tuple[int, Rate]] = {}
        self.passed_over: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.notes: dict[str, None] = {}
        self._catalog = catalog

    def add_table(self, rows: Sequence[PriceRow], titles: Meaning) -> None:
        reader = RowRates(rows, titles, self._catalog)

        def take(row: PriceRow) -> None:
            for each in reader.read(row):
                if isinstance(each, PassedOver):
                    self.passed_over[each.cause][each.name] += 1
                else:
                    self._add(each, row)

        take_each(rows, take)
        for place, prices in reader.in_doubt.items():
            check_counts(place, prices)
        self.notes |= reader.notes

    def _add(self, rate: Rate, row: PriceRow) -> None:
        key = self._catalog.rate_key(rate)
        number, first = self.rates.setdefault(key, (row.number, rate))
        if first.per_gpu_hour == rate.per_gpu_hour:
            return
        if not row.table.places.keys() & {"zone", "instance"}:
            raise row.error("chip", f"got {quoted(row.cell('chip') or rate.chip)}, which row {number} prices otherwise")
        self.notes["Where an instance has several prices in one region, the lowest was kept."] = None
        if rate.per_gpu_hour < first.per_gpu_hour:
            self.rates[key] = (row.number, rate)


def survey_rate_card(content: bytes, name: str, catalog: Catalog, choices: Choices, most_bytes: int) -> Survey:
    """Returns how the file's columns would be read. It answers even if some are missing, for a user to map."""
    return _open(content, name, catalog, choices, most_bytes).survey


def read_rate_card(content: bytes, name: str, catalog: Catalog, choices: Choices, most_bytes: int) -> RateCard:
    """Returns every price in the file that is for a chip of the catalogue. There is at least one."""
    sheet = _open(content, name, catalog, choices, most_bytes)
    grid, columns = sheet.grid, sheet.survey.columns
    grid.check(name, choices, [column.heading for column in columns])
    if not grid.fit.named:
        accepted = "accepted: columns such as chip and per_gpu_hour, or a cloud's price list"
        raise InputError(grid.name, f"it has no header row among its first {MAX_HEADER_ROW}; {accepted}")
    check_targets(grid, choices, columns, TARGETS)
    found = _Found(catalog)
    for block, table in sheet.tables:
        if rows := [PriceRow(*row, block.header, table, grid) for row in block.rows]:
            _check_roles(grid._replace(header_number=block.header_number), table)
            found.add_table(rows, sheet.titles)
    notes = (*found.notes, *(_counted(cause, names) for cause, names in found.passed_over.items()))
    if not found.rates:
        raise InputError(grid.name, " ".join(["it has no price for a known chip.", *notes]).rstrip("."))
    unread = unread_note(grid.name, columns, expected=("source", "source_url", "note", "checked"))
    return RateCard(tuple(rate for _, rate in found.rates.values()), notes, tuple(unread))


def _open(content: bytes, name: str, catalog: Catalog, choices: Choices, most_bytes: int) -> _PriceList:
    @cache
    def names_chip(cell: str) -> bool:
        return bool(cell) and catalog.find_chip(counted_chip(cell, catalog)[1]) is not None

    grid = find_grid(content, name, choices.sheet, partial(header_fit, choices, names_chip), most_bytes)
    blocks = blocks_of(grid, choices, names_chip)
    tables = [
        (each, find_roles(each.header, [row.cells for row in each.rows], choices, names_chip)) for each in blocks.tables
    ]
    return _PriceList(grid, tables, blocks.titles)


def _check_roles(grid: Grid, table: ColumnRoles) -> None:
    if not table.prices:
        raise grid.error(grid.header_number, "", "no column holds a price; accepted: a heading such as per_gpu_hour")
    if "chip" not in table.places and not table.price_chips:
        raise grid.error(grid.header_number, "", "no column names a chip; accepted: a heading such as chip or GPU")
    check_unread_columns(grid, table.columns)


def _counted(cause: str, names: Counter[str]) -> str:
    named = [quoted(name) for name in names if name]
    listed = ", ".join(named[:_NAMED]) + " and more" * (len(named) > _NAMED)
    return f"Passed over {units.count(names.total(), 'row')} {cause}" + (f": {listed}." if named else ".")
