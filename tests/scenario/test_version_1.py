"""Files as release 0.1.0 wrote them. They are never regenerated: every later release must open them whole."""

import json
from pathlib import Path

import pytest

import nodehour
from nodehour.scenario.stored import read_file, read_token

STORED = Path(__file__).parent / "version_1"
EXPORT = json.loads((STORED / "export.json").read_bytes())


@pytest.mark.parametrize("name", ["scenario.json", "export.json", "link.txt"])
def test_it_opens_whole(name):
    content = (STORED / name).read_bytes()
    scenario = read_token(content.decode().strip()) if name == "link.txt" else read_file(content)
    assert scenario.as_stated() == EXPORT["scenario"]
    assert scenario.sent.training_gpus == EXPORT["answers"]["training"]["gpus"]


def test_its_keys_are_still_given():
    today = nodehour.size(EXPORT["scenario"]).to_dict()
    assert EXPORT.keys() <= today.keys()
    assert EXPORT["lines"].keys() <= today["lines"].keys()
    assert EXPORT["bom"][0].keys() <= today["bom"][0].keys()
