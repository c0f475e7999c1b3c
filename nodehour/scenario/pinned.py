"""A set of pinned scenarios as users keep it: a JSON file, or a word in the address."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nodehour.errors import InputError, quoted
from nodehour.scenario.fields import Inputs, Text, field
from nodehour.scenario.messages import suggestion, validated
from nodehour.scenario.root import Scenario, read_scenario
from nodehour.scenario.spelling import in_declared_spelling
from nodehour.scenario.stored import read_file, read_json, write_json

SET_VERSION = 1
MAX_PINS = 6


class _Named(Inputs):
    name: Text = field(..., "Name", "What heads the pin's column.")


@dataclass(frozen=True)
class Pinned:
    name: str | None  # None leaves it to be named after its answer
    scenario: Scenario


def pin_name(given: object) -> str:
    return validated(_Named, {"name": given}).name


def pin_set_content(pins: Sequence[Pinned]) -> dict[str, Any]:
    entries = [{"name": pin.name, "scenario": pin.scenario.model_dump(mode="json", exclude_unset=True)} for pin in pins]
    return {"version": SET_VERSION, "pins": entries}


def pin_set_json(pins: Sequence[Pinned]) -> bytes:
    return write_json(pin_set_content(pins))


def read_pins_or_scenario(content: bytes | str) -> tuple[Pinned, ...] | Scenario:
    """Returns the pins of a saved set, or else the scenario of a saved scenario or a JSON export."""
    parsed = read_json(content, "file")
    return read_pin_set(parsed) if isinstance(parsed, dict) and "pins" in parsed else read_file(content)


def read_pin_set(given: object) -> tuple[Pinned, ...]:
    # The version comes first, because a later format's new fields would otherwise be reported as misspellings.
    version = given.get("version", SET_VERSION) if isinstance(given, dict) else SET_VERSION
    if isinstance(version, bool) or version not in (SET_VERSION, str(SET_VERSION)):
        advice = ". Upgrade Nodehour to open this" if isinstance(version, int) and version > SET_VERSION else ""
        raise InputError("version", f"got {quoted(version)}; accepted: {SET_VERSION}{advice}")
    entries = _object(given, "set", ("version", "pins")).get("pins")
    if not isinstance(entries, list) or not 1 <= len(entries) <= MAX_PINS:
        got = f"{len(entries):,} pins" if isinstance(entries, list) else quoted(entries)
        raise InputError("pins", f"got {got}; accepted: a list of 1 to {MAX_PINS} pins")
    return tuple(_pinned(entry, place) for place, entry in enumerate(entries, 1))


def _pinned(entry: object, place: int) -> Pinned:
    fields = _object(entry, f"pin {place}", ("name", "scenario"))
    name = fields.get("name")
    with errors_in_pin(place, name):
        return Pinned(
            None if name is None else pin_name(name),
            read_scenario(in_declared_spelling(Scenario, fields.get("scenario"))),
        )


@contextmanager
def errors_in_pin(place: int, name: object) -> Iterator[None]:
    """An InputError that is raised inside this context names the pin that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"pin {place}" + (f", {quoted(name)}" if name else ""), str(error)) from None


def _object(given: object, what: str, names: Sequence[str]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(what, f"got {quoted(given)}; accepted: an object with the fields {', '.join(names)}")
    for name in given:
        if name not in names:
            raise InputError(what, f"no such field as {quoted(name)}. {suggestion(name, names)}")
    return given
