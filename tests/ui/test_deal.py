from datetime import date

import pytest

from nodehour import InputError, Scenario, size
from nodehour.explore.exploration import explore
from nodehour.ui.deal import Deal


def test_examples_stay_out_of_the_deal_until_edited_or_included():
    deal = Deal()
    assert deal.summary("training").sheets["training"].gpus == 24
    assert deal.whole().sheets == {}
    deal.edit("training.margin", "20%")
    assert list(deal.whole().sheets) == ["training"]
    deal.include("serving")
    assert list(deal.whole().sheets) == ["training", "serving", "deal"]


def test_an_untouched_input_is_not_stated_and_one_set_to_its_default_is():
    deal = Deal()
    deal.edit("training.utilisation", 0.4)
    assert deal.is_stated("training.utilisation")
    assert not deal.is_stated("training.margin")
    deal.edit("training.utilisation", None)
    assert "utilisation" not in deal.stated["training"]


def test_a_bad_entry_is_kept_apart_and_other_edits_still_count():
    deal = Deal()
    deal.edit("training.tokens", "lots")
    deal.edit("training.weeks", "2")
    assert deal.rejected["training.tokens"].given == "lots"
    assert (deal.value("training.tokens"), deal.value("training.weeks")) == (300e9, 2)
    deal.edit("training.tokens", "1T")
    assert not deal.rejected


def test_dates_that_are_right_only_together_are_taken_together():
    deal = Deal()
    deal.change({"training.earliest_start": date(2027, 1, 4), "training.deadline": date(2027, 2, 15)})
    deal.edit("training.earliest_start", date(2027, 3, 1))
    assert deal.rejected
    deal.edit("training.deadline", date(2027, 4, 1))
    assert not deal.rejected
    assert deal.value("training.earliest_start") == date(2027, 3, 1)


def test_a_scenario_that_cannot_be_sized_leaves_the_deal_alone():
    deal = Deal()
    deal.edit("training.weeks", 2)
    with pytest.raises(InputError, match="h900"):
        deal.open(Scenario(training={"parameters": "7B", "chip": "h900"}))
    assert deal.value("training.weeks") == 2


@pytest.mark.parametrize("clear", [Deal.start_again, lambda deal: deal.remove("training")])
def test_clearing_can_be_undone(clear):
    deal = Deal()
    deal.edit("training.weeks", 2)
    clear(deal)
    assert deal.is_example("training")
    deal.undo_replacement()
    assert deal.value("training.weeks") == 2


def test_one_deals_own_chip_is_not_anothers():
    mine = Deal()
    mine.change({"custom_chips": [{"id": "z9", "name": "Z9", "memory_gb": 96, "bandwidth_tb_s": 4}]})
    assert "z9" in mine.catalog.chips
    assert "z9" not in Deal().catalog.chips


def test_a_remembered_workload_gives_the_answer_of_a_fresh_sizing():
    deal = Deal()
    default_margin = deal.value("training.margin")
    own_chip = {"id": "z9", "name": "Zed 9", "memory_gb": 96, "bandwidth_tb_s": 4, "bf16_tflops": 900}
    for changes in (
        {"training.tokens": "1T", "serving.users": 300, "host.pue": 1.3},
        {"host.ram_gb": 512},
        {"training.margin": default_margin},  # equal to what it was, but now stated
        {"serving.users": 900},
        {"pricing.rates": [{"chip": "h200", "per_gpu_hour": 3}]},
        {"pricing.rates": None},
        {"training.tokens": "3T"},
        {"host.software": ["nvaie"]},
        {"custom_chips": [own_chip], "serving.chip": "z9"},
        {"custom_chips": [own_chip | {"memory_gb": 48}]},
        {"host.currency": "EUR"},
    ):
        deal.change(changes)
        assert deal.whole().to_dict() == size(deal.stated).to_dict()
        assert deal.exploration.summary.to_dict() == explore(deal.stated).summary.to_dict()
