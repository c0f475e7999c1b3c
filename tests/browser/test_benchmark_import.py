"""Importing a benchmark on the Serving page."""

import json

from playwright.sync_api import expect

from tests.browser.driving import box, figure, pick, press, settle
from tests.evidence.test_benchmarks import VLLM


def upload(page, content):
    file = {"name": "result.json", "mimeType": "application/json", "buffer": content.encode()}
    page.get_by_role("dialog").locator("input[type=file]").set_input_files(file)


def test_an_imported_result_asks_for_its_chip_becomes_measured_and_survives_a_reload(page, address):
    page.goto(f"{address}/serving")
    box(page, "Users at once, typed").fill("16")
    page.keyboard.press("Enter")
    expect(page.locator(".nh-answer")).to_contain_text("16 users")
    press(page, "Import a result")
    upload(page, '{"hidden_size": 4096}')
    expect(page.get_by_role("dialog")).to_contain_text("it has no output throughput")
    upload(page, json.dumps(VLLM | {"gpus": "2"}))
    expect(page.get_by_role("button", name="Use this measurement")).to_be_disabled()
    pick(page, "Measured on", "H200")
    press(page, "Use this measurement")
    expect(figure(page, "Tokens/s a replica")).to_have_text("800 measured")
    page.reload()
    settle(page)
    expect(figure(page, "Tokens/s a replica")).to_have_text("800 measured")
