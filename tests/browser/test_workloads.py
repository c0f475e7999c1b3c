from playwright.sync_api import expect

from tests.browser.driving import click, open_menu, press, type_in


def test_a_renamed_workload_stays_in_view_through_further_clicks_and_a_reload(page, address):
    page.goto(f"{address}/serving")
    open_menu(page)
    click(page.get_by_text("Add a workload"))
    press(page, "Add a copy")
    expect(page.get_by_role("combobox", name="Workload 2 of 2")).to_be_visible()
    page.keyboard.press("Escape")
    press(page, "Edit")
    type_in(page, "Name", "Code *x*")
    expect(page.get_by_role("combobox", name="Workload 2 of 2")).to_have_value("Code *x*")
    press(page, "Add a copy")
    third = page.get_by_role("combobox", name="Workload 3 of 3")
    expect(third).to_have_value("Code *x* 3")
    expect(page.locator(".st-key-storage [data-testid=stElementContainer]")).to_have_count(0)  # it is stored
    page.reload()
    expect(third).to_have_value("Code *x* 3")
