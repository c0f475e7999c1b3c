"""Text and JSON as editors, spreadsheets and chat windows save them."""

import math
import re
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper
from itertools import chain
from typing import Any

import rapidjson
from charset_normalizer import CharsetMatch, from_bytes

from nodehour.errors import InputError, quoted

_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_UNMARKED_UTF_16 = ["utf_16_le", "utf_16_be"]
_START_BYTES = 65_536
_FENCED = re.compile(r"(\s*+)```[a-z]*+[ \t]*+(?=[\r\n])", re.IGNORECASE)
_EDITED_BY_HAND = rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS
_JSON_ERROR = re.compile(r"Parse error at offset (\d+): (.)(.*?)[.!]?")


def saved_text(content: bytes | str, name: str) -> str:
    """Returns the text of UTF-8, UTF-16 or Windows-1252, line for line, without byte-order marks or a fence."""
    text = content if isinstance(content, str) else str(_best_match(content, name))
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    if (fence := _FENCED.match(text)) and text.rstrip().endswith("```"):
        return fence[1] + text.rstrip()[fence.end() : -3]
    return text


def saved_lines(content: bytes, name: str) -> Iterator[str]:
    """Returns the lines of a file that is too large to copy, decoded one by one. Its start tells the encoding."""
    start = content[:_START_BYTES]
    whole_lines = start if 0 in start[:4] else start[: start.rfind(b"\n") + 1] or start
    lines = TextIOWrapper(BytesIO(content), _best_match(whole_lines, name).encoding, errors="replace", newline="")
    return chain([next(lines, "").replace("\ufeff", "")], lines)


def _best_match(content: bytes, name: str) -> CharsetMatch:
    # Scores misread short files: "€2,50" in UTF-8 as Windows-1252, and "Zoë" as Chinese. A sample of one character ties
    # them, so the first encoding that fits wins. Only UTF-16 without a mark, known by its zero byte, has to be scored.
    encodings, sample = (_UNMARKED_UTF_16, 512) if 0 in content[:2] else (_USUAL_ENCODINGS, 1)
    match = from_bytes(
        content, steps=1, chunk_size=sample, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(name, "this is not text; accepted: UTF-8, UTF-16 or Windows-1252")
    return match


def json_value(text: str, name: str) -> Any:
    """Returns the one value in the text, which may have comments and trailing commas, but no field with two values."""

    # RapidJSON shows a repeated field, where pyjson5 would silently keep the last.
    class WithoutRepeats(rapidjson.Decoder):
        def start_object(self) -> list[tuple[str, Any]]:
            return []

        def end_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            fields = dict(pairs)
            for key, value in pairs:
                if value is not fields[key] and value != fields[key]:
                    raise InputError(name, f"got two different values for {quoted(key)}; accepted: each field once")
            return fields

    content = _json_bytes(text)
    try:
        return WithoutRepeats(parse_mode=_EDITED_BY_HAND)(content)
    except (ValueError, RecursionError) as error:
        raise _json_error(error, content, 0, name) from None


def json_values(text: str, name: str) -> Iterator[Any]:
    """Returns each of the values that stand one after another in the text."""
    decode, content, start = rapidjson.Decoder(parse_mode=_EDITED_BY_HAND), _json_bytes(text), 0
    stream = BytesIO(content)
    while True:
        stream.seek(start)
        try:
            yield decode(stream, chunk_size=4_096)
            return
        except (ValueError, RecursionError) as error:
            # The parser tells where a value ends only by refusing the next one.
            if not (found := _JSON_ERROR.fullmatch(str(error))) or "followed by other values" not in found[3]:
                raise _json_error(error, content, start, name) from None
        end = start + int(found[1])
        yield decode(content[start:end])
        start = end


def _json_bytes(text: str) -> bytes:
    """Returns UTF-8 with plain line ends, at which a comment stops, and plain spaces."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " ").encode(errors="replace")


def _json_error(error: ValueError | RecursionError, content: bytes, start: int, name: str) -> InputError:
    """Returns the parser's complaint about the value at `start`, with a line and a column in place of its offset."""
    if isinstance(error, RecursionError):
        return InputError(name, "it is nested too deeply")
    if not (found := _JSON_ERROR.fullmatch(str(error))):
        return error if isinstance(error, InputError) else InputError(name, f"this is not JSON ({error})")
    offset, cause = start + int(found[1]), found[2].lower() + found[3]
    lines, rest = content[:offset].decode(errors="replace").split("\n"), content[offset:].decode(errors="replace")
    if not isinstance(error, rapidjson.JSONDecodeError):
        cause = "a number of thousands of digits"
    elif not rest:
        cause = "it ends too soon"
    elif rest[0] in "'“”„\u2018’":
        cause = 'JSON takes only straight double quotes, "'
    return InputError(name, f"this is not JSON at line {len(lines)}, column {len(lines[-1]) + 1} ({cause})")
