"""The Apply button beside a finding."""

import re

import pytest

import nodehour
from nodehour.workload import WorkloadId
from tests.host.deals import SERVING, SMALL
from tests.ui.driving import expand, open_page, run, stated, text_of, type_in, widget

SHORT_OF_RAM = {"version": 1, "serving": SERVING, "host": {"ram_gb": 128}}
RATE = {"rates": [{"chip": "h100-sxm", "per_gpu_hour": 2, "term": "1y"}]}


def button_beside(app, sentence):
    """Streamlit's own button, to which the page hands a click on the one that stands after this sentence."""
    page = " ".join(each.value for each in app.html)
    (name,) = re.findall(rf'{re.escape(sentence)}</strong> <button type="button" data-fix="(\w+)"', page)
    return app.button(f"apply-{name}")


def apply(app, sentence):
    return run(button_beside(app, sentence).click())


@pytest.mark.parametrize("page", ["host", "deal"])
def test_a_fix_is_applied_and_undone(page):
    app = apply(open_page(page, SHORT_OF_RAM), "Fit at least 191 GB of RAM.")
    assert stated(app) == SHORT_OF_RAM | {"host": {"ram_gb": 191}}
    assert "Applied: Fit at least 191 GB of RAM." in text_of(app)
    assert "Insufficient" not in text_of(app)
    assert stated(run(widget(app.button, "Undo").click())) == SHORT_OF_RAM
    assert "Insufficient" in text_of(app)


def test_a_fix_on_one_page_mends_the_host_that_the_page_does_not_show():
    app = open_page("serving", SHORT_OF_RAM | {"pricing": RATE})
    apply(app, "Take a term of 1y. Host: Fit at least 191 GB of RAM.")
    assert (stated(app)["serving"]["term"], stated(app)["host"]) == ("1y", {"ram_gb": 191})
    assert "insufficient" not in nodehour.size(stated(app)).states.values()


def test_a_fix_changes_the_workload_in_view_and_no_other():
    scenario = {"serving": [SMALL, {**SERVING, "name": "Code"}], "pricing": RATE}
    app = open_page("serving", scenario)
    app.session_state.draft.view(WorkloadId("serving", "Code"))
    apply(run(app), "Take a term of 1y.")
    assert [each.get("term") for each in stated(app)["serving"]] == [None, "1y"]
    assert app.session_state.draft.in_view.name == "Code"


def test_a_fix_takes_an_example_into_the_deal_and_undo_takes_it_out():
    scenario = {"version": 1, "pricing": {"rates": [{"chip": "h200", "per_gpu_hour": 2, "term": "1y"}]}}
    app = apply(open_page("serving", scenario), "Take a term of 1y.")
    assert stated(app)["serving"].items() >= {"term": "1y", "chip": "h200"}.items()
    assert stated(run(widget(app.button, "Undo").click())) == scenario


def test_a_fix_that_an_edit_outdates_in_the_same_rerun_is_not_applied():
    app = open_page("host", SHORT_OF_RAM)
    button_beside(app, "Fit at least 191 GB of RAM.").click()
    app.session_state.draft.change({"host.software_ram_gb": 100})
    assert stated(run(app))["host"] == {"ram_gb": 128, "software_ram_gb": 100}
    assert stated(apply(app, "Fit at least 291 GB of RAM."))["host"]["ram_gb"] == 291


def test_a_fix_clears_a_bad_entry_in_the_box_that_it_sets_and_keeps_the_others():
    app = type_in(open_page("host", SHORT_OF_RAM), "RAM fitted", "lots")
    type_in(expand(app, "Sites, racks and spares"), "PUE", "low")
    app.session_state.draft.put_aside({"serving.staff": 500})
    draft = apply(app, "Fit at least 191 GB of RAM.").session_state.draft
    assert (list(draft.rejected), draft.set_aside) == (["host.pue"], {"serving.staff": 500})
    assert widget(app.text_input, "RAM fitted").value.startswith("191")


def test_a_fix_for_two_findings_is_offered_once():
    app = open_page("deal", SHORT_OF_RAM | {"host": {"ram_gb": 128, "cores": 16}})
    assert text_of(app).count("Fit at least 20 cores.") == 1
    assert "The fix above mends this too." in text_of(app)
    apply(app, "Fit at least 191 GB of RAM. Fit at least 20 cores.")
    assert stated(app)["host"] == {"ram_gb": 191, "cores": 20}
