"""`make bench`: measures the speed targets, and prints each figure beside its reference."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from datetime import date
from enum import StrEnum
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import crowd, entries, peer, request_log, sizing, sliders, uses
from benchmarks.results import Result, results_table
from nodehour.catalog.paths import ROOT

_PAGE = ROOT / "docs/hosting.md"
_FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)


class Row(StrEnum):
    SLIDERS = "sliders"
    ENTRIES = "entries"
    ESTIMATE = "estimate"
    SEARCH = "search"
    TECHNIQUES = "techniques"
    COMMAND = "command"
    LAYOUTS = "layouts"
    STAGES = "stages"
    USES = "uses"
    USERS = "users"
    LOGS = "logs"


def main(
    rows: Annotated[list[Row] | None, typer.Argument(help="All of them, if none is named.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Put the figures in docs/hosting.md.")] = False,
    port: Annotated[int, typer.Option(help="Serve on this port and the next; free ones if not given.")] = 0,
) -> None:
    """Measure the speed targets. The exit status is 1 if one is missed."""
    if write and rows:
        raise typer.BadParameter("--write replaces the whole table, so it takes no rows")
    measures: dict[Row, Callable[[], Iterable[Result]]] = {
        Row.SLIDERS: partial(sliders.sliders, port),
        Row.ENTRIES: partial(entries.entries, port),
        Row.ESTIMATE: sizing.estimate,
        Row.SEARCH: sizing.serving_search,
        Row.TECHNIQUES: sizing.technique_search,
        Row.COMMAND: sizing.command,
        Row.LAYOUTS: sizing.layout_search,
        Row.STAGES: sizing.stages,
        Row.USES: uses.uses,
        Row.USERS: partial(crowd.crowd, port),
        Row.LOGS: request_log.request_logs,
    }
    load = os.getloadavg()[0]
    results: list[Result] = []
    for row in rows or Row:
        print(f"Measuring: {row}", file=sys.stderr)
        results += measures[row]()
    table = results_table(results)
    print(table)
    if write:
        figures = f"{_machine(load)}\n\n{table}\n"
        _PAGE.write_text(_FIGURES.sub(lambda _: figures, _PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    raise typer.Exit(any(result.held is False for result in results))


def _machine(load: float) -> str:
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    browser = " ".join(subprocess.check_output([sliders.chromium(), "--version"], text=True).split()[:2])
    return (
        f"Measured on {date.today()} with {os.cpu_count()} cores of {named[1] if named else platform.machine()} "
        f"({platform.system()}, load average {load:.1f} at the start).\n"
        f"Python {platform.python_version()}, Streamlit {version('streamlit')}, {browser}, "
        f"{peer.REQUIREMENT.replace('==', ' ')}."
    )


typer.run(main)
