"""Reads what people write in a cell: "~2,000 users", "<2 s, 20 tok/s", "9am-5pm". Each raises ValueError if unsure."""

import re
from typing import Any

from nodehour.catalog.workbook import NumberCell
from nodehour.text.hours import ALL_DAY, OFFICE_HOURS, read_hours
from nodehour.text.numerals import Mark, has_two_readings, read_number, tidied

_HEDGE = r"(?:[~≈<>≤≥]=?|ca?\.|approx\.?|approximately|about|around|up to|under|within|at least|min\.?|max\.?|avg\.?) ?"
_FIGURE = r"\d[\d.,]*"
_NOUNS = r"users?|people|staff|employees|ftes?|tokens?|tok|documents?|docs?|requests?|queries|calls"
_COUNT = re.compile(rf"(?:{_HEDGE})?(.*?)\+? ?(?:{_NOUNS})?")
_SECONDS = re.compile(rf"({_FIGURE}) ?(ms|milliseconds?|s|secs?|seconds?)\b")
_SPEED = re.compile(
    rf"({_FIGURE}) ?\+? ?(?:(?:tokens?|tok|t) ?(?:/|per) ?(?:s|sec|second)|tps)\b(?: ?(?:/|per) ?user)?"
)
_PERCENTILE = re.compile(r"(?<![a-z])p(\d\d)\b|\b(\d\d)th(?: percentile)?")
_RESPONSES = {"comfortable": "comfortable", "interactive": "comfortable", "instant": "instant", "real time": "instant"}
_NO_TARGET = re.compile(r"none|any|best effort|overnight|next (?:day|morning)|batch|offline")
_BESIDE_A_TARGET = re.compile(
    rf"{_HEDGE}|\b(?:ttft|time|to|first|token|less than|below|and|then|at|mean)\b|[\s,;:()@&/]"
)
_WEEKDAYS = re.compile(r"\(?(?:mon(?:day)? ?(?:[-–]|to) ?fri(?:day)?|weekdays|daily)\)?,?|,$")
_OTHER_HOURS = {"8x5": OFFICE_HOURS, "24x5": ALL_DAY, "24x7x365": ALL_DAY, "24/7/365": ALL_DAY, "continuous": ALL_DAY}


def read_figure(cell: str, mark: Mark | None, *, is_count: bool = False) -> float:
    """Returns the number, without a hedge before it or a noun after it. `mark` is the file's decimal mark."""
    if isinstance(cell, NumberCell):
        return float(cell)
    parts = _COUNT.fullmatch(tidied(cell).lower())
    figure = parts[1] if parts else cell
    if re.search("word|page|char", figure):
        raise ValueError("lengths are read in tokens, of which a page of English has about 650")
    if is_count and has_two_readings(figure):
        grouping = "," if "," in figure else "."
        # A count has no fraction, so its mark groups thousands, unless the file writes decimals with that mark.
        return read_number(figure, None if mark == grouping else "." if grouping == "," else ",")
    return read_number(figure, mark)


def read_target(cell: str, mark: Mark | None) -> dict[str, Any]:
    """Returns the inputs of a speed target. A time is for the first token."""
    text = re.sub(r"real-?time", "real time", tidied(cell).lower()).replace("sub-second", "1 s")
    if _NO_TARGET.fullmatch(text):
        return {"response": "any"}
    found: dict[str, Any] = {}
    if speed := _SPEED.search(text):
        found["user_tokens_per_s"], text = read_number(speed[1], mark), text.replace(speed[0], " ", 1)
    if time := _SECONDS.search(text):
        is_ms = time[2].startswith("m")
        found["first_token_s"] = read_figure(time[1], mark, is_count=is_ms) / (1_000 if is_ms else 1)
        text = text.replace(time[0], " ", 1)
    if percentile := _PERCENTILE.search(text):
        found["percentile"], text = f"p{percentile[1] or percentile[2]}", text.replace(percentile[0], " ", 1)
    if word := next((word for word in _RESPONSES if word in text), None):
        found["response"], text = _RESPONSES[word], text.replace(word, " ", 1)
    if not found or _BESIDE_A_TARGET.sub("", text):
        raise ValueError("accepted: a time to the first token such as <2 s, a speed such as 20 tokens/s, or both")
    return found


def with_heading(cell: str, heading: str) -> str:
    """Returns a target with the unit and the percentile that only its heading gives, as "TTFT p95 (ms)" does."""
    heading, has_time = heading.lower().replace("_", " "), bool(re.search(r"\d", cell))
    unit = re.search(r"\b(?:ms|milliseconds|s|secs?|seconds)\b", heading)
    if unit and re.fullmatch(rf"(?:{_HEDGE})?{_FIGURE}", tidied(cell).lower()):
        cell = f"{float(cell):.4f} {unit[0]}" if isinstance(cell, NumberCell) else f"{cell} {unit[0]}"
    percentile = _PERCENTILE.search(heading)
    return f"{cell} {percentile[0]}" if percentile and has_time and not _PERCENTILE.search(cell.lower()) else cell


def hours_in(cell: str) -> str:
    """Returns the hours of a day as a scenario states them. The days of the week do not change the busiest day."""
    text = _WEEKDAYS.sub("", tidied(cell).lower()).strip(" ,")
    try:
        return str(read_hours(_OTHER_HOURS.get(text.replace(" ", ""), text)))
    except ValueError as error:
        is_date = re.search(r"\d{4}-\d\d-\d\d|\d-[a-z]{3}|[a-z]{3}-\d", text)
        cause = "a spreadsheet has made a date of it" if is_date else str(error)
        raise ValueError(f"{cause}; " * bool(cause) + "accepted: such as 09:00-17:00, 10pm to 6am or 24x7") from None
