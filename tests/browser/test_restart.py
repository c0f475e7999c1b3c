"""Open tabs outlast a restart of the server."""

import subprocess
import sys

from playwright.sync_api import expect

from nodehour.scenario.stored import write_token
from tests.browser.driving import ROOT, answer, free_port, serving_app, settle

TABS = 3


def test_pandas_is_loaded_before_any_tab_can_race_for_it():
    subprocess.run([sys.executable, "-c", "import sys, app; assert 'pandas' in sys.modules"], cwd=ROOT, check=True)


def test_open_tabs_come_back_together_after_a_restart(page):
    port, tabs = free_port(), [page, *(page.context.new_page() for _ in range(TABS - 1))]
    with serving_app(port=port) as address:
        for weeks, tab in enumerate(tabs, 2):
            tab.goto(f"{address}/deal?deal={write_token({'training': {'parameters': 13e9, 'weeks': weeks}})}")
            settle(tab)
    before = [(answer(tab).inner_text(), tab.locator("[data-tab]").get_attribute("data-tab")) for tab in tabs]
    with serving_app(port=port):
        for tab, (sentence, token) in zip(tabs, before, strict=True):
            # The footer is drawn last, and has a new token once the new server has drawn the whole page.
            error = tab.get_by_test_id("stException")
            expect(tab.locator(f"[data-tab]:not([data-tab='{token}'])").or_(error)).to_be_attached(timeout=90_000)
            assert error.all_inner_texts() == []
            expect(answer(tab)).to_have_text(sentence)
