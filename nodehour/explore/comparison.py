"""Sized scenarios side by side: their answers, the inputs that differ, and the inputs that they share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from nodehour.catalog import Catalog
from nodehour.explore.input_entries import Entry, Path, input_entries, section_title
from nodehour.result.summary import BASIS_WORDS, PARTS_WITH_A_STATE, Sheet, State, Summary, part_of
from nodehour.scenario import read_scenario

Key = TypeVar("Key")
NOT_STATED = BASIS_WORDS["default"]
_ABSENT = "not in this deal"
_ALSO = ("training.reserved_gpu_hours",)  # what is paid for, where no price says so


@dataclass(frozen=True)
class Column:
    name: str
    summary: Summary
    inputs: Mapping[Path, Entry]

    @classmethod
    def of(cls, name: str, summary: Summary, catalog: Catalog) -> Self:
        return cls(name, summary, input_entries(read_scenario(summary.scenario), catalog))


@dataclass(frozen=True)
class Cell:
    text: str = ""
    remark: str = ""  # in small type: a range, or "not stated"
    differs: bool = False  # from the first column
    state: State | None = None

    def __str__(self) -> str:
        return f"{self.text} ({self.remark})" if self.text and self.remark else self.text or self.remark


@dataclass(frozen=True)
class Row:
    group: str
    label: str
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, ...]
    answers: tuple[Row, ...]
    differing: tuple[Row, ...]
    shared: tuple[Row, ...]  # without the inputs that every column leaves at the same default


def compare(columns: Sequence[Column]) -> Comparison:
    """Returns the comparison. A default differs from the same value typed in, since a state can turn on that."""
    differing, shared = [], []
    for path in _merged(column.inputs for column in columns):
        entries = [column.inputs.get(path) for column in columns]
        present = [entry for entry in entries if entry]
        stated = any(entry.stated for entry in present)
        # A default can differ with nothing stated, as a preset's lengths do.
        if not stated and len({entry.value for entry in present}) == 1:
            continue
        values = [(entry.value, entry.stated) if entry else (None, False) for entry in entries]
        cells = tuple(
            _input_cell(column, path, value != values[0]) for column, value in zip(columns, values, strict=True)
        )
        row = Row(present[0].group, present[0].label, cells)
        if any(cell.differs for cell in cells):
            differing.append(row)
        elif not (len(path) == 1 and _is_section(path[0])):
            shared.append(row)
    names = tuple(column.name for column in columns)
    return Comparison(names, tuple(_answers([column.summary for column in columns])), (*differing,), (*shared,))


def automatic_name(summary: Summary) -> str:
    """Returns the GPUs of each workload, such as `24 H100 SXM + 4 H200`."""
    parts = []
    for name, sheet in summary.sheets.items():
        if chip := sheet.lines.get(f"{name}.chip"):
            parts.append(f"{sheet.gpus:,} {chip}" if sheet.gpus else str(chip))
    return " + ".join(parts)


def _merged(orders: Iterable[Iterable[Key]]) -> list[Key]:
    """Returns each key once. One that only a later order has goes just before the next that is already placed."""
    merged: list[Key] = []
    for order in orders:
        placed, waiting = set(merged), list[Key]()
        for key in order:
            if key not in placed:
                waiting.append(key)
            elif waiting:
                place = merged.index(key)
                merged[place:place], waiting = waiting, []
        merged += waiting
    return merged


def _is_section(name: str) -> bool:
    return part_of(name) in PARTS_WITH_A_STATE


def _input_cell(column: Column, path: Path, differs: bool) -> Cell:
    if entry := column.inputs.get(path):
        return Cell(entry.text, "" if entry.stated else NOT_STATED, differs)
    lacks_section = _is_section(path[0]) and path[:1] not in column.inputs
    return Cell("", _ABSENT if lacks_section else NOT_STATED, differs)


def _answers(summaries: Sequence[Summary]) -> Iterator[Row]:
    for name in _merged(summary.sheets for summary in summaries):
        title, sheets = section_title(name), [summary.sheets.get(name) for summary in summaries]
        absent = "one workload, with no price" if name == "deal" else _ABSENT
        yield Row(
            title,
            "Answer",
            tuple(
                Cell(sheet.named(sheet.answer) if "/" not in name else sheet.answer) if sheet else Cell("", absent)
                for sheet in sheets
            ),
        )
        states = [sheet.state if sheet and _is_section(name) else None for sheet in sheets]
        if any(states):
            yield Row(title, "State", tuple(Cell((state or "").capitalize(), state=state) for state in states))
        # With its label, because one key can mean the serving machines in one deal and the training ones in another.
        headlines = (
            [(key, sheet.lines[key].label) for key in (*sheet.headline, *_ALSO) if key in sheet.lines]
            for sheet in sheets
            if sheet
        )
        for key, label in _merged(headlines):
            yield Row(title, label, tuple(_figure(sheet, key, label) for sheet in sheets))
        if any(sheet and sheet.bom.total is not None for sheet in sheets):
            yield Row(
                title, "Bill of materials", tuple(Cell(sheet.bom.total_text if sheet else "") for sheet in sheets)
            )


def _figure(sheet: Sheet | None, key: str, label: str) -> Cell:
    line = sheet.lines.get(key) if sheet else None
    return Cell(line.headline, line.caveat) if line and line.label == label else Cell()
