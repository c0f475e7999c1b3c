"""Refits every study, and writes its constants, its left-out predictions and its tables in docs/accuracy.md.

    python -m nodehour.evidence.refit [STUDY ...]            write
    python -m nodehour.evidence.refit --check [STUDY ...]    write nothing; exit 1 if anything is out of date

A study's tables go between `<!-- NAME -->` and `<!-- /NAME -->`.
"""

import argparse
import csv
import json
import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from nodehour.catalog.fitted import (
    COUNT_RANGE_FILE,
    RUNTIME_FILE,
    FittedSpeed,
    RuntimeMemory,
    count_range,
    fitted_speed,
    runtime_memory,
    speed_file,
)
from nodehour.catalog.paths import ROOT
from nodehour.evidence import orders, vllm_memory
from nodehour.evidence.fitting import Fit, fit_study
from nodehour.evidence.left_out import (
    COLUMNS,
    left_out_constants,
    left_out_constants_file,
    left_out_file,
    left_out_points,
)
from nodehour.evidence.report import accuracy_tables
from nodehour.evidence.serving_study import counted_evidence
from nodehour.evidence.study import AnyStudy, read_cells, studies
from nodehour.serving.replica.runs import EVIDENCE_FILE, shipped_publisher_counts

# An optimiser stops at a slightly different point on each platform.
_TOLERANCE = 0.02
_MEMORY, _ORDERS = "memory", "orders"
_PAGE = ROOT / "docs" / "accuracy.md"
_ORDERS_THAT_MAY_DIFFER = 0.01  # a count is a step, and so may flip with the last digit of a platform's arithmetic


def write(study: AnyStudy) -> None:
    fit = fit_study(study)
    speed_file(study.name).write_text(fit.fitted.model_dump_json(indent=2) + "\n", encoding="utf-8")
    with left_out_file(study.name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *_left_out_rows(study, fit)])
    by_publisher = json.dumps(fit.left_out_constants, indent=2)
    left_out_constants_file(study.name).write_text(by_publisher + "\n", encoding="utf-8")
    fitted_speed.cache_clear()
    left_out_points.cache_clear()
    _PAGE.write_text(current_page(study), encoding="utf-8")


def out_of_date(study: AnyStudy) -> Iterator[str]:
    fit = fit_study(study)
    yield from _differences(speed_file(study.name), _flat(fitted_speed(study.name)), _flat(fit.fitted))
    stored = [[row[column] for column in COLUMNS] for row in read_cells(left_out_file(study.name))]
    yield from _differences(left_out_file(study.name), _by_cell(stored), _by_cell(_left_out_rows(study, fit)))
    both = map(_by_constant, (left_out_constants(study.name), fit.left_out_constants))
    yield from _differences(left_out_constants_file(study.name), *both)
    if _PAGE.read_text(encoding="utf-8") != current_page(study):
        yield f"{_PAGE.name}: its {study.name} tables are not those of data/"


def current_page(study: AnyStudy) -> str:
    """The text of docs/accuracy.md, with this study's tables as data/ gives them."""
    return _page_with(study.name, accuracy_tables(study, groups=["kind"]))


def _page_with(mark: str, tables: str) -> str:
    text = _PAGE.read_text(encoding="utf-8")
    found = re.search(f"<!-- {mark} -->(.*)<!-- /{mark} -->", text, re.DOTALL)
    if found is None:
        raise ValueError(f"{_PAGE.name} has no <!-- {mark} --> and <!-- /{mark} --> to hold its table")
    return f"{text[: found.start(1)]}\n\n{tables}\n\n{text[found.end(1) :]}"


def _left_out_rows(study: AnyStudy, fit: Fit) -> list[list[str]]:
    rows = []
    for run in study.runs:
        kind = "unknown" if run.case is None else study.kind(run.case)
        for measure in study.measures:
            if run.figure(measure.column):
                figures = [f"{each:.5g}" for each in fit.left_out.get((run.cells["id"], measure.column), ())]
                rows.append([run.cells["id"], measure.column, kind, *(figures or ["", "", ""])])
    return rows


def _by_cell(rows: Sequence[Sequence[str]]) -> dict[str, float]:
    return {" ".join([*row[:3], COLUMNS[at]]): float(row[at] or 0) for row in rows for at in range(3, len(COLUMNS))}


def _by_constant(constants: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    return {f"{name} without {who}": value for who, each in constants.items() for name, value in each.items()}


def _flat(fitted: FittedSpeed) -> dict[str, float]:
    ends = {f"{column} {end}": value for column, each in fitted.ranges.items() for end, value in each}
    return {**fitted.constants, **ends}


def _differences(path: Path, stored: Mapping[str, float], fresh: Mapping[str, float]) -> Iterator[str]:
    stale = [
        key
        for key in {**stored, **fresh}
        if not math.isclose(stored.get(key, math.nan), fresh.get(key, math.nan), rel_tol=_TOLERANCE)
    ]
    if stale:
        first = stale[0]
        yield f"{path.name}: {len(stale)} differ; {first} is {stored.get(first)}, and refits to {fresh.get(first)}"


def _memory_figures(fitted: RuntimeMemory) -> dict[str, float]:
    return fitted.model_dump(exclude={"source_url"})


def _count_traits(*, check: bool) -> list[str]:
    if check:
        is_current = shipped_publisher_counts() == counted_evidence()
        return [] if is_current else [f"{EVIDENCE_FILE.name}: its counts are not those of the runs"]
    EVIDENCE_FILE.write_text(json.dumps(counted_evidence().counts, indent=2, sort_keys=True) + "\n", encoding="utf-8")
    shipped_publisher_counts.cache_clear()
    return []


def _score_orders(*, check: bool) -> list[str]:
    """It follows the serving study, whose left-out constants it plans with."""
    planned = orders.plan_orders()
    if not check:
        orders.write_orders(planned)
        COUNT_RANGE_FILE.write_text(orders.count_range_from(planned).model_dump_json(indent=2) + "\n", encoding="utf-8")
        count_range.cache_clear()
        _PAGE.write_text(_page_with(_ORDERS, orders.orders_table()), encoding="utf-8")
        return []
    stored, page = orders.stored_orders(), _PAGE.read_text(encoding="utf-8")
    is_current = {
        orders.ORDERS_FILE: sum(each not in stored for each in planned) <= _ORDERS_THAT_MAY_DIFFER * len(planned),
        COUNT_RANGE_FILE: count_range() == orders.count_range_from(stored),
        _PAGE: page == _page_with(_ORDERS, orders.orders_table()),
    }
    return [f"{path.name}: it is not what the runs give" for path, holds in is_current.items() if not holds]


def main(arguments: Sequence[str] | None = None) -> int:
    names = [_MEMORY, *studies(), _ORDERS]
    parser = argparse.ArgumentParser(prog="python -m nodehour.evidence.refit", description="Refit to data/measured/.")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if anything is out of date")
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(names)}; all of them by default")
    options = parser.parse_args(arguments)
    if unknown := set(options.studies) - set(names):
        parser.error(f"got {', '.join(sorted(unknown))}; accepted: {', '.join(names)}")
    problems: list[str] = []
    for name in options.studies or names:
        if name == "serving":
            problems += _count_traits(check=options.check)
        if name == _ORDERS:
            problems += _score_orders(check=options.check)
        elif name == _MEMORY:
            memory = vllm_memory.fit(vllm_memory.servable(vllm_memory.recent_logs()))
            if options.check:
                problems += _differences(RUNTIME_FILE, _memory_figures(runtime_memory()), _memory_figures(memory))
            else:
                RUNTIME_FILE.write_text(memory.model_dump_json(indent=2) + "\n", encoding="utf-8")
                runtime_memory.cache_clear()
        elif options.check:
            problems += out_of_date(studies()[name])
        else:
            write(studies()[name])
    if problems:
        print(*problems, "Run python -m nodehour.evidence.refit, and commit what it writes.", sep="\n", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
