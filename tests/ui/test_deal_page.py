from nodehour.scenario.stored import read_token
from nodehour.ui.buyers_questions import buyers_questions
from tests.explore.deals import CHAT, RUN, rate
from tests.ui.driving import expand, figures, open_page, run, stated, text_of, type_in, widget
from tests.ui.test_examples import go_to, on_tab, pick, press


def test_it_opens_on_the_example_which_a_price_takes_into_the_deal():
    app = open_page("deal")
    assert "28,800 GPU-h" in text_of(app) and stated(app) == {"version": 1}
    assert figures(type_in(app, "Price per GPU-hour", "USD 2.50"))["Training cost"] == "USD 60,480"
    assert stated(app)["training"] == RUN and stated(app)["pricing"] == {"rates": [rate("h100-sxm", 2.5)]}
    assert "The term costs USD 60,480" in text_of(go_to(app, "training"))


def test_a_bad_price_is_marked_and_the_last_good_one_stays():
    app = open_page("deal", {"training": RUN, "pricing": {"rates": [rate("h100", 2.5)]}})
    type_in(app, "Price per GPU-hour", "cheap")
    assert "got 'cheap'" in text_of(app) and figures(app)["Training cost"] == "USD 60,480"
    assert "pricing" not in stated(type_in(app, "Price per GPU-hour", ""))


def test_a_public_list_prices_the_other_chips_and_a_link_takes_only_one():
    app = open_page("deal", {"training": RUN})
    listed = widget(app.selectbox, "Or a public list price")
    press(run(listed.set_value(next(n for n, name in enumerate(listed.options) if "Lambda" in name))), "Use this list")
    assert len(stated(app)["pricing"]["rates"]) > 3 and "An on-demand price is applied to a reservation" in text_of(app)
    app.session_state["menu/Share"] = True
    assert "pricing" not in read_token(run(app).code[0].value.partition("sent=")[2]).as_stated()
    app.session_state["menu/Share"] = True
    run(widget(app.checkbox, "Include prices").check())
    (only,) = read_token(app.code[0].value.partition("sent=")[2]).pricing.rates
    assert (only.chip, only.per_gpu_hour) == ("h100-sxm", 4.59)


def test_an_option_is_adopted_for_the_workload_that_was_picked():
    app = open_page("deal", {"training": RUN, "serving": [CHAT, {**CHAT, "name": "*Code*"}]})
    press(pick(app, "Workload", "*Code*"), "Adopt the safest")
    first, second = stated(app)["serving"]
    assert first == CHAT and second["redundancy"] == "replica" and stated(app)["training"] == RUN


def test_the_currency_is_one_input_wherever_it_was_stated():
    both = {"serving": CHAT, "host": {"currency": "EUR"}, "pricing": {"currency": "EUR", "rates": [rate("h200", 3)]}}
    app = type_in(open_page("deal", both), "Currency", "gbp")
    assert "Serving rent per month" not in figures(app) and app.session_state.draft.whole().bom.currency == "GBP"
    assert figures(type_in(app, "Price per GPU-hour", "2"))["Serving rent per month"].startswith("GBP")
    assert "EUR 3.00 per GPU-hour" in text_of(type_in(app, "Currency", "EUR"))


def test_every_tab_draws_for_every_example_and_for_a_run_with_no_size():
    unsized = ({"training": {"parameters": 7e9, "method": "lora"}}, {"serving": {"parameters": 7e9}})
    for scenario in (*(each.scenario for each in buyers_questions()), *unsized):
        app = open_page("deal", scenario)
        for tab in ("Cost", "What if", "Ask next"):
            assert "An estimate is not a quote" in text_of(on_tab(app, tab))
        assert "Formula and working" in text_of(expand(app, "The working of every line"))


def test_adopting_frees_the_machines_that_were_fixed_for_the_old_count():
    app = press(
        open_page("deal", {"training": RUN, "host": {"server": "sr685a-v3", "machines": 3}}), "Adopt the cheapest"
    )
    assert stated(app)["host"] == {"server": "sr685a-v3"} and figures(app)["Nodes in all"] == "5"


def test_euros_are_never_counted_as_dollars():
    app = type_in(open_page("deal", {"training": RUN}), "Price per GPU-hour", "€2,50")
    assert "set the currency to EUR first" in text_of(app) and "Training cost" not in figures(app)
    assert figures(type_in(app, "Currency", "EUR"))["Training cost"] == "EUR 60,480"


def test_a_chip_with_no_price_can_be_adopted_from_the_list():
    app = open_page("deal", {"training": RUN})
    listed = widget(app.selectbox, "Any option")
    run(listed.set_value(next(place for place, name in enumerate(listed.options) if name.startswith("16 B200"))))
    assert stated(press(app, "Adopt the one picked"))["training"] == {**RUN, "chip": "b200", "gpus": 16, "term": "6w"}


def test_the_deal_carries_the_caveats_of_its_workloads():
    app = open_page("deal", {"serving": {**CHAT, "preset": "rag", "response": "instant"}})
    assert "before any quote is final" in text_of(app) and "May miss" not in text_of(app).partition("Fastest")[0]


def test_a_server_is_priced_in_place_and_adopted():
    deal = {"serving": {"parameters": 70e9, "preset": "chat", "chip": "l40s"}, "chips_sold": ["l40s"]}
    app = open_page("deal", deal | {"pricing": {"budget": 120_000}})

    def on_its_tab():
        app.session_state["deal topic"] = "What it buys"
        return run(app)

    assert "2 × ThinkSystem SR650a V4" in text_of(on_its_tab())
    widget(app.text_input, "Price of one server").set_value("40k")
    assert "3 × ThinkSystem SR650a V4" in text_of(on_its_tab())
    widget(app.button, "Adopt").click()
    assert stated(on_its_tab())["host"]["machines"] == 3 and widget(app.button, "In use").disabled
