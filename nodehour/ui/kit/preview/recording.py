"""What a page calls as it draws a part that follows the inputs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import streamlit as st

from nodehour.charts.chart import Chart
from nodehour.draft.editing import Draft
from nodehour.explore.exploration import Exploration
from nodehour.result.summary import Sheet
from nodehour.ui.kit.markup import Html, tag
from nodehour.ui.kit.preview.drawn import DrawnPage, DrawnSlider, Tab

# What a part is drawn from. Its function is given the same of the deal being tried, and must not call Streamlit.
Source = TypeVar("Source", Sheet, Exploration, Draft)
Drawn = TypeVar("Drawn")
_TAB = "preview"
_NOT_IN_A_CLASS = re.compile(r"[^\w-]", re.ASCII)


@contextmanager
def recording(draft: Draft) -> Iterator[str]:
    """Gives the tab's token. A rerun that is cut short leaves the last whole page in use."""
    if _TAB not in st.session_state:
        st.session_state[_TAB] = Tab()
    tab: Tab = st.session_state[_TAB]
    tab.unfinished = DrawnPage(draft)
    yield tab.token
    tab.drawn = tab.unfinished


def _unfinished() -> DrawnPage:
    unfinished: DrawnPage = st.session_state[_TAB].unfinished
    return unfinished


def sheet_from(sheet_of: Callable[[Draft], Sheet]) -> None:
    _unfinished().sheet_of = sheet_of


def slider(path: str, stops: Mapping[str, Any], edit: Callable[[Draft, Any], None] | None = None) -> None:
    # Under the name that Streamlit puts in the widget's CSS class.
    _unfinished().sliders[path.replace(".", "-")] = DrawnSlider(path, stops, edit)


def entry(key: str, edit: Callable[[Draft, str], None]) -> None:
    """Notes how the widget of this key edits a draft, given what `entries.js` reads from it."""
    _unfinished().entries[_NOT_IN_A_CLASS.sub("-", key)] = edit


def html(name: str, source: Source, draw: Callable[[Source], Html | None]) -> None:
    """Shows the part. None means that there is nothing to show."""
    if (content := draw(source)) is not None:
        _unfinished().texts[name] = _on_trial(source, draw)
        st.html(tag("div", content, css="follows", **{"data-part": name}))


def charts(source: Source, draw: Callable[[Source], Sequence[Chart]]) -> Sequence[Chart]:
    """The charts for the page to place."""
    drawn, unfinished = draw(source), _unfinished()
    unfinished.charts.append(_on_trial(source, draw))
    unfinished.specs |= {chart.title: chart.spec for chart in drawn}
    return drawn


def _on_trial(source: object, draw: Callable[[Any], Drawn]) -> Callable[[Draft, Sheet], Drawn]:
    if isinstance(source, Draft):
        return lambda tried, _: draw(tried)
    is_sheet = isinstance(source, Sheet)
    return lambda tried, sheet: draw(sheet if is_sheet else tried.exploration)
