"""The predicted speed, a measurement and the Cluster page, as a sales engineer uses them."""

from playwright.sync_api import expect

from tests.browser.driving import answer, box, click, figure, pick, press, type_in


def test_a_typed_measurement_sizes_the_run_and_is_carried_to_another_chip(page, address):
    page.goto(f"{address}/training")
    press(page, "Use a measurement")
    box(page, "Tokens/s per GPU").fill("quick")
    press(page, "Use it")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Tokens/s per GPU: got 'quick'")
    box(page, "Tokens/s per GPU").fill("3,804")  # 30% of an H100's peak, for 13B
    press(page, "Use it")
    expect(page.get_by_text("your measurement points to 30%")).to_be_visible()
    expect(figure(page, "GPUs")).to_have_text("32")
    pick(page, "Chip", "H200")
    page.reload()
    expect(page.get_by_text("your measurement points to")).to_be_visible()
    press(page, "Remove it")
    expect(page.get_by_text("runs like this reach")).to_be_visible()


def test_an_imported_run_is_asked_for_the_chip_that_it_does_not_name(page, address):
    page.goto(f"{address}/training")
    press(page, "Use a measurement")
    dialog = page.get_by_role("dialog")
    click(dialog.get_by_text("Import a CSV"))
    runs = b"name,gpus,parameters,tokens_per_s_per_gpu\n**pilot** $x$,8,7B,9000\n"
    dialog.locator("input[type=file]").set_input_files({"name": "runs.csv", "mimeType": "text/csv", "buffer": runs})
    press(page, "Use it")
    expect(dialog.get_by_role("alert")).to_contain_text("Chip: missing")
    pick(page, "Measured on", "H200")
    press(page, "Use it")
    expect(page.get_by_text("Your measurement on H200, 8 GPUs")).to_be_visible()


def test_a_published_layout_is_loaded_broken_and_mended(page, address):
    page.goto(f"{address}/cluster")
    click(page.get_by_text("Reproduce a published run"))
    pick(page, "Published run", "Llama 3 405B on 16,384 GPUs")
    expect(answer(page)).to_contain_text("128 copies")
    for topic in ("Racks and power", "Pipeline laboratory", "Traffic", "Failures"):
        click(page.get_by_role("tab", name=topic))
        expect(page.get_by_role("tabpanel", name=topic).get_by_test_id("stVegaLiteChart").first).to_be_visible()
    type_in(page, "GPUs", "16376")
    expect(page.get_by_text("keep the layout and take 16,384 GPUs")).to_be_visible()
    type_in(page, "GPUs", "16384")
    expect(answer(page)).to_contain_text("128 copies")
