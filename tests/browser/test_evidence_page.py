from playwright.sync_api import expect

from nodehour.evidence.study import studies
from tests.browser.driving import pick, settle


def test_a_point_links_to_its_source_and_a_filter_outlasts_a_reload(page, address):
    page.goto(f"{address}/evidence")
    settle(page)
    page.locator(".vega-embed .role-mark.mark-symbol path").last.click(force=True)
    link = page.locator(".nh-run a")
    expect(link).to_be_visible()
    assert link.get_attribute("href") in {row["source_url"] for row in studies()["serving"].rows}

    pick(page, "Chip", "H200")
    page.wait_for_url("**H200*")
    page.reload()
    settle(page)
    expect(page.locator(".stMultiSelect").get_by_text("H200", exact=True)).to_be_visible()
