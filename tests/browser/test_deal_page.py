"""From a rate card to an adopted option, a comparison and a link."""

from playwright.sync_api import expect

from nodehour.scenario.stored import read_token
from tests.browser.driving import answer, click, download, figure, pin, press, settle
from tests.browser.test_host_journey import upload

CARD = b"chip,term,per_gpu_hour\nH100,,3.00\nH100,6w,2.50\nB200,1 month,5.20\nL40S,,9.99\n"
# Repeats the tab's next message, as any input that follows it closely repeats the state of every widget.
_SEND_NEXT_TWICE = """delay => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    WebSocket.prototype.send = send;
    send.call(this, message);
    setTimeout(() => (send.call(this, message), (window.repeated = delay)), delay);
  };
}"""


def test_from_a_rate_card_to_a_comparison(page, address):
    page.goto(f"{address}/deal")
    press(page, "Include in the deal")
    click(page.get_by_text("Other chips and your rate card"))
    expect(page.get_by_text("You see how it is read")).to_be_visible()
    upload(page, {"Q1 prices.csv": CARD + b"H200,,cheap\n"})
    expect(page.get_by_role("alert")).to_contain_text("Q1 prices.csv, row 6, column per_gpu_hour")
    click(page.get_by_role("dialog").get_by_role("button", name="Close"))
    expect(page.get_by_text("Q1 prices.csv")).to_have_count(0)
    upload(page, {"Q1 prices, mended.csv": CARD})
    press(page, "Use these rows")
    expect(figure(page, "Training cost")).to_have_text("USD 60,480")
    pin(page)

    settle(page)
    page.locator("path[aria-roledescription=circle][aria-label*='24 B200']").click()
    press(page, "Adopt the one picked")
    expect(answer(page)).to_contain_text(f"24 B200 GPUs for a 1-month term at USD {24 * 720 * 5.2:,.0f}")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()

    page.reload()
    expect(answer(page)).to_contain_text("24 B200 GPUs for a 1-month term at USD")
    press(page, "Share")
    link = page.get_by_test_id("stCode").locator("code")
    expect(link).to_contain_text("sent=")
    unpriced = link.inner_text()
    click(page.get_by_text("Include prices"))
    expect(link).not_to_have_text(unpriced)
    assert [rate.per_gpu_hour for rate in read_token(link.inner_text().partition("sent=")[2]).pricing.card_rates] == [
        5.2
    ]
    page.keyboard.press("Escape")

    click(page.get_by_role("tab", name="Compare"))
    expect(page.get_by_role("row", name="Training cost").first).to_contain_text("USD 60,480")
    saved = download(page, "Save the set").read_bytes()
    press(page, "Remove")
    expect(page.get_by_text("Nothing is pinned yet")).to_be_visible()
    press(page, "Open a set")
    expect(page.get_by_text("A set, a scenario or a JSON export")).to_be_visible()
    upload(page, {"pins.json": saved})
    expect(page.get_by_role("row", name="Training cost").first).to_contain_text("USD 60,480")


def test_a_point_stays_picked_when_another_input_follows_at_once(page, address):
    page.goto(f"{address}/deal")
    points = page.locator("path[aria-roledescription=circle][aria-label*=' H100']")
    for delay_ms, gpus in ((0, 32), (40, 64)):
        settle(page)
        page.evaluate(_SEND_NEXT_TWICE, delay_ms)
        points.and_(page.locator(f"[aria-label*=': {gpus} H100']")).first.click()
        page.wait_for_function("delay => window.repeated === delay", arg=delay_ms)
        settle(page)
        expect(page.locator(".nh-option-head:has-text('Picked') + p")).to_contain_text(f"{gpus} H100")
