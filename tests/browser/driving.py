"""Starting the app, and using its pages as a person does."""

import csv
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[2]
_IS_STILL = """() => !window.awaitsRerun
  && document.querySelector('.stApp[data-test-script-state=notRunning] [data-rerun]')
  && !document.querySelector('[data-behind], .st-key-storage .stElementContainer')
  && !document.querySelector('details[style*=overflow]')"""


@contextmanager
def new_browser(browser, width=1440, height=900):
    """A tab in a browser that has stored nothing yet."""
    with browser.new_context(viewport={"width": width, "height": height}) as context:
        context.add_init_script(path=Path(__file__).with_name("awaiting.js"))
        yield context.new_page()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving_app(command=None, folder=ROOT, port=None):
    """`command` ends with the flag that takes the port."""
    port = port or free_port()
    command = command or [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"]
    server = subprocess.Popen([*command, str(port)], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        for _ in range(600):
            try:
                build_opener(ProxyHandler({})).open(f"http://localhost:{port}/_stcore/health").close()
                break
            except OSError:
                assert server.poll() is None, "the server stopped"
                time.sleep(0.1)
        yield f"http://localhost:{port}"
    finally:
        server.kill()
        server.wait()


def answer(page):
    return page.locator(".nh-answer")


def settle(page):
    """Waits until the page is drawn to its footer, and no rerun, preview or write to storage is under way.

    An expander must have finished opening too, or a click would scroll within it, and the scroll back closes any list.
    """
    page.wait_for_function(_IS_STILL, polling=25, timeout=60_000)


def figure(page, label):
    return page.locator(".nh-figure").filter(has=page.get_by_text(label, exact=True)).locator("dd")


def box(page, label):
    """A slider's box is named "<label>, typed"."""
    return page.get_by_role("textbox", name=label)


def type_in(page, label, text):
    settle(page)
    box(page, label).fill(text)
    box(page, label).press("Enter")


def pick(page, label, option):
    settle(page)
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).click()


def click(target):
    """A rerun can move its target between the press and the release, so this waits for the page to be still."""
    settle(target.page)
    target.click()


def press(page, name):
    click(page.get_by_role("button", name=name).locator("visible=true").first)


def open_menu(page):
    click(page.locator(".st-key-toolbar").get_by_role("button", name="Menu"))


def pin(page):
    open_menu(page)
    press(page, "Pin")
    expect(page.get_by_role("button", name="Pinned, ")).to_be_visible()
    page.keyboard.press("Escape")


def copied_link(page, *, to_own_page=True):
    press(page, "Share")
    link = page.get_by_test_id("stPopoverBody").locator("code")
    expect(link).to_contain_text("/proposal?")
    if to_own_page:
        click(page.get_by_text("Open on this page"))
        expect(link).not_to_contain_text("/proposal?")
    return link.inner_text()


def go_to(page, title):
    page.get_by_role("link", name=title, exact=True).click()
    expect(page).to_have_title(f"{title} · Nodehour")
    settle(page)


def download(page, name):
    with page.expect_download() as waiting:
        press(page, name)
    return Path(waiting.value.path())


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
