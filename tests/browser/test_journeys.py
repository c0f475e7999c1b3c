"""The app as a sales engineer uses it."""

import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from nodehour.scenario.stored import write_token
from tests.browser.driving import (
    answer,
    box,
    click,
    copied_link,
    csv_rows,
    download,
    figure,
    free_port,
    go_to,
    open_menu,
    pick,
    press,
    serving_app,
    settle,
    type_in,
)
from tests.configs import LLAMA_8B

TRAINING = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}


def link(address, page, **scenario):
    return f"{address}/{page}?deal={write_token({'version': 1, **scenario})}"


def test_a_call_from_a_cold_deep_link_to_the_csv(page):
    port = free_port()
    with serving_app(port=port) as address:
        page.goto(link(address, "training", training=TRAINING | {"tokens": 600e9}, customer="Acme"))
        # 6 × 13e9 × 600e9 ÷ (989e12 × 0.4) ÷ 3,600 × 1.15
        expect(figure(page, "GPU-hours")).to_have_text("37,791")
        bars = page.get_by_test_id("stVegaLiteChart").filter(has_text="GPU-hours by chip")
        expect(bars).to_contain_text("37,791")

        slider = page.get_by_role("slider", name="Chip utilisation")
        slider.focus()
        for percent in range(41, 51):
            page.keyboard.press("ArrowRight")
            expect(box(page, "Chip utilisation, typed")).to_have_value(f"{percent}%")
        expect(figure(page, "GPU-hours")).to_have_text("30,233")
        expect(bars).to_contain_text("30,233")

        go_to(page, "Serving")
        pick(page, "Chip", "MI300X")
        expect(answer(page)).to_contain_text("MI300X")
        type_in(page, "Users at once, typed", "250")
        expect(answer(page)).to_contain_text("250 users")
        go_to(page, "Host")
        type_in(page, "RAM fitted per machine, typed", "96")
        expect(page.locator(".nh-badge")).to_have_text("Insufficient")
        go_to(page, "Training")
        expect(figure(page, "GPU-hours")).to_have_text("30,233")

        page.reload()
        expect(figure(page, "GPU-hours")).to_have_text("30,233")
        expect(box(page, "Training tokens, typed")).to_have_value("600B")
        expect(box(page, "Chip utilisation, typed")).to_have_value("50%")
        click(page.get_by_text("More assumptions"))
        expect(box(page, "Margin, typed")).to_have_value("")
        rows = csv_rows(download(page, "CSV"))
        by_key = {row["Key"]: row for row in rows if row["Key"]}
        assert next(row for row in rows if row["Item"] == "Answer")["Shown as"] == answer(page).inner_text()
        assert by_key["training.gpus"]["Value"] == figure(page, "GPUs").inner_text() == "32"
        assert f"{float(by_key['training.gpu_hours']['Value']):,.0f}" == "30,233"
        assert (by_key["training.utilisation"]["Basis"], by_key["training.margin"]["Basis"]) == ("stated", "not stated")
        click(page.get_by_text("The working of every line"))
        for row in by_key.values():
            expect(page.locator(".nh-working")).to_contain_text(row["Shown as"])
        go_to(page, "Serving")
        expect(box(page, "Users at once, typed")).to_have_value("250")
        expect(answer(page)).to_contain_text("MI300X")
        go_to(page, "Host")

    # The server has stopped. A new one picks the deal up from the address and the browser's storage, with no reload.
    with serving_app(port=port):
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-connection-state", "CONNECTED", timeout=90_000
        )
        expect(box(page, "RAM fitted per machine, typed")).to_have_value("96")
        go_to(page, "Training")
        expect(figure(page, "GPU-hours")).to_have_text("30,233")
        expect(page.locator(".nh-customer")).to_have_text("Acme")


def test_the_bare_address_opens_training_with_its_deal(page, address):
    page.goto(link(address, "", training=TRAINING | {"weeks": 2}))
    expect(figure(page, "GPUs")).to_have_text("64")
    assert urlsplit(page.url).path == "/training"


@pytest.mark.parametrize("attempt", range(3))
def test_quick_edits_are_all_kept(page, address, attempt):
    page.goto(f"{address}/training")
    click(page.get_by_text("More assumptions"))
    expect(box(page, "Margin, typed")).to_be_visible()
    settle(page)
    typed = {
        "Model size": "7B",
        "Training tokens": "1.5T",
        "Weeks allowed": "8",
        "Chip utilisation": "35",
        "Margin": "0%",
    }
    for label, text in typed.items():
        box(page, f"{label}, typed").fill(text)
        box(page, f"{label}, typed").press("Enter")
    # 6 × 7e9 × 1.5e12 ÷ (989e12 × 0.35) ÷ 3,600
    expect(figure(page, "GPU-hours")).to_have_text("50,556")
    expect(figure(page, "GPUs")).to_have_text("40")


def test_a_copied_link_carries_own_chip_and_can_go_back_to_as_sent(page, address):
    page.goto(link(address, "training", training=TRAINING, customer="Acme"))
    settle(page)
    page.get_by_role("button", name="Own").locator("visible=true").nth(1).click()
    dialog = page.get_by_role("dialog")
    for label, text in {
        "Name": "Z9",
        "Memory, GB": "lots",
        "Memory bandwidth": "4",
        "Dense BF16": "1978",
        "GPUs per node": "4",
    }.items():
        dialog.get_by_role("textbox", name=label).fill(text)
    press(page, "Use this chip")
    expect(dialog.get_by_role("alert")).to_contain_text("Memory: got 'lots'")
    dialog.get_by_role("textbox", name="Memory, GB").fill("96")
    press(page, "Use this chip")
    expect(answer(page)).to_contain_text("12 Z9 GPUs")
    sent = copied_link(page)
    expect(page.get_by_text("opens only on this computer")).to_be_visible()

    buyer = page.context.new_page()
    buyer.goto(sent)
    expect(answer(buyer)).to_contain_text("12 Z9 GPUs")
    expect(buyer.get_by_text("Acme")).to_have_count(0)
    type_in(buyer, "Weeks allowed, typed", "3")
    expect(buyer.get_by_text("Sent: 12 GPUs; now: 20.")).to_be_visible()
    buyer.reload()
    press(buyer, "Back to as sent")
    expect(answer(buyer)).to_contain_text("12 Z9 GPUs")
    expect(box(buyer, "Weeks allowed, typed")).to_have_value("6")


def test_a_scenario_saves_and_opens(page, address, tmp_path):
    page.goto(link(address, "training", training=TRAINING | {"weeks": 2}))
    press(page, "Export")
    saved = download(page, "Save the scenario")
    assert json.loads(saved.read_bytes())["sent"]["training_gpus"] == 64
    page.goto(f"{address}/training")
    open_menu(page)
    broken = tmp_path / "broken.json"
    broken.write_text('{"training": {"parameters": "13B", "margn": 0.2}}')
    page.locator("input[type=file]").set_input_files(broken)
    expect(page.get_by_role("alert")).to_contain_text("Did you mean margin?")
    page.locator("input[type=file]").set_input_files(saved)
    expect(figure(page, "GPUs")).to_have_text("64")


def test_an_uploaded_config_travels_in_the_link(page, address, tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps(LLAMA_8B), encoding="utf-16")
    page.goto(f"{address}/serving")
    press(page, "Own")
    page.get_by_role("dialog").locator("input[type=file]").set_input_files(config)
    press(page, "Use this file")
    expect(page.get_by_text("8.03B parameters")).to_be_visible()
    buyer = page.context.new_page()
    buyer.goto(copied_link(page))
    expect(buyer.get_by_text("8.03B parameters")).to_be_visible()


def test_users_text_stays_text(page, address):
    name = "<img src=x> **b** $1$ :smile: www.a.example"
    chip = {"id": "x", "name": name, "memory_gb": 80, "bandwidth_tb_s": 3, "bf16_tflops": 989, "per_node": 8}
    page.goto(link(address, "training", customer=name, custom_chips=[chip], training=TRAINING | {"chip": "x"}))
    expect(answer(page)).to_contain_text(f"24 {name} GPUs")
    expect(page.locator(".nh-customer")).to_have_text(name)
    type_in(page, "Chip utilisation, typed", name)
    expect(page.get_by_role("alert").first).to_contain_text(name)
    expect(page.get_by_test_id("stMain").locator("img, .katex, a[href*='a.example']")).to_have_count(0)


@pytest.mark.parametrize("name", ["start", "training", "serving", "host", "cluster", "evidence", "method"])
def test_a_page_fits_a_phone_and_asks_nothing_of_the_network(page, address, name):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{address}/{name}")
    settle(page)
    # Placeholders, which are wider than a phone, stand in for widgets until their code has loaded.
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    main = page.get_by_test_id("stMain").element_handle()
    page.wait_for_function("main => main.scrollWidth <= main.clientWidth", arg=main)
    if name in ("training", "serving", "host"):
        tops = [
            page.locator(part).first.bounding_box()["y"] for part in (".nh-answer", ".st-key-inputs", ".vega-embed")
        ]
        assert tops == sorted(tops)
    assert hosts - {None} == {"localhost"}


def test_the_cluster_pages_csv_has_its_own_answer(page, address):
    page.goto(f"{address}/cluster")
    rows = csv_rows(download(page, "CSV"))
    assert next(row for row in rows if row["Item"] == "Answer")["Shown as"] == answer(page).inner_text()
