"""What each command takes and does, and how bad input ends it."""

import io
import os
import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.catalog.overlay import CATALOG_VARIABLE, read_catalog
from nodehour.errors import InputError
from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.export.csv_summary import summary_csv
from nodehour.export.json_summary import summary_json
from nodehour.export.portable import portable
from nodehour.export.terminal import summary_text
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
    PDF = "pdf"
    BOM_CSV = "bom-csv"
    XLSX = "xlsx"


CatalogFolder = Annotated[
    Path | None,
    typer.Option("--catalog", envvar=CATALOG_VARIABLE, help="A folder of your own chips, servers, parts and prices."),
]


@app.callback(invoke_without_command=True)
def open_app(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65_535, help="8501, or the next free one, if not given.")
    ] = None,
    address: Annotated[str | None, typer.Option(help="Where to listen; localhost if not given.")] = None,
    folder: CatalogFolder = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A GPU run desk. With no command, opens the app."""
    if version:
        print(__version__)
        raise typer.Exit
    if folder:
        os.environ[CATALOG_VARIABLE] = str(folder.resolve())
    if context.invoked_subcommand is None:
        if folder:
            read_catalog(folder)  # a bad row stops the start, and not the first visitor
        from streamlit.web import cli  # slow to import, and the other commands have no need of it

        flags = [f"--server.{name}={value}" for name, value in (("port", port), ("address", address)) if value]
        cli.main(["run", str(ROOT / "app.py"), *flags], prog_name="streamlit")


@app.command("size")
def size_file(
    scenario: Annotated[Path, typer.Argument(help="A saved scenario or a JSON export; - reads standard input.")],
    format: Annotated[Format, typer.Option(case_sensitive=False, help="What to write.")] = Format.TABLE,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    folder: CatalogFolder = None,
) -> None:
    """Size a scenario. The exit status is 0 for any result, whatever its state, and 2 for bad input."""
    catalog = read_catalog(folder) if folder else builtin_catalog()
    summary = portable(size(read_file(_read(scenario)), catalog=catalog), catalog)
    if not summary.sheets:
        raise InputError("scenario", "got nothing to size; accepted: training or serving")
    if output is None and format is Format.TABLE and sys.stdout.isatty():
        typer.echo(summary_text(summary, shutil.get_terminal_size().columns, styled=not os.environ.get("NO_COLOR")))
        return
    if output is None and format in (Format.PDF, Format.XLSX) and sys.stdout.isatty():
        raise InputError("output", f"missing; a terminal cannot show {format.upper()}, so give -o FILE")
    content = _content(summary, format, catalog)
    if output is None:
        sys.stdout.buffer.write(content)
    elif output.resolve() == scenario.resolve():
        raise InputError("output", f"got the scenario's own file, {output}; accepted: any other")
    else:
        output.write_bytes(content)


@app.command()
def predict(
    runs: Annotated[Path, typer.Argument(help="A CSV file of training or serving runs; - reads standard input.")],
) -> None:
    """Print the runs with a predicted speed and its 80% range added, or the reason that there is none."""
    from nodehour.evidence.predict import predict_runs  # the studies load every shipped run

    sys.stdout.write(predict_runs(_read(runs), runs.name))


@app.command()
def accuracy() -> None:
    """Print the error against public measurements, beside the peers'."""
    from nodehour.evidence import report, training_checks

    print(
        report.accuracy_report(), "## Training memory, fine-tunes and whole runs\n", training_checks.report(), sep="\n"
    )


def _content(summary: Summary, format: Format, catalog: Catalog) -> bytes:
    if format is Format.PDF:
        from nodehour.export.pdf import font_warning, proposal_pdf  # its charts load Altair

        if warning := font_warning(summary, catalog.letterhead):
            print(f"nodehour: {warning}", file=sys.stderr)
        return proposal_pdf(summary, catalog.letterhead, catalog)
    if format in (Format.BOM_CSV, Format.XLSX) and not summary.bom.rows:
        raise InputError(
            "host", f'missing; {format} is a bill of materials, so add "host": {{}} beside a sized workload'
        )
    writers = {Format.CSV: summary_csv, Format.JSON: summary_json, Format.BOM_CSV: bom_csv, Format.XLSX: bom_xlsx}
    return writers.get(format, _table)(summary)


def _read(path: Path) -> bytes:
    if path == Path("-"):
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def _table(summary: Summary) -> bytes:
    return f"{summary_text(summary, _FILE_WIDTH)}\n".encode()


def run() -> None:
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
