"""Reads a table of uses as a request for proposal has it, with title rows, totals and its own headings."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from types import MappingProxyType
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.catalog.columns import Column, Survey, check_unread_columns
from nodehour.catalog.grid import Choices
from nodehour.catalog.table import Record, Table, open_table, survey_table, take_each
from nodehour.errors import InputError, quoted
from nodehour.imports.uses.demand import DEMAND_COLUMNS, Workload
from nodehour.imports.uses.encoders import LeftOutError, task_of, with_encoder
from nodehour.imports.uses.headings import TITLES, UseColumns
from nodehour.imports.uses.models import model_inputs, why_no_model
from nodehour.imports.uses.phrases import read_figure, with_heading
from nodehour.imports.uses.rows import choice_in, is_filled, with_cells
from nodehour.scenario.encoding import Task
from nodehour.scenario.servings import MAX_NAME, MAX_WORKLOADS, RESERVED_NAMES
from nodehour.text.numerals import Mark
from nodehour.text.spreadsheet import csv_bytes

_TOTAL = re.compile(r"(?i)^\W*(?:grand |sub.?)?totals?\b|\btotals?\W*$")
_ROWS_NAMED = 8
_AUDIO = "audio_hours_per_day"
_TEMPLATE_COLUMNS = "name preset people requests_per_person documents_per_night prompt_tokens output_tokens hours"
_TEMPLATE_ROWS = (
    ("Staff assistant", "Chat", 2_000, 10, None, 2_500, 350, "09:00-17:00", "Llama 3.3 70B", "<1 s, 20 tokens/s"),
    ("Policy search", "RAG", 500, 6, None, 5_000, 300, "24x7", "Llama 3.3 70B", "<2 s, 20 tokens/s"),
    ("Claim summaries", "Batch", None, None, 20_000, 4_000, 300, "22:00-06:00", "Llama 3.3 70B", None),
)


class Use(NamedTuple):
    workload: Workload
    model_as_written: str = ""
    lacks_model: InputError | None = None  # why the cell settles none


class UsesTable(NamedTuple):
    uses: Sequence[Use]
    columns: Sequence[Column]
    notes: Sequence[str]  # on all that was changed, assumed or passed over
    encoding: Mapping[str, Any]  # as a scenario states it; empty where no row is for it

    @property
    def models_to_choose(self) -> list[str]:
        """Returns the cells that name no one model, each once. A blank one is among them."""
        return list(dict.fromkeys(use.model_as_written for use in self.uses if use.lacks_model))

    def workloads(self, models: Mapping[str, str] = MappingProxyType({})) -> list[Workload]:
        """Returns the rows as a scenario states them. `models` has an id for each cell that is to be chosen."""
        for use in self.uses:
            if use.lacks_model and use.model_as_written not in models:
                raise use.lacks_model
        return [
            use.workload | {"model": models[use.model_as_written]} if use.lacks_model else use.workload
            for use in self.uses
        ]


def template() -> bytes:
    """Returns a CSV file to fill in, with three rows as examples."""
    return csv_bytes([TITLES[column] for column in (*_TEMPLATE_COLUMNS.split(), "model", "target")], _TEMPLATE_ROWS)


def survey_uses(content: bytes, name: str, choices: Choices) -> Survey:
    return survey_table(content, name, UseColumns, choices)


def read_uses(content: bytes, name: str, choices: Choices, catalog: Catalog) -> UsesTable:
    """Returns the table's uses. An InputError names the row and the column, and the other rows with a fault."""
    table = open_table(content, name, UseColumns, choices)
    check_unread_columns(table.grid, table.survey.columns)
    reading = _Reading(table, catalog)
    records = list(filter(reading.is_a_use, table.records))
    uses = sum(not reading.task_of(each) for each in records)
    if not 0 < uses <= MAX_WORKLOADS:
        each = " of a language model, each with people, requests or documents" * (not uses)
        raise InputError(table.grid.name, f"it has {uses:,} uses; accepted: 1 to {MAX_WORKLOADS}{each}")
    take_each(records, reading.take)
    return UsesTable(reading.uses, table.survey.columns, reading.notes(), reading.encoding)


@dataclass
class _Reading:
    table: Table[UseColumns]
    catalog: Catalog
    uses: list[Use] = field(default_factory=list)
    encoding: dict[str, Any] = field(default_factory=dict)
    rows_by_note: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def notes(self) -> list[str]:
        def rows(numbers: Sequence[int]) -> str:
            more = f" and {len(numbers) - _ROWS_NAMED:,} more" * (len(numbers) > _ROWS_NAMED)
            return f"Row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_ROWS_NAMED]))}{more}"

        return [f"{rows(numbers)}: {note}." for note, numbers in self.rows_by_note.items()]

    def _note(self, record: Record, note: str) -> None:
        self.rows_by_note[note].append(record.number)

    def is_a_use(self, record: Record) -> bool:
        cells = _filled(record)
        name, others = cells.pop("name", ""), "".join(cells.values())
        labels = [name] if name else record.cells.values()
        if any(map(_TOTAL.search, labels)) and cells.keys().isdisjoint(("model", "hours", "target", "preset")):
            self._note(record, "passed over as a total")
        elif not (others if name else re.search(r"\d", others)):
            self._note(record, "passed over, with no figure to size")
        elif not (_demands_in(cells) or self.task_of(record)):
            self._note(record, "left out until it has people, requests or documents to size")
        else:
            return True
        return False

    def task_of(self, record: Record) -> Task | None:
        cells = _filled(record)
        kind = cells.get("preset") or ("" if "model" in cells or _AUDIO not in cells else "transcription")
        return task_of(cells.get("model", ""), kind, self.catalog)

    @property
    def _mark(self) -> Mark | None:
        return self.table.notation.decimal_mark or (None if self.table.grid.delimiter == ";" else ".")

    def take(self, record: Record) -> None:
        table, cells = self.table, _filled(record)
        if task := self.task_of(record):
            self._take_encoder(record, task, cells)
            return
        if cells.pop(_AUDIO, "0") != "0":
            self._note(record, "its audio is not sized, since speech-to-text needs a row of its own")
        cells["name"] = self._free_name(record, cells.get("name", ""))
        for column in cells.keys() & {"target", "first_token_s"}:
            cells[column] = with_heading(cells[column], table.headings[column])
        if "preset" in cells and not choice_in("preset", cells["preset"]):
            del cells["preset"]
            self._note(record, "its kind is none of Nodehour's, so it brings no typical lengths")
        written, lacks_model = cells.get("model", ""), None
        if model_inputs(written, self.catalog) is None:
            lacks_model = table.error(record, "model", why_no_model(cells.pop("model", ""), self.catalog))
        try:
            cells = self._with_one_demand(record, cells)
            workload = with_cells({"name": cells["name"]}, cells, self.catalog, self._mark)
        except InputError as error:
            raise table.error(record, error.field, error.problem) from None
        self.uses.append(Use(self._with_a_target(record, cells, workload), written, lacks_model))

    def _take_encoder(self, record: Record, task: Task, cells: dict[str, str]) -> None:
        read = {*(() if task == "speech" else (*DEMAND_COLUMNS, "prompt_tokens")), "hours", "chip", "redundancy"}
        try:
            audio_hours = read_figure(cells.get(_AUDIO, "0"), self._mark, is_count=False)
        except ValueError as error:
            raise self.table.error(record, _AUDIO, f"got {quoted(cells[_AUDIO])}; {error}") from None
        try:
            own = self._with_one_demand(record, {column: cells[column] for column in cells if column in read})
            row, written = with_cells({}, own, self.catalog, self._mark), cells.get("model", "")
            self.encoding, said = with_encoder(self.encoding, task, written, row, audio_hours, self.catalog)
        except LeftOutError as lack:
            said = f"left out, since {lack}"
        except InputError as error:
            column = error.field.rpartition(".")[2]
            raise self.table.error(record, column if column in cells else "name", error.problem) from None
        self._note(record, said)

    def _free_name(self, record: Record, written: str) -> str:
        if not written:
            raise self.table.error(record, "name", "it has no value, and every use needs one")
        taken = {*RESERVED_NAMES, *(use.workload["name"].casefold() for use in self.uses)}
        written = " ".join(written.split())
        stem = re.sub(" ?/ ?", "-", written)
        endings = ("" if number == 1 else f" {number}" for number in count(1))
        names = (stem[: MAX_NAME - len(ending)].rstrip() + ending for ending in endings)
        name = next(name for name in names if name.casefold() not in taken)
        if name != written:
            self._note(record, f"renamed, since a name is used once and has up to {MAX_NAME} characters, with no /")
        return name

    def _with_one_demand(self, record: Record, cells: dict[str, str]) -> dict[str, str]:
        is_batch = choice_in("preset", cells.get("preset", "")) == "batch"
        if is_batch and cells.keys() & set(DEMAND_COLUMNS[1:]) == {"requests_in_total"}:
            self._note(record, "batch work, so its requests are documents to finish within its hours")
            cells["documents_per_night"] = cells.pop("requests_in_total")
        stated = _demands_in(cells)
        if stated == ["people", "documents_per_night"] or stated == ["people", "requests_per_s"]:
            self._note(record, f"sized by its {TITLES[stated[1]].lower()}, and not by its people")
            del cells["people"]
        elif stated == ["people"]:
            self._note(record, "no requests are given, so typical use is assumed")
        elif "users_at_once" in stated and len(stated) > 1:
            self._note(record, "sized for its users at once")
        return cells

    def _with_a_target(self, record: Record, cells: Mapping[str, str], workload: Workload) -> Workload:
        """Returns the workload with targets that suit people who wait. Without any, memory alone would size it."""
        if "first_token_s" in workload and "first_token_s" not in cells:
            self._note(record, "the target's time is taken as the wait for the first token")
        has_both = workload.keys() >= {"first_token_s", "user_tokens_per_s"}
        if has_both or not workload.keys().isdisjoint(("preset", "response", "documents_per_night")):
            return workload
        self._note(record, "a target that is not given is Comfortable: a first token within 2 s, then 20 tokens/s")
        return workload | {"response": "comfortable"}


def _demands_in(cells: Mapping[str, str]) -> list[str]:
    return [column for column in DEMAND_COLUMNS if cells.get(column, "0") != "0"]


def _filled(record: Record) -> dict[str, str]:
    return {column: cell for column in TITLES if is_filled(cell := record.cells.get(column, ""))}
