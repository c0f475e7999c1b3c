"""Text and JSON as editors, spreadsheets and chat windows save them."""

import json
import re

_FENCED = re.compile(r"(\s*+)```[a-z]*+[ \t]*+(?=[\r\n])", re.IGNORECASE)
# A string is matched whole, so that nothing inside it is taken for a comment or a comma.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|//[^\r\n]*+|/\*.*?(?:\*/|\Z)|[\u00a0\u200b]", re.DOTALL)
_LAST_COMMAS = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])", re.DOTALL)


def saved_text(content: bytes | str) -> str:
    """UTF-8, UTF-16 or Windows-1252, without byte-order marks or a Markdown fence. Lines keep their numbers."""
    text = (content if isinstance(content, str) else _decoded(content)).replace("\ufeff", "").removesuffix("\x1a")
    if (fence := _FENCED.match(text)) and text.rstrip().endswith("```"):
        return fence[1] + text.rstrip()[fence.end() : -3]
    return text


def _decoded(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))  # by its mark, or by where the zero bytes fall
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")  # what Excel and older editors write on Windows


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
