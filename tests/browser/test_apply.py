"""Applying a finding's fix, with the pointer, with the keyboard and straight after a drag."""

from playwright.sync_api import expect

from nodehour.scenario.stored import write_token
from tests.browser.driving import answer, box, press, settle
from tests.host.deals import SERVING


def open_host(page, address):
    page.goto(f"{address}/host?deal={write_token({'serving': SERVING, 'host': {'ram_gb': 128}})}")
    expect(page.locator(".nh-badge")).to_have_text("Insufficient")
    settle(page)
    return page.locator(".nh-findings li", has_text="Short of RAM")


def test_a_fix_is_applied_and_undone_with_the_keyboard(page, address):
    finding = open_host(page, address)
    expect(answer(page)).to_be_in_viewport()
    expect(page.get_by_role("button", name="Apply", exact=True)).to_have_count(0)  # Streamlit's own are hidden
    finding.get_by_role("button", name="Apply: Fit at least 191 GB of RAM.").press("Enter")
    expect(finding).to_have_count(0)
    expect(box(page, "RAM fitted")).to_have_value("191")
    press(page, "Undo")
    expect(finding).to_be_visible()
    expect(box(page, "RAM fitted")).to_have_value("128")


def test_the_fix_follows_a_drag_and_is_the_one_applied(page, address):
    finding = open_host(page, address)
    thumb = page.locator("[class*=st-key-host-cores-slider]").get_by_test_id("stSliderThumbValue").locator("..")
    thumb.hover()
    page.mouse.down()
    page.mouse.move(0, thumb.bounding_box()["y"], steps=5)  # to the fewest cores, and held there
    expect(finding).to_contain_text("Fit at least 191 GB of RAM. Fit at least 20 cores.")
    page.mouse.up()
    finding.get_by_role("button").click()
    expect(finding).to_have_count(0)
    expect(box(page, "Cores fitted")).to_have_value("20")
    expect(box(page, "RAM fitted")).to_have_value("191")
