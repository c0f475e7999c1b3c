"""Importing a benchmark on the Serving page."""

import json

from playwright.sync_api import expect

from tests.browser.driving import box, click, figure, pick, press, settle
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
    expect(page.get_by_role("dialog").get_by_role("row", name="Prompt")).to_contain_text("2,500")
    click(page.get_by_text("Also change the workload"))
    press(page, "Use this measurement")
    expect(figure(page, "Tokens/s per replica")).to_have_text("800 measured")
    page.reload()
    settle(page)
    expect(figure(page, "Tokens/s per replica")).to_have_text("800 measured")


def test_a_sweep_is_charted_and_the_manifest_downloads(page, address):
    page.goto(f"{address}/serving")
    press(page, "Import a result")
    loads = ({"max_concurrency": users, "output_throughput": 50 * users} for users in (1, 4, 16))
    upload(page, json.dumps([VLLM | {"chip": "h200", "gpus": "2"} | load for load in loads]))
    expect(page.get_by_role("dialog")).to_contain_text("2 other loads")
    press(page, "Use this measurement")
    expect(page.get_by_text("Tokens/s per replica: your runs, on the prediction")).to_be_visible()
    click(page.get_by_text("Commands for one replica"))
    with page.expect_download() as download:
        press(page, "Kubernetes manifest")
    assert "kind: Deployment" in download.value.path().read_text()
