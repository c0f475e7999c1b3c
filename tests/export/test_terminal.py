"""The summary in a terminal."""

import pytest

import nodehour
from nodehour.draft.examples import EXAMPLES
from nodehour.export.terminal import summary_text


@pytest.fixture(scope="module")
def summary():
    return nodehour.size(EXAMPLES)


def tables(text):
    return [part.splitlines() for part in text.split("\n\n") if "───" in part]


def characters(table):
    return sorted("".join("".join(table).replace("─", "").split()))


@pytest.mark.parametrize("width", [60, 80, 140])
def test_a_narrow_table_fits_and_loses_no_character(summary, width):
    narrow, wide = (tables(summary_text(summary, each)) for each in (width, 10_000))
    assert len(narrow) == len(summary.sheets) + 1
    for wrapped, whole in zip(narrow, wide, strict=True):
        assert max(map(len, wrapped)) <= width
        assert characters(wrapped) == characters(whole)


def test_a_users_text_is_not_read_as_markup(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    odd = "[red]Rack[/blue] :smile: [link=x]"
    host = {"extra_rows": [{"description": odd, "code": odd, "unit_price": 10}]}
    text = summary_text(nodehour.size({"serving": {"parameters": "8B", "users": 10}, "host": host}), 1_000)
    assert "".join(tables(text)[-1]).count(odd) == 2
    assert "\x1b" not in text
