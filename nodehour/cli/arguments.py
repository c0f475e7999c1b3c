"""What each command takes. Typer would add a twelfth to the time of `nodehour size`."""

import os
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import NoReturn

from nodehour.catalog.folder import CATALOG_VARIABLE
from nodehour.version import __version__

FORMATS = ("table", "csv", "json", "pdf", "docx", "bom-csv", "xlsx", "compliance-csv", "kubernetes")
KINDS = ("benchmark", "rates", "api-prices", "requests", "uses")
_CATALOG_HELP = f"A folder of your own chips, servers, parts and prices; or set {CATALOG_VARIABLE}."
_LAST_PORT = 65_535


class UsageError(Exception):
    """The arguments are wrong."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _port(text: str) -> int:
    if not (text.strip().isdecimal() and 1 <= float(text) <= _LAST_PORT):
        raise ArgumentTypeError(f"got {text!r}; accepted: a whole number from 1 to {_LAST_PORT}")
    return int(text)


def _column(text: str) -> tuple[str, str]:
    heading, sign, read_as = text.rpartition("=")
    if not (sign and heading.strip()):
        raise ArgumentTypeError(f"got {text!r}; accepted: HEADING=NAME, or HEADING= to leave the column out")
    return heading.strip(), read_as.strip()


def _add_table_choices(command: ArgumentParser) -> None:
    command.add_argument("--sheet", metavar="NAME", help="The sheet to read, where a workbook has several that fit.")
    command.add_argument(
        "--column",
        type=_column,
        action="append",
        default=[],
        metavar="HEADING=NAME",
        help="Read that column as NAME, or leave it out if NAME is empty. It may be given many times.",
    )


def parser() -> ArgumentParser:
    app = _Parser("nodehour", description="A GPU run desk. With no command, opens the app.", allow_abbrev=False)
    app.add_argument("--port", type=_port, help="8501, or the next free one, if not given.")
    app.add_argument("--address", help="Where to listen; localhost if not given.")
    folder = os.environ.get(CATALOG_VARIABLE) or None
    app.add_argument("--catalog", type=Path, default=folder, metavar="FOLDER", help=_CATALOG_HELP)
    app.add_argument("--version", action="version", version=__version__, help="Print the version.")
    commands = app.add_subparsers(dest="command", title="commands")

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    size = command("size", "Size a scenario. The exit status is 0 for a result in any state, and 2 for bad input.")
    size.add_argument("scenario", type=Path, help="A saved scenario or a JSON export; - reads standard input.")
    size.add_argument("--format", type=str.lower, choices=FORMATS, default="table", help="What to write.")
    size.add_argument("-o", "--output", type=Path, metavar="FILE", help="Write to this file.")
    size.add_argument(
        "--sellers-terms", action="store_true", help="Show suppliers, list prices and discounts, not net prices alone."
    )
    size.add_argument("--no-working", action="store_true", help="Leave the appendix out of a PDF or a Word file.")
    size.add_argument("--catalog", type=Path, default=SUPPRESS, metavar="FOLDER", help=_CATALOG_HELP)
    predict = command("predict", "Print the runs with a predicted speed and its range, or why there is none.")
    predict.add_argument("runs", type=Path, help="A CSV file or a workbook of runs; - reads standard input.")
    _add_table_choices(predict)
    read = command("import", "Print as JSON how a benchmark, a price list, a request log or a table of uses is read.")
    read.add_argument("file", type=Path, help="The file to read; - reads standard input.")
    read.add_argument(
        "--kind", type=str.lower, choices=KINDS, default=KINDS[0], help="What it holds; a benchmark if not given."
    )
    _add_table_choices(read)
    read.add_argument("--catalog", type=Path, default=SUPPRESS, metavar="FOLDER", help=_CATALOG_HELP)
    command("accuracy", "Print the error against public measurements, beside the peers'.")
    return app
