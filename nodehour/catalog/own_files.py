"""Adds a reseller's own files to the catalogue. A row replaces the one with its id, and the rest stay."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from types import MappingProxyType
from typing import Any, NamedTuple

from nodehour.catalog.cells import column_name
from nodehour.catalog.chips import Chip
from nodehour.catalog.columns import Survey, check_unread_columns, unread_note
from nodehour.catalog.equipment import Part, Server
from nodehour.catalog.grid import NO_CHOICES, Choices, decoded
from nodehour.catalog.letterhead import read_logo
from nodehour.catalog.root import Catalog
from nodehour.catalog.table import MAX_BYTES, Record, Table, open_table, survey_table, take_each
from nodehour.catalog.workbook import WORKBOOK_SUFFIXES
from nodehour.errors import InputError, check_size, quoted
from nodehour.scenario.custom import DetailedChip
from nodehour.scenario.equipment import CustomPart, CustomServer, Price
from nodehour.scenario.fields import Inputs
from nodehour.scenario.messages import suggestion, validated
from nodehour.scenario.pricing import Rate
from nodehour.scenario.quote import Proposal
from nodehour.text.saved import json_value

TABLES: Mapping[str, type[Inputs]] = {
    "chips": DetailedChip,
    "servers": CustomServer,
    "parts": CustomPart,
    "prices": Price,
    "rates": Rate,
}
MAX_RATE_CARD_BYTES = 50_000_000  # a cloud lists every instance in every zone
TEXT_SUFFIXES = (".csv", ".tsv")
LOGO_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg")
NAME_FILE = "reseller.txt"
ACCEPTED_FILES = "chips, servers, parts, prices or rates as a CSV file or a workbook, a logo, or reseller.txt"
_ROWS_SUFFIX = ".json"
# Columns of the built-in files, which a reseller may well have copied.
_PROVENANCE = {"as_of", "source_url", "confirm_url", "checked", "note", "lead"}


class OwnRows(NamedTuple):
    """The rows of one file as they were read."""

    table: str  # a key of TABLES
    rows: tuple[Inputs, ...]
    notes: tuple[str, ...] = ()  # on the rows that were passed over
    unread: tuple[str, ...] = ()  # the line that names the columns which were not read, if any were

    def as_file(self, file_name: str) -> dict[str, bytes]:
        """Returns the rows as a file that `with_files` takes. It is small, and needs no choice of sheet or column."""
        rows = [row.model_dump(mode="json", exclude_unset=True) for row in self.rows]
        return {f"{file_name} ({self.table}){_ROWS_SUFFIX}": json.dumps(rows, separators=(",", ":")).encode()}


def with_files(catalog: Catalog, files: Mapping[str, bytes]) -> Catalog:
    """Returns a new catalogue, and leaves the one given as it was. A file's name says what it holds."""
    return catalog_with(catalog, files)[0]


def catalog_with(
    catalog: Catalog, files: Mapping[str, bytes], choices: Mapping[str, Choices] = MappingProxyType({})
) -> tuple[Catalog, list[str]]:
    """Returns the catalogue as `with_files` gives it, and a line on each thing in the files that was passed over."""
    order, notes = [*TABLES, "logo", "name"], list[str]()  # servers name chips, and prices name both
    for name in sorted(files, key=lambda name: (order.index(holds(name)), name)):
        kind, content = holds(name), files[name]
        if kind == "logo":
            catalog = replace(catalog, letterhead=replace(catalog.letterhead, logo_png=read_logo(content, name)))
        elif kind == "name":
            catalog = replace(catalog, letterhead=replace(catalog.letterhead, name=_reseller(content, name)))
        else:
            own = read_rows(catalog, kind, content, name, choices.get(name, NO_CHOICES))
            notes += [*own.unread, *(f"{name}: {note}" for note in own.notes)]
            catalog = _with_rows(catalog, own)
    return catalog, notes


def holds(file_name: str) -> str:
    """Returns what the file holds by its name: "logo", "name" or a key of TABLES."""
    name = file_name.lower()
    if name.endswith(LOGO_SUFFIXES):
        return "logo"
    if name == NAME_FILE:
        return "name"
    if not (table := table_named(name)) or not name.endswith((*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, _ROWS_SUFFIX)):
        raise InputError(file_name, f"its name does not say what it holds; accepted: {ACCEPTED_FILES}")
    return table


def table_named(file_name: str) -> str | None:
    """Returns the table that a file's name speaks of. The last such word counts, so server_prices.csv holds prices."""
    words = re.findall("chip|server|part|price|(?<![a-z])rate", file_name.lower())
    return f"{words[-1]}s" if words else "rates" if file_name.lower() == "vms.csv" else None


def most_bytes(table: str | None) -> int:
    return MAX_RATE_CARD_BYTES if table == "rates" else MAX_BYTES


def survey_file(catalog: Catalog, table: str, content: bytes, name: str, choices: Choices) -> Survey:
    if table != "rates":
        return survey_table(content, name, TABLES[table], choices)
    from nodehour.catalog.rate_card.reader import survey_rate_card  # most sizing has no rate card

    return survey_rate_card(content, name, catalog, choices, MAX_RATE_CARD_BYTES)


def read_rows(catalog: Catalog, table: str, content: bytes, name: str, choices: Choices = NO_CHOICES) -> OwnRows:
    """Returns the rows of one file, with every name in them checked against the catalogue."""
    if name.lower().endswith(_ROWS_SUFFIX):
        return OwnRows(table, _stored_rows(table, content, name))
    if table == "rates":
        from nodehour.catalog.rate_card.reader import read_rate_card

        return OwnRows(table, *read_rate_card(content, name, catalog, choices, MAX_RATE_CARD_BYTES))
    opened = open_table(content, name, TABLES[table], choices)
    if not opened.records:
        raise InputError(opened.grid.name, "it has a header and no rows")
    _check_columns(opened)
    unread = unread_note(opened.grid.name, opened.survey.columns, _PROVENANCE)
    return OwnRows(table, _checked_rows(catalog, table, opened), unread=tuple(unread))


def _reseller(content: bytes, name: str) -> str | None:
    try:
        check_size(content, name, MAX_BYTES)
        return validated(Proposal, {"reseller": decoded(content, name)}).reseller
    except InputError as error:
        raise InputError(name, error.problem) from None


def _stored_rows(table: str, content: bytes, name: str) -> tuple[Inputs, ...]:
    check_size(content, name, MAX_RATE_CARD_BYTES)
    rows = json_value(decoded(content, name), name)
    if not isinstance(rows, list):
        raise InputError(name, "accepted: a list of rows")
    return tuple(validated(TABLES[table], row) for row in rows)


def _check_columns(table: Table[Any]) -> None:
    """Raises InputError for an unread column that is likely a slip of the pen, or that may change a price."""
    absent = set(table.row_type.model_fields) - set(table.columns)
    for column in table.survey.columns:
        name = column_name(column.heading)
        is_unknown = not (column.read_as or column.is_left_out or name in {*_PROVENANCE, *table.row_type.model_fields})
        if is_unknown and (near := get_close_matches(name, absent, 1, 0.8)):
            raise InputError(f"{table.grid.name}, column {name}", f"no such column. Did you mean {near[0]}?")
    check_unread_columns(table.grid, table.survey.columns)


def _checked_rows(catalog: Catalog, kind: str, table: Table[Any]) -> tuple[Inputs, ...]:
    existing, items = _ids(catalog, kind), _priceable(catalog) if kind == "prices" else set()
    seen: dict[str, tuple[int, Inputs, Any]] = {}

    def take(record: Record) -> None:
        link = record.cells.get("link") or record.cells.get("source_url", "")
        given = table.typed(record._replace(cells={**record.cells, "link": link}))
        try:
            row = _resolved(given, catalog, existing, items)
        except InputError as error:
            raise table.error(record, error.field, error.problem) from None
        number, _, first = seen.setdefault(_key(row, catalog).lower(), (record.number, given, row))
        if first != row:
            column = "item" if kind == "prices" else "id"
            raise table.error(record, column, f"got {quoted(record.cells[column])}, which row {number} gives otherwise")

    take_each(table.records, take)
    return tuple(given for _, given, _ in seen.values())


def _with_rows(catalog: Catalog, own: OwnRows) -> Catalog:
    existing, items = _ids(catalog, own.table), _priceable(catalog) if own.table == "prices" else set()
    rows: Iterable[Any] = (_resolved(row, catalog, existing, items) for row in own.rows)
    table: dict[str, Any] = {own.table: {**getattr(catalog, own.table), **{_key(row, catalog): row for row in rows}}}
    return replace(catalog, **table)


def _key(row: Chip | Server | Part | Price | Rate, catalog: Catalog) -> str:
    return catalog.rate_key(row) if isinstance(row, Rate) else row.key if isinstance(row, Price) else row.id


def _ids(catalog: Catalog, table: str) -> dict[str, str]:
    return {id.lower(): id for id in getattr(catalog, table)}


def _priceable(catalog: Catalog) -> set[str]:
    products = (*catalog.servers.values(), *catalog.parts.values(), *catalog.software.values())
    return {name.lower() for product in products for name in (product.id, product.code) if name}


def _resolved(
    row: Any, catalog: Catalog, existing: Mapping[str, str], items: set[str]
) -> Chip | Server | Part | Price | Rate:
    """Returns the row as the catalogue holds it, with every name that it uses checked."""
    given = row.model_dump(exclude_unset=True)
    if given.get("chip"):
        given["chip"] = catalog.chip(given["chip"], "chip").id
    if isinstance(row, Rate):
        return row if given["chip"] == row.chip else Rate(**given)
    if isinstance(row, Price):
        if row.item.lower() not in items:
            advice = suggestion(row.item, items) or "Add it to servers.csv or parts.csv"
            raise InputError("item", f"got {quoted(row.item)}, which is no server's, part's or licence's id. {advice}")
        return Price(**given)
    given["id"] = existing.get(row.id.lower(), row.id)
    if isinstance(row, DetailedChip):
        return Chip(**given, lead=True)
    if row.verified and not row.link:
        raise InputError("link", "it is blank; a verified code needs the vendor's page that shows it")
    if isinstance(row, CustomPart):
        return Part(**given, own=True)
    for chip in row.gpus_by_chip:
        catalog.chip(chip, "chips")
    return Server(**given, own=True)
