"""The answer follows a slider that is still held, and the page settles on what the deal holds."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driving import box, click, csv_rows, figure, free_port, serving_app, settle, type_in

_BAR = ".stVegaLiteChart svg text:text-is('{}')"


def open_training(page, address):
    page.goto(f"{address}/training")
    expect(page.locator(_BAR.format("18,895")).first).to_be_attached()
    settle(page)


def drag(page, stop):
    """Takes hold of the tokens' thumb, if it is not held, and moves it stop by stop."""
    slider = page.locator("[class*=st-key-training-tokens-slider]")
    thumb, handle = slider.get_by_test_id("stSliderThumbValue").locator(".."), slider.locator("input")
    edges, step = thumb.bounding_box(), thumb.locator("..").bounding_box()["width"] / int(handle.get_attribute("max"))
    x, y = edges["x"] + edges["width"] / 2, edges["y"] + edges["height"] / 2
    page.mouse.move(x, y)
    if not thumb.get_attribute("data-dragging"):
        page.mouse.down()
    page.mouse.move(x + stop * step, y, steps=max(1, abs(stop)))


def shows(page, gpu_hours):
    expect(figure(page, "GPU-hours")).to_have_text(gpu_hours)
    expect(page.locator(_BAR.format(gpu_hours)).first).to_be_attached()


def test_figures_and_charts_follow_the_thumb_and_the_deal_waits_for_the_release(page, address):
    open_training(page, address)
    drag(page, 1)
    page.keyboard.press("Escape")
    page.wait_for_timeout(1_200)  # a key is no release, after which the preview would end within a second
    drag(page, 2)  # from 300B to 600B tokens in all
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
    page.route("**/_preview", lambda route: route.abort())
    drag(page, -3)
    page.mouse.up()
    shows(page, "18,895")
    expect(page.locator("[data-behind]")).to_have_count(0)


def test_a_slider_works_while_previews_never_answer(page, address):
    page.route("**/_preview", lambda route: None)
    open_training(page, address)
    drag(page, 3)
    page.mouse.up()
    shows(page, "37,791")


def test_a_release_that_waits_for_a_preview_leaves_the_thumb_where_it_was_let_go(page, address):
    page.route("**/_preview", lambda route: None)
    open_training(page, address)
    drag(page, 3)
    page.mouse.up()
    page.mouse.move(1_000, 500)
    expect(box(page, "Training tokens, typed")).to_have_value("600B")
    expect(page.locator("[data-dragging]")).to_have_count(0)


def test_a_figures_working_opens_from_the_keyboard(page, address):
    open_training(page, address)
    page.locator(".nh-how").nth(1).focus()
    expect(page.get_by_role("tooltip")).to_contain_text("2.34e22 ÷ 3.956e14 ÷ 3,600")


def click_at_once(page, target, edit):
    """The mouse goes straight there, without Playwright's wait for the page to be still."""
    edges = target.bounding_box()
    edit()
    page.mouse.click(edges["x"] + edges["width"] / 2, edges["y"] + edges["height"] / 2)


def drag_and_release(page):
    drag(page, 3)
    page.mouse.up()


@pytest.mark.parametrize("edit", [drag_and_release, lambda page: box(page, "Training tokens").fill("600B")])
def test_a_download_straight_after_an_edit_holds_it(page, address, edit):
    open_training(page, address)
    with page.expect_download() as waiting:
        click_at_once(page, page.get_by_role("button", name="CSV").locator("visible=true"), lambda: edit(page))
    rows = {row["Key"]: row["Value"] for row in csv_rows(Path(waiting.value.path()))}
    assert float(rows["training.tokens"]) == 600e9


def test_a_change_of_page_straight_after_a_drag_keeps_it(page, address):
    open_training(page, address)
    click_at_once(page, page.get_by_role("link", name="Deal", exact=True), lambda: drag_and_release(page))
    expect(page).to_have_title("Deal · Nodehour")
    expect(box(page, "Training tokens")).to_have_value("600B")


def test_a_thumb_moved_while_the_server_was_down_returns_to_the_deals_value(page):
    port = free_port()
    with serving_app(port=port) as address:
        open_training(page, address)
        drag(page, 3)
        shows(page, "37,791")
    page.mouse.up()
    with serving_app(port=port):
        expect(page.locator("input[aria-valuetext='600B']")).to_have_count(0)
        expect(page.get_by_role("slider", name="Training tokens")).to_have_attribute("aria-valuetext", "300B")
        shows(page, "18,895")


def test_a_chart_that_is_fed_new_rows_orders_them_as_a_fresh_one_does(page, address):
    def names_from_the_top():
        settle(page)
        page.wait_for_timeout(500)  # a chart is fed just after the rerun
        labels = page.locator(".role-axis-label text")
        return labels.evaluate_all(
            """labels => labels.filter(each => /[a-z]{3}/.test(each.textContent))
                .map(each => [each.getBoundingClientRect().top, each.textContent])
                .sort((a, b) => a[0] - b[0]).map(each => each[1])"""
        )

    page.goto(f"{address}/training")
    type_in(page, "Model size", "1B")
    expect(figure(page, "GPU-hours")).to_have_text("1,453")
    click(page.get_by_role("tab", name="Predicted speed"))
    expect(page.get_by_text("Where a step's time goes")).to_be_visible()
    small = names_from_the_top()
    type_in(page, "Model size", "405B")
    expect(figure(page, "GPU-hours")).to_have_text("588,663")
    fed = names_from_the_top()
    page.reload()
    click(page.get_by_role("tab", name="Predicted speed"))
    expect(page.get_by_text("Where a step's time goes")).to_be_visible()
    assert small != fed == names_from_the_top()


@pytest.mark.parametrize(("stops", "tokens", "gpu_hours"), [(3, "600B", "37,791"), (0, "900B", "56,686")])
def test_a_drag_takes_over_from_what_is_being_typed_and_a_mere_press_does_not(page, address, stops, tokens, gpu_hours):
    open_training(page, address)
    box(page, "Training tokens, typed").fill("900B")
    drag(page, 0)
    page.wait_for_timeout(1_000)  # time for a rerun to take the thumb away
    drag(page, stops)
    page.mouse.up()
    expect(box(page, "Training tokens, typed")).to_have_value(tokens)
    shows(page, gpu_hours)
    page.reload()
    shows(page, gpu_hours)
