"""The deal being worked on. It lives apart from widget state, and always holds a scenario that can be sized."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.catalog.overlay import with_files
from nodehour.errors import InputError
from nodehour.export.portable import CARRIED, portable
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.host import Machines
from nodehour.scenario.whole import VERSION
from nodehour.sizing import size
from nodehour.summary import Summary
from nodehour.ui.examples import EXAMPLES

Stated = dict[str, Any]
_WORKLOADS = ("training", "serving")


@dataclass(frozen=True)
class Rejected:
    given: Any
    error: InputError


class Deal:
    """Inputs are addressed by dotted path, such as `serving.engine.tp`. None means not stated."""

    def __init__(self, catalog: Catalog | None = None) -> None:
        self.shared_catalog = catalog or builtin_catalog()
        self.base_catalog = self.shared_catalog  # with this tab's own uploads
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
        self._whole: Summary | None = None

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
        """The deal without its examples. Its scenario carries the rows that it uses from a reseller's files."""
        self._whole = self._whole or portable(size(self.stated, catalog=self.base_catalog), self.base_catalog)
        return self._whole

    def portable(self) -> Stated:
        return self.stated if self.base_catalog is builtin_catalog() else dict(self.whole().scenario)

    @property
    def hosted(self) -> list[str]:
        return _needs("host", self.stated)

    def machines_path(self, workload: str) -> str:
        """Where the inputs of a workload's machines stand."""
        apart = len(self.hosted) > 1 or self.is_stated("host.training")
        return "host.training" if workload == "training" and apart else "host"

    def _size_section(self, stated: Stated, section: str) -> Summary:
        wanted = (section, *_needs(section, stated))
        part = {name: value for name, value in {**EXAMPLES, **stated}.items() if name in wanted or name not in EXAMPLES}
        summary = size(part, catalog=self.base_catalog)
        return replace(summary, sheets={section: summary.sheets[section]})

    @property
    def has_uploads(self) -> bool:
        return self.base_catalog is not self.shared_catalog

    def lay_over(self, files: Mapping[str, bytes]) -> None:
        """Take all of the files, or raise InputError and take none. They win over rows that the deal carried."""
        before, stated = self.base_catalog, dict(self.stated)
        after = with_files(before, files)
        for kind, field in (*((kind, field) for kind, (field, _) in CARRIED.items()), ("prices", "custom_prices")):
            new = {
                key.lower() for key, row in getattr(after, kind).items() if row is not getattr(before, kind).get(key)
            }
            carried = zip(getattr(self.shown, field), stated.pop(field, ()), strict=True)
            if kept := [
                plain for row, plain in carried if (row.key if kind == "prices" else row.id).lower() not in new
            ]:
                stated[field] = kept
        portable(size(stated, catalog=after), after)
        self.base_catalog = after
        self._hold(stated)

    def forget_uploads(self) -> None:
        """Rows that the deal cannot be sized without stay in it."""
        stated = self.stated
        try:
            size(stated, catalog=self.shared_catalog)
        except InputError:
            stated = {
                name: value for name, value in self.portable().items() if name != "custom_prices" or name in stated
            }
        self.base_catalog, self.replaced = self.shared_catalog, None
        self._hold(stated)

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
        touched = [section for section in sections if section in EXAMPLES]
        stated = {**{name: EXAMPLES[name] for name in touched}, **self.stated}
        stated = {**{name: EXAMPLES[name] for section in touched for name in _needs(section, stated)}, **stated}
        if "host" in self.stated and "serving" in stated and "serving" not in self.stated:
            # The host's own machine fields pass to serving, so the training machines move to their own group.
            machines, rest = _split(stated["host"])
            stated["host"] = {"training": machines, **rest} if machines else rest
        return stated

    def remove(self, section: str) -> None:
        stated = {name: value for name, value in self.stated.items() if name != section}
        if not any(name in stated for name in _WORKLOADS):
            stated.pop("host", None)
        elif "host" in stated and section == "serving":
            stated["host"] = _split(stated["host"])[1]
        elif "host" in stated:
            stated["host"] = {name: value for name, value in stated["host"].items() if name != "training"}
        self._replace(stated)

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


def _needs(section: str, stated: Stated) -> list[str]:
    """The host carries the deal's own workloads, and the serving example only while there is none."""
    return ([name for name in _WORKLOADS if name in stated] or ["serving"]) if section == "host" else []


def _split(host: Stated) -> tuple[Stated, Stated]:
    """The fields that describe one workload's machines, and the rest."""
    machines = {name: value for name, value in host.items() if name in Machines.model_fields}
    return machines, {name: value for name, value in host.items() if name not in machines}


def _with(stated: Stated, path: list[str], value: Any) -> Stated:
    name, *rest = path
    if rest:
        inner = _with(stated.get(name) or {}, rest, value)
        value = inner if inner or name in EXAMPLES else None
    return {key: old for key, old in stated.items() if key != name} if value is None else {**stated, name: value}
