"""Sizing a tab's deal, whole or a page at a time."""

from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.draft.examples import EXAMPLES
from nodehour.draft.stated import Stated, needed_by, with_examples
from nodehour.draft.stated_workloads import servings_in
from nodehour.explore.exploration import Exploration
from nodehour.remembered import Remembered
from nodehour.result.summary import Summary
from nodehour.scenario.servings import key_of, title_of
from nodehour.sizing import fixes_for, work_out

_KEPT = 2  # a page's own part, and the whole


class Sizings:
    """A tab's last sizings, which are kept so that the rerun after a preview sizes and searches nothing again."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._remembered = Remembered()
        self._last: list[tuple[str, Exploration]] = []

    def explored(self, stated: Stated) -> Exploration:
        written = repr(stated)  # unlike ==, it tells 1 from True
        found = dict(self._last).get(written)
        if found is None:
            found = Exploration(work_out(stated, self.catalog, self._remembered))
            self._last = [(written, found), *self._last][:_KEPT]
        return found

    def section(self, stated: Stated, section: str, workload: int) -> Summary:
        """One page's summary, with the example for what is not stated. A serving workload has plain keys."""
        wanted = (section, *needed_by(section, stated))
        filled = stated | {name: example for name, example in EXAMPLES.items() if name not in stated}
        part = {name: value for name, value in filled.items() if name in wanted or name not in EXAMPLES}
        is_one_of_several = section == "serving" and len(servings_in(part)) > 1
        if is_one_of_several:
            part["serving"] = servings_in(part)[workload]
        sized = self.explored(part).sized
        sheet, key = sized.sheets[section], section
        if is_one_of_several:
            serving = sized.scenario.servings[0]
            sheet, key = replace(sheet, workload=title_of(serving)), key_of(workload, serving)
        # A fix must hold for the whole deal that applying it would leave, and not for this page alone.
        if (whole := with_examples(stated, [section])) != part:
            sheet = fixes_for(whole, self.catalog, self._remembered).offered_on(sheet, key)
        return Summary(sized.scenario.as_stated(), sized.catalog.as_of, {section: sheet})
