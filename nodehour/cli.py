"""The `nodehour` command."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from nodehour.errors import InputError
from nodehour.export.csv_summary import summary_csv
from nodehour.export.json_summary import summary_json
from nodehour.export.terminal import print_summary
from nodehour.paths import ROOT
from nodehour.scenario.stored import MAX_FILE_BYTES, read_file
from nodehour.sizing import size
from nodehour.summary import Summary
from nodehour.version import __version__

_FILE_WIDTH = 140
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


@app.callback(invoke_without_command=True)
def open_app(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65_535, help="8501, or the next free one, if not given.")
    ] = None,
    address: Annotated[str | None, typer.Option(help="Where to listen; localhost if not given.")] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A GPU run desk. With no command, opens the app."""
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        from streamlit.web import cli  # slow to import, and the other commands have no need of it

        flags = [f"--server.{name}={value}" for name, value in (("port", port), ("address", address)) if value]
        cli.main(["run", str(ROOT / "app.py"), *flags], prog_name="streamlit")


@app.command("size")
def size_file(
    scenario: Annotated[Path, typer.Argument(help="A saved scenario or a JSON export; - reads standard input.")],
    format: Annotated[Format, typer.Option(case_sensitive=False, help="What to write.")] = Format.TABLE,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
) -> None:
    """Size a scenario. The exit status is 0 for any result, whatever its state, and 2 for bad input."""
    summary = size(read_file(_read(scenario)))
    if not summary.sheets:
        raise InputError("scenario", "got nothing to size; accepted: training or serving")
    if output is None and format is Format.TABLE:
        print_summary(summary, Console(width=None if sys.stdout.isatty() else _FILE_WIDTH))
        return
    content = {Format.TABLE: _table, Format.CSV: summary_csv, Format.JSON: summary_json}[format](summary)
    if output is None:
        sys.stdout.buffer.write(content)
    elif output.resolve() == scenario.resolve():
        raise InputError("output", f"got the scenario's own file, {output}; accepted: any other")
    else:
        output.write_bytes(content)


def _read(path: Path) -> bytes:
    if path == Path("-"):
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def _table(summary: Summary) -> bytes:
    text = io.StringIO()
    print_summary(summary, Console(file=text, width=_FILE_WIDTH, color_system=None))
    return text.getvalue().encode()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a Windows pipe's code page has no minus sign or ≥
    try:
        sys.exit(app(standalone_mode=False))
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}"
    except typer.TyperException as error:
        problem = error.format_message()
    print("nodehour: " + " ".join(problem.split()), file=sys.stderr)
    sys.exit(2)
