"""The buyer's units, from each page's example to an answer, and back without loss."""

from itertools import permutations

import pytest

from tests.ui.driving import (
    choose,
    expand,
    figures,
    open_page,
    plan_by,
    run,
    stated,
    text_of,
    type_in,
    widget,
)

TENDER = {"flops": 3.133e25, "flops_basis": "peak", "months": 10, "shortest_months": 8}


def work_as(app, kind):
    return choose(expand(app, "GB of text, or a tender's FLOPs"), "Work given as", kind)


def test_a_tender_from_the_example_and_back():
    app = plan_by(work_as(open_page("training"), "Tender's FLOPs"), "Months")
    for label, text in {"Tender's FLOPs": "3.133e25", "Months allowed": "10", "Shortest": "8"}.items():
        type_in(app, label, text)
    assert stated(choose(app, "FLOPs are counted", "peak"))["training"] == TENDER
    assert figures(app)["GPUs"] == "1,208"
    assert "In 8 months: 1,512 GPUs" in text_of(app)
    back = stated(plan_by(work_as(app, "Tokens"), "Weeks"))["training"]
    assert back == {"parameters": 13e9, "tokens": 300e9, "weeks": 6, "flops_basis": "peak"}
    assert stated(plan_by(work_as(app, "Tender's FLOPs"), "Months"))["training"] == TENDER


def test_a_tender_from_a_file_takes_a_model_and_gives_it_up():
    app = open_page("training", {"training": TENDER})
    assert "That trains a 70B model" in text_of(run(widget(app.selectbox, "Model").set_value("parameters")))
    assert stated(run(widget(app.selectbox, "Model").set_value("none")))["training"] == TENDER
    assert "parameters" in stated(work_as(app, "GB of text"))["training"]


@pytest.mark.parametrize("page", ["cluster", "host"])
def test_other_pages_show_a_tender(page):
    assert "1,208" in text_of(open_page(page, {"training": TENDER, "host": {}}))


def test_text_and_its_passes_come_and_go_together():
    app = work_as(open_page("training"), "GB of text")
    assert "= 20B tokens" in text_of(type_in(type_in(app, "Text", "40 GB"), "Passes", "2"))
    assert "By method: Full" in text_of(app)
    assert stated(work_as(app, "Tokens"))["training"]["tokens"] == 300e9
    assert "= 20B tokens" in text_of(work_as(app, "GB of text"))


def test_the_steps_from_staff_are_in_view_and_can_be_changed():
    app = type_in(choose(open_page("serving"), "Size by", "Staff"), "Staff, typed", "2000")
    assert "35% active × 10 requests per day × 15% in the busiest hour × 1.5 for bursts = 0.438 requests" in text_of(
        app
    )
    assert "light use takes" in text_of(app)
    assert "70% active × 30 requests per day" in text_of(
        choose(expand(app, "Light or heavy use, and these steps"), "Usage", "heavy")
    )
    assert "light use takes" not in text_of(app)
    choose(expand(app, "Light or heavy use, and these steps"), "Count staff", "light")
    assert "= 50 users at once" in text_of(type_in(expand(app, "Light or heavy use, and these steps"), "Waiting", "25"))


def test_any_change_of_what_sizes_it_loses_nothing():
    month = {"input_tokens_per_month": 30e9, "output_tokens_per_month": 3e9}
    app = open_page("serving", {"serving": {"parameters": 8e9, **month}})
    assert "6M requests per month; 9.13 per second at peak" in text_of(app)
    own = {"Tokens per month": month, "Staff": {"staff": 1_000}, "Throughput": {"target_tokens_per_s": 2_000}}
    own |= {"Tokens per day": {"input_tokens_per_day": 5e8, "output_tokens_per_day": 1e8}}
    own |= {"Requests per second": {"requests_per_s": 10}, "Users at once": {"users": 100}, "GPUs owned": {"gpus": 8}}
    for mode in [*own, *(mode for pair in permutations(list(own)[:3], 2) for mode in pair)]:
        assert stated(choose(app, "Size by", mode))["serving"] == {"parameters": 8e9, **own[mode]}
