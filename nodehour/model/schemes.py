"""Every layout of a quantization_config, read into one `Scheme`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from nodehour.errors import quoted
from nodehour.model.config import Config
from nodehour.model.formats import BF16, WEIGHT_FORMATS, FormatName, WeightFormat

# A format, and the modules that take it: None for every linear and expert matrix.
FormatRule = tuple[WeightFormat, list[str] | None]

_MAX_GROUPS = 32
_EXCLUSION_KEYS = (
    "modules_to_not_convert",
    "ignore",
    "ignored_layers",
    "exclude_modules",
    "llm_int8_skip_modules",
)
_EXPERTS = ["experts"]


@dataclass(frozen=True)
class Scheme:
    method: str
    rules: list[FormatRule]  # where two cover a module, the later wins
    excluded: list[str]
    fp8_cache: bool
    to_confirm: tuple[str, ...]


class _UnknownFormatError(Exception):
    """A checkpoint declares a format that is not read here. The error's text names it."""


def with_hf_quant_config(config: Mapping[str, Any], hf_quant_config: object) -> dict[str, Any]:
    """The config with an older ModelOpt checkpoint's hf_quant_config.json folded in, unless it declares its own."""
    if declares_quantisation(config):
        return dict(config)
    declared = Config(hf_quant_config, "hf_quant_config").get("quantization")
    return {**config, "quantization_config": {"quant_method": "modelopt", "quantization": declared or hf_quant_config}}


def declares_quantisation(config: Mapping[str, Any]) -> bool:
    levels = (config, config.get("text_config"))
    return any(isinstance(level, Mapping) and level.get("quantization_config") for level in levels)


def read_scheme(declared: Config, text: Config) -> Scheme:
    method = declared.text("quant_method", "").lower()
    if declared.has("quantization"):  # the layout of hf_quant_config.json
        declared = declared.child("quantization")
    if method.startswith("modelopt") or (not method and declared.has("quant_algo")):
        method = "modelopt"
    to_confirm = [
        f"The checkpoint's {key} rules are not applied, so its weights may be larger than shown."
        for key in ("dynamic", "modules_in_block_to_quantize")
        if declared.get(key)
    ]
    try:
        if method not in _METHODS:
            raise _UnknownFormatError(f"the method {quoted(method)}")
        rules = _METHODS[method](declared)
    except _UnknownFormatError as unknown:
        rules = []
        to_confirm.append(f"The checkpoint is quantised with {unknown}, which is not read; 16 bits are assumed.")
    if rules and method == "fp8" and text.has("expert_dtype"):  # DeepSeek V4 says fp8, but its experts are FP4
        stored = text.choice("expert_dtype", {"fp4": WEIGHT_FORMATS["mxfp4"], "fp8": WEIGHT_FORMATS["fp8"]})
        rules.append((stored, _EXPERTS))
    excluded = [entry for key in _EXCLUSION_KEYS for entry in declared.items(key, str)]
    return Scheme(method, rules, excluded, _declares_fp8_cache(declared), tuple(to_confirm))


def _declares_fp8_cache(declared: Config) -> bool:
    if isinstance(declared.get("kv_cache_scheme"), dict):
        scheme = declared.child("kv_cache_scheme")
        return scheme.get("num_bits") == 8 and scheme.get("type") == "float"
    return declared.text(declared.key_used("kv_cache_quant_algo", "kv_cache_scheme"), "").upper() == "FP8"


def _group_size(fields: Config, fallback: int) -> int | None:
    size = fields.size("group_size", fallback, least=-1)  # GPTQ writes -1 for a scale a channel
    return size if size > 0 else None


def _integer_format(bits: int, group_size: int | None, *, zero_points: bool) -> WeightFormat:
    if bits not in (4, 8):
        raise _UnknownFormatError(f"{bits}-bit integers")
    name: FormatName = "int4" if bits == 4 else "int8"
    return WeightFormat(name, group_size, 2, bits if zero_points else 0) if group_size else WeightFormat(name)


def _awq_or_gptq(declared: Config) -> list[FormatRule]:
    """The rule of an AWQ or GPTQ checkpoint. vLLM allocates GPTQ's zero points even when they are symmetric."""
    bits = declared.size(declared.key_used("bits", "w_bit"), 4)
    return [(_integer_format(bits, _group_size(declared, 128), zero_points=True), None)]


def _bitsandbytes(declared: Config) -> list[FormatRule]:
    if not declared.flag("load_in_4bit"):
        return [(WEIGHT_FORMATS["int8"], None)]
    # An FP32 scale for each 64 weights, or one byte once the scales are quantised too.
    return [(WeightFormat("int4", 64, 1 if declared.flag("bnb_4bit_use_double_quant") else 4), None)]


def _compressed_tensors(declared: Config) -> list[FormatRule]:
    groups = declared.children("config_groups") if declared.has("config_groups") else {}
    if len(groups) > _MAX_GROUPS:
        raise declared.error("config_groups", f"at most {_MAX_GROUPS} groups")
    rules: list[FormatRule] = []
    for group in groups.values():
        targets = group.items("targets", str)
        stored = _compressed_tensors_format(group.child("weights")) if group.has("weights") else BF16
        rules.append((stored, None if "Linear" in targets else targets))
    return sorted(rules, key=lambda rule: rule[1] is not None)  # a name outranks "Linear"


def _compressed_tensors_format(weights: Config) -> WeightFormat:
    bits, group_size = weights.size("num_bits"), _group_size(weights, -1)
    if weights.text("type", "int") == "int":
        symmetric = weights.with_defaults(symmetric=True).flag("symmetric")
        return _integer_format(bits, group_size, zero_points=not symmetric)
    if bits == 8:
        return WeightFormat("fp8", group_size, 1 if group_size else 0)
    if bits == 4 and group_size in (16, 32):
        return WEIGHT_FORMATS["nvfp4" if group_size == 16 else "mxfp4"]
    raise _UnknownFormatError(f"{bits}-bit floating point")


def _modelopt(declared: Config) -> list[FormatRule]:
    if declared.has("quantized_layers"):  # Qwen3.6 NVFP4 mixes FP8 attention with FP4 networks
        modules: dict[WeightFormat, list[str]] = {}
        for name, entry in declared.children("quantized_layers").items():
            modules.setdefault(_modelopt_format(entry), []).append(name)
        if len(modules) > _MAX_GROUPS:
            raise declared.error("quantized_layers", f"at most {_MAX_GROUPS} formats")
        return list(modules.items())
    if declared.text("quant_algo", "MIXED_PRECISION") == "MIXED_PRECISION":
        return _compressed_tensors(declared)
    return [(_modelopt_format(declared), None)]


def _modelopt_format(declared: Config) -> WeightFormat:
    algorithm = declared.text("quant_algo").upper()
    if "NVFP4" in algorithm:
        return replace(WEIGHT_FORMATS["nvfp4"], group_size=_group_size(declared, 16))
    if "MXFP4" in algorithm:
        return WEIGHT_FORMATS["mxfp4"]
    if algorithm.startswith("FP8"):
        return WEIGHT_FORMATS["fp8"]
    raise _UnknownFormatError(f"the algorithm {quoted(algorithm)}")


_METHODS: dict[str, Callable[[Config], list[FormatRule]]] = {
    "fp8": lambda declared: [(WEIGHT_FORMATS["fp8"], None)],
    "fbgemm_fp8": lambda declared: [(WEIGHT_FORMATS["fp8"], None)],
    "mxfp4": lambda declared: [(WEIGHT_FORMATS["mxfp4"], _EXPERTS)],  # gpt-oss
    "awq": _awq_or_gptq,
    "gptq": _awq_or_gptq,
    "bitsandbytes": _bitsandbytes,
    "compressed-tensors": _compressed_tensors,
    "modelopt": _modelopt,
}
