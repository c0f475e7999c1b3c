"""A workbook is checked and mapped before it prices a deal, and a request log and an API's prices fill their inputs."""

import json

from playwright.sync_api import expect

from nodehour.scenario.stored import write_token
from tests.browser.driving import answer, box, click, pick, press
from tests.browser.test_host_journey import upload
from tests.explore.deals import CHAT
from tests.imports.test_api_prices import LITELLM
from tests.imports.test_request_log import AZURE, table
from tests.workbooks import xlsx


def test_a_log_a_rate_card_and_api_prices(page, address):
    dialog = page.get_by_role("dialog")
    page.goto(f"{address}/serving?deal={write_token({'serving': CHAT})}")
    click(page.get_by_text("Lengths, cache hits"))
    expect(page.get_by_text("A time and two token counts")).to_be_visible()
    offsets = [120 + each for each in (*range(0, 86_400, 20), *range(32_400, 36_000))]
    upload(
        page,
        {"gateway.csv": table(f"{AZURE},user", "{at},{i},{o},Zoë", [(each, 900, 70) for each in offsets]).encode()},
    )
    expect(dialog).to_contain_text("1.05 in the busiest minute")
    expect(answer(page)).to_contain_text("100 users")
    press(page, "Use this log")
    expect(answer(page)).to_contain_text("1.05 requests")
    expect(page.get_by_text("The day, from your request log")).to_be_visible()
    expect(box(page, "Prompt, typed")).to_have_value("900")

    page.get_by_role("link", name="Deal", exact=True).click()
    click(page.get_by_text("Other chips and your rate card"))
    expect(page.get_by_text("You see how it is read")).to_be_visible()
    header = ["GPU", "GPUs", "Region", "Price", "Partner discount", "Markup", "Owner"]
    rows = [
        ["NVIDIA H200", 8, "Oslo", 40, 0.1, 1.2, "Zoë"],
        ["NVIDIA H200", 8, "Ohio", 32, 0.1, 1.2, "Zoë"],
        ["V9", 1, "Oslo", 1],
    ]
    upload(page, {"Acme.xlsx": xlsx({"2025": [header[::3], ["H200", 9]], "2026": [["Acme"], header, *rows]})})
    pick(page, "Sheet", "2026")
    expect(dialog).to_contain_text("Not read, and it may change a price")
    expect(page.get_by_role("button", name="Use these rows")).to_be_disabled()
    pick(page, "Read it as", "Leave it out")
    expect(dialog).to_contain_text("2 rates read. Passed over 1 row for chips that are not in the catalogue: 'V9'")
    pick(page, "Region", "Oslo")
    expect(dialog).to_contain_text("1 rate read")
    press(page, "Use these rows")
    expect(box(page, "Price per GPU-hour")).to_have_attribute("placeholder", "4.50")

    click(page.get_by_text("An API's price per token"))
    expect(page.get_by_text("A price list of LiteLLM")).to_be_visible()
    upload(page, {"models.json": json.dumps(LITELLM).encode()})
    pick(page, "Model", "aster · USD 2.40 in · USD 9.60 out")
    press(page, "Use these prices")
    expect(box(page, "API, per million out")).to_have_value("9.6")
