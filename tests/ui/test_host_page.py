"""The Host page, and what the deal does with hosts and uploads."""

import pytest
from streamlit.testing.v1 import AppTest

import nodehour
from nodehour.draft.bom_edits import edit_rows
from nodehour.draft.editing import Draft
from nodehour.scenario.stored import read_token, write_token
from tests.catalog.reseller import DEAL, FILES, folder_of
from tests.host.deals import SMALL, cluster, row_of
from tests.ui.driving import expand, figures, open_page, run, stated, text_of, type_in, widget

TRAINING = cluster(3)["training"]


def deal_of(scenario):
    draft = Draft()
    draft.open(nodehour.Scenario(**scenario))
    return draft


def test_a_deal_with_only_training_takes_no_serving_example():
    app = open_page("host", {"training": TRAINING})
    assert figures(app)["Machines"] == "3"
    assert stated(type_in(app, "Power a rack", "12")).keys() == {"version", "training", "host"}


def test_each_workload_keeps_its_own_machines_as_the_other_comes_and_goes():
    draft = deal_of(cluster(3, server="dgx-h100", pue=1.2))
    draft.change({"serving.users": 50})
    draft.change({"host.server": "dgx-h200"})
    assert draft.stated["host"] == {"server": "dgx-h200", "training": {"server": "dgx-h100"}, "pue": 1.2}
    draft.remove("serving")
    assert [row.item for row in draft.whole().bom.rows if row.kind == "server"] == ["dgx-h100"]
    draft.remove("training")
    assert "host" not in draft.stated


@pytest.mark.parametrize("workload", ["serving", "training"])
def test_every_tab_and_section_opens(workload):
    app = open_page("host", {**cluster(40, software=["odf", "vcenter-small"]), "serving": SMALL})
    run(widget(app.segmented_control, "Machines for").set_value(workload))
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


def test_edited_cells_survive_resizing_and_a_link():
    draft = deal_of({"serving": SMALL, "host": {"server": "sr675-v3", "extra_rows": [{"description": "Rails"}]}})
    gpu, own = (row_of(draft.whole(), kind) for kind in ("gpu", "own"))
    edit_rows(draft, draft.stated["host"], [(gpu, "unit_price", 100), (gpu, "discount", 10), (own, "unit_price", 5)])
    draft.change({"serving.replicas": 30})
    assert nodehour.size(read_token(write_token(draft.stated))).bom.total == 30 * 90 + 5
    edit_rows(
        draft, draft.stated["host"], [(gpu, "unit_price", None), (gpu, "discount", None), (own, "description", "")]
    )
    assert draft.stated["host"] == {"server": "sr675-v3"}


def test_uploads_stay_in_their_own_deal_and_win_over_rows_that_it_carried():
    mine = Draft()
    mine.add_uploads(FILES)
    mine.open(nodehour.Scenario(**DEAL))
    assert "z9" not in Draft().catalog.chips
    reloaded = deal_of(mine.portable())
    assert reloaded.whole().bom == mine.whole().bom
    reloaded.add_uploads({**FILES, "prices.csv": b"item,unit_price\nzcard,1\n"})
    assert row_of(reloaded.whole(), "gpu").total == 1
    with pytest.raises(nodehour.InputError):
        mine.add_uploads({"prices.csv": b"item,unit_price\nzcard,1\nnothing,2"})
    assert row_of(mine.whole(), "gpu").total == 9_000
    mine.forget_uploads()
    assert ("z1" in mine.catalog.chips, mine.whole().bom.total) == (False, None)


def test_a_link_carries_a_start_up_folders_rows_and_prices_only_if_ticked(tmp_path, monkeypatch):
    monkeypatch.setenv("NODEHOUR_CATALOG", str(folder_of(tmp_path)))
    extra = {"extra_rows": [{"description": "Rails", "unit_price": 50}], "discount": 0.5}
    app = open_page("host", {**DEAL, "customer": "Acme", "proposal": {"reference": "Acme-1"}, "host": extra})

    def sent():
        app.session_state["menu/Copy link"] = True
        return read_token(run(app).code[0].value.partition("sent=")[2])

    assert "Acme" not in sent().model_dump_json()
    bom = nodehour.size(sent()).bom
    assert (bom.rows[0].code, bom.rows[-1].description, bom.total) == ("ZB-4", "Rails", None)
    assert not any(row.discount for row in bom.rows)
    widget(app.checkbox, "Include prices").check()
    assert nodehour.size(sent()).bom.total == 18_000 + 4_500 + 25


def test_a_bad_start_up_folder_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("NODEHOUR_CATALOG", str(folder_of(tmp_path, **{"prices.csv": b"item,unit_price\nbox,x"})))
    app = run(AppTest.from_file("entry.py", default_timeout=60))
    assert "prices.csv, row 2, column unit_price" in text_of(app)
