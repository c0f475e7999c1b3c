"""The first page, and the contrast of text."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from nodehour.scenario.stored import write_token
from tests.browser.driving import answer, click, go_to, press, settle

CONTRAST = (Path(__file__).parent / "contrast.js").read_text(encoding="utf-8")


def test_a_request_reaches_its_answer_by_keyboard_on_the_sellers_chips(page, address):
    page.goto(address)
    settle(page)
    page.get_by_role("combobox", name="Chips that you sell").focus()
    page.keyboard.type("MI300X")
    page.get_by_role("option", name="MI300X", exact=True).click()
    page.wait_for_url("**/start?deal=*")
    page.reload()
    settle(page)
    page.get_by_label("Or paste their request").focus()
    page.keyboard.type("Llama 3.3 70B chat for 2,000 staff, by March")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("from “2,000 staff”")).to_be_visible()
    expect(page.get_by_role("radio", name="Serve a model")).to_be_checked()
    settle(page)
    page.get_by_role("button", name="Show the answer").press("Enter")
    expect(answer(page)).to_contain_text("MI300X")
    expect(answer(page)).to_contain_text("Llama 3.3 70B to 2,000 staff")
    settle(page)
    expect(page.locator(".nh-tall tbody th")).to_have_text(["MI300X"])


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_has_a_contrast_of_four_and_a_half(page, address, theme):
    page.emulate_media(color_scheme=theme)
    deal = {"serving": {"parameters": 8e9, "users": 20, "preset": "chat"}, "chips_sold": ["h100-sxm", "l4"]}
    deal["training"] = {"parameters": 70e9, "tokens": 1e8, "gpus": 4, "method": "qlora"}  # in full, it would not fit
    page.goto(f"{address}/serving?deal={write_token(deal)}")
    settle(page)
    expect(page.locator(".role-axis-label text").first).to_be_visible()
    texts = page.evaluate(CONTRAST)
    go_to(page, "Training")
    click(page.get_by_role("tab", name="Memory and FLOPs"))
    expect(page.locator(".role-mark text[font-weight='700']")).to_have_count(1)
    settle(page)
    texts += page.evaluate(CONTRAST)
    go_to(page, "Start")
    click(page.get_by_text("Spend a budget"))
    press(page, "Show the answer")
    expect(page.get_by_text("Still to answer")).to_be_visible()
    settle(page)
    texts += page.evaluate(CONTRAST)
    assert sum(each["inChart"] for each in texts) > 5
    assert [each for each in texts if each["ratio"] < 4.5] == []


def test_on_a_phone_a_goals_first_question_is_in_view_and_a_label_keeps_off_its_axis(page, address):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{address}/start")
    click(page.get_by_text("Train or tune a model"))
    expect(page.get_by_role("combobox", name="Which model?")).to_be_in_viewport(ratio=1)

    page.goto(f"{address}/training?deal={write_token({'training': {'parameters': 13e9, 'tokens': 1e6, 'weeks': 6}})}")
    settle(page)
    chart = page.get_by_test_id("stVegaLiteChart").filter(has_text="Wall-clock against GPUs")
    label = chart.get_by_text("8 GPUs", exact=True).bounding_box()
    assert label["y"] + label["height"] < chart.locator(".role-axis-label text").first.bounding_box()["y"]
