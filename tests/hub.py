"""A stand-in for the Hub on loopback."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import huggingface_hub.constants
import pytest

from nodehour.catalog.hub import fetch_config


class Hub(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Reply)
        self.files: dict[str, tuple[int, dict[str, str], bytes]] = {}
        self.requests: list[tuple[str, dict[str, str]]] = []
        self.seconds_a_byte = 0.0

    def serve(self, path: str, contents: object) -> None:
        self.files[path] = (200, {}, json.dumps(contents).encode())

    def fetch(self, model_id: Any = "a/b", timeout_s: float = 30) -> dict[str, Any]:
        return fetch_config(model_id, timeout_s=timeout_s, endpoint=f"http://127.0.0.1:{self.server_port}")


class Reply(BaseHTTPRequestHandler):
    server: Hub

    def do_GET(self) -> None:
        self.server.requests.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
        status, headers, body = self.server.files.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for piece in [bytes([byte]) for byte in body] if self.server.seconds_a_byte else [body]:
                self.wfile.write(piece)
                time.sleep(self.server.seconds_a_byte)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the test's output quiet."""


@pytest.fixture
def hub(monkeypatch: pytest.MonkeyPatch) -> Iterator[Hub]:
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
