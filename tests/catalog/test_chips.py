import pytest

import nodehour
from nodehour.catalog import builtin_catalog

CATALOG = builtin_catalog()


def test_an_engine_sees_within_a_tenth_of_each_label():
    shares = {chip.id: chip.visible_bytes / 1e9 / chip.memory_gb for chip in CATALOG.chips.values()}
    assert {id: share for id, share in shares.items() if not 0.9 < share < 1.1} == {}


def test_every_server_takes_chips_that_the_catalogue_knows():
    assert {name for server in CATALOG.servers.values() for name in server.gpus_by_chip} <= set(CATALOG.chips)


@pytest.mark.parametrize("chip", [chip.id for chip in CATALOG.chips.values() if chip.id.startswith("rtx")])
def test_four_rtx_cards_share_one_machine(chip):
    serving = {"model": "Qwen/Qwen3-32B", "chip": chip, "users": 1, "engine": {"tp": 4}}
    assert nodehour.size({"serving": serving}).lines["serving_plan.nodes"].value == 1
