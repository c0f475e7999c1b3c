"""The deal being worked on. It lives apart from widget state, and always holds a scenario that can be sized."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.catalog.overlay import with_files
from nodehour.draft import out_of_view
from nodehour.draft.examples import EXAMPLES
from nodehour.draft.sizings import Sizings
from nodehour.draft.stated import WORKLOADS, Stated, needed_by, with_examples, without_section
from nodehour.draft.stated_uploads import without_rows_replaced
from nodehour.draft.stated_workloads import (
    OWN_MACHINES,
    is_of_a_workload,
    servings_in,
    with_change,
    with_host_renamed,
    with_workload,
    without_workload,
)
from nodehour.errors import InputError
from nodehour.explore.exploration import Exploration
from nodehour.export.portable import portable, portable_without_sizing
from nodehour.result.summary import Finding, Summary
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.root import VERSION
from nodehour.scenario.servings import title_of
from nodehour.sizing import size


@dataclass(frozen=True)
class Rejected:
    given: Any
    error: InputError


@dataclass(frozen=True)
class Replaced:
    """The deal before a change that took several inputs away at once."""

    what_happened: str
    stated: Stated
    set_aside: dict[str, Any]
    as_sent: Scenario | None


class Draft:
    """Inputs are addressed by dotted path, such as `serving.engine.tp`. None means not stated.

    `serving.*` and `host.workloads.*` are those of the serving workload in view, unless `workload` gives an index.
    """

    def __init__(self, catalog: Catalog | None = None) -> None:
        self.shared_catalog = catalog or builtin_catalog()
        self._sizings = Sizings(self.shared_catalog)
        self.as_sent: Scenario | None = None
        self.replaced: Replaced | None = None
        self.opened_for = ""  # the buyer's question, where the deal began as one of the examples
        self.generation = 0  # counts wholesale changes, so that widgets know to start afresh
        self.set_aside: dict[str, Any] = {}  # values set aside by a change of mode, to come back with it
        self.modes: dict[str, str] = {}
        self.rejected: dict[str, Rejected] = {}
        self._waiting: deque[Callable[[], None]] = deque()
        self._hold({"version": VERSION})

    def _hold(self, stated: Stated) -> None:
        self.stated = stated
        self.link_problem: str | None = None  # why the address could not be opened; shown until the deal changes
        self.shown = read_scenario({**EXAMPLES, **stated})
        self.catalog = self.base_catalog.including(self.shown)
        self._summaries: dict[tuple[str, int], Summary] = {}
        self._whole: Summary | None = None
        self._exploration: Exploration | None = None

    def is_example(self, section: str) -> bool:
        return not any(name in self.stated for name in (WORKLOADS if section == "deal" else [section]))

    @property
    def exploration(self) -> Exploration:
        self._exploration = self._exploration or self._sizings.explored(with_examples(self.stated, ["deal"]))
        return self._exploration

    def value(self, path: str, *, workload: int | None = None) -> Any:
        """The value in use, whether stated or default."""
        found: Any = self.shown
        steps = path.split(".")
        if is_of_a_workload(f"{path}."):
            serving = self.shown.servings[self.in_view if workload is None else workload]
            found, steps = (
                (serving, steps[1:]) if steps[0] == "serving" else (found.host.machines_of(serving.name), steps[2:])
            )
        for name in steps:
            found = found and getattr(found, name)
        return found

    def is_stated(self, path: str, *, workload: int | None = None) -> bool:
        parent, _, name = path.rpartition(".")
        group = self.value(parent, workload=workload) if parent else self.shown
        return group is not None and bool(group.stated(name))

    def summary(self, section: str, *, workload: int | None = None) -> Summary:
        """One page's part of the deal, or the example that stands in for it. A serving workload has plain keys."""
        if section == "deal":
            return self.exploration.summary
        key = self._summary_key(section, workload)
        if key not in self._summaries:
            self._summaries[key] = self._sizings.section(self.stated, *key)
        return self._summaries[key]

    def _summary_key(self, section: str, workload: int | None = None) -> tuple[str, int]:
        return section, 0 if section != "serving" else self.in_view if workload is None else workload

    def whole(self) -> Summary:
        """The deal without its examples. Its scenario carries the rows that it uses from a reseller's files."""
        self._whole = self._whole or portable(self._sizings.explored(self.stated).sized.summary(), self.base_catalog)
        return self._whole

    def portable(self) -> Stated:
        return portable_without_sizing(self.stated, self.base_catalog) or dict(self.whole().scenario)

    @property
    def hosted(self) -> list[str]:
        return needed_by("host", self.stated)

    def machines_path(self, workload: str) -> str:
        """Where the inputs of the machines stand, for training or for the serving workload in view."""
        if workload == "serving":
            return OWN_MACHINES if self.in_view else "host"
        apart = len(self.hosted) > 1 or self.is_stated("host.training")
        return "host.training" if apart else "host"

    @property
    def base_catalog(self) -> Catalog:
        """With this tab's own uploads."""
        return self._sizings.catalog

    @property
    def has_uploads(self) -> bool:
        return self.base_catalog is not self.shared_catalog

    def add_uploads(self, files: Mapping[str, bytes]) -> None:
        """Take all of the files, or raise InputError and take none. They win over rows that the deal carried."""
        after = with_files(self.base_catalog, files)
        stated = without_rows_replaced(self.stated, self.base_catalog, after)
        portable(size(stated, catalog=after), after)
        self._sizings = Sizings(after)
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
        self._sizings, self.replaced = Sizings(self.shared_catalog), None
        self._hold(stated)

    def change(self, changes: Mapping[str, Any], *, workload: int | None = None) -> None:
        """Apply all of the changes, or raise InputError and apply none. Changing an example takes it into the deal."""
        with self._viewing(workload):
            try:
                self._change(changes)
            except InputError as error:
                # As the caller addressed it, so that a widget knows its own.
                raise InputError(
                    re.sub(r"^(serving|host\.workloads)\.\d+", r"\1", error.field), error.problem
                ) from None

    def _change(self, changes: Mapping[str, Any]) -> None:
        index = self.in_view
        stated = with_examples(self.stated, (path.partition(".")[0] for path in changes))
        for path, value in changes.items():
            stated = with_change(stated, path, value, index)
        stated = read_scenario(stated).as_stated()
        if index:
            old, new = (servings_in(each)[index]["name"] for each in (self.stated, stated))
            stated = with_host_renamed(stated, old, new)
        touched = {path.partition(".")[0] for path in changes}
        # Sizing is the last check: it finds a chip, term or model that the catalogue does not know.
        exploration = self._sizings.explored(stated) if touched == {"pricing"} else None
        sections = () if exploration else touched if touched <= EXAMPLES.keys() else EXAMPLES.keys()
        summaries = {key: self._sizings.section(stated, *key) for key in map(self._summary_key, sections)}
        self._hold(stated)
        self._summaries, self._exploration = summaries, exploration
        self.replaced = None
        self.rejected = {path: entry for path, entry in self.rejected.items() if path not in changes}

    def replace_inputs(self, changes: Mapping[str, Any], what_happened: str, *, workload: int | None = None) -> None:
        """A change that can be undone, for one that overwrites what the user typed."""
        before = Replaced(what_happened, self.stated, self.set_aside, self.as_sent)
        self.change(changes, workload=workload)
        self.replaced = before

    def apply_fix(self, section: str, finding: Finding) -> None:
        """Makes the changes of a finding on this section's page. Like `replace_inputs`, it can be undone."""
        before = Replaced(f"Applied: {finding.fix}", self.stated, self.set_aside, self.as_sent)
        last_good = {key: self._last_good(key) for key in self.rejected}
        self._hold(read_scenario(with_changes(with_examples(self.stated, [section]), finding.changes)).as_stated())
        self.rejected = {key: entry for key, entry in self.rejected.items() if self._last_good(key) == last_good[key]}
        self.replaced, self.modes = before, {}  # modes are read afresh from what is stated

    def _last_good(self, rejected_key: str) -> Any:
        workload, _, path = rejected_key.rpartition("/")
        return self.value(path, workload=int(workload) if workload else None)

    def discard_rejected(self) -> None:
        self.rejected = {path: entry for path, entry in self.rejected.items() if out_of_view.holds(path)}
        self.generation += 1

    def edit(
        self, path: str, given: Any, also: Mapping[str, Any] | None = None, *, workload: int | None = None
    ) -> None:
        """A widget's change. A bad one is kept and marked, and is tried again when another input changes."""
        with self._viewing(workload):
            self._edit(path, given, {path: given, **(also or {})})

    def trying(self, path: str, given: Any) -> "Draft | None":
        """The deal as that edit would leave it, or None if it would be refused. This one stays as it is."""
        tried = copy(self)
        tried.rejected = dict(self.rejected)
        tried.edit(path, given)
        return None if path in tried.rejected else tried

    def _edit(self, path: str, given: Any, changes: Mapping[str, Any]) -> None:
        waiting = {
            other: entry.given
            for other, entry in self.rejected.items()
            if other not in changes and not out_of_view.holds(other)
        }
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
        self._hold(read_scenario(with_examples(self.stated, [section])).as_stated())

    def remove(self, section: str) -> None:
        self._replace(without_section(self.stated, section), f"{section.capitalize()} was removed.")

    @property
    def workload_names(self) -> list[str]:
        return list(map(title_of, self.shown.servings))

    @property
    def in_view(self) -> int:
        """The index of the serving workload that the pages show."""
        index = self.set_aside.get(out_of_view.IN_VIEW)
        return index if type(index) is int and 0 <= index < len(self.shown.servings) else 0

    def view(self, workload: int) -> None:
        self._turn_to(workload)
        self.modes = {}  # they are read afresh from what is stated
        self.generation += 1

    def add_workload(self, *, copy: bool) -> None:
        """A copy of the one in view, or the example. It comes into view."""
        stated = with_examples(self.stated, ["serving"])
        stated = with_workload(stated, servings_in(stated)[self.in_view] if copy else EXAMPLES["serving"])
        self._hold(read_scenario(stated).as_stated())
        self.replaced = None
        self.view(len(self.shown.servings) - 1)

    def remove_workload(self, workload: int) -> None:
        names = self.workload_names
        if len(names) == 1:
            self.remove("serving")
            return
        before = Replaced(f"{names[workload]} was removed.", self.stated, self.set_aside, self.as_sent)
        staying = max(0, self.in_view - (workload <= self.in_view))
        set_aside, rejected = (
            out_of_view.put_away(self.set_aside, self.in_view),
            out_of_view.put_away(self.rejected, self.in_view),
        )
        self._hold(read_scenario(without_workload(self.stated, workload)).as_stated())
        self.set_aside, self.rejected = (
            out_of_view.taken_out(out_of_view.closed_up(set_aside, workload), 0),
            out_of_view.taken_out(out_of_view.closed_up(rejected, workload), 0),
        )
        self.view(staying)
        self.replaced = before

    def after_edits(self, act: Callable[[], None]) -> None:
        """For what must wait for an edit that came with it, such as bringing another workload into view."""
        self._waiting.append(act)

    def edits_are_done(self) -> None:
        while self._waiting:
            self._waiting.popleft()()

    def _turn_to(self, workload: int) -> None:
        if not 0 <= workload < len(self.shown.servings):
            raise IndexError(f"the deal has no serving workload {workload}")
        leaving = self.in_view
        self.rejected = out_of_view.taken_out(out_of_view.put_away(self.rejected, leaving), workload)
        self.set_aside = out_of_view.taken_out(out_of_view.put_away(self.set_aside, leaving), workload) | (
            {out_of_view.IN_VIEW: workload} if workload else {}
        )

    @contextmanager
    def _viewing(self, workload: int | None) -> Iterator[None]:
        before = self.in_view
        if workload is None or workload == before:
            yield
            return
        self._turn_to(workload)
        try:
            yield
        finally:
            self._turn_to(before)

    def open(self, scenario: Scenario, what_happened: str = "Another deal was opened.") -> None:
        """Raises InputError, and changes nothing, if the scenario cannot be sized."""
        size(scenario, catalog=self.base_catalog)
        self._replace(scenario.as_stated(), what_happened)
        self.as_sent = scenario if scenario.sent else None

    def start_again(self) -> None:
        self.open(Scenario(), "This is a new deal.")

    def undo_replacement(self) -> None:
        if before := self.replaced:
            self.open(read_scenario(before.stated))
            self.replaced, self.set_aside, self.as_sent = None, before.set_aside, before.as_sent

    def _replace(self, stated: Stated, what_happened: str) -> None:
        loses_inputs = len(self.stated) > 1 and stated != self.stated
        self.replaced = Replaced(what_happened, self.stated, self.set_aside, self.as_sent) if loses_inputs else None
        self._hold(stated)
        self.set_aside, self.modes, self.rejected, self.opened_for = {}, {}, {}, ""
        self.generation += 1
