"""Downloads, against a stand-in for the Hub on loopback."""

import gzip
import json
import socket
import subprocess
import sys
from typing import Any

import huggingface_hub.constants
import pytest

from nodehour.catalog.hub import MAX_BYTES, fetch_config
from nodehour.errors import InputError
from nodehour.model import read_model
from tests.hub import Hub
from tests.model.small import PARAMS, TINY

CONFIG, SIDECAR = "/a/b/resolve/main/config.json", "/a/b/resolve/main/hf_quant_config.json"


def test_a_config_is_fetched_anonymously(hub: Hub, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    config = TINY | {"auto_map": {"AutoConfig": "remote.Config"}}
    hub.serve(CONFIG, config)
    assert hub.fetch(" a/b\n") == config
    assert [path for path, _ in hub.requests] == [CONFIG, SIDECAR]
    for _, headers in hub.requests:
        assert "authorization" not in headers
        assert headers["user-agent"] == "nodehour"


def test_a_redirect_is_followed(hub: Hub) -> None:
    hub.files[CONFIG] = (307, {"Location": "/cache/config.json"}, b"")
    hub.serve("/cache/config.json", TINY)
    assert hub.fetch() == TINY


def test_a_compressed_reply_is_read(hub: Hub) -> None:
    hub.files[CONFIG] = (200, {"Content-Encoding": "gzip"}, gzip.compress(json.dumps(TINY).encode()))
    assert hub.fetch() == TINY


def test_a_sidecar_is_folded_in(hub: Hub) -> None:
    hub.serve(CONFIG, TINY)
    hub.serve(SIDECAR, {"quantization": {"quant_algo": "NVFP4"}})
    assert read_model(hub.fetch()).quantisation.weights.name == "nvfp4"


def test_no_sidecar_is_asked_for_when_the_config_has_its_own(hub: Hub) -> None:
    hub.serve(CONFIG, TINY | {"quantization_config": {"quant_method": "fp8"}})
    assert read_model(hub.fetch()).quantisation.weights.name == "fp8"
    assert len(hub.requests) == 1


def test_a_sidecar_that_fails_is_not_taken_for_absent(hub: Hub) -> None:
    hub.serve(CONFIG, TINY)
    hub.files[SIDECAR] = (503, {}, b"")
    with pytest.raises(InputError, match="status 503"):
        hub.fetch()


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_hf_quant_config_leaves_the_config(hub: Hub, status: int) -> None:
    hub.serve(CONFIG, TINY)
    hub.files[SIDECAR] = (status, {}, b"")
    assert hub.fetch() == TINY


def test_params_json_stands_in_for_a_missing_config(hub: Hub) -> None:
    hub.serve("/a/b/resolve/main/params.json", PARAMS)
    assert hub.fetch() == PARAMS


def test_a_pooling_module_marks_an_embedder(hub: Hub) -> None:
    hub.serve(CONFIG, TINY | {"architectures": ["LlamaForCausalLM"]})
    assert read_model(hub.fetch()).generates
    hub.serve("/a/b/resolve/main/1_Pooling/config.json", {"pooling_mode_lasttoken": True})
    assert not read_model(hub.fetch()).generates


def test_infinity_becomes_null(hub: Hub) -> None:
    hub.serve(CONFIG, {"time_step_limit": [0, float("inf")]})
    assert hub.fetch() == {"time_step_limit": [0, None]}


@pytest.mark.parametrize(
    ("status", "headers", "body", "cause"),
    [
        (401, {"X-Error-Code": "GatedRepo"}, b"", "is gated"),
        (403, {}, b"", "may be gated"),
        (401, {"X-Error-Code": "RepoNotFound"}, b"", "not found.*or is private"),
        (401, {}, b"", "status 401"),
        (404, {}, b"", "not found"),
        (429, {}, b"", "status 429"),
        (200, {}, b"<html>", "not a JSON object"),
        (200, {}, b"[]", "not a JSON object"),
        (200, {}, b"\xff\xfe\xfd", "not a JSON object"),
        (200, {}, b"[" * 100_000, "not a JSON object"),
        (200, {}, b" " * (MAX_BYTES + 1), "over the limit"),
        (200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * (MAX_BYTES + 1)), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_failure_has_its_message(hub: Hub, status: int, headers: dict[str, str], body: bytes, cause: str) -> None:
    hub.files[CONFIG] = (status, headers, body)
    with pytest.raises(InputError, match=f"^model: .*{cause}"):
        hub.fetch()


def test_a_reply_that_trickles_in_meets_the_time_limit(hub: Hub) -> None:
    hub.serve(CONFIG, TINY)
    hub.seconds_a_byte = 0.1
    with pytest.raises(InputError, match="time limit"):
        hub.fetch(timeout_s=0.5)


def test_a_refused_connection_reads_as_offline() -> None:
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="offline"):
            fetch_config("a/b", endpoint=f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_offline_mode_is_respected(hub: Hub, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="offline"):
        hub.fetch()
    assert not hub.requests


@pytest.mark.parametrize(
    "model_id", ["", "/a/b", "../b", "a/..", "a/b/c", "a\\b", "https://a.invalid/b", "a/b?c", "a b", "a" * 200, None]
)
def test_only_an_id_is_accepted(hub: Hub, model_id: Any) -> None:
    with pytest.raises(InputError, match="expected a Hugging Face id"):
        hub.fetch(model_id)
    assert not hub.requests


def test_the_library_is_not_imported_until_a_download() -> None:
    check = "import sys, nodehour.catalog.hub; sys.exit('huggingface_hub' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
