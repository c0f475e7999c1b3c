"""Names and choices as people spell them in a file: in any letter case, with spaces or hyphens, or by their label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from nodehour.errors import InputError, quoted
from nodehour.scenario.fields import MAX_TEXT, FieldSpec, Inputs, field_spec
from nodehour.text import units

SWITCH_WORDS = {
    **dict.fromkeys(("yes", "y", "true", "on", "1"), True),
    **dict.fromkeys(("no", "n", "false", "off", "0"), False),
}


def spelling_key(word: str) -> str:
    """Returns the word without its case, spaces, hyphens or full stop, so that its spellings compare equal."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", word[:MAX_TEXT]).casefold()).removesuffix(".")


def spellings(words: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Returns each word's meaning by its `spelling_key`. A word with two meanings is left out."""
    meanings = defaultdict(set)
    for word, meaning in words:
        meanings[spelling_key(word)].add(meaning)
    return {word: found.pop() for word, found in meanings.items() if len(found) == 1}


@cache
def choice_spellings(group: type[Inputs], name: str) -> Mapping[str, Any]:
    choices = field_spec(group, name).choices
    by_label = spellings((label, choice) for choice, label in choices.items())
    return by_label | spellings((str(choice), choice) for choice in choices)


def in_declared_spelling(group: type[Inputs], given: Any, path: str = "") -> Any:
    """Returns parsed JSON with its names and choices as declared. Unknown ones stay, for validation to name."""
    if isinstance(given, list):
        return [in_declared_spelling(group, entry, f"{path}{index}.") for index, entry in enumerate(given)]
    if not isinstance(given, dict):
        return given
    fields: dict[str, Any] = {}
    declared = group.model_fields
    for written, value in given.items():
        name = written if written in declared else _names(group).get(spelling_key(written), written)
        if name in declared:
            value = _value(group, name, field_spec(group, name), value, path)
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise InputError(path + name, f"got it again as {quoted(written)}; accepted: each field once")
    return fields


@cache
def _names(group: type[Inputs]) -> Mapping[str, str]:
    return spellings((name, name) for name in group.model_fields)


def _value(group: type[Inputs], name: str, field: FieldSpec, given: Any, path: str) -> Any:
    if field.group:
        return in_declared_spelling(field.group, given, f"{path}{name}.")
    if not isinstance(given, str):
        return given
    if field.kind == "choice":
        return choice_spellings(group, name).get(spelling_key(given), given)
    if field.kind == "switch":
        return SWITCH_WORDS.get(spelling_key(given), given) if given.strip().isalpha() else given
    if field.kind in ("quantity", "count") and field.unit:
        return units.without_unit(given.strip(), field.unit)
    return given
