"""The summary in a terminal."""

import pytest

import nodehour
from nodehour.export.terminal import summary_text
from nodehour.ui.examples import EXAMPLES


@pytest.fixture(scope="module")
def summary():
    return nodehour.size(EXAMPLES)


def tables(text):
    return [part.splitlines() for part in text.split("\n\n") if part.startswith(("Line ", "Item "))]


@pytest.mark.parametrize("width", [60, 80, 140])
def test_a_narrow_table_fits_and_loses_no_character(summary, width):
    narrow, wide = (tables(summary_text(summary, each)) for each in (width, 10_000))
    assert len(narrow) == len(summary.sheets) + 1
    for wrapped, whole in zip(narrow, wide, strict=True):
        assert max(map(len, wrapped)) <= width
        assert sorted("".join("".join(wrapped[2:]).split())) == sorted("".join("".join(whole[2:]).split()))
