"""A reseller uploads a catalogue, prices a bill, and sends a link and a proposal."""

import pypdf
from playwright.sync_api import expect

from nodehour.scenario.stored import write_token
from tests.browser.driving import answer, box, click, copied_link, download, new_browser, pick, press, settle, type_in
from tests.catalog.reseller import FILES, picture
from tests.host.deals import SMALL

_DIGIT_AND_ENTER = """box => {
  for (const key of ["0", "Enter"]) box.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
}"""


def upload(page, files):
    chosen = [
        {"name": name, "mimeType": "application/octet-stream", "buffer": content} for name, content in files.items()
    ]
    page.locator("input[type=file]").last.set_input_files(chosen)


def test_from_uploads_to_a_proposal(page, address, browser):
    page.goto(f"{address}/host?deal={write_token({'serving': SMALL, 'customer': 'Acme'})}")
    click(page.get_by_text("Your catalogue and prices"))
    expect(page.get_by_text("Your catalogue files")).to_be_visible()
    upload(page, FILES)
    press(page, "Use these rows")
    expect(page.get_by_text("Added to the catalogue: 2 chips, 2 servers, 3 parts, 3 prices")).to_be_visible()
    page.get_by_role("combobox", name="Chip").scroll_into_view_if_needed()
    pick(page, "Chip", "Zed 9")
    expect(answer(page)).to_contain_text("1 Zed Box server")

    click(page.get_by_role("tab", name="Bill of materials"))
    press(page, "Add a row")
    box(page, "Description").fill("Installation")
    box(page, "Unit price").fill("500")
    press(page, "Add this row")
    total = page.get_by_role("heading", name="total")
    expect(total).to_contain_text("27,500.00")

    # Two prices typed down the grid's column, without touching the mouse between them.
    click(page.get_by_text("Edit prices and rows"))
    grid = page.get_by_test_id("stDataFrame").locator(".dvn-scroller")
    settle(page)
    grid.click(position={"x": 20, "y": 50})
    for key in ("ArrowRight",) * 4:
        page.keyboard.press(key, delay=100)
    for price, expected in (("$30,000", "36,500.00"), ("8.000,00", "35,500.00")):
        page.keyboard.press("Enter")
        page.locator(".gdg-input").fill(price)
        # On a busy computer, Enter follows the last digit before any timer has run.
        page.locator(".gdg-input").evaluate(_DIGIT_AND_ENTER)
        expect(total).to_contain_text(expected)
        settle(page)
    click(page.get_by_text("Machines, drives and start-up"))
    type_in(page, "Machines", "2")
    expect(total).to_contain_text("70,500.00")

    page.reload()
    click(page.get_by_role("tab", name="Bill of materials"))
    expect(total).to_contain_text("70,500.00")
    link = copied_link(page)
    with new_browser(browser, 1280, 720) as buyer:
        buyer.goto(link)
        expect(answer(buyer)).to_contain_text("2 Zed Box servers")
        click(buyer.get_by_role("tab", name="Bill of materials"))
        expect(buyer.get_by_text("No total: no row has a price.")).to_be_visible()
        expect(buyer.get_by_text("Acme")).to_have_count(0)
    page.keyboard.press("Escape")

    press(page, "Export")
    click(page.get_by_text("Names, reference and logo"))
    type_in(page, "Your company", "Northrack")
    upload(page, {"mark.png": picture()})
    expect(page.get_by_role("img", name="Your logo")).to_be_visible()
    first = pypdf.PdfReader(download(page, "Proposal, PDF")).pages[0]
    assert all(text in first.extract_text() for text in ("Northrack", "Acme", "USD 70,500"))
    assert len(first.images) == 1


def test_describing_a_server(page, address):
    page.goto(f"{address}/host?deal={write_token({'serving': {**SMALL, 'replicas': 7}})}")
    settle(page)
    page.locator(".st-key-own-server button").locator("visible=true").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("textbox", name="Name").fill("Tower")
    dialog.get_by_role("textbox", name="Most GPUs").fill("3")
    press(page, "Use this server")
    expect(answer(page)).to_contain_text("3 Tower servers")
    expect(page.locator(".nh-badge")).to_have_text("Conditional")
