"""Finds the time and the two token counts in a request log, which is a table or JSON lines, and streams them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

import rapidjson

from nodehour.catalog.cells import Kind, column_name, sums_up
from nodehour.catalog.columns import (
    Column,
    Survey,
    check_targets,
    check_unread_columns,
    examples_of,
    heading_words,
    match_headings,
)
from nodehour.catalog.grid import (
    MAX_HEADER_ROW,
    Choices,
    Grid,
    HeaderFit,
    best_delimiter,
    csv_lines,
    find_grid,
    is_filler,
)
from nodehour.catalog.workbook import is_workbook
from nodehour.errors import InputError, check_size
from nodehour.text.saved import json_values, saved_lines, saved_text

FIELDS: Mapping[str, Kind] = {"timestamp": "other", "prompt_tokens": "whole", "output_tokens": "whole"}
TARGETS = ("timestamp", "timestamp in s", "timestamp in ms", "prompt_tokens", "output_tokens")
_WHOLE_FILE_BYTES = 50_000_000  # for a workbook or one JSON value, which cannot be read a line at a time
_SMALL_BYTES = 1_000_000
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), "ms"),
    **{"us": "us", "micros": "us", "ns": "ns", "nano": "ns", "nanos": "ns"},
}
# Published traces whose offsets carry no unit, each known by a heading: Qwen's, Mooncake's, BurstGPT's and Vidur's.
_UNIT_OF_TRACE = {"chat_id": "s", "input_length": "ms", "request_tokens": "s", "num_prefill_tokens": "s"}
# The words of a token count whose heading is on no list, such as "tokens_prompt" or "usage.input".
_COUNT_WORDS = {
    "prompt_tokens": r"(?=.*(token|usage|eval))(?=.*(prompt|input))",
    "output_tokens": r"(?=.*(token|usage))(?=.*(output|completion|generated))|eval_count$",
}
_NOT_THE_COUNT = r"cache|cost|price|usd|detail|audio|image|reason|duration|time|max|limit|per_|_s$|rate|mean|avg|total"
# Anthropic's and Bedrock's input leaves out what was cached, and Gemini's output what was thought. OpenAI's do not.
_COUNTED_APART = {
    "prompt_tokens": ("input_tokens?(_count)?", "cache_(read|creation|write)_input_tokens?(_count)?"),
    "output_tokens": ("candidates_token_count", "thoughts_token_count"),
}
_OF_MANY_REQUESTS = r"((n|num|number_of|total)_)?((model|api)_)?(requests|calls)|(request|call)s?_count"

Requests = Iterator[tuple[int, Sequence[str]]]  # a row's number; its time, prompt and output, and then its `parts`


class LogFile(NamedTuple):
    grid: Grid  # for JSON, its header is the keys, and it holds the first objects alone
    content: bytes
    choices: Choices
    is_json: bool

    @property
    def fields(self) -> list[str]:
        return _fields(self.choices, self.grid.header)

    @property
    def survey(self) -> Survey:
        rows = [cells for _, cells in islice(self.grid.body(), MAX_HEADER_ROW)]
        others = {self._day_place(): "date"} | {place: f"part of {field}" for place, field in self.parts.items()}
        columns = []
        for place, (heading, field) in enumerate(zip(self.grid.header, self.fields, strict=True)):
            examples = examples_of(row[place] for row in rows if place < len(row))
            is_left_out = self.choices.for_heading(heading) == ""
            is_sum = re.fullmatch(_OF_MANY_REQUESTS, _bare(heading)) and set(examples) - {"1"}
            doubt = (
                "yet a row must be one request, and not a sum of many" if is_sum and not (field or is_left_out) else ""
            )
            if heading:
                columns.append(Column(heading, others.get(place, field), examples, False, is_left_out, doubt))
        return Survey(self.grid.sheets, self.grid.sheet, tuple(columns), TARGETS)

    @property
    def parts(self) -> dict[int, str]:
        """The places of the columns that count tokens apart, each with the field that they are added to."""
        header, parts = self.grid.header, {}
        for field, (main, apart) in _COUNTED_APART.items():
            if field in self.fields and re.fullmatch(main, _bare(heading := self.heading_of(field))):
                for place, other in enumerate(header):
                    is_beside = other.rpartition(".")[0] == heading.rpartition(".")[0]
                    if is_beside and re.fullmatch(apart, _bare(other)) and self.choices.for_heading(other) is None:
                        parts[place] = field
        return parts

    @property
    def time_unit(self) -> str | None:
        heading = self.heading_of("timestamp")
        return _UNITS.get(heading_words(self.choices.for_heading(heading) or heading)[-1])

    @property
    def usual_time_unit(self) -> str | None:
        """Returns the unit of the published trace that has this layout, if one has."""
        names = set(map(column_name, self.grid.header))
        return next((unit for name, unit in _UNIT_OF_TRACE.items() if name in names), None)

    def heading_of(self, field: str) -> str:
        return self.grid.header[self.fields.index(field)].strip()

    def check(self, name: str) -> None:
        self.grid.check(name, self.choices, self.grid.header)
        check_targets(self.grid, self.choices, self.survey.columns, TARGETS)
        for field in FIELDS:
            if self.fields.count(field) != 1:
                problem = f"{'several columns hold' if field in self.fields else 'no column holds'} the {field}"
                raise InputError(self.grid.name, f"{problem}; accepted: one each for " + ", ".join(FIELDS))
        check_unread_columns(self.grid, self.survey.columns)

    def requests(self) -> Requests:
        places = [*map(self.fields.index, FIELDS), *self.parts]
        if self.is_json:
            return _json_requests(self.content, self.grid.name, [self.grid.header[place] for place in places])
        return self._table_requests(places)

    def _table_requests(self, places: Sequence[int]) -> Requests:
        header, day, take = list(self.grid.header), self._day_place(), itemgetter(*places)
        for number, cells in self.grid.body():
            # Nearly every row passes this first test, which keeps a million of them quick.
            if len(cells) != len(header) or not cells[places[0]][:1].isdigit():
                cells = [cell.strip() for cell in cells]
                if is_filler(cells) or sums_up(cells, ()) or _fields(self.choices, cells) == self.fields:
                    continue
                self.grid.check_width(number, cells, len(header))
                cells += [""] * len(header)
            taken = take(cells)
            yield number, taken if day is None else (f"{cells[day]} {taken[0]}", *taken[1:])

    def _day_place(self) -> int | None:
        """Returns the place of a column of dates, where the times of day stand in another."""
        names = [column_name(heading) for heading in self.grid.header]
        is_split = "date" in names and "time" in names and self.fields[names.index("time")] == "timestamp"
        return names.index("date") if is_split and not self.is_json else None


def open_log(content: bytes, name: str, choices: Choices, most_bytes: int) -> LogFile:
    check_size(content, name, most_bytes)
    fit_of = partial(_header_fit, choices)
    if not is_workbook(content) and _is_json(content, name):
        return LogFile(_json_grid(content, name), content, choices, is_json=True)
    if is_workbook(content) or len(content) < _SMALL_BYTES or choices.sheet is not None:
        grid = find_grid(content, name, choices.sheet, fit_of, _WHOLE_FILE_BYTES)
    else:
        grid = best_delimiter(name, lambda mark: csv_lines(saved_lines(content, name), name, mark), fit_of)
    return LogFile(grid, content, choices, is_json=False)


def _bare(heading: str) -> str:
    """Returns the heading without the unit that ends it and the keys that it is nested in."""
    words = heading_words(heading.rpartition(".")[2] or heading)
    if words[-1] in _UNITS and len(words) > 1:
        words = [word for word in words[:-1] if word != "in"]
    return "_".join(word for word in words if word not in ("utc", "unix", "epoch")) or "timestamp"


def _fields(choices: Choices, header: Sequence[str]) -> list[str]:
    chosen = {place: choices.for_heading(heading.strip()) for place, heading in enumerate(header)}
    keys = [_bare(heading) if chosen[place] is None else f"chosen {place}" for place, heading in enumerate(header)]
    by_hand = Choices(columns={keys[place]: each and _bare(each) for place, each in chosen.items() if each is not None})
    fields = [
        match.field if heading else ""
        for heading, match in zip(header, match_headings(keys, FIELDS, by_hand), strict=True)
    ]
    for field in _COUNT_WORDS.keys() - fields:
        for place, heading in enumerate(header):
            name = "_".join(heading_words(heading))
            is_free = not fields[place] and chosen[place] is None
            if is_free and re.match(_COUNT_WORDS[field], name) and not re.search(_NOT_THE_COUNT, name):
                fields[place] = field
    return fields


def _header_fit(choices: Choices, cells: Sequence[str]) -> HeaderFit:
    named = len(set(_fields(choices, cells)) - {""})
    return HeaderFit(named == len(FIELDS), named, named == len(FIELDS))


def _is_json(content: bytes, name: str) -> bool:
    start = "".join(line[:100] for _, line in islice(_lines_in_use(content, name), MAX_HEADER_ROW))
    return bool(re.match(r"\s*(```\w*\s*)?(\{|\[\s*\{)", start))


def _lines_in_use(content: bytes, name: str) -> Iterator[tuple[int, str]]:
    """Returns the lines that are neither blank nor comments, with their numbers."""
    numbered = enumerate(saved_lines(content, name), 1)
    return (pair for pair in numbered if not (pair[1].isspace() or pair[1].startswith(("#", "//"))))


def _objects(content: bytes, name: str) -> Iterator[tuple[int, Any]]:
    """Returns each object with its line's number, or with its place where the file is not one object a line."""
    lines = _lines_in_use(content, name)
    first = next(lines)
    if not (first[1].lstrip().startswith("{") and first[1].rstrip().endswith("}")):
        check_size(content, name, _WHOLE_FILE_BYTES)
        values = json_values(saved_text(content, name), name)
        yield from enumerate(chain.from_iterable(each if isinstance(each, list) else [each] for each in values), 1)
        return
    decode = rapidjson.Decoder(parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)
    for number, line in chain([first], lines):
        try:
            yield number, decode(line)
        except (ValueError, RecursionError):
            raise InputError(f"{name}, row {number}", "this line is not one whole JSON object") from None


def _json_grid(content: bytes, name: str) -> Grid:
    rows = [dict(_flattened(each)) for _, each in islice(_objects(content, name), MAX_HEADER_ROW)]
    header = list(dict.fromkeys(chain.from_iterable(rows)))
    cells = [[str(row.get(key, ""))[:80] for key in header] for row in rows]
    return Grid(name, lambda: enumerate(cells, 1), header=header)


def _flattened(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        is_nested = isinstance(inner, dict) and prefix.count(".") < 3
        yield from _flattened(inner, f"{prefix}{key}.") if is_nested else [(prefix + key, inner)]


def _json_requests(content: bytes, name: str, keys: Sequence[str]) -> Requests:
    def text(row: Any, key: str) -> str:
        while isinstance(row, dict) and key not in row and "." in key:  # the last key may hold dots of its own
            outer, _, key = key.partition(".")
            row = row.get(outer)
        found = row.get(key) if isinstance(row, dict) else None
        return "" if found is None else str(found)

    take = itemgetter(*keys)
    for number, row in _objects(content, name):
        try:
            yield number, [*map(str, take(row))]
        except (KeyError, TypeError):  # a key is nested or missing
            yield number, [text(row, key) for key in keys]
