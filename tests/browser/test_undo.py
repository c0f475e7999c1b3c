"""The toolbar, by pointer and by keyboard."""

from functools import partial

from playwright.sync_api import expect

from tests.browser.driving import box, click, figure, press, settle, type_in


def test_a_drag_is_one_step_a_text_box_keeps_its_own_undo_and_tab_enters_a_menu(page, address):
    page.goto(f"{address}/training")
    undo, gpus = page.get_by_role("button", name="Undo").locator("visible=true"), figure(page, "GPUs")
    expect(undo).to_be_disabled()
    type_in(page, "Weeks allowed", "2")
    expect(gpus).to_have_text("64")
    settle(page)
    thumb = page.locator("[class*=st-key-training-tokens-slider]").get_by_test_id("stSliderThumbValue").locator("..")
    thumb.hover()
    page.mouse.down()
    page.mouse.move(0, thumb.bounding_box()["y"], steps=8)
    page.mouse.up()
    expect(box(page, "Training tokens")).not_to_have_value("300B")

    settle(page)
    page.keyboard.press("ControlOrMeta+z")
    expect(box(page, "Training tokens")).to_have_value("300B")
    expect(page.get_by_text("Undone: the change to Training tokens, from 300B to")).to_be_visible()

    box(page, "Weeks allowed").press("ControlOrMeta+z")
    press(page, "Redo")
    expect(page.get_by_text("Redone: the change to Training tokens")).to_be_visible()
    press(page, "Undo")
    expect(gpus).to_have_text("64")
    press(page, "Undo")
    expect(gpus).to_have_text("24")
    expect(undo).to_be_disabled()
    settle(page)
    page.keyboard.press("ControlOrMeta+Shift+z")
    expect(gpus).to_have_text("64")

    settle(page)
    page.locator(".st-key-toolbar").get_by_role("button", name="Export").press("Enter")
    pdf = page.get_by_role("button", name="Proposal, PDF")
    expect(pdf).to_be_visible()
    settle(page)
    page.keyboard.press("Tab")
    expect(pdf).to_be_focused()

    # Asking what a tick box does must not tick it.
    working = page.get_by_role("checkbox", name="Add the working")
    help = page.get_by_role("button", name="Help for Add the working")
    for ask in (help.click, partial(help.press, "Space")):
        ask()
        settle(page)
        expect(working).not_to_be_checked()
    click(page.get_by_text("Add the working", exact=True))
    expect(working).to_be_checked()

    page.keyboard.press("Escape")
    page.get_by_role("link", name="Start", exact=True).press("Tab")
    expect(page.get_by_role("link", name="Training", exact=True)).to_have_css("outline-style", "solid")
