"""A real Chromium against a real server."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driving import new_browser, serving_app

# The headless shell opens a page with a third less CPU than the whole browser.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    chromium = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture(scope="session")
def address():
    with serving_app() as address:
        yield address


@pytest.fixture
def page(browser):
    with new_browser(browser) as page:
        yield page
