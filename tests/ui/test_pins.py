"""The pin button and the panel that compares pins."""

import random
from urllib.parse import parse_qs, urlsplit

from streamlit.testing.v1 import AppTest

from nodehour.catalog import builtin_catalog
from nodehour.catalog.paths import ROOT
from nodehour.draft import pins as pins_module
from nodehour.draft.editing import Draft
from nodehour.draft.pins import Pins
from nodehour.scenario import read_scenario
from nodehour.scenario.stored import write_token
from tests.ui.driving import open_page, run, stated, text_of, type_in, widget

CATALOG = builtin_catalog()
TRAINING = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}


def pinned(*weeks):
    pins = Pins(Draft())
    for each in weeks:
        pins.add(read_scenario({"training": TRAINING | {"weeks": each}}), CATALOG)
    return pins


def names(pins):
    return [pin.name for pin in pins.all]


def open_panel(**address):
    app = AppTest.from_file(ROOT / "tests/ui/compare_entry.py", default_timeout=60)
    app.query_params.update(address)
    return run(app)


def press(app, label):
    return run(next(button for button in app.button if button.label == label).click())


def test_an_example_is_pinned_without_entering_the_deal():
    app = press(open_panel(), "Pin")
    assert names(app.session_state.pins) == ["24 H100 SXM"]
    assert stated(app) == {"version": 1}
    assert len(press(app, "Pinned, 1 of 6").session_state.pins.all) == 1


def test_an_edit_that_comes_with_the_click_is_in_the_pin():
    app = open_panel()
    widget(app.text_input, "Training tokens").set_value("600B")
    assert names(press(app, "Pin").session_state.pins) == ["40 H100 SXM"]


def test_pins_are_compared_renamed_opened_and_kept(monkeypatch):
    app = press(open_panel(), "Pin")
    assert names(open_panel(**app.query_params).session_state.pins) == ["24 H100 SXM"]

    with monkeypatch.context() as patch:
        patch.setattr(pins_module, "size", None)  # a pin is never sized again
        app = type_in(type_in(app, "Training tokens", "600B"), "Name of pin 1", "<b>$5</b>")
    assert "Training tokens 600B tokens ◆ 300B tokens" in " ".join(text_of(app).split())
    assert "<b>$5</b>" in text_of(app)

    assert stated(press(app, "Open"))["training"]["tokens"] == 300e9
    app.session_state.draft.undo()
    assert stated(app)["training"]["tokens"] == 600e9

    assert "kept" not in press(app, "Remove").query_params
    elsewhere = press(open_page("serving", **press(app, "Undo").query_params), "Include in the deal")
    elsewhere.session_state.draft.start_again()
    assert names(open_panel(**run(elsewhere).query_params).session_state.pins) == ["<b>$5</b>"]


def test_a_copied_link_leaves_the_pins_out():
    app = open_page("training", pins=write_token(pinned(2).stored()))
    app.session_state["menu/Share"] = True
    assert parse_qs(urlsplit(run(app).code[0].value).query).keys() == {"sent"}
    assert len(app.session_state.pins.all) == 1


def test_pins_too_large_for_an_address_survive_a_reload():
    app = type_in(press(open_panel(), "Pin"), "Training tokens", "1T")
    noise = random.Random(0)
    terms = [{"name": noise.randbytes(100).hex(), "hours": 1} for _ in range(50)]
    parts = [{"id": f"p{n}", "name": noise.randbytes(100).hex(), "kind": "gpu", "chip": "h200"} for n in range(200)]
    large = {"training": TRAINING, "custom_terms": terms, "custom_parts": parts}
    app.session_state.pins.add(read_scenario(large), CATALOG)
    reloaded = open_panel(**run(app).query_params)
    assert names(reloaded.session_state.pins) == ["24 H100 SXM", "24 H100 SXM (2)"]
    assert stated(reloaded)["training"]["tokens"] == 1e12


def test_damaged_pins_are_reported_and_the_deal_still_opens():
    damaged = write_token(pinned(6).stored())[:-9]
    app = open_panel(pins=damaged, deal=write_token({"training": TRAINING}))
    assert "The pins in the address could not be opened: it is damaged" in text_of(app)
    assert stated(app)["training"] == TRAINING
    assert app.query_params.keys() == {"deal"}
