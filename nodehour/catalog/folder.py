"""Reads a folder of a reseller's own files into a catalogue."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nodehour.catalog.grid import NO_CHOICES, Choices, with_advice
from nodehour.catalog.own_files import (
    ACCEPTED_FILES,
    LOGO_SUFFIXES,
    NAME_FILE,
    TEXT_SUFFIXES,
    catalog_with,
    most_bytes,
    survey_file,
    table_named,
)
from nodehour.catalog.root import Catalog, builtin_catalog
from nodehour.catalog.table import read_bytes
from nodehour.catalog.workbook import WORKBOOK_SUFFIXES
from nodehour.errors import InputError, quoted
from nodehour.text.saved import json_value, saved_text

CATALOG_VARIABLE = "NODEHOUR_CATALOG"
CHOICES_FILE = "reading.json"
_CHOICES_EXAMPLE = '{"rates.xlsx": {"sheet": "Q1", "columns": {"Rebate": "discount", "Fee": ""}}}'


class Folder(NamedTuple):
    catalog: Catalog
    notes: tuple[str, ...]  # on the files, the columns and the rows that were passed over


def read_catalog(folder: str | os.PathLike[str]) -> Catalog:
    """Returns the built-in catalogue with a folder's rows added to it, for `size(..., catalog=)`.

    The folder may hold chips, servers, parts, prices and rates as CSV files or workbooks, a logo, reseller.txt and
    reading.json. A bad row raises InputError with its file, row and column.
    """
    return read_folder(folder).catalog


def read_folder(folder: str | os.PathLike[str]) -> Folder:
    if not isinstance(folder, str | os.PathLike) or not Path(folder).is_dir():
        given = os.fspath(folder) if isinstance(folder, os.PathLike) else folder
        raise InputError("catalog", f"got {quoted(given)}, which is not a folder")
    # Hidden files and Excel's lock files are passed over.
    paths = {
        each.name: each for each in Path(folder).iterdir() if each.is_file() and not each.name.startswith((".", "~$"))
    }
    choices = _read_choices(paths) if CHOICES_FILE in paths else {}
    files = {name: _read(path) for name, path in paths.items() if name in choices or _is_always_read(name.lower())}
    tables, notes = set(map(table_named, files)), []
    for name in sorted(paths.keys() - files.keys()):
        if name.lower().endswith(WORKBOOK_SUFFIXES) and (table := table_named(name)):
            # A workbook beside a CSV file of its kind is most likely what that file was saved from.
            if table not in tables and _holds(table, content := _read(paths[name]), name):
                files[name] = content
            else:
                notes.append(f"{name}: not read. To have it read, name it in {CHOICES_FILE}")
    if not files:
        raise InputError("catalog", f"{folder} has no catalogue file; accepted: {ACCEPTED_FILES}")
    try:
        catalog, read = catalog_with(builtin_catalog(), files, choices)
    except InputError as error:
        how = f"in the folder's {CHOICES_FILE}, such as {_CHOICES_EXAMPLE}"
        raise InputError(error.field, with_advice(error.problem, how, how)) from None
    return Folder(catalog, (*notes, *read))


def _read(path: Path) -> bytes:
    return read_bytes(path, most_bytes(table_named(path.name)))


def _is_always_read(name: str) -> bool:
    return (
        (name.startswith("logo") and name.endswith(LOGO_SUFFIXES)) or name == NAME_FILE or name.endswith(TEXT_SUFFIXES)
    )


def _holds(table: str, content: bytes, name: str) -> bool:
    """Returns whether the workbook is meant as that table: by its very name, or by two columns that are read."""
    if name.lower().rpartition(".")[0] == table:
        return True
    try:
        return (
            sum(bool(each.read_as) for each in survey_file(builtin_catalog(), table, content, name, NO_CHOICES).columns)
            > 1
        )
    except InputError:
        return False


def _read_choices(paths: Mapping[str, Path]) -> dict[str, Choices]:
    given = json_value(saved_text(read_bytes(paths[CHOICES_FILE]), CHOICES_FILE), CHOICES_FILE)
    wrong = InputError(CHOICES_FILE, f"accepted: an entry for each file, such as {_CHOICES_EXAMPLE}")
    if not isinstance(given, dict):
        raise wrong
    choices = {}
    for name, entry in given.items():
        if name not in paths:
            raise InputError(CHOICES_FILE, f"got {quoted(name)}, which is not in the folder")
        if not isinstance(entry, dict) or entry.keys() - set(Choices._fields):
            raise wrong
        sheet, columns = entry.get("sheet"), entry.get("columns", {})
        if not isinstance(columns, dict) or not all(
            isinstance(each, str | None) for each in (sheet, *columns.values())
        ):
            raise wrong
        choices[name] = Choices(sheet, {heading: read_as or "" for heading, read_as in columns.items()})
    return choices
