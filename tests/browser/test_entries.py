"""A typed or picked entry shows in the headline before its rerun, and the page settles on what the deal holds."""

from contextlib import suppress

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.browser.driving import answer, box, click, figure, settle

# While `window.held` is a list, it takes the tab's messages, so that only a preview can change the page.
_HOLD_RERUNS = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (message) {
  window.held ? window.held.push(() => send.call(this, message)) : send.call(this, message);
};
window.shown = [];
new MutationObserver(() => {
  const headline = document.querySelector(".nh-headline")?.textContent;
  if (headline && headline !== shown.at(-1)) shown.push(headline);
}).observe(document, { subtree: true, childList: true });
"""


@pytest.fixture
def training(page, address):
    page.add_init_script(_HOLD_RERUNS)
    page.goto(f"{address}/training")
    expect(page.locator(".stVegaLiteChart svg").first).to_be_attached()
    settle(page)
    return page


def fetch_ahead(page, entry_box, text):
    """Types the text until its headline is fetched, which waits for the last entry's preview to end."""
    for _ in range(30):
        entry_box.fill("")
        with suppress(PlaywrightTimeout):
            with page.expect_request(lambda request: f'"{text}"' in (request.post_data or ""), timeout=1_000) as asked:
                entry_box.fill(text)
            if "headline" in asked.value.response().text():
                return
    pytest.fail(f"no headline was fetched for {text}")


def previewed(page, enter):
    """The first new headline that an entry brings while its rerun is held back. The rerun then runs."""
    page.evaluate("window.held = []; shown.splice(0, shown.length - 1)")
    address = page.url
    enter()
    page.wait_for_function("shown.length > 1 && held.length")
    headline = page.evaluate("shown[1]")
    page.evaluate("const waiting = held; window.held = null; waiting.forEach((send) => send())")
    page.wait_for_url(lambda now: now != address)
    settle(page)
    return headline


def test_each_way_of_entering_shows_the_headline_that_the_rerun_then_brings(training):
    page, tokens = training, box(training, "Training tokens, typed")
    chips = page.get_by_role("combobox", name="Chip")
    click(page.get_by_text("Deadline, fixed GPUs and terms"))
    expect(page.get_by_role("radio", name="Months")).to_be_visible()
    settle(page)
    ways = {
        "Enter": lambda: (tokens.fill("600B"), tokens.press("Enter")),
        "Tab": lambda: (tokens.fill("900B"), tokens.press("Tab")),
        "a click away": lambda: (tokens.fill("2T"), answer(page).click()),
        "a list by mouse": lambda: (chips.click(), page.get_by_role("option", name="B200", exact=True).click()),
        "a list by keys": lambda: (chips.fill("MI300X"), page.wait_for_timeout(300), chips.press("Enter")),
        "a segment by mouse": page.get_by_role("radio", name="Months").click,
        "a segment by keys": lambda: page.get_by_role("radio", name="Weeks").press("Space"),
    }
    addresses = []
    page.on("request", lambda request: "_preview" in request.url and addresses.append(request.url))
    for way, enter in ways.items():
        assert previewed(page, enter) == page.locator(".nh-headline").text_content(), way
    assert {each.rpartition("/")[2] for each in addresses} == {"_preview"}


def test_half_typed_and_bad_text_show_no_answer_and_a_preview_without_its_rerun_is_taken_back(training):
    page, tokens = training, box(training, "Training tokens, typed")
    fetch_ahead(page, tokens, "9B")
    tokens.fill("9 lots")
    tokens.press("Enter")
    expect(page.get_by_text("Training tokens: got")).to_be_visible()
    settle(page)
    assert len(page.evaluate("window.held = []; shown")) == 1
    fetch_ahead(page, tokens, "600B")
    tokens.press("Enter")
    page.wait_for_function("shown.length === 3")
    assert "37,791" in page.evaluate("shown[1]")
    expect(figure(page, "GPU-hours")).to_have_text("18,895")
