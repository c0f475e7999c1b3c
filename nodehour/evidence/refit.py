"""Refits every study, and writes its constants, its left-out predictions and its tables in docs/accuracy.md.

    python -m nodehour.evidence.refit [STUDY ...]            write
    python -m nodehour.evidence.refit --check [STUDY ...]    write nothing; exit 1 if anything is out of date

A study's tables go between `<!-- NAME -->` and `<!-- /NAME -->`.
"""

import argparse
import csv
import io
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from nodehour.catalog.fitted import (
    COUNT_RANGE_FILES,
    RUNTIME_FILE,
    count_range,
    fitted_speed,
    runtime_memory,
    speed_file,
)
from nodehour.catalog.paths import ROOT
from nodehour.evidence import orders, vllm_memory
from nodehour.evidence.fitting import LeftOut, fit_study, fit_without_families
from nodehour.evidence.left_out import COLUMNS, left_out_constants_file, left_out_file, left_out_points
from nodehour.evidence.report import accuracy_tables
from nodehour.evidence.serving_study import publisher_counts
from nodehour.evidence.study import AnyStudy, studies
from nodehour.serving.replica.runs import EVIDENCE_FILE, shipped_publisher_counts

_FIT_TOLERANCE = 0.02  # an optimiser stops at a slightly different point on each platform
_COUNTS_THAT_MAY_DIFFER = 0.01  # a count is a step, and so may flip with the last digit of a platform's arithmetic
_PAGE = ROOT / "docs" / "accuracy.md"
_NUMBER = re.compile(r"(?<=[ ,])(-?\d+\.?\d*(?:e[-+]?\d+)?)(?=,|$)")  # a whole cell of CSV, or value of JSON
_READERS = (
    runtime_memory,
    fitted_speed,
    left_out_points,
    shipped_publisher_counts,
    orders.stored_deployments,
    count_range,
)


class _Output(NamedTuple):
    """An output is a file's fresh text, with how far the stored file may be from it and still be current."""

    path: Path
    text: str
    number_tolerance: float = 0
    lines_that_may_differ: float = 0


def _memory_outputs() -> Iterator[_Output]:
    yield _Output(RUNTIME_FILE, _json(vllm_memory.fit(vllm_memory.usable_logs()).model_dump()), _FIT_TOLERANCE)


def _study_outputs(study: AnyStudy) -> Iterator[_Output]:
    if study.name == "serving":
        yield _Output(EVIDENCE_FILE, _json(publisher_counts().counts, sort_keys=True))
    fit = fit_study(study)
    yield _Output(speed_file(study.name), _json(fit.fitted.model_dump()), _FIT_TOLERANCE)
    yield _Output(left_out_file(study.name), _csv(COLUMNS, _left_out_rows(study, fit.left_out)), _FIT_TOLERANCE)
    for grouping in study.families:
        rows = _left_out_rows(study, fit_without_families(study, grouping))
        yield _Output(left_out_file(study.name, grouping), _csv(COLUMNS, rows), _FIT_TOLERANCE)
    yield _Output(left_out_constants_file(study.name), _json(fit.left_out_constants), _FIT_TOLERANCE)
    yield _Output(_PAGE, current_page(study))


def _count_outputs() -> Iterator[_Output]:
    for name, path in orders.DEPLOYMENTS_FILES.items():
        planned = orders.plan_deployments(name)
        rows = ([each.cells["id"], each.gpus, each.spread, int(each.is_like_a_plan)] for each in planned)
        table = _csv(("id", "gpus", "spread", "is_like_a_plan"), rows)
        yield _Output(path, table, lines_that_may_differ=_COUNTS_THAT_MAY_DIFFER)
        fitted = orders.count_range_from(orders.stored_deployments(name))
        yield _Output(COUNT_RANGE_FILES[name], _json(fitted.model_dump()))
    yield _Output(_PAGE, _page_with("orders", orders.count_scores_table()))


def current_page(study: AnyStudy) -> str:
    """Returns the text of docs/accuracy.md, with this study's tables as data/ gives them."""
    return _page_with(study.name, accuracy_tables(study, groups=["kind"]))


def _page_with(mark: str, tables: str) -> str:
    text = _PAGE.read_text(encoding="utf-8")
    found = re.search(f"<!-- {mark} -->(.*)<!-- /{mark} -->", text, re.DOTALL)
    if found is None:
        raise ValueError(f"{_PAGE.name} has no <!-- {mark} --> and <!-- /{mark} --> to hold its table")
    return f"{text[: found.start(1)]}\n\n{tables}\n\n{text[found.end(1) :]}"


def _left_out_rows(study: AnyStudy, left_out: LeftOut) -> Iterator[list[str]]:
    for run in study.runs:
        kind = "unknown" if run.case is None else study.kind(run.case)
        for measure in study.measures:
            if run.figure(measure.column):
                figures = [f"{each:.5g}" for each in left_out.get((run.cells["id"], measure.column), ())]
                yield [run.cells["id"], measure.column, kind, *(figures or ["", "", ""])]


def _json(content: object, *, sort_keys: bool = False) -> str:
    return json.dumps(content, indent=2, sort_keys=sort_keys) + "\n"


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def _lines_agree(stored: str, fresh: str, tolerance: float) -> bool:
    old, new = _NUMBER.split(stored), _NUMBER.split(fresh)
    numbers = zip(map(float, old[1::2]), map(float, new[1::2]), strict=True)
    return old[::2] == new[::2] and all(math.isclose(*pair, rel_tol=tolerance) for pair in numbers)


def _staleness(output: _Output) -> Iterator[str]:
    """Yields a sentence if the stored file is out of date."""
    stored, fresh = output.path.read_text(encoding="utf-8").splitlines(), output.text.splitlines()
    stale = [
        pair for pair in zip_longest(stored, fresh, fillvalue="") if not _lines_agree(*pair, output.number_tolerance)
    ]
    if len(stale) > output.lines_that_may_differ * len(fresh):
        yield f"{output.path.name}: {len(stale)} lines differ; {stale[0][0]!r} refits to {stale[0][1]!r}"


def main(arguments: Sequence[str] | None = None) -> int:
    # The outputs are lazy and in order, because each is made from the files before it, as they then stand on disk.
    by_study = {name: _study_outputs(study) for name, study in studies().items()}
    outputs = {"memory": _memory_outputs(), **by_study, "orders": _count_outputs()}
    parser = argparse.ArgumentParser(prog="python -m nodehour.evidence.refit", description="Refit to data/measured/.")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if anything is out of date")
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(outputs)}; all of them by default")
    options = parser.parse_args(arguments)
    if unknown := set(options.studies) - set(outputs):
        parser.error(f"got {', '.join(sorted(unknown))}; accepted: {', '.join(outputs)}")
    problems: list[str] = []
    for output in (each for name in options.studies or outputs for each in outputs[name]):
        if options.check:
            problems += _staleness(output)
        else:
            output.path.write_text(output.text, encoding="utf-8", newline="\n")
            for reader in _READERS:
                reader.cache_clear()
    if problems:
        print(*problems, "Run python -m nodehour.evidence.refit, and commit what it writes.", sep="\n", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
