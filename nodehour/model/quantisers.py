"""The formats that each quantisation tool declares, and the modules that it gives them to."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from nodehour.errors import quoted
from nodehour.model.config import Config
from nodehour.model.formats import BF16, WEIGHT_FORMATS, FormatName, WeightFormat

# A format, and the modules that take it: None for every linear and expert matrix. Of two rules, the later wins.
FormatRule = tuple[WeightFormat, list[str] | None]

EXPERTS = ["experts"]
_MAX_FORMATS = 32
_FP8_BLOCK = (128, 128)
_MXFP8 = WeightFormat("fp8", group_size=32, scale_bytes=1)


class UnknownFormatError(Exception):
    """A checkpoint declares a format that is not read here. The error's text names it."""


def _group_size(declared: Config, fallback: int) -> int | None:
    size = declared.size("group_size", fallback, least=-1)  # GPTQ writes -1 for one scale per channel
    return size if size > 0 else None


def _integer_format(bits: int, group_size: int | None, *, zero_points: bool) -> WeightFormat:
    if bits not in (4, 8):
        raise UnknownFormatError(f"{bits}-bit integers")
    name: FormatName = "int4" if bits == 4 else "int8"
    return WeightFormat(name, group_size, 2, bits if zero_points else 0) if group_size else WeightFormat(name)


def _float_format(bits: int, group_size: int | None, block: tuple[int, int] | None) -> WeightFormat:
    if bits == 8:
        return WeightFormat("fp8", group_size, 1 if group_size else 0, block=block)
    if bits == 4 and group_size in (16, 32):
        return WEIGHT_FORMATS["nvfp4" if group_size == 16 else "mxfp4"]
    raise UnknownFormatError(f"{bits}-bit floating point")


def _block(declared: Config, key: str) -> tuple[int, int] | None:
    if isinstance(declared.get(key), str):  # early compressed-tensors files write "128x128"
        return declared.choice(key, {"128x128": _FP8_BLOCK})
    sides = declared.items(key, int)
    if sides and (len(sides) != 2 or min(sides) < 1):
        raise declared.error(key, "two whole numbers above 0")
    return (sides[0], sides[1]) if sides else None


def _by_format(declared: Config, key: str, formats: Iterable[tuple[WeightFormat, str]]) -> list[FormatRule]:
    """One rule for each format that a table of modules uses. The table's first format wins."""
    modules: dict[WeightFormat, list[str]] = {}
    for stored, name in formats:
        modules.setdefault(stored, []).append(name)
    if len(modules) > _MAX_FORMATS:
        raise declared.error(key, f"at most {_MAX_FORMATS} formats")
    return list(reversed(modules.items()))


def _fp8(declared: Config) -> list[FormatRule]:
    return [(_float_format(8, None, _block(declared, "weight_block_size")), None)]


def _mistral_fp8(declared: Config) -> list[FormatRule]:
    declared.choice("qformat_weight", {"fp8_e4m3": None})
    in_blocks = declared.get("qscheme_weight") == "BLOCK"
    block = (declared.size("block_size_out"), declared.size("block_size_in")) if in_blocks else None
    return [(_float_format(8, None, block), None)]


def _w4afp8(declared: Config) -> list[FormatRule]:
    experts = _integer_format(4, _group_size(declared, 128), zero_points=False)
    return [(_float_format(8, None, _FP8_BLOCK), None), (experts, EXPERTS)]


def _grouped_integers(declared: Config) -> WeightFormat:
    """The format of AWQ and GPTQ. vLLM allocates GPTQ's zero points even when they are symmetric."""
    if not declared.text("data_type", "int").startswith("int"):  # AutoRound also writes FP4 and FP8
        raise UnknownFormatError(f"the data type {quoted(declared.get('data_type'))}")
    bits = declared.size(declared.key_used("bits", "w_bit"), 4)
    return BF16 if bits == 16 else _integer_format(bits, _group_size(declared, 128), zero_points=True)


def _awq_or_gptq(declared: Config) -> list[FormatRule]:
    """The rules of AWQ, GPTQ and AutoRound: one format, which `dynamic` or `extra_config` changes for some modules."""
    usual = _grouped_integers(declared)
    chosen = declared.names("modules_in_block_to_quantize")
    rules: list[FormatRule] = [(usual, chosen or None)]

    def changed(entry: Config) -> WeightFormat:
        return _grouped_integers(entry.with_defaults(bits=usual.bits, group_size=usual.group_size or -1))

    if declared.get("dynamic"):
        patterns = (
            (
                BF16 if pattern.startswith("-:") else changed(entry),
                "re:" + pattern.removeprefix("-:").removeprefix("+:"),
            )
            for pattern, entry in declared.children("dynamic").items()
        )
        rules += _by_format(declared, "dynamic", patterns)
    if declared.get("extra_config"):
        named = (
            (changed(entry) if entry.size("bits", 4) < 16 else BF16, f"re:{name}" if "*" in name else name)
            for name, entry in declared.children("extra_config").items()
        )
        rules += _by_format(declared, "extra_config", named)
    return rules


def _bitsandbytes(declared: Config) -> list[FormatRule]:
    if not declared.flag("load_in_4bit"):
        return [(WEIGHT_FORMATS["int8"], None)]
    # An FP32 scale for each 64 weights, or one byte once the scales are quantised too.
    return [(WeightFormat("int4", 64, 1 if declared.flag("bnb_4bit_use_double_quant") else 4), None)]


def _compressed_tensors(declared: Config) -> list[FormatRule]:
    if not declared.has("config_groups") and declared.get("sparsity_config"):
        return []  # pruned, and stored at 16 bits
    groups = declared.children("config_groups") if declared.has("config_groups") else {}
    if not groups and not declared.has("kv_cache_scheme"):
        raise UnknownFormatError("a format that its config does not state")
    if len(groups) > _MAX_FORMATS:
        raise declared.error("config_groups", f"at most {_MAX_FORMATS} groups")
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
    return _float_format(bits, group_size, _block(weights, "block_structure"))


def _modelopt(declared: Config) -> list[FormatRule]:
    if declared.has("quantized_layers"):  # Qwen3.6 NVFP4 mixes FP8 attention with FP4 networks
        entries = declared.children("quantized_layers").items()
        return _by_format(declared, "quantized_layers", ((_modelopt_format(entry), name) for name, entry in entries))
    if not declared.has("quant_algo") and declared.has("kv_cache_quant_algo"):
        return []  # only the cache is quantised
    if declared.text("quant_algo", "MIXED_PRECISION") == "MIXED_PRECISION":
        return _compressed_tensors(declared)
    return [(_modelopt_format(declared), None)]


def _modelopt_format(declared: Config) -> WeightFormat:
    algorithm = declared.text("quant_algo").upper()
    if "NVFP4" in algorithm:
        return replace(WEIGHT_FORMATS["nvfp4"], group_size=_group_size(declared, 16))
    if "MXFP4" in algorithm:
        return WEIGHT_FORMATS["mxfp4"]
    if algorithm == "MXFP8":
        return _MXFP8
    if algorithm.startswith(("W4A", "INT4")):
        return _integer_format(4, _group_size(declared, 128), zero_points=declared.flag("has_zero_point"))
    if "FP8" in algorithm:
        return _float_format(8, None, _FP8_BLOCK if algorithm in ("FP8_PB_WO", "FP8_BLOCK_SCALES") else None)
    if algorithm.startswith(("W8A", "INT8")):
        return _integer_format(8, _group_size(declared, -1), zero_points=False)
    raise UnknownFormatError(f"the algorithm {quoted(algorithm)}")


def _quark(declared: Config) -> list[FormatRule]:
    """The rules of AMD's Quark. A module's name outranks its type, which outranks the global setting."""
    by_type = declared.children("layer_type_quant_config") if declared.get("layer_type_quant_config") else {}
    linear = next((entry for name, entry in by_type.items() if name.endswith("Linear")), None)
    rules: list[FormatRule] = [(_quark_format(linear or declared.child("global_quant_config")), None)]
    by_name = declared.children("layer_quant_config") if declared.get("layer_quant_config") else {}
    return rules + _by_format(declared, "layer_quant_config", ((_quark_format(e), name) for name, e in by_name.items()))


def _quark_format(entry: Config) -> WeightFormat:
    if not entry.get("weight"):
        return BF16
    # Of several stages the narrowest is stored: FP4 with FP8 scales, or FP8 packed again as INT4.
    is_list = isinstance(entry.get("weight"), list)
    stages = entry.children("weight").values() if is_list else [entry.child("weight")]
    return min(map(_quark_stage_format, stages), key=lambda stored: stored.bits)


def _quark_stage_format(weight: Config) -> WeightFormat:
    dtype, group_size = weight.text("dtype"), _group_size(weight, -1)
    if dtype in ("bfloat16", "float16"):
        return BF16
    if dtype in ("int4", "uint4", "int8", "uint8"):
        return _integer_format(int(dtype[-1]), group_size, zero_points=weight.get("symmetric") is False)
    if dtype == "fp4" or dtype.startswith("fp8"):
        return _float_format(int(dtype[2]), group_size, _block(weight, "block_size"))
    raise UnknownFormatError(f"the data type {quoted(dtype)}")


QUANTISERS: dict[str, Callable[[Config], list[FormatRule]]] = {
    "fp8": lambda declared: _mistral_fp8(declared) if declared.has("qformat_weight") else _fp8(declared),
    "fbgemm_fp8": _fp8,
    "mxfp8": lambda declared: [(_MXFP8, None)],
    "mxfp4": lambda declared: [(WEIGHT_FORMATS["mxfp4"], EXPERTS)],  # gpt-oss
    "w4afp8": _w4afp8,
    "awq": _awq_or_gptq,
    "gptq": _awq_or_gptq,
    "auto-round": _awq_or_gptq,
    "bitsandbytes": _bitsandbytes,
    "compressed-tensors": _compressed_tensors,
    "modelopt": _modelopt,
    "quark": _quark,
}
