"""A preview shows what the page will show once the slider is released or the entry is made, and changes nothing."""

import asyncio
import gc
import json
import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pyarrow as pa
import pytest
from starlette.requests import Request
from starlette.responses import StreamingResponse

from nodehour.draft.examples import EXAMPLES
from nodehour.ui.kit.preview.drawn import Tab, drawn_page_of
from nodehour.ui.kit.preview.route import PREVIEW_ROUTE
from nodehour.ui.kit.rerun_queue import queued
from tests.ui.driving import expand, open_page, run, stated, type_in, widget

PRICED = {
    "version": 1,
    **EXAMPLES,
    "serving": EXAMPLES["serving"] | {"name": "<b>chat</b>"},
    "pricing": {"rates": [{"chip": "h100-sxm", "per_gpu_hour": 2.5}]},
}
VIEWS = {
    "training": ("training topic", "GPUs and terms", "Memory and FLOPs", "Predicted speed"),
    "serving": (None, None),
    "host": ("host panel", "Budgets", "Servers", "Racks"),
    "cluster": ("cluster topic", "Layouts", "Racks and power", "Traffic", "Failures"),
    "deal": ("deal topic", "Options", "Cost", "What if", "Ask next"),
}


def ask(token, slider="training-tokens", stop="1T"):
    return post(token, {"slider": slider, "stop": stop})


def enter(app, widget, entry):
    return post(token_of(app), {"widget": re.sub(r"[./ ]", "-", widget.key), "entry": entry})


def post(token, asked):
    async def body():
        return {"type": "http.request", "body": json.dumps(asked).encode()}

    async def lines():
        request = Request({"type": "http", "headers": [(b"nodehour-tab", token.encode())]}, body)
        response = await PREVIEW_ROUTE.endpoint(request)
        if response.status_code != 200:
            return response.status_code
        if not isinstance(response, StreamingResponse):
            return [json.loads(response.body)]
        return [json.loads(line) async for line in response.body_iterator]

    with ThreadPoolExecutor(1) as apart:  # Playwright may hold this thread's event loop
        return apart.submit(asyncio.run, lines()).result()


def token_of(app):
    return re.search(r'data-tab="(.*?)"', " ".join(each.value for each in app.html))[1]


def shown_texts(app):
    parts = (re.fullmatch(r'(?s)<div data-part="(.*?)" class="nh-follows">(.*)</div>', each.value) for each in app.html)
    return {part[1]: part[2] for part in parts if part}


def shown_charts(app):
    charts = [each.proto for each in app.get("vega_lite_chart")]
    return {
        json.loads(each.spec)["title"]["text"]: pa.ipc.open_stream(each.data.data).read_all().to_pylist()
        for each in charts
    }


def without_blanks(rows):
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


@pytest.mark.parametrize(
    ("page", "key", "tab"), [(page, key, tab) for page, (key, *tabs) in VIEWS.items() for tab in tabs]
)
def test_a_preview_is_what_the_release_then_shows(page, key, tab):
    app = open_page(page, PRICED)
    app.session_state[f"{key}/first"] = tab
    if key:
        del app.session_state[key]
    names = list(run(app).session_state.preview.drawn.sliders)
    assert not key or app.session_state[key] == tab
    assert names
    for turn, name in enumerate(names):
        slider = next(each for each in app.select_slider if each.key.replace(".", "-").startswith(f"{name}/"))
        stops = [each for each in slider.options if each not in (slider.value, "none")]
        stop, before = stops[(len(stops) // 2, -1, 0)[turn % 3]], deepcopy(stated(app))
        headline, charts, texts = ask(token_of(app), name, stop)
        assert stated(app) == before
        run(slider.set_value(stop))
        assert stated(app) != before
        assert (headline["texts"] | texts["texts"]).items() <= shown_texts(app).items()
        on_page = shown_charts(app)
        assert all(without_blanks(rows) == without_blanks(on_page[title]) for title, rows in charts["charts"].items())
        assert "<b>" not in headline["texts"]["headline"]


@pytest.mark.parametrize(
    ("page", "slider", "stop"),
    [("training", "training-tokens", "1T"), ("serving", "serving-users", "80"), ("deal", "training-tokens", "400B")],
)
def test_every_chart_on_a_page_follows(page, slider, stop):
    app = open_page(page)
    assert ask(token_of(app), slider, stop)[1]["charts"].keys() == shown_charts(app).keys() != set()


def test_the_figures_are_those_of_the_stop():
    # 6 × 13e9 × 1e12 FLOPs ÷ (989e12 × 40%) ÷ 3,600 × 1.15
    assert "<dd>62,984</dd>" in ask(token_of(open_page("training")))[0]["texts"]["headline"]


def test_a_preview_leaves_an_example_out_of_the_deal_and_a_bad_entry_in_its_box():
    app = type_in(open_page("training"), "Chip utilisation", "lots")
    assert ask(token_of(app))
    draft = app.session_state.draft
    assert draft.is_example("training")
    assert {path: entry.given for path, entry in draft.rejected.items()} == {"training.utilisation": "lots"}


@pytest.mark.parametrize(
    ("slider", "stop"), [("training-tokens", "123"), ("training-tokens", "300B"), ("customer", "1T"), ("", "")]
)
def test_only_the_pages_other_stops_are_tried(slider, stop):
    assert ask(token_of(open_page("training")), slider, stop) == []


def test_a_stop_that_the_deal_would_refuse_has_no_preview():
    app = open_page("training", {"training": {"parameters": 100e9, "active_parameters": 50e9, "tokens": 1e9}})
    assert ask(token_of(app), "training-parameters", "1B") == []
    assert ask(token_of(app), "training-parameters", "200B")


def test_each_tab_has_its_own_token_and_no_other_opens_it():
    small, large = (open_page("training", {"training": {"parameters": size, "weeks": 6}}) for size in (13e9, 26e9))
    assert "<dd>62,984</dd>" in ask(token_of(small))[0]["texts"]["headline"]
    assert "<dd>125,969</dd>" in ask(token_of(large))[0]["texts"]["headline"]
    assert ask("") == ask(token_of(small)[:-1]) == 404


def test_a_closed_tab_is_forgotten():
    tab = Tab(drawn=open_page("training").session_state.preview.drawn)
    token = tab.token
    assert drawn_page_of(token)
    del tab
    gc.collect()
    assert drawn_page_of(token) is None


def test_a_preview_gives_way_to_a_rerun():
    token = token_of(open_page("training"))
    with queued():
        assert ask(token) == [{"busy": {}}]
    assert len(ask(token)) == 3


@pytest.mark.parametrize(
    ("page", "kind", "label", "entry", "value"),
    [
        ("training", "text_input", "Training tokens", " 1T ", " 1T "),
        ("training", "selectbox", "Chip", "B200", "b200"),
        ("training", "segmented_control", "Plan by", "1", "Months"),
        ("training", "segmented_control", "Method", "2", "qlora"),
        ("serving", "selectbox", "Model", "Any model, by size", "parameters"),
        ("deal", "selectbox", "Chip", "B200", "b200"),
    ],
)
def test_an_entrys_preview_is_the_headline_that_the_rerun_shows(page, kind, label, entry, value):
    app, section = (
        open_page(page, PRICED),
        {"Plan by": "Deadline, fixed GPUs and terms", "Method": "Method, memory and speed"}.get(label),
    )
    if section:
        expand(app, section)
    entered, before = widget(getattr(app, kind), label), shown_texts(app)["headline"]
    [previewed] = enter(app, entered, entry)
    assert before != previewed["texts"]["headline"] == shown_texts(run(entered.set_value(value)))["headline"]


@pytest.mark.parametrize("page", VIEWS)
def test_no_entrys_preview_touches_the_deal_or_its_history(page):
    app = open_page(page, PRICED)
    draft = app.session_state.draft

    def held():
        return draft.state, deepcopy(draft.stated), draft.history, dict(draft.modes), draft.rejected, draft.generation

    tries = [(each, entry) for each in app.text_input for entry in ("2", "lots")]
    tries += [(each, entry) for each in app.selectbox for entry in each.options[:2]]
    tries += [(each, entry) for each in app.segmented_control for entry in ("", "1")]
    before = held()
    assert sum(bool(enter(app, each, entry)) for each, entry in tries if each.key) >= 3
    assert held() == before


def test_an_entry_that_is_bad_or_changes_nothing_has_no_preview():
    app = open_page("training", PRICED)
    tokens, chip = widget(app.text_input, "Training tokens"), widget(app.selectbox, "Chip")
    assert [enter(app, tokens, entry) for entry in ("lots", "-1")] == [[], []]
    assert enter(app, chip, "H2") == []
    assert enter(type_in(app, "Training tokens", "lots"), tokens, "1T")
    assert enter(type_in(app, "Training tokens", "1T"), tokens, "1T") == []
    assert post(token_of(app), {"widget": "another", "entry": "1T"}) == []
    assert post(token_of(app), {"entry": 1}) == 400
