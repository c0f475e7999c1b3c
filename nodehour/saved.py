"""Text and JSON as editors, spreadsheets and chat windows save them."""

import json
import math
import re

from charset_normalizer import from_bytes

from nodehour.errors import InputError

_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_UNMARKED_UTF_16 = ["utf_16_le", "utf_16_be"]
_FENCED = re.compile(r"(\s*+)```[a-z]*+[ \t]*+(?=[\r\n])", re.IGNORECASE)
# A string is matched whole, so that nothing inside it is taken for a comment or a comma.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|//[^\r\n]*+|/\*.*?(?:\*/|\Z)|[\u00a0\u200b]", re.DOTALL)
_LAST_COMMAS = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])", re.DOTALL)


def saved_text(content: bytes | str, name: str) -> str:
    """UTF-8, UTF-16 or Windows-1252, without byte-order marks or a Markdown fence. Lines keep their numbers."""
    text = content if isinstance(content, str) else _decoded(content, name)
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    if (fence := _FENCED.match(text)) and text.rstrip().endswith("```"):
        return fence[1] + text.rstrip()[fence.end() : -3]
    return text


def _decoded(content: bytes, name: str) -> str:
    # Scores misread short files: "€2,50" in UTF-8 as Windows-1252, and "Zoë" as Chinese. A sample of one character ties
    # them, so the first encoding that fits wins. Only UTF-16 without a mark, known by its zero byte, has to be scored.
    encodings, sample = (_UNMARKED_UTF_16, 512) if 0 in content[:2] else (_USUAL_ENCODINGS, 1)
    match = from_bytes(
        content, steps=1, chunk_size=sample, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(name, "this is not text; accepted: UTF-8, UTF-16 or Windows-1252")
    return str(match)


def strict_json(text: str) -> str:
    """With comments, trailing commas and no-break spaces blanked, so that a fault keeps its line and column."""
    for pattern in (_COMMENTS, _LAST_COMMAS):
        text = pattern.sub(lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0]), text)
    return text


def json_fault(error: ValueError | RecursionError) -> str:
    """Why Python's JSON reader gave up, for a user."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if not isinstance(error, json.JSONDecodeError):
        return "it holds a number of thousands of digits"
    is_quote = error.doc[error.pos : error.pos + 1] in tuple("'“”„\u2018’")
    cause = 'JSON takes only straight double quotes, "' if is_quote else error.msg.removesuffix(" at")
    return f"this is not JSON at line {error.lineno}, column {error.colno} ({cause})"
