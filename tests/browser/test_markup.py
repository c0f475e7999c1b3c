"""Streamlit's markup has everything that the pages' scripts rely on."""

import re

from playwright.sync_api import expect

from tests.browser.driving import ROOT, settle

SELECTORS = (
    ".stApp[data-test-script-state=notRunning]",
    "[class*='st-key-training-tokens-slider-'] .stSlider input[type=range][aria-valuetext='300B']",
    ".stElementContainer:has(.stSlider) + * input[type=text]",
    ".stColumn .st-key-toolbar .stDownloadButton button",
    ".stColumn .stElementContainer .nh-follows[data-part]",
    ".stColumn .stVegaLiteChart svg .root > g",
    "a[data-testid$=NavLink]",
    "a[data-testid=stTopNavDropdownLink]",
)


def test_every_name_and_attribute_that_a_script_reads_is_on_the_page(page, address):
    page.goto(f"{address}/training")
    settle(page)
    page.get_by_text("More", exact=True).locator("visible=true").first.click()
    for selector in SELECTORS:
        expect(page.locator(selector).first, f"nothing matches {selector}").to_be_attached()

    scripts = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "nodehour/ui").rglob("*.js"))
    names = set(re.findall(r"\bst[A-Z]\w+", scripts))
    assert "stSlider" in names
    assert [name for name in names if not page.locator(f".{name}, [data-testid={name}]").count()] == []

    title, rows = page.locator(".stVegaLiteChart svg .root > g").first.evaluate(
        "({__data__: {context: {dataflow: view}}}) => [view.description(), view.data('source').length]"
    )
    assert title and rows
