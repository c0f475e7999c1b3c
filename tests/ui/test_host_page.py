"""The Host page, and what the deal does with hosts and uploads."""

import pytest
from streamlit.testing.v1 import AppTest

import nodehour
from nodehour.scenario.stored import read_token
from tests.catalog.reseller import DEAL, folder_of
from tests.host.deals import SMALL, cluster
from tests.ui.driving import choose, expand, figures, open_page, run, stated, text_of, type_in, widget

TRAINING = cluster(3)["training"]


def test_a_deal_with_only_training_takes_no_serving_example():
    app = open_page("host", {"training": TRAINING})
    assert figures(app)["Machines"] == "3"
    assert stated(type_in(app, "Power per rack", "12")).keys() == {"version", "training", "host"}


@pytest.mark.parametrize("workload", ["serving", "training"])
def test_every_tab_and_section_opens(workload):
    app = open_page("host", {**cluster(40, software=["odf", "vcenter-small"]), "serving": SMALL})
    run(widget(app.selectbox, "Machines for").set_value(workload.capitalize()))
    for label in [each.label for each in app.expander]:
        expand(app, label)
    for tab, text in (
        ("Servers", "best suited first"),
        ("Software", "Needed by"),
        ("Bill of materials", "not verified"),
        ("Racks", "Power with cooling"),
    ):
        app.session_state["host panel"] = tab
        assert text in text_of(run(app))


def test_sites_appear_when_asked_for_and_every_tab_opens():
    app = expand(open_page("host", {**cluster(2), "serving": SMALL}), "Sites, racks and spares")
    assert not any(each.label.startswith("Site's name") for each in app.text_input)
    type_in(choose(app, "Sites", 2), "Site's name", "*York*")
    choose(app, "Training and batch run at", "Site B")
    losses = "Lose *York*: training and serving continue. Lose Site B: serving continues, training pauses."
    assert losses in " ".join(text_of(app).split())
    for tab, text in (
        ("Budgets", "Training at Site B"),
        ("Bill of materials", "*York*: Serving"),
        ("Racks", "Power at"),
    ):
        app.session_state["host panel"] = tab
        assert text in text_of(run(app))


def test_a_link_carries_a_start_up_folders_rows_and_prices_only_if_ticked(tmp_path, monkeypatch):
    monkeypatch.setenv("NODEHOUR_CATALOG", str(folder_of(tmp_path)))
    extra = {"extra_rows": [{"description": "Rails", "unit_price": 50}], "discount": 0.5}
    app = open_page("host", {**DEAL, "customer": "Acme", "proposal": {"reference": "Acme-1"}, "host": extra})

    def sent():
        app.session_state["menu/Share"] = True
        return read_token(run(app).code[0].value.partition("sent=")[2])

    assert "Acme" not in sent().model_dump_json()
    bom = nodehour.size(sent()).bom
    assert (bom.rows[0].code, bom.rows[-1].description, bom.total) == ("ZB-4", "Added item", None)
    assert not any(row.discount for row in bom.rows)
    widget(app.checkbox, "Include prices").check()
    assert nodehour.size(sent()).bom.total == 18_000 + 4_500 + 25


def test_a_bad_start_up_folder_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("NODEHOUR_CATALOG", str(folder_of(tmp_path, **{"prices.csv": b"item,unit_price\nbox,x"})))
    app = run(AppTest.from_file("entry.py", default_timeout=60))
    assert "prices.csv, row 2, column unit_price" in text_of(app)


def test_ram_reads_as_it_is_sold():
    app = open_page("host", {"serving": {"parameters": 8e9, "chip": "h200"}, "host": {"server": "dgx-h200"}})
    assert widget(app.select_slider, "RAM fitted per machine").value == "2 TB"
    bars = app.session_state.draft.summary("host").sheets["host"].tables["budgets"]()
    assert [bar["text"] for bar in bars if (bar["budget"], bar["kind"]) == ("RAM", "fitted")] == ["2 TB"]
