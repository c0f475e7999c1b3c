"""The answer follows a slider that is still held."""

from playwright.sync_api import expect

from tests.browser.driving import figure, settle

_BAR = ".stVegaLiteChart svg text:text-is('{}')"


def open_training(page, address):
    page.goto(f"{address}/training")
    expect(page.locator(_BAR.format("18,895")).first).to_be_attached()
    settle(page)


def drag(page, stop):
    """Takes hold of the tokens' thumb, if it is not held, and moves it stop by stop."""
    slider = page.locator("[class*=st-key-training-tokens-slider]")
    thumb, handle = slider.get_by_test_id("stSliderThumbValue").locator(".."), slider.locator("input")
    box, step = thumb.bounding_box(), thumb.locator("..").bounding_box()["width"] / int(handle.get_attribute("max"))
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    if not thumb.get_attribute("data-dragging"):
        page.mouse.down()
    page.mouse.move(x + stop * step, y, steps=abs(stop))


def shows(page, gpu_hours):
    expect(figure(page, "GPU-hours")).to_have_text(gpu_hours)
    expect(page.locator(_BAR.format(gpu_hours)).first).to_be_attached()


def test_figures_and_charts_follow_the_thumb_and_the_deal_waits_for_the_release(page, address):
    open_training(page, address)
    drag(page, 3)  # from 300B to 600B tokens
    shows(page, "37,791")
    expect(page.locator("[data-behind]").filter(has_text="Adopt")).to_be_attached()
    assert "deal=" not in page.url
    page.mouse.up()
    expect(page.get_by_role("textbox", name="Training tokens, typed")).to_have_value("600B")
    expect(page.locator("[data-behind]")).to_have_count(0)
    shows(page, "37,791")
    page.reload()
    shows(page, "37,791")


def test_a_preview_is_taken_back_when_the_next_cannot_be_had(page, address):
    open_training(page, address)
    drag(page, 3)
    shows(page, "37,791")
    page.route("**/_preview?*", lambda route: route.abort())
    drag(page, -3)
    page.mouse.up()
    shows(page, "18,895")
    expect(page.locator("[data-behind]")).to_have_count(0)


def test_a_slider_works_while_previews_never_answer(page, address):
    page.route("**/_preview?*", lambda route: None)
    open_training(page, address)
    drag(page, 3)
    page.mouse.up()
    shows(page, "37,791")


def test_a_figures_working_opens_from_the_keyboard(page, address):
    open_training(page, address)
    page.locator(".nh-how").nth(1).focus()
    expect(page.get_by_role("tooltip")).to_contain_text("2.34e22 ÷ 3.956e14 ÷ 3,600")
