"""A real server under the conditions of a team's hosting. Its clients here are plain sockets."""

import sys
import time
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.browser.driving import serving_app

pytest.importorskip("resource", reason="Windows has no limit on open files")

# The hook notes each attempt to reach another host, and stops it.
_START = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (64, {most_files}))
def watch(event, args):
    if event in ("socket.connect", "socket.getaddrinfo") and not any(own in str(args) for own in ("0.0.0.0", "127.0")):
        print(event, args, file=open({log!r}, "a"))
        raise OSError("stopped by the test")
sys.addaudithook(watch)
os.environ["STREAMLIT_SERVER_HEADLESS"] = "true"
from nodehour.cli import main
main()
"""
_MOST_FILES = 256


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("hosting") / "reached"
    log.touch()
    start = _START.format(most_files=_MOST_FILES, log=str(log))
    with serving_app([sys.executable, "-c", start, "--address", "0.0.0.0", "--port"]) as address:
        yield address, log


def open_tab(address, **headers):
    stream = address.replace("http", "ws", 1) + "/_stcore/stream"
    return connect(stream, subprotocols=["streamlit"], additional_headers=headers, proxy=None)


def health(address):
    try:
        return build_opener(ProxyHandler({})).open(f"{address}/_stcore/health").status
    except HTTPError as error:
        return error.status


def test_a_tab_opens_with_the_cookies_of_a_sign_in_proxy(server):
    address, _ = server
    with open_tab(address, Cookie="; ".join(f"token_{part}={'x' * 3_500}" for part in range(4))) as tab:
        assert tab.ping().wait(30)


def test_the_server_reaches_nothing_as_it_starts_or_refuses_another_origin(server):
    address, log = server
    with open_tab(address, Origin=address) as tab:
        assert tab.ping().wait(30)
    with pytest.raises(InvalidStatus, match="403"):
        open_tab(address, Origin="https://another.example")
    assert log.read_text() == ""


def test_a_server_that_runs_out_of_files_says_so_and_recovers(server):
    address, _ = server
    for _ in range(2):
        opened = []
        with ExitStack() as tabs:
            with pytest.raises(InvalidStatus):
                while len(opened) < _MOST_FILES:
                    opened.append(tabs.enter_context(open_tab(address)))
            assert len(opened) > 40  # the limit that it was started with held ten
            assert health(address) == 503
            assert opened[0].ping().wait(30)
        assert any(health(address) == 200 or time.sleep(0.1) for _ in range(300))
