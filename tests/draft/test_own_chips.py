"""A user's own chip is sized on what they last said of it."""

import pytest

from nodehour import InputError
from nodehour.draft.own_chips import use_own_chip
from tests.draft.test_history import TRAINING, deal_of

CHIP = {"name": "Z9", "memory_gb": 80, "bandwidth_tb_s": 3, "bf16_tflops": 900, "per_node": 8}


def on_own_chip(section="training", **figures):
    draft = deal_of(training=TRAINING, serving={"parameters": 70e9, "users": 50, "engine": {"tp": 8}})
    use_own_chip(draft, section, CHIP | figures)
    return draft


def sheet(draft, section="training"):
    return draft.summary(section).sheets[section]


@pytest.mark.parametrize("typed", ["24,564", 23.988])
def test_visible_memory_is_read_in_gib_or_as_the_driver_prints_it(typed):
    draft = on_own_chip(memory_gb=24, visible_gib=typed)
    assert draft.catalog.chips["Z9"].visible_bytes == pytest.approx(24_564 * 2**20, rel=1e-4)
    assert draft.shown.custom_chips[0].visible_gib == 23.988


def test_more_visible_memory_than_the_label_is_refused():
    with pytest.raises(InputError, match="48 GiB on a chip of 24 GB"):
        on_own_chip(memory_gb=24, visible_gib=48)


@pytest.mark.parametrize("page", ["training", "serving"])
def test_a_later_edit_of_the_chips_peak_beats_a_typed_one(page):
    draft = on_own_chip()
    draft.edit("training.bf16_tflops", 500)
    use_own_chip(draft, page, CHIP | {"power_w": 700})
    assert draft.value("training.bf16_tflops") == 500
    use_own_chip(draft, page, CHIP | {"bf16_tflops": 1_200})
    assert draft.sized("training").scenario.training.bf16_tflops is None
    assert draft.catalog.chips["Z9"].bf16_tflops == 1_200


def test_a_link_that_was_not_given_is_named_and_one_that_was_is_used():
    def remarks(draft):
        return [each.text for each in sheet(draft).findings if each.code == "training.link_assumed"]

    assert "64 GB/s" in remarks(on_own_chip())[0]
    assert not remarks(on_own_chip(link_gb_s=450))
    slow, fast = (sheet(on_own_chip("serving", link_gb_s=speed), "serving") for speed in (100, 450))
    assert (
        slow.lines["serving_speed.replica_tokens_per_s"].value < fast.lines["serving_speed.replica_tokens_per_s"].value
    )
