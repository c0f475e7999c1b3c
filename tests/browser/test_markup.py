"""Streamlit's markup has everything that the pages' scripts rely on."""

import re

from playwright.sync_api import expect

from tests.browser.driving import ROOT, click, open_menu, press, settle

SELECTORS = (
    ".stApp[data-test-script-state=notRunning]",
    ".stApp[data-test-connection-state=CONNECTED]",
    "[class*='st-key-training-tokens-slider-'] .stSlider input[type=range][aria-valuetext='300B']",
    ".stElementContainer:has(.stSlider) + * input[type=text]",
    ".stColumn .st-key-toolbar .stDownloadButton button",
    ".stColumn .stElementContainer .nh-follows[data-part]",
    ".stColumn .stVegaLiteChart svg .root > g",
    ".stElementContainer[class*='st-key-training-tokens-box-'] > .stTextInput input",
    ".stElementContainer[class*='st-key-training-chip-'] > .stSelectbox input[role=combobox][aria-expanded=false]",
    ".stElementContainer[class*='st-key-'] > .stButtonGroup [role=radio][aria-checked=true][data-selected]",
    ".stElementContainer[class*='st-key-'] > .stCheckbox input[type=checkbox]",
    "a[data-testid$=NavLink]",
    "a[data-testid=stTopNavDropdownLink]",
)


def test_every_name_and_attribute_that_a_script_reads_is_on_the_page(page, address):
    page.goto(f"{address}/training")
    click(page.get_by_text("Deadline, fixed GPUs and terms"))
    click(page.get_by_text("More", exact=True).locator("visible=true").first)
    for selector in SELECTORS:
        expect(page.locator(selector).first, f"nothing matches {selector}").to_be_attached()

    scripts = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "nodehour/ui").rglob("*.js"))
    names = set(re.findall(r"\bst[A-Z]\w+", scripts))
    assert "stSlider" in names
    always_there = names - {"stDialog", "stPopoverBody"}
    assert [name for name in always_there if not page.locator(f".{name}, [data-testid={name}]").count()] == []

    title, rows = page.locator(".stVegaLiteChart svg .root > g").first.evaluate(
        "({__data__: {context: {dataflow: view}}}) => [view.description(), view.data('source').length]"
    )
    assert title and rows

    page.keyboard.press("Escape")
    click(page.get_by_text("Compare every chip"))
    expect(page.locator(".stCheckbox[data-selected]")).to_be_attached()
    settle(page)
    chips = page.locator("[class*='st-key-training-chip-'] [role=combobox]")
    chips.click()
    expect(chips).to_have_attribute("aria-expanded", "true")
    chips.press("ArrowDown")
    expect(page.locator(f"[role=option][id='{chips.get_attribute('aria-activedescendant')}']")).to_have_text("H200")
    page.keyboard.press("Escape")
    open_menu(page)
    expect(page.get_by_test_id("stPopoverBody")).to_be_attached()
    page.keyboard.press("Escape")
    press(page, "Own")
    expect(page.locator(".stDialog")).to_be_attached()
