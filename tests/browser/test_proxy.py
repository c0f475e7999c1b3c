"""A copied link, opened through nginx as docs/hosting.md sets it up."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from nodehour.scenario.stored import write_token
from tests.browser.driving import (
    ROOT,
    answer,
    copied_link,
    download,
    free_port,
    new_browser,
    press,
    serving_app,
    settle,
)
from tests.proposal.deals import CODE

_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{ listen 127.0.0.1:{port}; {documented} }}
}}
"""


@pytest.fixture
def cold_server(monkeypatch):
    """Started by the documented command, which must raise the limit on headers itself."""
    monkeypatch.delenv("WEBSOCKETS_MAX_LINE_LENGTH", raising=False)
    monkeypatch.setenv("STREAMLIT_SERVER_HEADLESS", "true")
    with serving_app([sys.executable, "-c", "from nodehour.cli import main; main()", "--port"]) as address:
        yield address


@pytest.fixture
def proxy(cold_server, tmp_path):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if nginx is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no nginx")
    (documented,) = re.findall(r"(?s)```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text(encoding="utf-8"))
    port, documented = free_port(), documented.replace("http://localhost:8501", cold_server)
    (config := tmp_path / "nginx.conf").write_text(_CONFIG.format(port=port, documented=documented))
    server = subprocess.Popen([nginx, "-p", tmp_path, "-c", config, "-e", "stderr"])
    try:
        while not _is_listening(port):
            assert server.poll() is None, "nginx stopped"
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_copied_link_opens_the_proposal_on_a_phone_with_a_sign_ins_cookies(page, browser, proxy):
    cookies = [{"name": f"token_{part}", "value": "x" * 3_500, "url": proxy} for part in range(4)]
    page.context.add_cookies(cookies)
    page.goto(f"{proxy}/proposal?deal={write_token({'serving': CODE, 'customer': 'Helix'})}")
    expect(page.get_by_text("Helix")).to_be_visible()
    settle(page)
    page.get_by_role("link", name="Open the full desk").click()
    expect(page.get_by_role("textbox", name="Users at once, typed")).to_have_value("200")
    link = copied_link(page, to_own_page=False)
    assert link.startswith(f"{proxy}/proposal?sent=")

    with new_browser(browser, 390, 800) as buyer:
        buyer.context.add_cookies(cookies)
        assert len(buyer.goto(link).request.all_headers()["cookie"]) > 14_000
        expect(answer(buyer)).to_contain_text("to serve Qwen3 32B to 200 users")
        settle(buyer)
        as_sent = answer(buyer).inner_text()
        expect(buyer.get_by_text("Helix")).to_have_count(0)
        assert buyer.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")

        buyer.get_by_role("slider", name="Prompt").focus()
        buyer.keyboard.press("End")
        expect(answer(buyer)).not_to_have_text(as_sent)
        press(buyer, "Back to as sent")
        expect(answer(buyer)).to_have_text(as_sent)

        press(buyer, "Download")
        assert download(buyer, "Proposal, PDF").read_bytes().startswith(b"%PDF")
