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
    page.goto(f"{address}/serving?deal={write_token(deal)}")
    settle(page)
    expect(page.locator(".role-axis-label text").first).to_be_visible()
    texts = page.evaluate(CONTRAST)
    go_to(page, "Start")
    click(page.get_by_text("Spend a budget"))
    press(page, "Show the answer")
    expect(page.get_by_text("Still to answer")).to_be_visible()
    settle(page)
    texts += page.evaluate(CONTRAST)
    assert sum(each["inChart"] for each in texts) > 5
    assert [each for each in texts if each["ratio"] < 4.5] == []
