"""Sizing a tab's deal, whole or a page at a time."""

from nodehour.catalog import Catalog
from nodehour.draft.stated import Stated, with_examples
from nodehour.explore.exploration import Exploration
from nodehour.result.summary import Summary
from nodehour.scenario import Scenario, read_scenario
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import Part, work_out

_KEPT = 2  # with a page's example, and without


class Sizings:
    """A tab's last sizings, which are kept so that the rerun after a preview sizes and searches nothing again."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._cache = SizingCache()
        self._last: list[tuple[str, Exploration]] = []
        self._read: list[tuple[str, Scenario]] = []

    def read(self, stated: Stated) -> Scenario:
        written = repr(stated)
        found = dict(self._read).get(written)
        if found is None:
            found = read_scenario(stated)
            self._read = [(written, found), *self._read][: _KEPT + 1]  # and an edit as it was typed
        return found

    def explored(self, stated: Stated) -> Exploration:
        written = repr(stated)  # unlike ==, it tells 1 from True
        found = dict(self._last).get(written)
        if found is None:
            found = Exploration(Reports(work_out(self.read(stated), self.catalog, self._cache)))
            self._last = [(written, found), *self._last][:_KEPT]
        return found

    def section(self, stated: Stated, section: str, workload: int, stage: int = 0) -> Summary:
        """One page's summary, with the example for what is not stated. A workload or stage has plain keys."""
        explored = self.explored(with_examples(stated, [section]))
        parts: list[Part] = [id for id in explored.workloads if id.kind == section] or ["host"]
        sheet = explored.reports.sheet(parts[workload if section == "serving" else 0]).with_only_stage(stage)
        return Summary(explored.sized.scenario.as_stated(), explored.sized.catalog.as_of, {section: sheet})
