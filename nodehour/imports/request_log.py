"""Reads a log of requests into its rates, its lengths and the shape of its day."""

import re
from array import array
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodehour.catalog.cells import is_known
from nodehour.catalog.columns import Survey, unread_note
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.errors import InputError, quoted
from nodehour.imports.log_rows import FIELDS, LogFile, open_log
from nodehour.imports.timestamps import Timestamps
from nodehour.scenario.messages import validated
from nodehour.scenario.request_log import MAX_STEPS, MINUTES_PER_DAY, RequestLog
from nodehour.text import units
from nodehour.text.numerals import read_number

MAX_LOG_BYTES = 2_000_000_000
_MOST_TOKENS = 100_000_000
_MINUTE = 60

Floats = NDArray[np.float64]


class ReadLog(NamedTuple):
    log: RequestLog
    notes: tuple[str, ...]
    unread: tuple[str, ...]  # the line that names the columns which were not read, if any were


def survey_request_log(content: bytes, name: str, choices: Choices = NO_CHOICES) -> Survey:
    return open_log(content, name, choices, MAX_LOG_BYTES).survey


def read_request_log(content: bytes, name: str, choices: Choices = NO_CHOICES) -> ReadLog:
    """Returns the figures of a log that has a time and two token counts for each request, in any order."""
    file = open_log(content, name, choices, MAX_LOG_BYTES)
    file.check(name)
    times, prompts, outputs, uncounted = _columns(file)
    if len(prompts) < 2:
        raise InputError(file.grid.name, "it has under two requests with token counts, and so no rate")
    try:
        seconds, offsets_in = times.seconds(file.time_unit, file.usual_time_unit)
        if not np.ptp(seconds):
            raise ValueError("every request has the same time, so the log has no rate")
    except ValueError as error:
        raise InputError(f"{file.grid.name}, column {file.heading_of('timestamp')}", str(error)) from None
    seconds.sort()
    lengths = {
        "prompt_tokens": float(prompts.mean()),
        "output_tokens": float(outputs.mean()),
        "prompt_deviation": round(float(prompts.std())),
        "longest_context_tokens": ceil((prompts + outputs).max()),
    }
    try:
        log = validated(RequestLog, _rates(seconds - seconds[0] if offsets_in else seconds) | lengths)
    except InputError as error:
        raise InputError(f"{file.grid.name}, {error.field}", error.problem) from None
    notes = [f"Passed over {units.count(uncounted, 'row')} with a blank token count."] * bool(uncounted)
    if empty := int((outputs == 0).sum()):
        notes.append(f"Counted {units.count(empty, 'request')} with no output, which may have failed.")
    if offsets_in and not file.time_unit:
        notes.append(f"The times were taken as {'seconds' if offsets_in == 's' else 'milliseconds'} from the start.")
    if log.hours < units.HOURS_PER_DAY * 0.9:
        notes.append(f"The log covers {_duration(log.hours)}, so it may miss the day's peak and its quiet hours.")
    return ReadLog(log, tuple(notes), tuple(unread_note(file.grid.name, file.survey.columns)))


def _columns(file: LogFile) -> tuple[Timestamps, Floats, Floats, int]:
    """Returns the times, the prompts and the outputs, and how many rows lack a count."""
    times, prompts, outputs, uncounted = Timestamps(), array("d"), array("d"), 0
    headings = [*map(file.heading_of, FIELDS), *(file.grid.header[place] for place in file.parts)]
    parts = list(enumerate(file.parts.values(), len(FIELDS)))
    for number, cells in file.requests():
        try:
            tokens_in, tokens_out = _tokens(cells[place := 1]), _tokens(cells[place := 2])
            if tokens_in is None or tokens_out is None:
                uncounted += 1
                continue
            for place, field in parts:
                if field == "prompt_tokens":
                    tokens_in += _tokens(cells[place]) or 0
                else:
                    tokens_out += _tokens(cells[place]) or 0
            times.add(cells[place := 0])
        except ValueError as error:
            raise file.grid.error(number, headings[place], f"got {quoted(cells[place])}; {error}") from None
        prompts.append(tokens_in)
        outputs.append(tokens_out)
    return times, np.frombuffer(prompts), np.frombuffer(outputs), uncounted


def _tokens(cell: str) -> float | None:
    if cell.isdecimal() and len(cell) < 9:
        return int(cell)
    cell = cell.strip()
    if not is_known(cell) or cell.lower() in ("nan", "none"):
        return None
    # Tokens are whole, so a mark before three digits groups thousands.
    count = read_number(re.sub(r"^([1-9]\d{0,2})[.,](\d{3})$", r"\1\2", cell), None)
    if count % 1 or not 0 <= count <= _MOST_TOKENS:
        raise ValueError(f"accepted: a whole number of tokens, from 0 to {units.compact(_MOST_TOKENS)}")
    return count


def _rates(seconds: Floats) -> dict[str, Any]:
    """Returns the mean and the peak rate of sorted times, and both again for each step of the day."""
    mean = len(seconds) / (seconds[-1] - seconds[0])
    # The busiest minute may start at any request. A log that is shorter than a minute has only its mean.
    in_next_minute = np.searchsorted(seconds, seconds + _MINUTE - 1e-6) - np.arange(len(seconds))
    peak = max(mean, in_next_minute.max() / _MINUTE)
    figures = {"requests": len(seconds), "mean_requests_per_s": mean, "peak_requests_per_s": peak}
    return {name: units.significant(float(each), 9) for name, each in figures.items()} | _day(seconds, in_next_minute)


def _day(seconds: Floats, in_next_minute: NDArray[np.intp]) -> dict[str, Any]:
    """Returns the rates in equal steps of the day. A log of several days gives the mean and the peak of them all."""
    start = seconds[0] // _MINUTE * _MINUTE
    minutes = int((seconds[-1] - start) // _MINUTE) + 1
    if minutes > MINUTES_PER_DAY:
        start = start // (MINUTES_PER_DAY * _MINUTE) * MINUTES_PER_DAY * _MINUTE
    step_minutes = ceil(min(minutes, MINUTES_PER_DAY) / MAX_STEPS)
    step_s, steps = step_minutes * _MINUTE, min(MAX_STEPS, ceil(minutes / step_minutes))
    step_of = ((seconds - start) // step_s).astype(np.intp) % steps
    # A step's peak is its busiest minute of the clock, since a minute that starts anywhere would spill into the next.
    _, firsts, counts = np.unique((seconds - start) // _MINUTE, return_index=True, return_counts=True)
    peaks, busiest = np.zeros(steps, np.intp), int(in_next_minute.argmax())
    np.maximum.at(peaks, step_of[firsts], counts)
    peaks[step_of[busiest + in_next_minute[busiest] // 2]] = in_next_minute[busiest]

    def covered(until: float) -> Floats:
        """Returns the seconds of each step from the start until then, over every round of the steps."""
        rounds, rest = divmod(until - start, steps * step_s)
        return np.asarray(rounds * step_s + np.clip(rest - np.arange(steps) * step_s, 0, step_s), np.float64)

    means = np.bincount(step_of, minlength=steps) / np.maximum(covered(seconds[-1]) - covered(seconds[0]), _MINUTE)
    day = [
        {"mean": units.significant(mean, 3), "peak": units.significant(max(mean, peak / _MINUTE), 3)}
        for mean, peak in zip(means.tolist(), peaks.tolist(), strict=True)
    ]
    return {"first_minute": int(start // _MINUTE % MINUTES_PER_DAY), "step_minutes": step_minutes, "day": day}


def _duration(hours: float) -> str:
    number, unit = (hours, "hour") if hours >= 2 else (hours * 60, "minute")
    return units.count(units.significant(number, 2), unit)
