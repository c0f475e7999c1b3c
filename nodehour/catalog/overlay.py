"""A reseller's own files, laid over the catalogue. A row replaces the one with its id, and the rest stay."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from nodehour.catalog.chips import Chip
from nodehour.catalog.equipment import Part, Server
from nodehour.catalog.letterhead import read_logo
from nodehour.catalog.table import Record, decoded, open_table, read_bytes
from nodehour.catalog.whole import Catalog, builtin_catalog
from nodehour.errors import InputError, quoted
from nodehour.scenario.custom import DetailedChip
from nodehour.scenario.equipment import CustomPart, CustomServer, Price
from nodehour.scenario.messages import suggestion, validated
from nodehour.scenario.pricing import Rate
from nodehour.scenario.quote import Proposal

CATALOG_VARIABLE = "NODEHOUR_CATALOG"
TABLES: Mapping[str, type[BaseModel]] = {
    "chips": DetailedChip,
    "servers": CustomServer,
    "parts": CustomPart,
    "prices": Price,
    "rates": Rate,
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")
_LOGO_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg")
_KINDS = "chip|server|part|price|(?<![a-z])rate"
_NAME_FILE = "reseller.txt"
_ACCEPTED = "chips.csv, servers.csv, parts.csv, prices.csv, rates.csv, a logo, or reseller.txt"
# Columns of the built-in files, which a reseller may well have copied.
_FAULTS_NAMED = 8
_PROVENANCE = {"as_of", "source_url", "confirm_url", "checked", "note", "lead"}


def read_catalog(folder: str | os.PathLike[str]) -> Catalog:
    """The built-in catalogue with a folder's files laid over it, for `size(..., catalog=)`.

    The folder may hold chips.csv, servers.csv, parts.csv, prices.csv, rates.csv, a logo and reseller.txt.
    A bad row raises InputError with its file, row and column.
    """
    if not isinstance(folder, str | os.PathLike) or not Path(folder).is_dir():
        given = os.fspath(folder) if isinstance(folder, os.PathLike) else folder
        raise InputError("catalog", f"got {quoted(given)}, which is not a folder")
    files = {path.name: read_bytes(path) for path in Path(folder).iterdir() if path.is_file() and _is_meant(path.name)}
    if not files:
        raise InputError("catalog", f"{folder} has no catalogue file; accepted: {_ACCEPTED}")
    return with_files(builtin_catalog(), files)


def _is_meant(name: str) -> bool:
    """Hidden files, Excel's lock files and a folder's other pictures are passed over."""
    name = name.lower()
    is_logo = name.startswith("logo") and name.endswith(_LOGO_SUFFIXES)
    return not name.startswith((".", "~$")) and (is_logo or name == _NAME_FILE or name.endswith((".csv", ".tsv")))


def with_files(catalog: Catalog, files: Mapping[str, bytes]) -> Catalog:
    """A new catalogue; the one given is left as it was. A file's name says what it holds."""
    order = [*TABLES, "logo", "name"]  # servers name chips, and prices name both
    for name in sorted(files, key=lambda name: (order.index(holds(name)), name)):
        kind, content = holds(name), files[name]
        if kind == "logo":
            catalog = replace(catalog, letterhead=replace(catalog.letterhead, logo_png=read_logo(content, name)))
        elif kind == "name":
            catalog = replace(catalog, letterhead=replace(catalog.letterhead, name=_reseller(content, name)))
        else:
            laid: dict[str, Any] = {kind: {**getattr(catalog, kind), **_rows(catalog, kind, name, content)}}
            catalog = replace(catalog, **laid)
    return catalog


def holds(file_name: str) -> str:
    name = file_name.lower()
    if name.endswith(_LOGO_SUFFIXES):
        return "logo"
    if name == _NAME_FILE:
        return "name"
    # The last such word counts, so server_prices.csv holds prices.
    words = re.findall(_KINDS, name)
    if not words or not name.endswith(_TABLE_SUFFIXES):
        raise InputError(file_name, f"its name does not say what it holds; accepted: {_ACCEPTED}")
    return f"{words[-1]}s"


def named(file_name: str, holding: str) -> str:
    """A name from which `holds` reads `holding`, and in which an error still shows the user's own."""
    stem, dot, suffix = file_name.rpartition(".")
    says_so = re.findall(_KINDS, stem.lower())[-1:] == [holding.removesuffix("s")]
    return file_name if says_so or not holding else f"{stem} ({holding}){dot}{suffix}"


def _reseller(content: bytes, name: str) -> str | None:
    try:
        return validated(Proposal, {"reseller": decoded(content, name)}).reseller
    except InputError as error:
        raise InputError(name, error.problem) from None


def _rows(catalog: Catalog, kind: str, name: str, content: bytes) -> dict[str, Any]:
    table = open_table(content, name, TABLES[kind])
    if not table.records:
        raise InputError(name, "it has a header and no rows")
    for column in set(table.columns) - set(table.row_type.model_fields) - _PROVENANCE:
        if near := get_close_matches(column, set(table.row_type.model_fields) - set(table.columns), 1, 0.8):
            raise InputError(f"{name}, column {column}", f"no such column. Did you mean {near[0]}?")
    existing = {id.lower(): id for id in getattr(catalog, kind)}
    items = _priceable(catalog) if kind == "prices" else set()
    rows: dict[str, Any] = {}
    seen: dict[str, tuple[int, Any]] = {}

    def take(record: Record) -> None:
        link = record.cells.get("link") or record.cells.get("source_url", "")
        given = table.typed(record._replace(cells={**record.cells, "link": link}))
        try:
            row = _resolved(given, catalog, existing, items)
            key = catalog.rate_key(row) if isinstance(row, Rate) else row.key if isinstance(row, Price) else row.id
        except InputError as error:
            raise table.error(record, error.field, error.problem) from None
        number, first = seen.setdefault(key.lower(), (record.number, row))
        if first != row:
            column = {"prices": "item", "rates": "chip"}.get(kind, "id")
            raise table.error(record, column, f"got {quoted(record.cells[column])}, which row {number} gives otherwise")
        rows[key] = row

    _take_all(table.records, take)
    return rows


def _take_all(records: Iterable[Record], take: Callable[[Record], None]) -> None:
    """The first fault is explained, and the next few rows with one are named, so that one round of mending may do."""
    faults: dict[int, InputError] = {}
    for record in records:
        try:
            take(record)
        except InputError as error:
            faults[record.number] = error
        if len(faults) > _FAULTS_NAMED:
            break
    if faults:
        (_, first), *others = list(faults.items())[:_FAULTS_NAMED]
        numbers = ", ".join(str(number) for number, _ in others) + " and more" * (len(faults) > _FAULTS_NAMED)
        also = f"{'' if first.problem.endswith(('.', '?')) else '.'} Other rows with a fault: {numbers}"
        raise InputError(first.field, first.problem + (also if others else ""))


def _priceable(catalog: Catalog) -> set[str]:
    products = (*catalog.servers.values(), *catalog.parts.values(), *catalog.software.values())
    return {name.lower() for product in products for name in (product.id, product.code) if name}


def _resolved(
    row: Any, catalog: Catalog, existing: Mapping[str, str], items: set[str]
) -> Chip | Server | Part | Price | Rate:
    """As the catalogue holds it, with every name that it uses checked."""
    given = row.model_dump(exclude_unset=True)
    if given.get("chip"):
        given["chip"] = catalog.chip(given["chip"], "chip").id
    if isinstance(row, Rate):
        return Rate(**given)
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
