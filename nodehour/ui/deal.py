"""The deal being worked on. It lives apart from widget state, and always holds a scenario that can be sized."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.errors import InputError
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.whole import VERSION
from nodehour.sizing import size
from nodehour.summary import Summary
from nodehour.ui.examples import EXAMPLES

Stated = dict[str, Any]
_NEEDS = {"host": ("serving",)}


@dataclass(frozen=True)
class Rejected:
    given: Any
    error: InputError


class Deal:
    """Inputs are addressed by dotted path, such as `serving.engine.tp`. None means not stated."""

    def __init__(self, catalog: Catalog | None = None) -> None:
        self.base_catalog = catalog or builtin_catalog()
        self.as_sent: Scenario | None = None
        self.replaced: Stated | None = None  # what an opened file, a removal or a new deal took the place of
        self.generation = 0  # counts those replacements, so that widgets know to start afresh
        self.parked: dict[str, Any] = {}  # values set aside by a change of mode, to come back with it
        self.modes: dict[str, str] = {}
        self.rejected: dict[str, Rejected] = {}
        self._hold({"version": VERSION})

    def _hold(self, stated: Stated) -> None:
        self.stated = stated
        self.link_problem: str | None = None  # why the address could not be opened; shown until the deal changes
        self.shown = read_scenario({**EXAMPLES, **stated})
        self.catalog = self.base_catalog.including(self.shown)
        self._summaries: dict[str, Summary] = {}

    def is_example(self, section: str) -> bool:
        return section not in self.stated

    def value(self, path: str) -> Any:
        """The value in use, whether stated or default."""
        found: Any = self.shown
        for name in path.split("."):
            found = found and getattr(found, name)
        return found

    def is_stated(self, path: str) -> bool:
        parent, _, name = path.rpartition(".")
        group = self.value(parent) if parent else self.shown
        return group is not None and bool(group.stated(name))

    def summary(self, section: str) -> Summary:
        """One page's part of the deal, or the example that stands in for it."""
        if section not in self._summaries:
            self._summaries[section] = self._size_section(self.stated, section)
        return self._summaries[section]

    def whole(self) -> Summary:
        """The deal without its examples."""
        return size(self.stated, catalog=self.base_catalog)

    def _size_section(self, stated: Stated, section: str) -> Summary:
        wanted = (section, *_NEEDS.get(section, ()))
        part = {name: value for name, value in {**EXAMPLES, **stated}.items() if name in wanted or name not in EXAMPLES}
        summary = size(part, catalog=self.base_catalog)
        return replace(summary, sheets={section: summary.sheets[section]})

    def change(self, changes: Mapping[str, Any]) -> None:
        """Apply all of the changes, or raise InputError and apply none. Changing an example takes it into the deal."""
        stated = self._including(path.partition(".")[0] for path in changes)
        for path, value in changes.items():
            stated = _with(stated, path.split("."), value)
        stated = read_scenario(stated).as_stated()
        touched = {path.partition(".")[0] for path in changes}
        # Sizing is the last check: it finds a chip, term or model that the catalogue does not know.
        sections = touched if touched <= EXAMPLES.keys() else EXAMPLES.keys()
        summaries = {section: self._size_section(stated, section) for section in sections}
        self._hold(stated)
        self._summaries = summaries
        self.replaced = None
        self.rejected = {path: entry for path, entry in self.rejected.items() if path not in changes}

    def edit(self, path: str, given: Any, also: Mapping[str, Any] | None = None) -> None:
        """A widget's change. A bad one is kept and marked, and is tried again when another input changes."""
        changes = {path: given, **(also or {})}
        waiting = {other: entry.given for other, entry in self.rejected.items() if other not in changes}
        # Two inputs may be right only together, such as a later start and a later deadline.
        if waiting and not self._error_from({**waiting, **changes}):
            return
        if error := self._error_from(changes):
            self.rejected[path] = Rejected(given, error)
            return
        for other, value in waiting.items():
            self._error_from({other: value})

    def _error_from(self, changes: Mapping[str, Any]) -> InputError | None:
        try:
            self.change(changes)
        except InputError as error:
            return error
        return None

    def include(self, section: str) -> None:
        self._hold(read_scenario(self._including([section])).as_stated())

    def _including(self, sections: Iterable[str]) -> Stated:
        wanted = [name for section in sections if section in EXAMPLES for name in (section, *_NEEDS.get(section, ()))]
        return {**{name: EXAMPLES[name] for name in wanted}, **self.stated}

    def remove(self, section: str) -> None:
        gone = {section, *(name for name, needs in _NEEDS.items() if section in needs)}
        self._replace({name: value for name, value in self.stated.items() if name not in gone})

    def open(self, scenario: Scenario) -> None:
        """Raises InputError, and changes nothing, if the scenario cannot be sized."""
        size(scenario, catalog=self.base_catalog)
        self._replace(scenario.as_stated())
        self.as_sent = scenario if scenario.sent else None

    def start_again(self) -> None:
        self.open(Scenario())

    def undo_replacement(self) -> None:
        if self.replaced:
            self.open(read_scenario(self.replaced))
            self.replaced = None

    def _replace(self, stated: Stated) -> None:
        self.replaced = self.stated if len(self.stated) > 1 and stated != self.stated else None
        self._hold(stated)
        self.parked, self.modes, self.rejected = {}, {}, {}
        self.generation += 1


def _with(stated: Stated, path: list[str], value: Any) -> Stated:
    name, *rest = path
    if rest:
        inner = _with(stated.get(name) or {}, rest, value)
        value = inner if inner or name in EXAMPLES else None
    return {key: old for key, old in stated.items() if key != name} if value is None else {**stated, name: value}
