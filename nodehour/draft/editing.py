"""The deal being edited. It lives apart from widget state, and always holds a scenario that can be sized."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.draft.currency import CURRENCY_PATHS, with_dollars_followed, with_prices_converted, with_prices_kept
from nodehour.draft.examples import EXAMPLES, examples_for
from nodehour.draft.state import DraftState, InputKey, input_key
from nodehour.draft.stated import Stated, inherited_from, with_examples, without_section
from nodehour.draft.stated_stages import stage_ids
from nodehour.draft.stated_workloads import serving_ids, servings_in, with_inputs, with_workload, without_workload
from nodehour.draft.undoing import Rejected, UndoableDraft
from nodehour.draft.uploads import holds_a_card, with_uploads, without_card, without_uploads
from nodehour.errors import InputError
from nodehour.result.summary import Finding, Fix
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.dotted import with_changes
from nodehour.sizing.sized import work_out
from nodehour.workload import WorkloadId


class Draft(UndoableDraft):
    """Every change goes through `commit`. A method that raises InputError has changed nothing."""

    def __init__(self, catalog: Catalog | None = None) -> None:
        self.shared_catalog = catalog or builtin_catalog()
        super().__init__(DraftState(self.shared_catalog))
        self._waiting: deque[Callable[[], None]] = deque()

    def _stating(self, stated: Stated, **others: Any) -> DraftState:
        return replace(self.state, stated=read_scenario(stated).as_stated(), **others)

    def key(self, path: str) -> InputKey:
        return input_key(path, self.in_view, self.state.stage_in_view)

    def change(self, changes: Mapping[str, Any], announcement: str = "") -> None:
        """Makes all of the changes or none. Changing an example takes it into the deal.

        An input that is stated again is no longer set aside.
        """
        touched = {path.partition(".")[0] for path in changes}
        places = self._place, 0 if "training" in changes else self.stage_place
        try:
            stated = self._with_inputs(with_examples(self.stated, touched), changes)
            # Sizing is the last check: it finds a chip, term or model that the catalogue does not know.
            exploration = self._sizings.explored(stated) if touched == {"pricing"} else None
            sections = () if exploration else touched if touched <= EXAMPLES.keys() else EXAMPLES.keys()
            summaries = {section: self._sizings.section(stated, section, *places) for section in sections}
        except InputError as error:
            # The field is named as the caller addressed it, so that a widget knows its own.
            field = re.sub(r"^(training|serving|host\.workloads)\.\d+", r"\1", error.field)
            raise InputError(field, error.problem) from None
        restated = {self.key(path) for path, value in changes.items() if value is not None}
        set_aside = {key: value for key, value in self.state.set_aside.items() if key not in restated}
        serving, stage = serving_ids(stated)[places[0]], stage_ids(stated)[places[1]]
        state = replace(self.state, stated=stated, in_view=serving, stage_in_view=stage, set_aside=set_aside)
        self.commit(state, announcement, renamed={self.in_view: serving, self.state.stage_in_view: stage})
        self._summaries, self._exploration = summaries, exploration
        for path in changes:
            self._rejected.pop(self.key(path), None)

    def restate(self, stated: Stated, announcement: str = "", *, in_view: int = 0) -> None:
        """Takes a scenario in which any of the serving workloads may have changed, and brings one into view."""
        state = self._stating(stated)
        self._sizings.explored(state.stated)
        self.commit(replace(state, in_view=serving_ids(state.stated)[in_view]), announcement)
        self.modes = {}

    def _with_inputs(self, stated: Stated, changes: Mapping[str, Any]) -> Stated:
        changed = with_inputs(stated, changes, self._place, self.stage_place, self._sizings.read)
        old = self.shown.currency
        if "pricing.per_usd" in changes and old != "USD":
            changed = with_dollars_followed(
                read_scenario(changed).as_stated(), stated.get("pricing", {}).get("per_usd")
            )
        if changes.keys().isdisjoint(CURRENCY_PATHS) or (new := read_scenario(changed).currency) == old:
            return changed
        return with_inputs(with_prices_kept(stated, old, new), changes, self._place, self.stage_place)

    def convert_prices(self, other: str, exchange_rate: float) -> None:
        """Converts the prices that wait in another currency. The rate is the deal's currency for one of that."""
        if exchange_rate <= 0:
            raise InputError("exchange rate", f"got {exchange_rate:g}; accepted: a number above 0")
        stated = with_prices_converted(self.stated, other, self.shown.currency, exchange_rate)
        changes: Stated = {name: stated[name] for name in ("pricing", "host") if name in stated}
        self.change(changes, f"Prices were converted at {exchange_rate:g} {self.shown.currency} for one {other}.")

    def edit(self, path: str, given: Any, also: Mapping[str, Any] | None = None) -> None:
        """Makes a widget's change. A bad one is kept and marked, and is tried again when another input changes."""
        with self.one_step():
            self._edit(path, given, {path: given, **(also or {})})

    def edit_workload(self, workload: WorkloadId, name: str, given: Any, unsets: Iterable[str] = ()) -> None:
        """Makes a widget's change to any workload, or to training's first stage, and brings that into view."""
        with self.one_step():
            in_view = workload if workload in self.servings else self.in_view
            stage = self.stages[0] if workload.kind == "training" else self.state.stage_in_view
            self.commit(replace(self.state, in_view=in_view, stage_in_view=stage))
            self.edit(f"{workload.kind}.{name}", given, {f"{workload.kind}.{other}": None for other in unsets})

    def _edit(self, path: str, given: Any, changes: Mapping[str, Any]) -> None:
        waiting = {other: entry.given for other, entry in self.rejected.items() if other not in changes}
        # Two inputs may be right only together, such as a later start and a later deadline.
        if waiting and not self._error_from({**waiting, **changes}):
            return
        if error := self._error_from(changes):
            self._rejected = {**self._rejected, self.key(path): Rejected(given, error)}
            self._just_rejected = self.key(path)
            return
        for other, value in waiting.items():
            self._error_from({other: value})

    def _error_from(self, changes: Mapping[str, Any]) -> InputError | None:
        try:
            self.change(changes)
        except InputError as error:
            return error
        return None

    def trying(self, edit: Callable[["Draft"], None]) -> "Draft | None":
        """A copy as the edit leaves it, or None if the edit is refused or changes no input."""
        tried = copy(self)
        tried.modes, tried._waiting = dict(self.modes), deque()  # these are changed in place
        try:
            edit(tried)
        except InputError:
            return None
        is_refused = any(entry is not self._rejected.get(key) for key, entry in tried._rejected.items())
        return None if is_refused or tried.stated == self.stated else tried

    @property
    def rejected(self) -> Mapping[str, Rejected]:
        return self._by_path(self._rejected)

    def discard_rejected(self) -> None:
        """Forgets the bad entries, but for those of the workloads that are out of view."""
        self._rejected = {key: entry for key, entry in self._rejected.items() if key != self.key(key.path)}
        self.generation += 1

    def put_aside(self, values: Mapping[str, Any]) -> None:
        """Keeps one side of a switch, such as weeks or a deadline, for when the user switches back. None forgets."""
        merged = {**self.state.set_aside, **{self.key(path): value for path, value in values.items()}}
        self.commit(replace(self.state, set_aside={key: value for key, value in merged.items() if value is not None}))

    @property
    def shows_sellers_terms(self) -> bool:
        return self.state.shows_sellers_terms

    @shows_sellers_terms.setter
    def shows_sellers_terms(self, shows: bool) -> None:
        self.commit(replace(self.state, shows_sellers_terms=shows))

    def apply_fix(self, section: str, finding: Finding) -> None:
        """Makes the changes of a finding on this section's page."""
        self.apply(section, finding.changes, f"Applied: {finding.fix}")

    def adopt(self, section: str, option: Fix) -> None:
        self.apply(section, option.changes, f"Adopted: {option.text}")

    def apply(self, section: str, changes: Mapping[str, Any], announcement: str) -> None:
        """Makes changes that name the whole scenario's fields, as one step, and clears a bad entry in any of those."""
        last_good = {path: self.value(path) for path in self.rejected}
        fixed = with_changes(with_examples(self.stated, [section]), changes)
        self.commit(self._stating(fixed), announcement)
        for path, value in last_good.items():
            if self.value(path) != value:
                del self._rejected[self.key(path)]
        self.modes = {}

    def include(self, section: str) -> None:
        self.commit(self._stating(with_examples(self.stated, [section])))

    def remove(self, section: str) -> None:
        state = self._stating(without_section(self.stated, section), set_aside={})
        self._replace(state, f"{section.capitalize()} was removed.")

    def open(self, scenario: Scenario, announcement: str = "Another deal was opened.") -> None:
        scenario = work_out(scenario, self.base_catalog).scenario
        state = DraftState(self.base_catalog, scenario.as_stated(), as_sent=scenario if scenario.sent else None)
        self._replace(state, announcement)

    def start_again(self) -> None:
        self.open(read_scenario(inherited_from(self.stated)), "This is a new deal.")

    def _replace(self, state: DraftState, announcement: str) -> None:
        loses_inputs = len(self.stated) > 1 and state.stated != self.stated
        state = replace(state, shows_sellers_terms=False, pins=self.state.pins)
        self.commit(state, announcement if loses_inputs else "")
        self.modes, self._rejected, self.opened_for = {}, {}, ""
        self.generation += 1

    def view(self, workload: WorkloadId) -> None:
        self.commit(replace(self.state, in_view=workload))
        self.generation += 1

    def add_workload(self, *, copy: bool) -> None:
        """Adds a copy of the serving workload in view, or the example, and brings it into view."""
        stated = with_examples(self.stated, ["serving"])
        added = servings_in(stated)[self._place] if copy else examples_for(stated)["serving"]
        with self.one_step():
            self.commit(self._stating(with_workload(stated, added)))
            self.view(self.servings[-1])

    def remove_workload(self, workload: WorkloadId) -> None:
        """Removes one of several serving workloads. If it was in view, the one before it takes its place."""
        place = self.servings.index(workload)
        in_view = self.servings[max(0, place - 1)] if workload == self.in_view else self.in_view
        state = self._stating(without_workload(self.stated, place), in_view=in_view)
        self.commit(state, f"{workload.title} was removed.")
        self.generation += 1

    @property
    def has_uploads(self) -> bool:
        return self.base_catalog is not self.shared_catalog

    def add_uploads(self, files: Mapping[str, bytes]) -> None:
        replaces = self.has_card and holds_a_card(files)
        self.commit(with_uploads(self.state, files), "The new rate card replaced the old one." if replaces else "")

    @property
    def has_card(self) -> bool:
        return bool(self.base_catalog.rates or self.value("pricing.card_rates"))

    def drop_card(self) -> None:
        self.commit(without_card(self.state), "The rate card was dropped.")

    def forget_uploads(self) -> None:
        self.commit(without_uploads(self.state, self.shared_catalog))

    def after_edits(self, act: Callable[[], None]) -> None:
        """Holds back an action, such as a change of view, until an edit that came with it has been made."""
        self._waiting.append(act)

    def edits_are_done(self) -> None:
        while self._waiting:
            self._waiting.popleft()()
