"""The optional download of a model's config.json from Hugging Face."""

import json
import re
from functools import partial
from typing import Any

from nodehour.catalog.download import Download, Subject, download
from nodehour.errors import InputError, quoted
from nodehour.model.config import Config
from nodehour.model.head import class_name
from nodehour.model.schemes import declares_quantisation, with_hf_quant_config

MAX_BYTES = 4_000_000

_NAME = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,94}[A-Za-z0-9_])?"
_MODEL_ID = re.compile(rf"(?!.*(?:\.\.|--|\.git$))(?:{_NAME}/)?{_NAME}")
_INSTEAD = "upload or paste its config.json instead"


def fetch_config(model_id: str, *, timeout_s: float = 10.0, endpoint: str | None = None) -> dict[str, Any]:
    """The config, with any hf_quant_config.json folded in. `timeout_s` limits the whole call.

    `endpoint` is for the server's own settings, never for a user's input; HF_ENDPOINT sets it too.
    """
    name = model_id.strip() if isinstance(model_id, str) else ""
    if not _MODEL_ID.fullmatch(name):
        accepted = "a Hugging Face id such as Qwen/Qwen3-8B, not a path or an address"
        raise InputError("model", f"got {quoted(model_id)}; expected {accepted}")

    return download(Subject("model", name, _INSTEAD), timeout_s, partial(_config, name, endpoint))


def _config(model_id: str, endpoint: str | None, hub: Download) -> dict[str, Any]:
    read = partial(_json_file, model_id, endpoint, hub)
    config = read("config.json") or read("params.json")  # some of Mistral's checkpoints have only the second
    if config is None:
        raise InputError("model", f"{model_id} was not found on Hugging Face, or has no config.json; check the id")
    # Qwen3-Embedding's config names a chat model's class. Only its pooling module shows that it has no head.
    named_class = class_name(Config(config, "config"))
    if named_class.endswith("ForCausalLM") and read("1_Pooling/config.json", optional=True):
        config["architectures"] = [named_class.removesuffix("ForCausalLM") + "Model"]
    if declares_quantisation(config):
        return config
    # Proxies and mirrors refuse files that they do not hold. Sizing asks for the precision where none is declared.
    hf_quant_config = read("hf_quant_config.json", optional=True)
    return with_hf_quant_config(config, hf_quant_config) if hf_quant_config else config


def _json_file(
    model_id: str, endpoint: str | None, hub: Download, filename: str, *, optional: bool = False
) -> dict[str, Any] | None:
    """The file's JSON object, or None if there is no such file."""
    from huggingface_hub import hf_hub_url  # slow to import, and seldom needed

    body = hub.get(hf_hub_url(model_id, filename, endpoint=endpoint), filename, MAX_BYTES, optional=optional)
    if body is None:
        return None
    try:
        # Nemotron-H holds a bare Infinity. As null, the config can travel on as strict JSON.
        contents = json.loads(body, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        contents = None
    if not isinstance(contents, dict):
        raise InputError("model", f"the {filename} of {model_id} is not a JSON object")
    return contents
