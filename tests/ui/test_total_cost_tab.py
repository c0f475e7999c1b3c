import pytest

from nodehour.ui.deal.total_cost import shares_in
from tests.ui.driving import figures, open_page, run, stated, text_of, type_in, widget
from tests.ui.test_examples import on_tab, press

STAFF = {"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "h200", "staff": 60_000, "preset": "rag"}


@pytest.mark.parametrize(
    "typed",
    ["25%, 60%, 100%", "25, 60, 100", "25,60,100", "0.25 0.6 1", "0,25; 0,6; 1", "25 %,60 %,100 %", "25, 60, 100%"],
)
def test_adoption_is_read_as_people_type_it(typed):
    assert shares_in(typed) == ["25%", "60%", "100%"]


def test_from_asking_to_a_total_and_back():
    def tab(app):
        return on_tab(app, "Total cost")

    app = tab(open_page("deal", {"serving": STAFF, "pricing": {"currency": "EUR"}}))
    app = tab(press(app, "Add up 5 years"))
    assert "the H200 machines have no price in EUR" in text_of(app)
    app = tab(type_in(app, "Exchange rate", "0.5"))
    app = tab(run(widget(app.button, "Use").click()))
    assert stated(app)["pricing"]["purchases"][0]["per_gpu"] == 17_368.61  # half of 277,897.75, for 8 GPUs
    app = tab(type_in(app, "Adoption by year", "25, 5000"))
    assert "got '5000%'" in text_of(app) and "Owning, in all" in figures(app)
    app = tab(type_in(app, "Adoption by year", "25, 100"))
    assert stated(app)["pricing"]["adoption"] == [0.25, 1] and "138,949" in text_of(app)
    app.session_state["section/An API's price per token"] = True
    app = tab(run(widget(tab(app).selectbox, "A public list price").set_value("OpenAI gpt-5.5")))
    assert stated(app)["pricing"]["api_per_million_out"] == 15 and "An API, in all" in text_of(app)
    assert {"years", "adoption"}.isdisjoint(stated(press(app, "Leave the total cost out"))["pricing"])
