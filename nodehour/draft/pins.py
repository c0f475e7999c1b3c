"""One browser tab's pinned scenarios. They outlast a deal, and share its history."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from nodehour.catalog import Catalog
from nodehour.draft.editing import Draft
from nodehour.draft.pin import Pin
from nodehour.draft.stated import Stated
from nodehour.errors import InputError
from nodehour.explore.comparison import Column, automatic_name
from nodehour.export.json_summary import stamped_scenario
from nodehour.export.portable import portable
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.fields import MAX_TEXT
from nodehour.scenario.pinned import (
    MAX_PINS,
    Pinned,
    errors_in_pin,
    pin_name,
    pin_set_content,
    pin_set_json,
    read_pin_set,
    read_pins_or_scenario,
)
from nodehour.sizing import size
from nodehour.text import units

NOW = "The deal now"


class Pins:
    """One tab's pins. A method that raises InputError has changed nothing."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._ids = draft, count()
        self.problem: str | None = None  # shown until the pins change

    @property
    def all(self) -> tuple[Pin, ...]:
        return self._draft.state.pins

    def _set(self, pins: Sequence[Pin], announcement: str = "") -> None:
        self._draft.commit(replace(self._draft.state, pins=tuple(pins)), announcement)
        self.problem = None

    def holding(self, stated: Stated) -> Pin | None:
        return next((pin for pin in self.all if pin.column.summary.scenario == stated), None)

    def add(self, scenario: Scenario, catalog: Catalog) -> Pin:
        """The new pin, or the one that already holds this scenario."""
        pin = self._sized(Pinned(None, scenario), catalog, self.all)
        if twin := self.holding(dict(pin.column.summary.scenario)):
            return twin
        if len(self.all) >= MAX_PINS:
            raise InputError("pins", f"there are {MAX_PINS} already, which is the most. Remove one first")
        self._set((*self.all, pin), f"“{pin.name}” was pinned. Compare pins on the Deal page.")
        return pin

    def rename(self, id: int, given: str) -> None:
        """Renames a pin. An empty name brings back the automatic one."""
        others = [pin for pin in self.all if pin.id != id]

        def renamed(pin: Pin) -> Pin:
            name = pin_name(given) if given.strip() else automatic_name(pin.column.summary)
            return replace(pin, column=replace(pin.column, name=_unused(name, others)))

        self._set([renamed(pin) if pin.id == id else pin for pin in self.all])

    def remove(self, id: int) -> None:
        if gone := next((pin for pin in self.all if pin.id == id), None):
            self._set([pin for pin in self.all if pin is not gone], f"“{gone.name}” was removed.")

    def open_file(self, content: bytes, catalog: Catalog) -> Pin | None:
        """The pin that a file with one scenario adds, or None for a set, which takes the place of the pins."""
        opened = read_pins_or_scenario(content)
        if isinstance(opened, Scenario):
            return self.add(opened, catalog)
        self._open_set(opened, catalog)
        return None

    def file(self) -> bytes:
        return pin_set_json([Pinned(pin.name, pin.scenario) for pin in self.all])

    def stored(self) -> dict[str, Any]:
        """The pins as JSON, with the stamps that they came with, so that a reload still says what has changed."""
        scenarios = (pin.scenario.model_copy(update={"sent": pin.saved or pin.scenario.sent}) for pin in self.all)
        return pin_set_content(list(map(Pinned, (pin.name for pin in self.all), scenarios))) if self.all else {}

    def open_stored(self, content: object, catalog: Catalog) -> None:
        self._open_set(read_pin_set(content), catalog)

    def _open_set(self, stored: Sequence[Pinned], catalog: Catalog) -> None:
        pins: list[Pin] = []
        for place, each in enumerate(stored, 1):
            with errors_in_pin(place, each.name):
                pins.append(self._sized(each, catalog, pins))
        self._set(pins, f"The set took the place of {units.count(len(self.all), 'pin')}." if self.all else "")

    def _sized(self, stored: Pinned, catalog: Catalog, others: Sequence[Pin]) -> Pin:
        summary = portable(size(stored.scenario, catalog=catalog), catalog)
        if not summary.sheets:
            raise InputError("scenario", "got nothing to size; accepted: one with training or serving")
        column = Column.of(_unused(stored.name or automatic_name(summary), others), summary, catalog)
        return Pin(next(self._ids), column, read_scenario(stamped_scenario(summary)), stored.scenario.sent)


def _unused(name: str, others: Sequence[Pin]) -> str:
    used = {NOW, *(pin.name for pin in others)}
    endings = (f" ({number})" if number > 1 else "" for number in count(1))
    names = (name[: MAX_TEXT - len(ending)].rstrip() + ending for ending in endings)
    return next(each for each in names if each not in used)
