"""Price lists beside the user's own changes and rows."""

import pytest

from tests.host.deals import SMALL, found, row_of, served, sized

PRICES = [{"item": "4X67A90669", "unit_price": 7_000, "discount": 0.2}, {"item": "MINE-1", "unit_price": 500}]
OWN_CHIP = {
    "serving": {**SMALL, "chip": "x1", "replicas": 3},
    "custom_chips": [{"id": "x1", "name": "X1", "memory_gb": 96, "bandwidth_tb_s": 3, "bf16_tflops": 800}],
    "custom_servers": [{"id": "box", "name": "Box", "chips": "x1", "max_gpus": 4}],
}


@pytest.mark.parametrize(
    ("change", "total"),
    [
        ({"code": "4x67a90669"}, 5_600),
        ({"code": "MINE-1"}, 450),
        ({"code": "MINE-2"}, None),
        ({"code": "MINE-2", "unit_price": 100}, 90),
    ],
)
def test_a_changed_code_takes_its_own_price(change, total):
    host = {"server": "sr675-v3", "discount": 0.1, "overrides": [{"row": "serving/gpu/4X67A90669", **change}]}
    assert row_of(sized({"serving": SMALL, "custom_prices": PRICES, "host": host}), "gpu").total == total


def test_a_card_with_no_code_is_priced_by_its_chip():
    summary = sized({**OWN_CHIP, "custom_prices": [{"item": "x1", "unit_price": 9_000}], "host": {}})
    assert summary.bom.total == 27_000


def test_a_row_for_each_rack_does_not_vanish_unsaid():
    summary = sized({**OWN_CHIP, "host": {"extra_rows": [{"description": "PDU", "per": "rack"}]}})
    assert (row_of(summary, "own").quantity, found(summary)["racks_uncounted"].state) == (0, "conditional")


def test_a_row_for_each_machine_counts_every_tray_ordered():
    summary = served({**SMALL, "chip": "gb200"}, extra_rows=[{"description": "Support", "per": "machine"}])
    assert row_of(summary, "own").quantity == 18


def test_an_override_wins_over_an_added_rows_own_price():
    rows, overrides = [{"description": "Rails", "unit_price": 120}], [{"row": "own/1", "unit_price": 3, "quantity": 7}]
    assert served(SMALL, extra_rows=rows, overrides=overrides).bom.total == 21


def test_a_link_guessed_for_an_own_chip_is_a_condition():
    assert "link_assumed" not in found(sized({**OWN_CHIP, "host": {}}))
    wide = {**OWN_CHIP, "serving": {**OWN_CHIP["serving"], "engine": {"tp": 2}}, "host": {}}
    assert found(sized(wide))["link_assumed"].state == "conditional"
