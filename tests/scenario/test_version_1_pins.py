"""A set of pins as format version 1 wrote it. It is never regenerated: every later release must open it whole."""

import json
from pathlib import Path

import nodehour
from nodehour.scenario.pinned import pin_set_content, read_pins_or_scenario

STORED = (Path(__file__).parent / "version_1/pins.json").read_bytes()


def test_it_opens_whole_with_the_same_answers():
    pins = read_pins_or_scenario(STORED)
    assert [pin.name for pin in pins] == ["24 H100 SXM", "Zoë's whole deal"]
    assert pin_set_content(pins)["pins"] == json.loads(STORED)["pins"]
    assert [nodehour.size(pin.scenario).sheets["training"].gpus for pin in pins] == [24, 20]
