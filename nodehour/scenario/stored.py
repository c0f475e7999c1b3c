"""Scenarios as users keep them: JSON files and links."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from nodehour.errors import InputError, check_size
from nodehour.scenario.root import Scenario, read_scenario
from nodehour.scenario.spelling import in_declared_spelling
from nodehour.text.saved import json_value, saved_text

MAX_FILE_BYTES = 5_000_000
MAX_LINK_CHARACTERS = 30_000
MAX_DEPTH = 40


def read_json(content: bytes | str, what: str, most_bytes: int = MAX_FILE_BYTES) -> Any:
    """The value in a JSON file, which may be in any usual encoding and have comments or trailing commas."""
    check_size(content, what, most_bytes)
    text = saved_text(content, what)
    if not text.strip():
        raise InputError(what, "got an empty file; accepted: JSON")
    parsed = json_value(text, what)
    _check_depth(parsed, what)
    return parsed


def write_json(content: Mapping[str, Any]) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def read_file(content: bytes | str) -> Scenario:
    """A saved scenario, or the scenario inside a JSON export."""
    parsed = read_json(content, "scenario")
    if isinstance(parsed, dict) and isinstance(parsed.get("scenario"), dict):
        parsed = {"version": parsed.get("version"), **parsed["scenario"], "sent": sent_stamp(parsed)}
    return read_scenario(in_declared_spelling(Scenario, parsed))


def sent_stamp(export: Mapping[str, Any]) -> dict[str, Any] | None:
    """The `sent` field for a JSON export: its release, catalogue and headline figures."""
    answers = export.get("answers")
    if not isinstance(answers, dict) or "release" not in export or "catalogue_date" not in export:
        return None
    gpus = {
        f"{name}_gpus": answers[name].get("gpus")
        for name in ("training", "serving", "encoding")
        if isinstance(answers.get(name), dict)
    }
    further = [
        {"name": key.removesuffix("/serving"), "gpus": answer.get("gpus")}
        for key, answer in answers.items()
        if key.endswith("/serving") and isinstance(answer, dict)
    ]
    stamp = {"release": export["release"], "catalogue_date": export["catalogue_date"], **gpus}
    return {**stamp, "workloads": further} if further else stamp


def write_token(stated: Mapping[str, Any]) -> str:
    """A scenario as one word that is safe in a URL."""
    packed = zlib.compress(json.dumps(stated, separators=(",", ":"), default=str).encode(), 9)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def read_token(token: str) -> Scenario:
    return read_scenario(unpack_token(token))


def unpack_token(token: str, stored_bytes: int = 0) -> Any:
    """The JSON in a link's token. `stored_bytes` is the limit instead for one that was not part of a link."""
    most_bytes = stored_bytes or MAX_FILE_BYTES
    if not stored_bytes and len(token) > MAX_LINK_CHARACTERS:
        raise InputError("link", f"got {len(token):,} characters; accepted: up to {MAX_LINK_CHARACTERS:,}")
    damaged = InputError("link", "it is damaged, perhaps cut short when it was copied. Ask for it again")
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(base64.urlsafe_b64decode(token + "=="), most_bytes + 1)
    except (ValueError, zlib.error):
        raise damaged from None
    if len(content) > most_bytes:
        raise InputError("link", f"it is too large once decompressed; accepted: up to {most_bytes:,} bytes")
    # The stream ends in a checksum, so reaching its end shows that no character was lost or changed.
    if not inflater.eof:
        raise damaged
    return read_json(content, "link", most_bytes)


def _check_depth(parsed: Any, what: str) -> None:
    level = [parsed]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    if level:
        raise InputError(what, f"it is nested too deeply; accepted: up to {MAX_DEPTH} levels")
