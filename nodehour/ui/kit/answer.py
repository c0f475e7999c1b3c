"""The right-hand side of a sizing page: the sentence, the figures, the findings, the charts and the working."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import streamlit as st

from nodehour.charts.chart import Chart
from nodehour.result.summary import BASIS_WORDS, Line, Sheet
from nodehour.sizing import chapter_title
from nodehour.ui.kit import folds, markup, preview
from nodehour.ui.kit.findings import findings
from nodehour.ui.kit.markup import Html, tag

_WORKING_COLUMNS = ("Line", "Value", "Basis", "Formula and working", "Source")


def sentence_and_figures(sentence: str, figures: Mapping[str, str]) -> None:
    st.html(_headline(sentence, [markup.figure(label, value) for label, value in figures.items()]))


def headline(sheet: Sheet, section: str) -> None:
    """Draws the sentence, the figures and the findings. Findings follow a slider last, since fixes take sizing."""
    preview.html(preview.HEADLINE, sheet, _answer)
    findings(sheet, section)


def _headline(sentence: str, figures: Sequence[Html]) -> Html:
    tiles = tag("dl", *figures, css="figures") if figures else ""
    return tag("div", tag("h2", sentence, css="answer"), tiles, css="headline")


def _answer(sheet: Sheet) -> Html:
    lines = map(sheet.lines.__getitem__, sheet.headline)
    figures = [markup.figure(line.label, line.headline, line.caveat, (line.formula, line.working)) for line in lines]
    return _headline(sheet.answer, figures)


def chart(drawn: Chart, **options: Any) -> Any:
    # The title is the chart's own, which keeps each one to a single element.
    title = {"text": drawn.title, "anchor": "start", "fontSize": 14, "fontWeight": 600, "offset": 8, "frame": "bounds"}
    return st.vega_lite_chart(
        pa.Table.from_pylist(drawn.data),
        {**drawn.spec, "title": title, "padding": {"left": 2, "right": 6, "top": 2, "bottom": 4}},
        height=drawn.height + 26,
        width="stretch",
        alt=drawn.title,
        **options,
    )


def charts(drawn: Sequence[Chart]) -> None:
    if drawn:
        with st.grid(2, min_column_width=320, gap=("small", "medium")):
            for each in drawn:
                chart(each)


def stacked(drawn: Sequence[Chart]) -> None:
    for each in drawn:
        chart(each)


def questions_and_working(sheet: Sheet) -> None:
    preview.html("questions", sheet, _questions)
    working(sheet)


def _questions(sheet: Sheet) -> Html:
    asked = tag("ol", *(tag("li", question.text) for question in sheet.questions), css="questions")
    return tag("div", tag("h3", "Open questions", css="heading"), asked if sheet.questions else tag("p", "None."))


def working(sheet: Sheet) -> None:
    show = partial(preview.html, "working", sheet, working_table)
    folds.section("The working of every line", show, icon=":material/function:")
    markup.note(sheet.left_out)


def working_table(sheet: Sheet) -> Html:
    results = [(chapter_title(key), line) for key, line in sheet.results.items()]
    lines = results + [("Assumptions", line) for line in sheet.assumptions.values()]
    return markup.grouped_table(_WORKING_COLUMNS, [(group, _cells(line)) for group, line in lines], "working stacks")


def _cells(line: Line) -> tuple[str, ...]:
    is_worked = any(sign in line.working for sign in "×÷+−(") or not line.formula.startswith(
        ("as stated", "default", "from")
    )
    working = tag("span", line.formula, tag("code", line.working) if is_worked else "")
    basis = tag("span", BASIS_WORDS[line.basis], css=f"basis {line.basis}")
    # A user's own words may look like an address; only a source that the catalogue gave is made a link.
    source = line.source if line.source.startswith("Your") else markup.with_links(line.source)
    return line.label, str(line), basis, working, source
