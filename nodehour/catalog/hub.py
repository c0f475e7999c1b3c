"""The optional download of a model's config.json from Hugging Face.

Only JSON is fetched, into memory. The request is anonymous: a server shared by many users must not lend them its token.
"""

import json
import re
import threading
import time
from concurrent.futures import Future
from typing import Any

from nodehour.errors import InputError, quoted
from nodehour.model.schemes import declares_quantisation, with_sidecar

MAX_BYTES = 4_000_000

_NAME = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,94}[A-Za-z0-9_])?"
_MODEL_ID = re.compile(rf"(?!.*(?:\.\.|--|\.git$))(?:{_NAME}/)?{_NAME}")
_HEADERS = {"User-Agent": "nodehour", "Accept-Encoding": "identity"}  # uncompressed, so the size limit holds
_INSTEAD = "upload or paste its config.json instead"


def fetch_config(model_id: str, *, timeout_s: float = 10.0, endpoint: str | None = None) -> dict[str, Any]:
    """The config, with any hf_quant_config.json folded in. `timeout_s` limits the whole call.

    `endpoint` is for the server's own settings, never for a user's input; HF_ENDPOINT sets it too.
    """
    name = model_id.strip() if isinstance(model_id, str) else ""
    if not _MODEL_ID.fullmatch(name):
        accepted = "a Hugging Face id such as Qwen/Qwen3-8B, not a path or an address"
        raise InputError("model", f"got {quoted(model_id)}; expected {accepted}")

    deadline = time.monotonic() + timeout_s
    outcome: Future[dict[str, Any]] = Future()

    def download() -> None:
        try:
            outcome.set_result(_config(name, endpoint, deadline))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's time-out covers neither a name look-up nor a reply that trickles in, so the caller waits apart.
    threading.Thread(target=download, name="nodehour-hub", daemon=True).start()
    try:
        return outcome.result(timeout_s)
    except InputError:
        raise
    except Exception as error:  # the HTTP library, and so its errors, differ between huggingface_hub's versions
        if time.monotonic() >= deadline:
            problem = f"Hugging Face did not answer for {name} within the time limit of {timeout_s:g} s"
        else:
            problem = f"Hugging Face cannot be reached for {name}, so this server may be offline"
        raise InputError("model", f"{problem}; {_INSTEAD}") from error


def _config(model_id: str, endpoint: str | None, deadline: float) -> dict[str, Any]:
    config = _json_file(model_id, "config.json", endpoint, deadline)
    if config is None:
        raise InputError("model", f"{model_id} was not found on Hugging Face, or has no config.json; check the id")
    if declares_quantisation(config):
        return config
    sidecar = _json_file(model_id, "hf_quant_config.json", endpoint, deadline)
    return with_sidecar(config, sidecar) if sidecar else config


def _json_file(model_id: str, filename: str, endpoint: str | None, deadline: float) -> dict[str, Any] | None:
    """None if there is no such file."""
    from huggingface_hub import get_session, hf_hub_url  # slow to import, and seldom needed

    url = hf_hub_url(model_id, filename, endpoint=endpoint)
    body = bytearray()
    with get_session().stream("GET", url, headers=_HEADERS, timeout=_seconds_left(deadline)) as response:
        if response.status_code == 404:
            return None
        if response.status_code != 200:
            raise _refusal(model_id, response.status_code, response.headers.get("X-Error-Code"))
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > MAX_BYTES:
                raise InputError("model", f"the {filename} of {model_id} is over the limit of {MAX_BYTES / 1e6:g} MB")
            _seconds_left(deadline)
    try:
        # Nemotron-H holds a bare Infinity. As null, the config can travel on as strict JSON.
        contents = json.loads(body, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        contents = None
    if not isinstance(contents, dict):
        raise InputError("model", f"the {filename} of {model_id} is not a JSON object")
    return contents


def _seconds_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def _refusal(model_id: str, status: int, code: str | None) -> InputError:
    if code == "GatedRepo":
        return InputError("model", f"{model_id} is gated: accept its terms on Hugging Face, then {_INSTEAD}")
    if status == 401:  # the Hub does not tell an anonymous caller which
        return InputError("model", f"{model_id} was not found on Hugging Face, or is private; check the id")
    if status == 403:
        return InputError("model", f"access to {model_id} was refused: it may be gated or blocked here; {_INSTEAD}")
    return InputError("model", f"Hugging Face answered with status {status} for {model_id}; try again, or {_INSTEAD}")
