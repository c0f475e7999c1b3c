"""Pins, and the file that holds a set of them."""

import json

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.own_files import with_files
from nodehour.draft.editing import Draft
from nodehour.draft.pins import Pins
from nodehour.export.json_summary import scenario_json, summary_json
from nodehour.scenario import read_scenario
from nodehour.scenario.pinned import read_pin_set
from nodehour.scenario.stored import MAX_FILE_BYTES

CATALOG = builtin_catalog()
TRAINING = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
GOOD = {"name": "Good", "scenario": {"training": TRAINING}}


def pinned(*weeks, draft=None):
    pins = Pins(draft or Draft())
    for each in weeks:
        pins.add(read_scenario({"training": TRAINING | {"weeks": each}}), CATALOG)
    return pins


def names(pins):
    return [pin.name for pin in pins.all]


def test_names_stay_apart_and_a_deal_is_pinned_once():
    pins = pinned(6, 5, 6)
    assert names(pins) == ["24 H100 SXM", "24 H100 SXM (2)"]
    for pin in pins.all:
        pins.rename(pin.id, "x" * 200)
    assert names(pins) == ["x" * 200, "x" * 196 + " (2)"]
    pins.rename(pins.all[1].id, " ")
    assert names(pins)[1] == "24 H100 SXM"


def test_a_seventh_pin_is_refused():
    pins = pinned(*range(1, 7))
    with pytest.raises(nodehour.InputError, match="6 already"):
        pins.add(read_scenario({"training": TRAINING | {"weeks": 7}}), CATALOG)
    assert len(pins.all) == 6


def test_removals_and_an_opened_set_are_undone_in_turn():
    pins = pinned(2, 4, 6, draft=(draft := Draft()))
    before = pins.all
    pins.remove(before[1].id)
    pins.remove(before[0].id)
    pins.open_file(json.dumps({"pins": [GOOD]}).encode(), CATALOG)
    assert names(pins) == ["Good"]
    for expected in (before[2:], before[::2], before):
        draft.undo()
        assert pins.all == expected


def test_a_saved_set_opens_away_from_the_uploads_that_it_was_made_with():
    uploaded = with_files(CATALOG, {"chips.csv": b"id,name,memory_gb,bandwidth_tb_s,bf16_tflops\nz9,Z9,96,4,900\n"})
    pins, reopened = pinned(6), Pins(Draft())
    pins.add(read_scenario({"training": TRAINING | {"chip": "z9"}}), uploaded)
    pins.rename(pins.all[0].id, "Zoë's")
    reopened.open_file(pins.file(), CATALOG)
    assert names(reopened) == names(pins)
    for before, after in zip(pins.all, reopened.all, strict=True):
        assert after.column.summary.sheets["training"].answer == before.column.summary.sheets["training"].answer
        assert after.saved and not after.since_saved


def test_reopening_says_what_changed_even_after_a_reload():
    content = json.loads(pinned(6).file())
    content["pins"][0]["scenario"]["sent"] |= {"training_gpus": 32, "release": "0.0.1"}
    pins, reloaded = Pins(Draft()), Pins(Draft())
    pins.open_file(json.dumps(content).encode(), CATALOG)
    reloaded.open_stored(pins.stored(), CATALOG)
    assert "took 32 GPUs when it was saved; now: 24. It was saved by Nodehour 0.0.1" in reloaded.all[0].since_saved
    assert json.loads(reloaded.file())["pins"][0]["scenario"]["sent"]["training_gpus"] == 24


@pytest.mark.parametrize("write", [scenario_json, summary_json])
def test_a_scenario_or_an_export_becomes_one_more_pin(write):
    pins = pinned(6)
    pins.open_file(write(nodehour.size({"training": TRAINING | {"gpus": 64}})), CATALOG)
    assert names(pins) == ["24 H100 SXM", "64 H100 SXM"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty file"),
        (b"{", "not JSON"),
        pytest.param(b" " * (MAX_FILE_BYTES + 1), "up to 5,000,000 bytes", id="too large"),
        ([], "accepted: an object"),
        ({}, "nothing to size"),
        ({"version": 2, "pins": [GOOD], "new": 1}, "Upgrade Nodehour"),
        ({"pins": []}, "1 to 6 pins"),
        ({"pins": [GOOD] * 7}, "got 7 pins"),
        ({"pins": [GOOD, 3]}, "pin 2: got 3"),
        ({"pins": [GOOD | {"nam": "x"}]}, "Did you mean name"),
        ({"pins": [GOOD | {"name": 3}]}, "pin 1.*not text"),
        ({"pins": [{"name": "Bare"}]}, "pin 1, 'Bare': scenario"),
        ({"pins": [GOOD, {"scenario": {"training": TRAINING | {"weeks": -1}}}]}, "pin 2: training.weeks"),
        ({"pins": [GOOD, {"name": "B", "scenario": {"training": TRAINING | {"chip": "q"}}}]}, "pin 2, 'B'.*known chip"),
    ],
)
def test_a_bad_file_is_named_and_loses_nothing(content, message):
    pins = pinned(6)
    before = pins.all
    with pytest.raises(nodehour.InputError, match=message):
        pins.open_file(content if isinstance(content, bytes) else json.dumps(content).encode(), CATALOG)
    assert pins.all == before


def test_a_sets_version_may_be_written_as_text_as_a_scenarios_may():
    assert read_pin_set({"version": "1", "pins": [GOOD]}) == read_pin_set({"version": 1, "pins": [GOOD]})
