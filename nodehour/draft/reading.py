"""What the pages read from a draft: its inputs, with examples for what is not stated, and its answers."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from nodehour.catalog import Catalog
from nodehour.draft.examples import examples_for
from nodehour.draft.outgoing import outgoing
from nodehour.draft.sizings import Sizings
from nodehour.draft.state import DraftState, InputKey
from nodehour.draft.stated import WORKLOADS, Stated, needed_by, with_examples
from nodehour.draft.stated_stages import stage_ids, stating_place
from nodehour.draft.stated_workloads import OWN_MACHINES, is_of_a_workload, serving_ids
from nodehour.explore.exploration import Exploration
from nodehour.export.portable import portable, portable_without_sizing
from nodehour.result.summary import Summary
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import Sized

Kept = TypeVar("Kept")


class ReadableDraft:
    """Inputs go by dotted path, such as `serving.engine.tp`, and None means not stated.

    `serving.*` and `host.workloads.*` are those of the serving workload in view, and `training.*` of the stage.
    """

    def __init__(self, state: DraftState) -> None:
        self._sizings = Sizings(state.catalog)
        self._show(state)

    def _show(self, state: DraftState) -> None:
        self.state, self.stated, self.in_view = state, state.stated, state.in_view
        self.servings = serving_ids(state.stated)
        lacking = {name: each for name, each in examples_for(state.stated).items() if name not in state.stated}
        self.shown = self._sizings.read(state.stated | lacking)
        self.catalog = state.catalog.including(self.shown)
        self._place = self.servings.index(state.in_view)
        self.stages = stage_ids(state.stated)
        self.stage_place = self.stages.index(state.stage_in_view)
        if state.catalog is not self._sizings.catalog:
            self._sizings = Sizings(state.catalog)
        self._summaries: dict[str, Summary] = {}
        self._whole: Summary | None = None
        self._exploration: Exploration | None = None

    @property
    def base_catalog(self) -> Catalog:
        """The catalogue with this tab's uploads, but without the rows that the scenario itself holds."""
        return self.state.catalog

    @property
    def set_aside(self) -> Mapping[str, Any]:
        return self._by_path(self.state.set_aside)

    def set_aside_of(self, paths: Iterable[str]) -> dict[str, Any]:
        set_aside = self.set_aside
        return {path: set_aside[path] for path in paths if path in set_aside}

    def _by_path(self, kept: Mapping[InputKey, Kept]) -> dict[str, Kept]:
        in_view = (None, self.in_view, self.state.stage_in_view)
        return {path: each for (workload, path), each in kept.items() if workload in in_view}

    def is_example(self, section: str) -> bool:
        return not any(name in self.stated for name in (WORKLOADS if section == "deal" else [section]))

    def value(self, path: str) -> Any:
        """The value in use, whether stated or default."""
        found: Any = self.shown
        steps = path.split(".")
        if steps[0] == "training":
            found, steps = self.shown.stages[self.stage_place], steps[1:]
        elif steps[0] == "encoding":
            found, steps = (
                found.encoding and found.encoding.beside(found.servings * ("serving" in self.stated)),
                steps[1:],
            )
        elif is_of_a_workload(f"{path}."):
            serving = self.shown.servings[self._place]
            found, steps = (
                (serving, steps[1:]) if steps[0] == "serving" else (found.host.machines_of(serving.name), steps[2:])
            )
        for name in steps:
            found = found and (found[int(name)] if name.isdecimal() else getattr(found, name))
        return found

    def is_stated(self, path: str) -> bool:
        parent, _, name = path.rpartition(".")
        group = self.value(parent) if parent else self.shown
        if parent == "training":
            group = self.shown.stages[stating_place(self.stated, path, self.stage_place)]
        return group is not None and bool(group.stated(name))

    def stated_values(self, paths: Iterable[str]) -> dict[str, Any]:
        return {path: self.value(path) for path in paths if self.is_stated(path)}

    @property
    def hosted(self) -> list[str]:
        return needed_by("host", self.stated)

    def machines_path(self, kind: str) -> str:
        """The path of the machines' inputs, for training, encoding or the serving workload in view."""
        if kind == "serving":
            return OWN_MACHINES if self._place else "host"
        is_main = "serving" not in self.hosted and kind == self.hosted[0] and not self.is_stated(f"host.{kind}")
        return "host" if is_main else f"host.{kind}"

    @property
    def exploration(self) -> Exploration:
        self._exploration = self._exploration or self._sizings.explored(with_examples(self.stated, ["deal"]))
        return self._exploration

    def summary(self, section: str) -> Summary:
        """One page's part of the deal, or the example that stands in for it. A serving workload has plain keys."""
        if section == "deal":
            return self.exploration.summary
        if section not in self._summaries:
            self._summaries[section] = self._sizings.section(self.stated, section, self._place, self.stage_place)
        return self._summaries[section]

    def reports(self, section: str) -> Reports:
        """Every sheet of the deal, as one page sizes it."""
        return self._sizings.explored(with_examples(self.stated, [section])).reports

    def sized(self, section: str) -> Sized:
        """The numbers behind one page."""
        return self.reports(section).sized

    def whole(self) -> Summary:
        """The deal without its examples. Its scenario carries the rows that it uses from a reseller's files."""
        self._whole = self._whole or portable(self._sizings.explored(self.stated).reports.summary(), self.base_catalog)
        return self._whole

    @property
    def outgoing(self) -> Callable[[Summary], Summary]:
        """What turns a summary into the copy that is exported or linked. It can be called from any thread."""
        return partial(outgoing, catalog=self.base_catalog, with_sellers_terms=self.state.shows_sellers_terms)

    def portable(self) -> Stated:
        """The scenario of `whole`, which is sized only if the reseller's files make that necessary."""
        return portable_without_sizing(self.stated, self.base_catalog) or dict(self.whole().scenario)
