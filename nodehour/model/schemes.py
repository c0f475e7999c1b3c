"""A checkpoint's declaration of its quantisation, wherever the config keeps it, read into one `Scheme`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nodehour.errors import quoted
from nodehour.model.config import Config
from nodehour.model.formats import WEIGHT_FORMATS
from nodehour.model.quantisers import EXPERTS, QUANTISERS, FormatRule, UnknownFormatError

# Checkpoints of 2024 use the second key, and Mistral's params.json the third.
_DECLARING_KEYS = ("quantization_config", "compression_config", "quantization")
_EXCLUSION_KEYS = (
    "modules_to_not_convert",
    "ignore",
    "ignored_layers",
    "exclude",
    "exclude_modules",
    "llm_int8_skip_modules",
)
_SAME_METHOD = {
    "auto_awq": "awq",
    "awq_marlin": "awq",
    "auto_gptq": "gptq",
    "gptq_marlin": "gptq",
    "compressed_tensors": "compressed-tensors",
    "sparseml": "compressed-tensors",
    "deepseek_v4_fp8": "fp8",
    "gpt_oss_mxfp4": "mxfp4",
}
# The key that gives a method away, in files that name none.
_METHOD_BY_KEY = {
    "quant_algo": "modelopt",
    "kv_cache_quant_algo": "modelopt",
    "config_groups": "compressed-tensors",
    "global_quant_config": "quark",
    "qformat_weight": "fp8",
    "load_in_4bit": "bitsandbytes",
    "load_in_8bit": "bitsandbytes",
}


@dataclass(frozen=True)
class Scheme:
    method: str
    rules: list[FormatRule]
    excluded: list[str]
    fp8_cache: bool
    unread_format: str  # what was declared, where it is not a format that is read here


def with_hf_quant_config(config: Mapping[str, Any], hf_quant_config: object) -> dict[str, Any]:
    """The config with an older ModelOpt checkpoint's hf_quant_config.json folded in, unless it declares its own."""
    if declares_quantisation(config):
        return dict(config)
    declared = Config(hf_quant_config, "hf_quant_config").get("quantization")
    return {**config, "quantization_config": {"quant_method": "modelopt", "quantization": declared or hf_quant_config}}


def declares_quantisation(config: Mapping[str, Any]) -> bool:
    levels = [level for level in (config, config.get("text_config")) if isinstance(level, Mapping)]
    return any(_declares(key, level.get(key)) for level in levels for key in _DECLARING_KEYS)


def declaration(outer: Config, text: Config) -> Config | None:
    """The object that declares the quantisation, if there is one. Kimi K2.5 keeps it in text_config."""
    places = ((level, key) for key in _DECLARING_KEYS for level in (outer, text))
    return next((level.child(key) for level, key in places if _declares(key, level.get(key))), None)


def _declares(key: str, value: object) -> bool:
    return bool(value) and (key == "quantization_config" or isinstance(value, dict))


def read_scheme(declared: Config, text: Config) -> Scheme:
    named = declared.text("quant_method", "").lower()
    # hf_quant_config.json and the first compressed-tensors files have one more level.
    inner = declared.key_used("quantization", "quantization_config")
    if declared.has(inner):
        declared = declared.child(inner)
    named = named or next((method for key, method in _METHOD_BY_KEY.items() if declared.has(key)), "")
    method = "modelopt" if named.startswith("modelopt") else _SAME_METHOD.get(named, named)
    rules, unread_format = [], ""
    try:
        if method not in QUANTISERS:
            raise UnknownFormatError(f"the method {quoted(method)}" if method else "a method that it does not name")
        rules = QUANTISERS[method](declared)
    except UnknownFormatError as unknown:
        unread_format = str(unknown)
    if rules and method == "fp8" and text.has("expert_dtype"):  # DeepSeek V4 says fp8, but its experts are FP4
        rules.append((text.choice("expert_dtype", {"fp4": WEIGHT_FORMATS["mxfp4"], "fp8": rules[0][0]}), EXPERTS))
    excluded = [entry for key in _EXCLUSION_KEYS for entry in declared.items(key, str)]
    return Scheme(method, rules, excluded, _declares_fp8_cache(declared), unread_format)


def _declares_fp8_cache(declared: Config) -> bool:
    if isinstance(declared.get("export"), dict):  # Quark
        return bool(declared.child("export").get("kv_cache_group"))
    if isinstance(declared.get("kv_cache_scheme"), dict):
        scheme = declared.child("kv_cache_scheme")
        return scheme.get("num_bits") == 8 and scheme.get("type") == "float"
    return declared.text(declared.key_used("kv_cache_quant_algo", "kv_cache_scheme"), "").upper() == "FP8"
