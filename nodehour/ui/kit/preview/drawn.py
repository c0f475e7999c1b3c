"""How a tab's page was drawn, so that its answer can be drawn again for another value of an input."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from nodehour.charts.chart import Chart, Spec
from nodehour.draft.editing import Draft
from nodehour.result.summary import Sheet
from nodehour.ui.kit.current import drawing
from nodehour.ui.kit.markup import Html

Parts = dict[str, dict[str, Any]]
HEADLINE = "headline"  # sent first, since other parts may need a search


class DrawnSlider(NamedTuple):
    path: str
    stops: Mapping[str, Any]
    edit: Callable[[Draft, Any], None] | None = None  # where it does more than set its path


@dataclass
class DrawnPage:
    draft: Draft
    sheet_of: Callable[[Draft], Sheet] | None = None
    sliders: dict[str, DrawnSlider] = field(default_factory=dict)
    entries: dict[str, Callable[[Draft, str], None]] = field(default_factory=dict)  # each makes a widget's edit
    texts: dict[str, Callable[[Draft, Sheet], Html | None]] = field(default_factory=dict)
    charts: list[Callable[[Draft, Sheet], Sequence[Chart]]] = field(default_factory=list)
    specs: dict[str, Spec] = field(default_factory=dict)  # of the charts on the page, by title

    def at(self, slider: str, stop: str) -> Iterator[Parts]:
        """The headline, the charts and then the rest at this stop, or nothing if the draft would refuse the stop."""
        path, stops, edit = self.sliders.get(slider, DrawnSlider("", {}))
        if stop not in stops or self.sheet_of is None:
            return
        tried = self.draft.trying(lambda draft: edit(draft, stops[stop]) if edit else draft.edit(path, stops[stop]))
        if tried is None:
            return
        sheet = self.sheet_of(tried)
        yield {"texts": {HEADLINE: self.texts[HEADLINE](tried, sheet)}}
        drawn = (chart for draw in self.charts for chart in draw(tried, sheet))
        yield {"charts": {chart.title: chart.data for chart in drawn if self.specs.get(chart.title) == chart.spec}}
        texts = {name: draw(tried, sheet) for name, draw in self.texts.items() if name != HEADLINE}
        yield {"texts": {name: text for name, text in texts.items() if text is not None}}

    def after(self, widget: str, entry: str) -> Iterator[Parts]:
        """The headline after this entry, or nothing if the draft would refuse it or stay as it is.

        The rerun that brings the other parts is already on its way.
        """

        def edit(tried: Draft) -> None:
            with drawing(tried):
                self.entries[widget](tried, entry)

        if widget not in self.entries or self.sheet_of is None:
            return
        if tried := self.draft.trying(edit):
            yield {"texts": {HEADLINE: self.texts[HEADLINE](tried, self.sheet_of(tried))}}


@dataclass
class Tab:
    """A browser tab, known by a token that only its own page holds. It is forgotten with its Streamlit session."""

    token: str = field(default_factory=secrets.token_urlsafe)
    drawn: DrawnPage | None = None
    unfinished: DrawnPage | None = None  # of the rerun in progress

    def __post_init__(self) -> None:
        _tabs[self.token] = self


_tabs: WeakValueDictionary[str, Tab] = WeakValueDictionary()


def drawn_page_of(token: str) -> DrawnPage | None:
    return tab.drawn if (tab := _tabs.get(token)) else None
