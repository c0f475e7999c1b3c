"""A comparison sizes every chip in it, so its length must not follow the catalogue's."""

from dataclasses import replace

import pytest

import nodehour
from nodehour.catalog import Chip, builtin_catalog

BUILTIN = builtin_catalog()
DEAL = {
    "training": {"parameters": 13e9, "tokens": 300e9, "chip": "own-20"},
    "serving": {"parameters": 8e9, "users": 50, "chip": "own-20"},
}


def with_own_chips(count):
    figures = {"bandwidth_tb_s": 3, "bf16_tflops": 900, "lead": True}
    own = (Chip(id=f"own-{n}", name=f"Own {n}", memory_gb=60 + n, **figures) for n in range(count))
    return replace(BUILTIN, chips={**BUILTIN.chips, **{chip.id: chip for chip in own}})


def test_a_few_own_chips_are_all_in_view():
    shown = with_own_chips(3).leading_chips(BUILTIN.chips["h200"])
    assert [chip.id for chip in shown if chip.id not in BUILTIN.chips] == ["own-0", "own-1", "own-2"]


def test_of_many_own_chips_those_most_like_the_chosen_one_are_in_view():
    catalog = with_own_chips(500)
    shown = catalog.leading_chips(catalog.chips["own-20"])
    assert {chip.memory_gb for chip in shown if chip.id not in BUILTIN.chips} == {78, 79, 80, 81, 82, 83}


@pytest.mark.parametrize(("sheet", "table"), [("training", "by_chip"), ("serving", "leading_chips")])
def test_a_comparison_is_no_longer_with_2000_chips_than_with_50(sheet, table):
    few, many = (nodehour.size(DEAL, catalog=with_own_chips(n)).sheets[sheet].tables[table]() for n in (50, 2_000))
    assert few == many
    assert [row["chip"] for row in many if row["chosen"]] == ["Own 20"]
