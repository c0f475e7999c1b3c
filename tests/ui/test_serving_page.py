import json

import pytest

from nodehour import size
from tests.ui.driving import choose, expand, figures, open_page, run, stated, text_of, type_in, widget

SECTIONS = (
    "Targets and spares",
    "Your benchmark",
    "Commands for one replica",
    "The nearest measured runs",
)


@pytest.mark.parametrize("mode", ["Users at once", "Staff", "Tokens per day", "Throughput", "GPUs owned"])
def test_every_way_of_sizing_opens_with_its_sections_and_a_benchmark_command(mode):
    app = choose(open_page("serving"), "Size by", mode)
    for section in SECTIONS:
        app.session_state[f"section/{section}"] = True
    assert any(code.value.startswith("vllm bench serve") for code in run(app).code)


def test_instant_takes_more_gpus_and_every_speed_shows_its_range():
    app = open_page("serving", {"serving": {"model": "meta-llama/Llama-3.1-70B-Instruct", "users": 100}})
    before = int(figures(app)["GPUs"])
    shown = figures(choose(expand(app, "Targets and spares"), "Speed target", "instant"))
    assert int(shown.pop("GPUs, expected").split()[0]) > before
    assert len(shown) == 3 and all(" to " in figure for figure in shown.values())


def test_picking_a_speed_target_replaces_the_users_own():
    app = type_in(expand(open_page("serving"), "Targets and spares"), "Speed per user", "55")
    assert "at 55 tokens/s" in text_of(app)
    choose(expand(app, "Targets and spares"), "Speed target", "instant")
    assert "user_tokens_per_s" not in stated(app)["serving"]


def test_a_typed_measurement_keeps_the_load_on_screen():
    replica = {"model": "meta-llama/Llama-3.1-70B-Instruct", "users": 100, "replicas": 1, "engine": {"tp": 4}}
    app = open_page("serving", {"serving": replica | {"chip": "h200", "preset": "chat"}})
    type_in(expand(app, "Your benchmark"), "Measured speed", "2000")
    app.session_state["section/Your benchmark"] = True
    expand(app, "Its workload and latency")
    assert widget(app.text_input, "Users measured").value == "100"
    assert "measured" in figures(app)["Tokens/s per replica"]


def test_the_other_chips_are_searched_only_when_asked_for():
    app = open_page("serving")
    assert "Gaudi 3" not in text_of(app)
    assert "Gaudi 3" in text_of(run(widget(app.toggle, "Every chip").set_value(True)))


def test_the_users_that_fit_are_charted_in_their_section():
    app = expand(open_page("serving"), "Users that fit, at other context lengths and shares of memory")
    titles = {json.loads(each.proto.spec)["title"]["text"] for each in app.get("vega_lite_chart")}
    assert {"Users that fit, against context length", "Users that fit in a share of memory"} <= titles


def test_the_table_of_chips_says_which_cannot_load_the_model():
    app = open_page("serving", {"serving": {"model": "deepseek-ai/DeepSeek-V3.2", "chip": "h200", "users": 50}})
    table = next(each.proto.body for each in app.get("html") if "At its best weights" in each.proto.body)
    rows = {chip: next(row for row in table.split("<tr") if f">{chip}<" in row) for chip in ("A100 80 GB", "H200")}
    assert "cannot load" in rows["A100 80 GB"] and "sparse attention" in rows["A100 80 GB"]
    assert "load" not in rows["H200"]


def test_an_embedders_page_gives_no_speed_per_user():
    serving = {"model": "Qwen/Qwen3-Embedding-8B", "requests_per_s": 5, "preset": "rag"}
    app = expand(open_page("serving", {"serving": serving}), "Targets and spares")
    charts = [each.proto.spec for each in app.get("vega_lite_chart")]
    shown = " ".join([text_of(app), *charts, *(each.label for each in app.text_input)])
    assert charts and "First token" in shown and "tokens/s per user" not in shown.lower()


def test_a_smaller_model_is_offered_once_its_section_is_opened():
    app = open_page("serving", {"serving": {"model": "meta-llama/Llama-3.3-70B-Instruct", "users": 200}})
    assert "GPQA" not in text_of(app)
    shown = text_of(expand(app, "A smaller model"))
    assert "49.8%" in shown and "Artificial Analysis" in shown and "no test of the buyer's task" in shown
    next(each for each in app.button if each.label == "Adopt" and each.key.startswith("smaller/")).click()
    assert "Llama" not in stated(expand(app, "A smaller model"))["serving"]["model"]


def test_owned_gpus_that_hold_too_few_are_compared_by_the_users_that_they_serve_in_time():
    owned = {"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "a100-80", "gpus": 6, "users": 500, "preset": "chat"}
    text = text_of(open_page("serving", {"serving": owned}))
    fewer = size({"serving": owned | {"users": None}}).lines["serving_plan.most_users"].value
    assert f"{fewer}: too few" in text and "holds only" not in text
    assert f"and serve about {fewer} at 20 tokens/s or more" in text


def test_a_measurement_is_named_beside_the_button_that_imports_it():
    measured = {"tokens_per_s": 1_500, "chip": "h200", "gpus": 4}
    app = open_page("serving", {"serving": {"parameters": 70e9, "users": 60, "measured": measured}})
    assert "Your measurement is 1,500 tokens/s on 4 GPUs." in text_of(app)
