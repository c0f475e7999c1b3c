"""Small pieces of HTML. Users' words reach the page through here, so that they stay text.

Streamlit's own text elements read Markdown, LaTeX, emoji codes and bare addresses, and not all of that can be escaped.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from itertools import groupby

import streamlit as st

_ADDRESS = re.compile(r"(https://[^\s<>\"']+)")


class Html(str):
    """Markup that is already safe."""

    def _repr_html_(self) -> str:
        """The markup, which `st.html` takes as it is. It would search plain text for indentation to remove."""
        return self


def tag(name: str, *content: str, css: str = "", **attributes: str) -> Html:
    """An element, in which content that is not Html is escaped."""
    opening = name
    for key, value in attributes.items():
        opening += f' {key}="{escape(value)}"'
    inner = "".join([part if isinstance(part, Html) else escape(part) for part in content])
    return Html(f"<{opening}{_classes(css)}>{inner}</{name}>")


@lru_cache(maxsize=256)
def _classes(css: str) -> str:
    names = " ".join(f"nh-{word}" for word in css.split())
    return f' class="{escape(names)}"' if css else ""


def with_links(source: str) -> Html:
    """A source, each address in it shown as a link with a short name."""
    parts = _ADDRESS.split(source)
    links = (
        tag("a", link_name(part), href=part, target="_blank", rel="noopener noreferrer") if place % 2 else part
        for place, part in enumerate(parts)
    )
    return tag("span", *links)


def link_name(address: str) -> str:
    site, _, path = address.removeprefix("https://").removeprefix("www.").partition("/")
    steps = path.split("/")
    return {"github.com": "/".join(steps[:2]), "arxiv.org": f"arXiv {steps[-1]}"}.get(site) or site


def row(cells: Sequence[str], columns: Sequence[str], css: str = "") -> Html:
    """A table's row, headed by its first cell. Each cell names its column, so that a phone can stack them."""
    first, *rest = cells
    data = (tag("td", cell, css="", **{"data-column": column}) for cell, column in zip(rest, columns[1:], strict=True))
    return tag("tr", tag("th", first, scope="row"), *data, css=css)


def table(columns: Sequence[str], rows: Iterable[Html], css: str = "") -> Html:
    head = tag("thead", tag("tr", *(tag("th", column, scope="col") for column in columns)))
    return tag("div", tag("table", head, tag("tbody", *rows), css=f"table {css}"), css="scroll", tabindex="0")


def grouped_table(columns: Sequence[str], rows: Iterable[tuple[str, Sequence[str]]], css: str) -> Html:
    """A table of rows that each come with their group, whose name heads them."""
    body = []
    for group, members in groupby(rows, lambda pair: pair[0]):
        body.append(tag("tr", tag("th", group, colspan=str(len(columns))), css="group"))
        body += (row(cells, columns) for _, cells in members)
    return table(columns, body, css)


def table_of_cells(columns: Sequence[str], rows: Iterable[Sequence[str]], css: str = "") -> Html:
    return table(columns, (row(cells, columns) for cells in rows), css)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[str]], css: str = "") -> None:
    st.html(table_of_cells(columns, rows, css))


def figure(label: str, value: str, caveat: str = "", working: Sequence[str] = ()) -> Html:
    """A tile for a `dl`. Its working appears under the pointer, or with the focus."""
    how = tag("span", *(tag("span", step) for step in working), role="tooltip")
    why = tag("span", how, css="how", tabindex="0", role="note") if working else ""
    shown = tag("dd", value, *([" ", tag("small", caveat)] if caveat else []))
    return tag("div", tag("dt", tag("span", label), why), shown, css="figure")


def note(text: str, tone: str = "quiet") -> None:
    """Draws a short paragraph. Its tone is quiet, error, or one of the three states."""
    st.html(tag("p", text, css=tone, role="alert") if tone == "error" else tag("p", text, css=tone))
