"""An input is never lost, left in force out of sight, or shown as something that it is not."""

from dataclasses import replace

import pytest

from nodehour import size
from nodehour.scenario.stored import write_token
from nodehour.text import units
from nodehour.ui.kit.findings import state_and_findings
from tests.ui.driving import (
    expand,
    figures,
    load_published,
    open_page,
    plan_by,
    run,
    stated,
    text_of,
    train_by,
    type_in,
    widget,
)
from tests.ui.test_pages import TRAINING, choose, click

SERVING = {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 500}


def select(app, label, option):
    return run(widget(app.selectbox, label).select(option))


def test_a_typed_peak_stays_with_its_chip():
    app = select(open_page("training", {"training": TRAINING | {"bf16_tflops": 900}}), "Chip", "b200")
    assert figures(app)["GPUs"] == "16"
    assert stated(select(app, "Chip", "h100-sxm"))["training"]["bf16_tflops"] == 900


def test_a_fixed_count_or_layout_is_in_view_and_can_be_released():
    app = open_page("training", {"training": TRAINING | {"gpus": 64, "layout": {"tp": 8}}})
    assert "Fixed by you: GPUs 64; Tensor, TP 8." in text_of(app)
    assert figures(click(app, "Release"))["GPUs"] == "24"
    assert figures(click(app, "Undo"))["GPUs"] == "64"


def test_values_set_aside_survive_a_reload():
    app = choose(open_page("serving", {"serving": SERVING}), "Size by", "Throughput")
    reloaded = open_page("serving", **dict(app.query_params))
    assert stated(choose(reloaded, "Size by", "Users at once"))["serving"]["users"] == 500


@pytest.mark.parametrize("aside", ["x", write_token([1]), write_token({"training.config": 5, "training.deadline": []})])
def test_damaged_values_set_aside_leave_the_deal_alone(aside):
    app = open_page("training", deal=write_token({"training": TRAINING}), aside=aside)
    if "Your own model" in widget(app.selectbox, "Model").options:
        select(app, "Model", "config")
    assert stated(plan_by(app, "Deadline"))["training"]["parameters"] == 13e9


def test_owned_gpus_say_that_the_users_are_set_aside():
    app = choose(open_page("serving", {"serving": SERVING}), "Size by", "GPUs owned")
    assert "500 set aside" in widget(app.text_input, "Users at once").placeholder


def test_the_users_own_run_outlasts_published_ones():
    app = open_page("cluster", {"training": TRAINING | {"weeks": 9}})
    for name in ("GPT-3 175B", "Llama 3 405B on 8,192 GPUs", "Back to your own run"):
        load_published(app, name)
    assert stated(app)["training"] == TRAINING | {"weeks": 9}


def test_a_preset_over_typed_lengths_can_be_undone():
    app = choose(open_page("serving", {"serving": SERVING | {"prompt_tokens": 7777}}), "Use case", "rag")
    assert stated(click(app, "Undo"))["serving"]["prompt_tokens"] == 7777


def test_a_refused_entry_whose_box_has_gone_can_be_discarded():
    app = type_in(expand(train_by(open_page("training"), "lora"), "More assumptions"), "LoRA fraction", "abc")
    assert "Not accepted" in text_of(train_by(app, "full"))
    assert "Not accepted" not in text_of(click(app, "Discard"))


def test_the_host_page_reports_a_refused_workload_entry():
    assert "Not accepted: Users at once" in text_of(type_in(expand(open_page("host"), "The workload"), "Users", "lots"))


def test_undo_keeps_the_link_as_it_was_sent():
    sent = {"release": "0.1.0", "catalogue_date": "2026-12-25", "training_gpus": 24}
    app = type_in(open_page("training", sent=write_token({"training": TRAINING, "sent": sent})), "Weeks allowed", "2")
    assert "Sent: 24 GPUs; now: 64." in text_of(click(click(app, "Back to as sent"), "Undo"))


def test_an_example_that_the_host_brought_in_is_pointed_out():
    draft = stated(type_in(open_page("host"), "Power per rack", "20")) | {"training": TRAINING}
    app = click(open_page("host", draft), "Remove it")
    assert (set(stated(app)), stated(app)["host"]["rack_kw"]) == ({"version", "training", "host"}, 20)


def test_a_slider_with_no_value_says_so():
    assert widget(type_in(open_page("training"), "Weeks allowed", "").select_slider, "Weeks allowed").value == "none"


@pytest.mark.parametrize(
    ("text", "unit", "number"),
    [
        ("2 TB", "GB", 2000),
        ("512GB", "GB", 512),
        ("1,500", "", 1500),
        ("6 weeks", "weeks", 6),
        ("300B tokens", "tokens", 3e11),
    ],
)
def test_a_box_takes_its_own_unit(text, unit, number):
    assert units.read_quantity(units.without_unit(text, unit)) == number


def test_the_own_run_that_comes_back_is_the_latest():
    app = load_published(open_page("cluster", {"training": TRAINING}), "GPT-3 175B")
    type_in(click(app, "Undo"), "Weeks allowed", "9")
    for name in ("GPT-3 175B", "Back to your own run"):
        load_published(app, name)
    assert stated(app)["training"] == TRAINING | {"weeks": 9}
    assert widget(app.text_input, "Training tokens").value == "300B"  # what the count rests on is in view


def test_nothing_is_said_to_stand_in_the_way_only_with_no_findings():
    sheet = size({"training": TRAINING | {"tokens": 1e6}}).sheets["training"]
    remarks = tuple(each for each in sheet.findings if each.state == "feasible")
    for findings, is_said in ((remarks, False), ((), True)):
        assert ("Nothing stands" in state_and_findings(replace(sheet, findings=findings, comparisons=()))) == is_said


def test_a_long_run_of_comparisons_is_listed_and_none_is_lost():
    sheet = size({"training": TRAINING}).sheets["training"]
    for count, listed in ((3, 0), (5, 4)):
        said = tuple(f"Point {number}." for number in range(count))
        markup = state_and_findings(replace(sheet, findings=(), comparisons=said))
        assert markup.count("<li>") == listed and all(each in markup for each in said)
