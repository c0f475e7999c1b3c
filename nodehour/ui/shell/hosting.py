"""What a server for a team needs beyond Streamlit's defaults: higher limits, and a check on each new tab."""

import os
import sys
from contextlib import ExitStack, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LONGEST_HEADER = 65_536  # sign-in proxies set cookies of 14 kB and more
_OPEN_FILES = 10_240  # the most that macOS grants
_SPARE_FILES = 32  # for the tabs that are open to finish their work
_FULL = "No more tabs can open, because the server is at its limit of open files. Raise it with `ulimit -n`."


def raise_limits() -> None:
    """Each tab holds four open files, and macOS starts a program with room for 256."""
    # The websockets package reads this when it is first imported.
    os.environ.setdefault("WEBSOCKETS_MAX_LINE_LENGTH", str(_LONGEST_HEADER))
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:  # "unlimited" is negative on Linux
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))


def can_open_files(count: int) -> bool:
    with suppress(OSError), ExitStack() as opened:
        for _ in range(count):
            opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        return True
    return False


class Admission:
    """Turns away a tab that there is no room for, and one that another site opens. The health check tells the first."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "websocket":
            if not (_is_from_allowed_origin(Headers(scope=scope)) and can_open_files(_SPARE_FILES)):
                answer = WebSocketClose()
        elif scope.get("path", "").endswith("/_stcore/health") and not can_open_files(_SPARE_FILES):
            answer = PlainTextResponse(_FULL, HTTPStatus.SERVICE_UNAVAILABLE)
        await answer(scope, receive, send)


def _is_from_allowed_origin(headers: Headers) -> bool:
    """Streamlit would ask a site on the internet for this machine's address before it refused any other origin."""
    origin = urlsplit(headers.get("origin", ""))
    if "origin" not in headers or origin.netloc == headers.get("host") or not st.get_option("server.enableCORS"):
        return True
    named = (*st.get_option("server.corsAllowedOrigins"), st.get_option("browser.serverAddress"))
    allowed = {urlsplit(name if "://" in name else f"//{name}").hostname for name in named}
    return origin.hostname in {"localhost", "127.0.0.1", *allowed}
