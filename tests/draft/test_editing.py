from datetime import date

import pytest

from nodehour import InputError, Scenario, size
from nodehour.draft.editing import Draft
from nodehour.explore.exploration import explore


def test_examples_stay_out_of_the_deal_until_edited_or_included():
    draft = Draft()
    assert draft.summary("training").sheets["training"].gpus == 24
    assert draft.whole().sheets == {}
    draft.edit("training.margin", "20%")
    assert list(draft.whole().sheets) == ["training"]
    draft.include("serving")
    assert list(draft.whole().sheets) == ["training", "serving", "deal"]


def test_an_untouched_input_is_not_stated_and_one_set_to_its_default_is():
    draft = Draft()
    draft.edit("training.utilisation", 0.4)
    assert draft.is_stated("training.utilisation")
    assert not draft.is_stated("training.margin")
    draft.edit("training.utilisation", None)
    assert "utilisation" not in draft.stated["training"]


def test_a_bad_entry_is_kept_apart_and_other_edits_still_count():
    draft = Draft()
    draft.edit("training.tokens", "lots")
    draft.edit("training.weeks", "2")
    assert draft.rejected["training.tokens"].given == "lots"
    assert (draft.value("training.tokens"), draft.value("training.weeks")) == (300e9, 2)
    draft.edit("training.tokens", "1T")
    assert not draft.rejected


def test_dates_that_are_right_only_together_are_taken_together():
    draft = Draft()
    draft.change({"training.earliest_start": date(2027, 1, 4), "training.deadline": date(2027, 2, 15)})
    draft.edit("training.earliest_start", date(2027, 3, 1))
    assert draft.rejected
    draft.edit("training.deadline", date(2027, 4, 1))
    assert not draft.rejected
    assert draft.value("training.earliest_start") == date(2027, 3, 1)


def test_a_scenario_that_cannot_be_sized_leaves_the_deal_alone():
    draft = Draft()
    draft.edit("training.weeks", 2)
    with pytest.raises(InputError, match="h900"):
        draft.open(Scenario(training={"parameters": "7B", "chip": "h900"}))
    assert draft.value("training.weeks") == 2


@pytest.mark.parametrize("clear", [Draft.start_again, lambda draft: draft.remove("training")])
def test_clearing_can_be_undone(clear):
    draft = Draft()
    draft.edit("training.weeks", 2)
    clear(draft)
    assert draft.is_example("training")
    draft.undo()
    assert draft.value("training.weeks") == 2


def test_one_deals_own_chip_is_not_anothers():
    mine = Draft()
    mine.change({"custom_chips": [{"id": "z9", "name": "Z9", "memory_gb": 96, "bandwidth_tb_s": 4}]})
    assert "z9" in mine.catalog.chips
    assert "z9" not in Draft().catalog.chips


def test_a_remembered_workload_gives_the_answer_of_a_fresh_sizing():
    draft = Draft()
    default_margin = draft.value("training.margin")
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
        draft.change(changes)
        assert draft.whole().to_dict() == size(draft.stated).to_dict()
        assert draft.exploration.summary.to_dict() == explore(draft.stated).summary.to_dict()


def test_every_page_reads_the_one_sizing_of_an_edit():
    draft = Draft()
    draft.change({"training.weeks": 4, "serving.users": 20, "host.rack_kw": 20})
    assert all(draft.reports(page) is draft.exploration.reports for page in ("training", "serving", "host"))
