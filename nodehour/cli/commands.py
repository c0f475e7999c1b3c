"""What each command does, and how bad input ends it."""

import io
import json
import os
import runpy
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.catalog.folder import CATALOG_VARIABLE, read_folder
from nodehour.catalog.grid import Choices, with_advice
from nodehour.catalog.paths import ROOT
from nodehour.catalog.table import read_bytes
from nodehour.cli.arguments import UsageError, parser
from nodehour.draft.outgoing import outgoing, with_configs_as_shared
from nodehour.errors import InputError
from nodehour.export.portable import portable
from nodehour.export.terminal import summary_text
from nodehour.result.summary import Summary
from nodehour.scenario.stored import MAX_FILE_BYTES, read_file
from nodehour.sizing import size

_FILE_WIDTH = 140
_EVERY_INTERFACE = ("0.0.0.0", "::")


def open_app(port: int | None, address: str | None, folder: Path | None) -> None:
    if folder:
        _tell(read_folder(folder).notes)  # a bad row stops the start, and not the first visitor
        os.environ[CATALOG_VARIABLE] = str(folder.resolve())
    settings = {
        "STREAMLIT_SERVER_PORT": port,
        "STREAMLIT_SERVER_ADDRESS": address,
        "STREAMLIT_BROWSER_SERVER_ADDRESS": None if address in _EVERY_INTERFACE else address,
    }
    os.environ.update({name: str(value) for name, value in settings.items() if value})
    # As `python app.py`, because Streamlit looks for .streamlit/config.toml beside the script that was started.
    runpy.run_path(str(ROOT / "app.py"), run_name="__main__")


def size_file(
    scenario: Path, format: str, output: Path | None, catalog: Catalog, *, with_sellers_terms: bool, with_working: bool
) -> None:
    whole = portable(size(read_file(_read(scenario)), catalog=catalog), catalog)
    if format == "json" and not with_sellers_terms:
        whole = with_configs_as_shared(whole, catalog)
    summary = outgoing(whole, catalog, with_sellers_terms=with_sellers_terms)
    if not summary.sheets:
        raise InputError("scenario", "got nothing to size; accepted: training or serving")
    if output is None and format == "table" and sys.stdout.isatty():
        print(summary_text(summary, shutil.get_terminal_size().columns))
        return
    if output is None and format in ("pdf", "docx", "xlsx") and sys.stdout.isatty():
        raise InputError("output", f"missing; a terminal cannot show {format.upper()}, so give -o FILE")
    content = _content(summary, format, catalog, with_working=with_working)
    if output is None:
        sys.stdout.buffer.write(content)
    elif output.resolve() == scenario.resolve():
        raise InputError("output", f"got the scenario's own file, {output}; accepted: any other")
    else:
        output.write_bytes(content)


def predict(runs: Path, choices: Choices) -> Sequence[str]:
    from nodehour.evidence.predict import predict_runs, unread_in_runs  # the studies load every shipped run

    content = _read(runs)
    sys.stdout.write(predict_runs(content, runs.name, choices))
    return unread_in_runs(content, runs.name, choices)


def import_file(file: Path, kind: str, choices: Choices, catalog: Catalog) -> Sequence[str]:
    from nodehour.cli.importing import IMPORTERS

    importer = IMPORTERS[kind]
    value, notes = importer.read(_read(file, importer.most_bytes), file.name, choices, catalog)
    print(json.dumps(value, indent=2))
    return notes


def accuracy() -> None:
    from nodehour.evidence import report, training_checks

    print(
        report.accuracy_report(), "## Training memory, fine-tunes and whole runs\n", training_checks.report(), sep="\n"
    )


def _content(summary: Summary, format: str, catalog: Catalog, *, with_working: bool) -> bytes:
    if format == "table":
        return f"{summary_text(summary, _FILE_WIDTH)}\n".encode()
    if format == "kubernetes":
        return _manifests(summary).encode()
    from nodehour.export.bom_csv import bom_csv  # a table need not wait for the other writers
    from nodehour.export.bom_xlsx import bom_xlsx
    from nodehour.export.compliance_csv import compliance_csv
    from nodehour.export.csv_summary import summary_csv
    from nodehour.export.json_summary import summary_json

    if format == "pdf":
        from nodehour.export.pdf import font_warning, proposal_pdf  # its charts load Altair

        if warning := font_warning(summary, catalog.letterhead):
            print(f"nodehour: {warning}", file=sys.stderr)
        return proposal_pdf(summary, catalog.letterhead, catalog, with_working=with_working)
    if format == "docx":
        from nodehour.export.word import proposal_docx

        return proposal_docx(summary, catalog.letterhead, catalog, with_working=with_working)
    if format == "compliance-csv":
        if summary.compliance is None:
            raise InputError("serving", f"got fewer than two uses; accepted for {format}: a list of two or more")
        return compliance_csv(summary.compliance, summary.catalogue_date)
    if format in ("bom-csv", "xlsx") and not summary.bom.rows:
        raise InputError(
            "host", f'missing; {format} is a bill of materials, so add "host": {{}} beside a sized workload'
        )
    writers = {"csv": summary_csv, "json": summary_json, "bom-csv": bom_csv, "xlsx": bom_xlsx}
    return writers[format](summary)


def _manifests(summary: Summary) -> str:
    tables = {
        key: sheet.tables["kubernetes"]() for key, sheet in summary.sheets.items() if "kubernetes" in sheet.tables
    }
    if not tables:
        raise InputError("serving", "got no plan that starts; accepted: for a manifest, a model that its GPUs can load")
    if lacking := [key for key, rows in tables.items() if not rows]:
        accepted = "for a manifest, vLLM or SGLang, or TensorRT-LLM on one node with no speculation or disaggregation"
        raise InputError("serving.engine.name", f"got TensorRT-LLM for {', '.join(lacking)}; accepted: {accepted}")
    by_name: dict[str, str] = {}
    for (row,) in tables.values():
        if row["name"] in by_name:  # the later one would replace the other
            accepted = "names that differ in their first Latin letters or digits"
            raise InputError("serving.name", f"got two that Kubernetes would call {row['name']}; accepted: {accepted}")
        by_name[row["name"]] = row["manifest"]
    return "---\n".join(by_name.values())


def _read(path: Path, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Returns the file, or standard input, up to one byte more than it may hold."""
    return sys.stdin.buffer.read(most_bytes + 1) if path == Path("-") else read_bytes(path, most_bytes)


def _tell(notes: Iterable[str]) -> None:
    for note in notes:
        print("nodehour: " + " ".join(note.split()), file=sys.stderr)


def _run_command(given: Namespace) -> None:
    """Runs the command. What it passed over is told last, so that bad input still gives one line alone."""
    notes: Sequence[str] = ()
    if given.command in ("size", "import"):
        catalog, notes = read_folder(given.catalog) if given.catalog else (builtin_catalog(), ())
    match given.command:
        case "size":
            wanted = {"with_sellers_terms": given.sellers_terms, "with_working": not given.no_working}
            size_file(given.scenario, given.format, given.output, catalog, **wanted)
        case "predict":
            notes = predict(given.runs, Choices(given.sheet, dict(given.column)))
        case "import":
            notes = [*notes, *import_file(given.file, given.kind, Choices(given.sheet, dict(given.column)), catalog)]
        case "accuracy":
            accuracy()
        case _:
            open_app(given.port, given.address, given.catalog)
    sys.stdout.flush()
    _tell(notes)


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a Windows pipe's code page has no minus sign or ≥
    try:
        _run_command(parser().parse_args())
        sys.exit(0)
    except (InputError, UsageError) as error:
        problem = with_advice(str(error), "with --sheet NAME", "with --column HEADING=NAME, or HEADING= for none")
    except BrokenPipeError:  # the reader, such as head, has had enough; Python would flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except MemoryError:
        problem = "there is not enough memory; raise the limit, such as `ulimit -v`"
    except OSError as error:
        problem = f"{error.filename or 'the output'}: {error.strerror}"
    _tell([problem])
    sys.exit(2)
