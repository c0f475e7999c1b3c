"""The Training page's checks, and the Cluster page."""

import pytest

import nodehour
from tests.training.scenarios import LLAMA_70B
from tests.ui.driving import (
    expand,
    figures,
    load_published,
    open_page,
    run,
    stated,
    text_of,
    type_in,
    widget,
)

TOPICS = {
    "training": ("Memory and FLOPs", "Predicted speed"),
    "cluster": ("Layouts", "Racks and power", "Pipeline laboratory", "Traffic", "Failures"),
}
SECTIONS = {
    "training": ("Method, memory and speed",),
    "cluster": ("Parallelism, batch and memory", "Network and racks", "Failures"),
}


def topic(app, page, title):
    app.session_state[f"{page} topic"] = title
    return run(app)


@pytest.mark.parametrize("page", TOPICS)
@pytest.mark.parametrize(
    ("training", "says"),
    [
        ({"model": "Qwen/Qwen3-30B-A3B", "tokens": 1e12, "gpus": 64}, "64 H100 SXM GPUs"),
        ({"model": LLAMA_70B, "tokens": 1e8, "gpus": 1, "method": "qlora"}, "1 H100 SXM GPU "),
        ({"model": LLAMA_70B, "tokens": 1e9, "gpus": 8}, "cannot hold"),
        ({"model": LLAMA_70B, "tokens": 1e9, "gpus": 64, "layout": {"tp": 7}}, "nearest valid layout"),
        ({"model": LLAMA_70B, "method": "lora"}, "How many tokens"),
        ({"model": LLAMA_70B, "chip": "dgx-spark"}, "BF16 peak"),
    ],
)
def test_every_panel_opens_whatever_the_answer(page, training, says):
    app = open_page(page, {"version": 1, "training": training})
    for section in SECTIONS[page]:
        expand(app, section)
    for title in TOPICS[page]:
        assert says in text_of(topic(app, page, title))


def test_one_click_adopts_the_prediction_and_leaves_nothing_more_to_adopt():
    run_405b = {"parameters": 405e9, "tokens": 700e9, "weeks": 6}
    app = open_page("training", {"version": 1, "training": run_405b | {"utilisation": 0.5}})
    before = figures(app)["GPUs"]
    run(widget(app.button, "Adopt the predicted speed").click())
    assert stated(app)["training"] == run_405b | {"utilisation": 0.5, "speed": "predicted"}
    assert figures(app)["GPUs"] != before
    assert not [button for button in app.button if button.label.startswith("Adopt")]
    run(widget(app.button, "Undo").click())
    assert figures(app)["GPUs"] == before


@pytest.mark.parametrize("page", ["training", "deal"])
def test_the_utilisation_slider_rests_on_the_figure_that_sizes_the_run(page):
    experts = {"model": "Qwen/Qwen3-30B-A3B", "tokens": 4e11, "sequence_length": 8_192, "weeks": 12}
    predicted = nodehour.size({"training": experts}).lines["training_speed.utilisation"].value
    app = open_page(page, {"version": 1, "training": experts})
    assert float(widget(app.select_slider, "Chip utilisation").value.rstrip("%")) == pytest.approx(
        100 * predicted, abs=0.5
    )
    assert "predicted speed" in text_of(app) and "utilisation" not in stated(app)["training"]


def test_a_preset_loads_stands_beside_its_figures_and_can_be_undone():
    mine = {"version": 1, "training": {"parameters": 7e9, "tokens": 1e11}}
    app = open_page("cluster", mine)
    load_published(app, "Llama 3 405B on 16,384 GPUs")
    assert "128 copies" in text_of(app)
    assert "400 TFLOPS" in text_of(app)
    run(widget(app.button, "Undo").click())
    assert stated(app) == mine


def test_a_layout_typed_on_the_cluster_page_joins_the_deal():
    app = type_in(expand(open_page("cluster"), "Parallelism, batch and memory"), "Tensor, TP", "4")
    assert stated(app)["training"]["layout"] == {"tp": 4}
    assert "TP 4 ×" in text_of(app)


def test_the_ring_calculator_gives_the_worked_example():
    shown = figures(topic(open_page("cluster"), "cluster", "Traffic"))
    assert [shown[label] for label in ("Each GPU sends", "Steps", "On the network", "On NVLink 4")] == [
        "19.8 GB",
        "254",
        "0.4 s",
        "0.044 s",
    ]


def test_the_pipeline_laboratory_follows_its_sliders_and_leaves_the_deal_alone():
    app = topic(open_page("cluster"), "cluster", "Pipeline laboratory")
    widget(app.slider, "Stages").set_value(16)
    widget(app.slider, "Micro-batches").set_value(64)
    assert "Idle 19.0%" in text_of(topic(app, "cluster", "Pipeline laboratory"))
    assert "training" not in stated(app)


STAGES = [
    {"model": LLAMA_70B, "tokens": 1e10, "weeks": 6},
    {"name": "RL", "objective": "grpo", "rl": {"steps": 100}},
]


@pytest.mark.parametrize(("page", "training"), [("training", None), ("training", STAGES), ("cluster", None)])
def test_about_six_inputs_are_in_view(page, training):
    left = open_page(page, training and {"training": training}).columns[0]
    boxes = [each for each in left.text_input if not each.label.endswith(", typed")]
    assert len([*boxes, *left.select_slider, *left.selectbox, *left.segmented_control, *left.date_input]) == 6
