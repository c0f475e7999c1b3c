"""Files as release 0.1.0 wrote them. They are never regenerated: every later release must open them whole."""

import json
from pathlib import Path

import pytest

import nodehour
from nodehour.scenario.stored import read_file, read_token

STORED = Path(__file__).parent / "version_1"


def export_of(deal):
    return json.loads((STORED / f"{deal}export.json").read_bytes())


# The second has prices, named workloads and the buyer's own units.
@pytest.mark.parametrize("deal", ["", "priced_"])
@pytest.mark.parametrize("name", ["scenario.json", "export.json", "link.txt"])
def test_it_opens_whole(deal, name):
    content, export = (STORED / f"{deal}{name}").read_bytes(), export_of(deal)
    scenario = read_token(content.decode().strip()) if name == "link.txt" else read_file(content)
    assert scenario.as_stated() == export["scenario"]
    assert scenario.sent.training_gpus == export["answers"]["training"]["gpus"]


@pytest.mark.parametrize("deal", ["", "priced_"])
def test_its_keys_are_still_given(deal):
    export = export_of(deal)
    today = nodehour.size(export["scenario"]).to_dict()
    assert export.keys() <= today.keys()
    assert export["lines"].keys() <= today["lines"].keys()
    assert export["bom"][0].keys() <= today["bom"][0].keys()
