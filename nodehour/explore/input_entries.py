"""A scenario as a flat list of inputs in a reader's words, found through the fields' own declarations."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from nodehour.catalog import Catalog
from nodehour.catalog.chosen import choose_model
from nodehour.errors import InputError
from nodehour.result.summary import PARTS_WITH_A_STATE, part_of
from nodehour.scenario import Scenario
from nodehour.scenario.fields import FieldSpec, Inputs, field_spec
from nodehour.scenario.stages import OF_THE_RESERVATION
from nodehour.scenario.workload import MODEL_FIELDS, ModelInputs
from nodehour.text import units
from nodehour.workload import workloads_of

Path = tuple[str, ...]
_NOT_INPUTS = ("version", "sent")
# An item of a list is known by the first of these that it states, so its place in the list is no difference.
_KNOWN_BY = (("id",), ("name",), ("row",), ("item", "chip"), ("description",), ("chip", "term"))


@dataclass(frozen=True)
class Entry:
    group: str
    label: str
    value: Any  # the one in use, exactly, for comparing
    text: str  # empty where there is neither a value nor a default
    stated: bool


def section_title(sheet: str) -> str:
    """Returns `Serving: Coding` for the sheet `Coding/serving`."""
    name, _, kind = sheet.rpartition("/")
    return kind.capitalize() + (f": {name}" if name else "")


def input_entries(scenario: Scenario, catalog: Catalog) -> dict[Path, Entry]:
    """Returns every input by its path. A path of one step that names a section says only that the deal has it."""
    return dict(_group(scenario, (), "", catalog.including(scenario)))


def _group(
    inputs: Inputs, path: Path, title: str, catalog: Catalog, without: Sequence[str] = _NOT_INPUTS
) -> Iterator[tuple[Path, Entry]]:
    fields = {name: field_spec(type(inputs), name) for name in type(inputs).model_fields if name not in without}
    for name, field in fields.items():
        if isinstance(inputs, ModelInputs) and name in MODEL_FIELDS:
            if name == "model":
                yield (*path, name), _model(inputs, title, catalog)
        elif not field.group:
            value, text = _value_and_text(name, getattr(inputs, name), field, catalog)
            yield (*path, name), Entry(title or "Deal", field.label, value, text, inputs.stated(name))
    for name, field in fields.items():
        if not field.group:
            continue
        value, inner = getattr(inputs, name), f"{title}, {_lower_first(field.label)}" if title else field.label
        # A deal may lack a part altogether. Any other group that is left out stands at its defaults.
        if isinstance(inputs, Scenario) and name in PARTS_WITH_A_STATE:
            yield from _sections(name, inputs, catalog)
        elif isinstance(value, tuple):
            yield from _items(value, (*path, name), inner, catalog)
        elif group := value or _at_defaults(field.group):
            yield from _group(group, (*path, name), inner, catalog, ())


def _sections(kind: str, scenario: Scenario, catalog: Catalog) -> Iterator[tuple[Path, Entry]]:
    """Yields the inputs of the host, or of each workload of a kind, under the key of its sheet."""
    sections: dict[str, Inputs | None] = {each.sheet_key: each.inputs for each in workloads_of(scenario).values()}
    sections |= {f"{stage.name}/training": stage for stage in scenario.stages[1:]}
    for sheet, section in (sections | {"host": scenario.host}).items():
        if section is None or part_of(sheet) != kind:
            continue
        yield (sheet,), Entry(section_title(sheet), "In the deal", True, "yes", True)
        shared = OF_THE_RESERVATION if kind == "training" else ()
        yield from _group(section, (sheet,), section_title(sheet), catalog, () if sheet == kind else ("name", *shared))


def _items(items: Sequence[Inputs], path: Path, title: str, catalog: Catalog) -> Iterator[tuple[Path, Entry]]:
    seen: Counter[str] = Counter()
    for item in items:
        known_by = next((names for names in _KNOWN_BY if getattr(item, names[0], None)), ())
        words = [
            _value_and_text(name, value, field_spec(type(item), name), catalog)[1]
            for name in known_by
            if (value := getattr(item, name, None))
        ]
        name = ", ".join(words) or "item"
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        # An item that states nothing beyond its name must still show that it is there.
        without = known_by if item.model_fields_set - set(known_by) else ()
        yield from _group(item, (*path, name), f"{title}: {name}", catalog, without)


def _at_defaults(group: type[Inputs]) -> Inputs | None:
    with suppress(ValueError):
        return group()
    return None


def _lower_first(label: str) -> str:
    return label if label[:2].isupper() else label[0].lower() + label[1:]


def _model(workload: ModelInputs, title: str, catalog: Catalog) -> Entry:
    """Returns one entry, whichever of the three ways the model was given."""
    value: Any = workload.model or workload.parameters
    text = _number(workload.parameters, "parameters") if workload.parameters else workload.model or ""
    if workload.config is not None:
        value, text = json.dumps(workload.config, sort_keys=True), "your model"
    if value and not workload.parameters:
        with suppress(InputError):  # a measurement's model need not be one that can be sized
            text = choose_model(workload, catalog, "model").name
        if workload.config is None:
            value = text
        else:  # the checksum tells apart two configs of one name and size
            text += f", config {zlib.crc32(value.encode()):08x}"
    return Entry(title, "Model", value, text, value is not None)


def _value_and_text(name: str, value: Any, field: FieldSpec, catalog: Catalog) -> tuple[Any, str]:
    if value is None or value == ():
        return None, ""
    if isinstance(value, tuple):
        pairs = [_value_and_text(name, each, field, catalog) for each in value]
        return frozenset(each for each, _ in pairs), ", ".join(text for _, text in pairs)
    if field.choices:
        return value, field.choices.get(value, str(value))
    if isinstance(value, bool):
        return value, "yes" if value else "no"
    if isinstance(value, date):
        return value, units.day(value)
    if isinstance(value, int | float):
        return value, _number(value, field.unit)
    return _looked_up(name, str(value), catalog)


def _looked_up(name: str, given: str, catalog: Catalog) -> tuple[str, str]:
    """Returns the id and the name, so that two spellings of one row of the catalogue are no difference."""
    with suppress(InputError):
        if name == "chip":
            chip = catalog.chip(given, name)
            return chip.id, chip.name
        if name in ("server", "software"):
            row = catalog.server(given, name) if name == "server" else catalog.program(given, name)
            return row.id, row.name
        if name in ("term", "terms"):
            given = catalog.term(given, name).name
    return given, given


def _number(value: float, unit: str) -> str:
    """Returns the number with every digit that was typed, so that two values that differ never read alike."""
    if unit == units.SHARE:
        return f"{units.figure(value * 100, 12)}%"
    number = units.compact(value, 12) if unit in ("tokens", "parameters") else units.figure(value, 12)
    return units.show(value, unit) if value == 1 else f"{number} {unit}".rstrip()
