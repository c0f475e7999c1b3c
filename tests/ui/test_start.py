"""From what the buyer wants to the deal that answers it."""

from datetime import date

import pytest

import nodehour
from nodehour.catalog import builtin_catalog
from nodehour.catalog.paths import ROOT
from nodehour.errors import InputError
from nodehour.explore.exploration import explore
from nodehour.imports.pasted_request import read_request
from nodehour.ui.kit.widgets import field_of
from nodehour.ui.start.goals import BUDGET_GOALS, GOALS, deal_for, open_questions
from tests.imports.test_pasted_request import READINGS, TODAY
from tests.ui.driving import open_page, run, stated, text_of, widget

LLAMA = "meta-llama/Llama-3.3-70B-Instruct"
CHAT = {"model": LLAMA, "preset": "chat"}
BUDGET = {"budget": ("EUR", 60_000), "rate": (None, "2.50"), "parameters": "13B", "weeks": 6}


def deal(goal, kept=None, **answers):
    return deal_for((GOALS | BUDGET_GOALS)[goal], answers, builtin_catalog(), kept or {})[0].as_stated()


def test_only_the_answers_are_stated():
    assert deal("serve", **CHAT, staff="2,000") == {"version": 1, "serving": CHAT | {"staff": 2_000}}


def test_the_headline_names_the_model_and_the_buyers_own_figure():
    assert (
        " serve Llama 3.3 70B to 2,000 staff"
        in nodehour.size(deal("serve", **CHAT, staff=2_000)).sheets["serving"].answer
    )
    tuned = nodehour.size(deal("train", model=LLAMA, method="lora", text_gb=40, weeks=2))
    assert tuned.sheets["training"].answer.startswith("For Llama 3.3 70B on 40 GB of text, ")


def test_a_budget_rents_whole_nodes_and_the_run_that_they_finish():
    stated = deal("Rent, to train", **BUDGET)
    # 32 GPUs × 720 hours × 2.50 is 57,600. For six weeks, 24 would cost 60,480, and 16 do less work.
    assert stated["training"]["gpus"] == 32 and stated["pricing"]["currency"] == "EUR"
    run = explore(stated).run
    assert run.term.hours == 720 and 0.9 * 720 < max(run.forecast.hours, run.wall_clock_hours) <= 720


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"budget": (None, 100)}, "the least that holds it costs"), ({"rate": ("USD", 2)}, "got EUR and USD")],
)
def test_a_budget_that_cannot_be_spent_says_why(changes, cause):
    with pytest.raises(InputError, match=cause):
        deal("Rent, to train", **BUDGET | changes)


def test_a_budget_buys_the_servers_that_serve_most_within_its_limits():
    stated = deal("Buy, to serve", budget=("USD", "750,000"), limit_kw="25", preset="chat")
    summary = nodehour.size(stated)
    assert "insufficient" not in summary.states.values() and stated["serving"]["model"] == LLAMA
    assert 0 < summary.lines["deal.spend"].value <= 750_000 and summary.lines["deal_owning.power_kw"].value <= 25
    assert deal("Buy, to train", budget=(None, 750_000), method="lora", parameters="70B")["training"]["gpus"] >= 8


def test_no_dollar_price_is_taken_for_a_budget_in_euros():
    scenario, remark = deal_for(GOALS["budget"], {"budget": ("EUR", 750_000), "preset": "chat"}, builtin_catalog(), {})
    assert not scenario.pricing.purchases and "Type a server's price" in remark


def test_a_budget_rents_a_year_of_serving():
    answers = {"rate": (None, 2), "chip": "h200", **CHAT}
    assert deal("Rent for a year, to serve", budget=(None, 8 * 2 * 8_760 + 1), **answers)["serving"]["gpus"] == 8
    with pytest.raises(InputError, match="that this model needs"):
        deal("Rent for a year, to serve", budget=(None, 1_000), **answers)


def test_nothing_is_filled_in_for_an_unanswered_question():
    with pytest.raises(InputError, match=r"Which model\? For how many\?"):
        deal("serve", preset="chat")
    left = open_questions(GOALS["train"], {"model": LLAMA, "method": "full", "tokens": 1e9, "deadline": date.today()})
    assert [each.names for each in left] == [("earliest_start",)]


def test_the_sellers_chip_stands_in_for_the_default_but_not_for_one_that_the_buyer_owns():
    kept = {"chips_sold": ["mi300x"]}
    assert deal("serve", kept, **CHAT, users=5)["serving"]["chip"] == "mi300x"
    assert deal("owned", kept, **CHAT, chip="h100-sxm", gpus=4)["serving"]["chip"] == "h100-sxm"


def test_all_that_a_request_can_say_is_an_input_of_some_goal():
    names = {each.name for text in READINGS for each in read_request(text, builtin_catalog(), TODAY)}
    for name in names - {"goal", "people"}:
        assert [field_of(goal.path(name)).label for goal in GOALS.values() if goal.takes(name)], name


def test_a_request_is_confirmed_piece_by_piece():
    app = open_page("start")
    app.text_area[0].set_value("70B chat for 500 users on H200, FP8, 3 epochs")
    run(widget(app.button, "Read it").click())
    assert "Not used for this goal: “3 epochs”" in text_of(app) and stated(app) == {"version": 1}
    assert "Still to answer: For how many?" in text_of(run(widget(app.button, "Show the answer").click()))
    widget(app.checkbox, "Weights").uncheck()
    run(widget(app.selectbox, "People").select_index(1))
    run(widget(app.button, "Show the answer").click())
    assert stated(app)["serving"] == {"parameters": 70e9, "chip": "h200", "preset": "chat", "users": 500}


@pytest.mark.parametrize("page", ["training", "serving", "host"])
def test_a_page_opens_with_few_inputs(page):
    app = open_page(page)
    boxes = [box for box in app.text_input if not box.label.endswith(", typed")]
    kinds = (boxes, app.selectbox, app.select_slider, app.segmented_control, app.multiselect, app.date_input)
    # Training's model, given by size, takes a list and a slider.
    assert sum(map(len, kinds)) <= (8 if page == "training" else 6)


def test_every_page_of_the_desk_has_the_same_toolbar():
    app = open_page("start")
    for page in ("start", "training", "serving", "host", "deal", "cluster", "evidence", "method"):
        run(app.switch_page(str(ROOT / f"pages/{page}.py")))
        assert [each.label for each in app.button if each.key in ("undo", "redo")] == ["Undo", "Redo"]
        assert [each.proto.popover.label for each in app.get("popover")][-3:] == ["Share", "Export", "Menu"]
        has_csv = "CSV" in [each.proto.label for each in app.get("download_button")]
        assert has_csv == (page not in ("start", "evidence", "method"))
