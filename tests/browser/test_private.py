"""The address holds what may be shared, and the browser's storage the rest."""

import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from nodehour.scenario.stored import unpack_token, write_token
from tests.browser.driving import answer, click, open_menu, pin, press, settle, type_in
from tests.catalog.reseller import picture
from tests.draft.deals import has_secrets

DEAL = {"customer": "SECRET Bank", "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6}}


def kept_keys(page, count):
    """Waits until the address names so many stored entries."""
    expect(page).to_have_url(re.compile(rf"kept=(\w+-){{{count - 1}}}\w+$"))
    parameters = dict(parse_qsl(urlsplit(page.url).query))
    assert not has_secrets([unpack_token(token) for name, token in parameters.items() if name != "kept"])


def test_private_work_survives_a_reload_until_it_is_forgotten(page, address, tmp_path):
    (logo := tmp_path / "logo.png").write_bytes(picture())
    page.goto(f"{address}/training?deal={write_token(DEAL)}")
    pin(page)
    kept_keys(page, 2)
    press(page, "Export")
    click(page.get_by_text("Names, reference and logo"))
    page.locator("input[type=file]").set_input_files(logo)
    kept_keys(page, 3)

    page.reload()
    expect(page.locator(".nh-customer")).to_have_text("SECRET Bank")
    open_menu(page)
    expect(page.get_by_role("button", name="Pinned, 1 of 6")).to_be_visible()
    page.keyboard.press("Escape")
    press(page, "Export")
    click(page.get_by_text("Names, reference and logo"))
    expect(page.get_by_role("img", name="Your logo")).to_be_visible()
    page.keyboard.press("Escape")

    bookmark = page.url
    open_menu(page)
    press(page, "Forget what this browser keeps")
    press(page, "Erase them")
    expect(page).not_to_have_url(re.compile("kept="))
    page.goto(bookmark)
    expect(page.get_by_text("An address holds only what may be shared")).to_be_visible()
    expect(answer(page)).to_contain_text("24 H100")
    expect(page.get_by_text("SECRET")).to_have_count(0)


def test_blocked_storage_gives_one_message_and_the_page_still_works(page, address):
    page.add_init_script("indexedDB.open = () => { throw new DOMException('', 'SecurityError') }")
    page.goto(f"{address}/training?deal={write_token(DEAL)}")
    expect(page.get_by_role("alert")).to_contain_text("storage is blocked, so a reload would lose any names or prices")
    type_in(page, "Weeks allowed, typed", "2")
    expect(answer(page)).to_contain_text("64 H100")
    settle(page)
    kept_keys(page, 1)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("storage is blocked, so the deal has opened without")
    expect(answer(page)).to_contain_text("64 H100")


def test_the_browser_asks_before_a_reload_only_until_an_edit_is_kept(page, address):
    asks = "() => !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    page.goto(f"{address}/training")
    open_menu(page)
    type_in(page, "Customer", "SECRET Bank")
    # At every frame, either the browser would ask or the address names the edit.
    outcome = page.wait_for_function(f"() => location.search.includes('kept=') ? 'kept' : !({asks})() && 'lost'")
    assert outcome.json_value() == "kept"
    page.wait_for_function(f"() => !({asks})()")
