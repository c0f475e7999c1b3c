"""Each buyer's question, opened from the app and followed to its answer."""

import re

import pytest

from nodehour.catalog.paths import ROOT
from nodehour.ui.buyers_questions import buyers_questions
from tests.ui.driving import (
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
from tests.ui.test_apply import apply


def press(app, label):
    return run(widget(app.button, label).click())


def opened(title, scenario=None):
    app = open_page("start", scenario)
    press(app, title)
    question = next(each for each in buyers_questions() if each.title == title)
    assert question.asked in text_of(app)
    return go_to(app, question.page)


def go_to(app, page):
    return run(app.switch_page(str(ROOT / f"pages/{page}.py")))


def on_tab(app, name, key="deal topic"):
    app.session_state[key] = name
    return run(app)


def pick(app, label, value):
    return run(widget(app.selectbox, label).set_value(value))


def test_are_24_gpus_enough():
    app = opened("Are 24 GPUs enough?")
    assert "but that is late and over the budget." in text_of(app)
    assert "43 hours late" in text_of(app) and "USD 60,480, which is USD 480 over" in text_of(app)
    assert "13 Jan 2027 on 24 GPUs" in text_of(on_tab(app, "What if")) and "can this budget" not in text_of(app)
    assert "What can this budget train" in text_of(on_tab(app, "What it buys"))
    apply(app, "Use 32 GPUs.")
    assert (figures(app)["GPUs in all"], figures(app)["Training cost"]) == ("32", "USD 57,600")
    assert "Insufficient" not in text_of(app)
    assert stated(press(app, "Undo"))["training"]["gpus"] == 24


def test_a_tender():
    app = opened("A tender in FLOPs")
    assert figures(app)["GPUs"] == "1,208" and "1,512" in text_of(app)
    assert float(figures(app)["GPU-hours"].replace(",", "")) == pytest.approx(8.80e6, rel=1e-3)
    assert figures(pick(app, "Chip", "b200"))["GPUs"] == "536"  # 3.133e25 ÷ 2,250 TFLOPS ÷ 7,300 h, in nodes of 8
    assert "536 B200, 10-month term" in text_of(go_to(app, "deal"))


def test_two_thousand_staff():
    app = opened("Chat for 2,000 staff")
    assert "2,000 staff at 30 tokens/s or more" in text_of(app) and "vector store" in text_of(app)
    assert "1.5 requests per day per employee" in text_of(app)
    typical = app.session_state.draft.whole().sheets["serving"].gpus
    app = go_to(app, "deal")
    assert "How many requests will an employee make" in text_of(on_tab(app, "Ask next"))
    press(on_tab(app, "Options"), "Adopt the safest")
    assert stated(app)["serving"]["redundancy"] == "replica" and int(figures(app)["GPUs in all"]) > typical


def test_long_contracts_on_one_card():
    # The weights take 73 GB and each user's cache 42 GB, so five need 284 GB.
    app = opened("Long contracts on one card")
    assert "1 H200 GPU holds only 1 of the 5 users" in text_of(app) and "Insufficient" in text_of(app)
    assert "holds only 2 of the 5 users" in text_of(pick(app, "Chip", "mi300x"))


def test_six_l40s():
    app = opened("Six L40S already owned")
    assert "6 L40S GPUs hold" in text_of(app) and "Insufficient" not in text_of(app)
    assert "cannot hold DeepSeek V3" in text_of(pick(app, "Model", "deepseek-ai/DeepSeek-V3"))


def test_fine_tune_then_host():
    # 40 GB at 4 bytes per token, twice, is 20B tokens: 6,840 H100-hours in full and 4,580 by LoRA, over 336 hours.
    app = opened("Fine-tune, then host")
    assert figures(app)["GPUs"] == "16" and "24" in text_of(app)
    assert "Serving Llama 3.1 70B to 100 users at once takes" in text_of(go_to(app, "host"))
    assert "training Llama 3.1 70B on 40 GB of text takes 2" in text_of(app)
    app = type_in(go_to(app, "deal"), "Price per GPU-hour", "2.50")
    assert figures(app)["Training cost"] == f"USD {16 * 720 * 2.5:,.0f}" and "Serving rent per month" in figures(app)


def test_renting_against_an_api():
    app = opened("Rent, or stay on an API?")
    gpus = int(figures(app)["GPUs in all"])
    assert figures(app)["Serving rent per month"] == f"USD {gpus * 730 * 4.29:,.0f}"
    assert "more than the API" in text_of(app) and "on-demand, Crusoe, listed 28 Nov 2026" in text_of(app)
    assert "less than the API" in text_of(type_in(app, "Price per GPU-hour", "$2"))
    type_in(expand(app, "Buying instead"), "Purchase price per GPU", "30k")
    assert "Buying beats the API" in text_of(expand(on_tab(app, "Cost"), "The working of every line"))


def test_two_servers_in_small_racks():
    app = opened("Two servers in 8 kW racks")
    assert "but one draws about 10.46 kW, and a rack has 8 kW" in text_of(app) and "7DHCCTO1WW" in text_of(app)
    assert "more than a rack is given" in text_of(app) and "Provide 11 kW per rack" in text_of(app)
    rows = {row.kind: row for row in app.session_state.draft.whole().bom.rows}
    assert (rows["server"].quantity, rows["licence"].quantity) == (2, 16) and rows["server"].code
    assert "more than a rack is given" not in text_of(type_in(app, "Power per rack", "11"))


def test_an_example_can_be_undone():
    mine = {"version": 1, "training": {"parameters": 7e9, "gpus": 8}}
    assert stated(press(opened("Six L40S already owned", mine), "Undo")) == mine


def test_fixing_the_gpus_keeps_the_deadline():
    app = open_page("training", {"training": {**buyers_questions()[0].scenario["training"], "gpus": None}})
    type_in(plan_by(app, "Fixed GPUs"), "GPUs, typed", "24")
    assert "misses the window by 43 hours" in text_of(app) and widget(app.date_input, "Deadline").value


def test_pre_train_sft_and_rl():
    app = opened("Pre-train, SFT and RL")
    assert re.search(r", commit \d+ H100 SXM GPUs for 3 months; 90% likely to be done by \d+ \w+ 2027\.", text_of(app))
    reserved = figures(app)["GPUs reserved"]
    pick(app, "Stage 1 of 3", "RL")
    shared = ("Deadline, fixed GPUs and terms", "Method, memory and speed", "More assumptions")
    for section in (*shared, "Objective and more of this stage"):
        expand(app, section)
    type_in(app, "Rollouts per prompt", "8")
    assert stated(app)["training"][2]["rl"]["rollouts"] == 8
    assert int(figures(go_to(app, "cluster"))["GPUs"]) <= int(reserved)
    go_to(app, "deal")
    assert all("likely to be done" in text_of(on_tab(app, tab)) for tab in ("Cost", "What if", "Ask next", "Compare"))


def test_sell_deepseeks_tokens():
    text = text_of(opened("Sell DeepSeek's tokens"))
    assert "for prefill and" in text and "Disaggregation saves" in text
    assert "Selling these tokens, chip by chip" in text and "of the traffic" in text


def test_a_bank_at_two_sites():
    app = opened("A bank at two sites")
    verdict = re.search(r"Over 5 years, owning costs USD [\d.]+M, renting USD [\d.]+M and the API", text_of(app))
    assert verdict and "to 12,000 staff" in text_of(app) and "Per employee per month" in text_of(app)
    lost = "Lose Site A: Staff chat and Policy search continue, Loan review pauses."
    assert lost in text_of(go_to(app, "host"))
    proposal = text_of(go_to(app, "proposal"))
    assert verdict[0] in proposal and "Site B" in proposal and "Insufficient" not in proposal
