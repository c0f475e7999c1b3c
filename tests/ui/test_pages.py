import json
from datetime import date

import pytest

from nodehour.scenario.engine import Engine
from nodehour.scenario.fields import field_spec
from nodehour.scenario.stored import read_token, write_token
from nodehour.sizing import chapters
from tests.ui.driving import (
    choose,
    expand,
    figures,
    open_page,
    plan_by,
    run,
    stated,
    text_of,
    train_by,
    type_in,
    widget,
)

TRAINING = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
SMALL_LLAMA = {
    "Layers": "32",
    "Hidden size": "4096",
    "Query heads": "32",
    "KV heads": "8",
    "Feed-forward": "14,336",
    "Vocabulary": "128256",
    "Context": "8192",
}


def click(app, label):
    return run(widget(app.button, label).click())


@pytest.mark.parametrize("page", ["training", "serving", "host"])
def test_a_page_opens_on_a_labelled_example_with_its_working(page):
    app = expand(open_page(page), "The working of every line")
    assert any("Example" in badge.value for badge in app.markdown)
    assert 0 < len(figures(app)) <= 4
    for line in app.session_state.draft.summary(page).sheets[page].results.values():
        assert line.working in text_of(app)
    assert "An estimate is not a quote" in text_of(app)
    assert not app.query_params


def test_the_method_page_shows_every_rule():
    app = open_page("method")
    for chapter in chapters():
        app.session_state["topic"] = chapter.title
        text = text_of(run(app))
        assert all(rule.formula in text for rule in chapter.rules)
    for topic, expected in (("Inputs", "training.utilisation"), ("Chips", "h100-sxm"), ("States", "Insufficient")):
        app.session_state["topic"] = topic
        assert expected in text_of(run(app))


def test_the_address_holds_only_what_was_stated():
    app = type_in(open_page("training"), "Training tokens", "1.5 trillion")
    assert read_token(app.query_params["deal"]).as_stated() == {"version": 1, "training": TRAINING | {"tokens": 1.5e12}}


def test_a_bad_entry_is_marked_where_it_stands():
    app = type_in(type_in(open_page("training"), "Weeks allowed", "2"), "Chip utilisation", "140")
    assert "Chip utilisation: got 140%; accepted: up to 100%, or more only in FP8 or FP4" in text_of(app)
    assert widget(app.text_input, "Chip utilisation").value == "140"
    assert figures(app)["GPUs"] == "64"


@pytest.mark.parametrize(
    "damage", [lambda token: token[:-5], lambda token: token[:9] + "é" + token[10:], lambda _: "x"]
)
def test_a_damaged_link_says_so(damage):
    assert "damaged" in text_of(open_page("training", sent=damage(write_token({"training": TRAINING}))))


def test_a_link_from_an_older_catalogue_shows_what_moved():
    sent = {"release": "0.0.9", "catalogue_date": "2026-01-05", "training_gpus": 16}
    text = text_of(open_page("training", sent=write_token({"training": TRAINING, "sent": sent})))
    assert "Sent: 16 GPUs; now: 24." in text
    assert "catalogue of 5 Jan 2026" in text


def test_a_copied_link_uses_the_public_address_and_names_the_customer_only_if_ticked(monkeypatch):
    monkeypatch.setenv("NODEHOUR_PUBLIC_URL", "https://desk.example/nodehour/")
    app = open_page("training", {"training": TRAINING, "customer": "Acme"})

    def copied():
        app.session_state["menu/Share"] = True
        address, _, token = run(app).code[0].value.partition("?sent=")
        assert address == "https://desk.example/nodehour/proposal"
        return read_token(token)

    assert copied().customer is None
    assert "only on this computer" not in text_of(app)
    widget(app.checkbox, "Include the customer").check()
    assert copied().customer == "Acme"


def test_changing_how_to_plan_loses_nothing():
    app = plan_by(open_page("training", {"training": TRAINING | {"weeks": 9}}), "Deadline")
    for label, day in (("Earliest", date(2027, 1, 4)), ("Latest", date(2027, 1, 15)), ("Deadline", date(2027, 2, 15))):
        run(widget(app.date_input, label).set_value(day))
    assert figures(app)["GPUs"] == "32"
    plan_by(app, "Fixed GPUs")
    assert stated(app)["training"]["gpus"] == 32
    assert stated(app)["training"]["deadline"] == "2027-02-15"  # fixed GPUs are checked against it
    plan_by(app, "Weeks")
    assert "deadline" not in stated(app)["training"]
    assert (stated(app)["training"]["weeks"], stated(app)["training"].get("gpus")) == (9, None)
    plan_by(app, "Deadline")
    assert stated(app)["training"]["deadline"] == "2027-02-15"


def test_a_fine_tune_with_no_tokens_leads_with_the_question():
    app = train_by(type_in(open_page("training"), "Training tokens", ""), "lora")
    assert not figures(app)
    assert "How many tokens will the fine-tune see?" in text_of(app)


def test_a_measurement_stays_with_the_chip_it_was_made_on():
    app = choose(open_page("serving", {"serving": {"parameters": 70e9, "chip": "h200"}}), "Size by", "Throughput")
    type_in(app, "Measured speed", "400")
    assert figures(app)["GPUs"] == "10"
    run(widget(app.selectbox, "Chip").select("b200"))
    kept = {"tokens_per_s": 400, "chip": "h200", "gpus": 2, "weights": "bf16", "prompt_tokens": 1_000}
    assert kept.items() <= stated(app)["serving"]["measured"].items()
    assert figures(app)["GPUs"] == "6 <small>to confirm</small>"


def test_every_engine_setting_can_be_edited():
    app, labels = expand(open_page("serving"), "Shape and engine"), []
    for topic in [tab.label for tab in app.tabs]:
        app.session_state["engine topic"] = topic
        expand(app, "Shape and engine")
        labels += [
            each.label for kind in (app.text_input, app.segmented_control, app.toggle, app.selectbox) for each in kind
        ]
    for name in Engine.model_fields:
        assert any(label.startswith(field_spec(Engine, name).label) for label in labels), name


def test_a_preset_sets_lengths_that_stay_not_stated():
    app = choose(
        type_in(expand(open_page("serving"), "Lengths, cache hits and request log"), "Prompt", "300"), "Use case", "rag"
    )
    line = app.session_state.draft.whole().lines["serving.prompt_tokens"]
    assert (line.value, line.basis) == (5000, "default")
    assert "retrieved passages" in text_of(app)


def test_a_typed_shape_becomes_the_model_and_survives_a_look_at_another():
    app = click(open_page("serving"), "Own")
    for label, text in SMALL_LLAMA.items():
        widget(app.text_input, label).set_value(text)
    click(app, "Use this shape")
    assert "8.03B parameters" in text_of(app)
    run(widget(app.selectbox, "Model").select("Qwen/Qwen3-0.6B"))
    run(widget(app.selectbox, "Model").select("config"))
    assert "8.03B parameters" in text_of(app)


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("hello", "not JSON"),
        ('{"name": "x"}', "model_type"),
        (json.dumps({"model_type": "llama"}), "missing"),
        ("[1]", "config"),
    ],
)
def test_a_pasted_config_that_is_wrong_names_the_cause(pasted, cause):
    app = click(open_page("training"), "Own")
    app.text_area[0].set_value(pasted)
    assert cause in text_of(click(app, "Use this config"))
    assert stated(app) == {"version": 1}


def test_an_own_term_can_be_requested():
    app = expand(open_page("training", {"training": TRAINING}), "Deadline, fixed GPUs and terms")
    widget(app.button, "Own term").click()
    expand(app, "Deadline, fixed GPUs and terms")
    widget(app.text_input, "Name").set_value("2y")
    widget(app.text_input, "Length").set_value("17,520")
    expand(click(app, "Add this term"), "Deadline, fixed GPUs and terms")
    widget(app.multiselect, "Requested terms").select("2y")
    assert "of a “2y” term" in text_of(expand(app, "Deadline, fixed GPUs and terms"))
