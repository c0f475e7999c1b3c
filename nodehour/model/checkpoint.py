"""A checkpoint's quantisation, applied to each matrix of each layer."""

from collections import defaultdict
from dataclasses import replace

from nodehour.errors import InputError, quoted
from nodehour.model.architecture import Architecture
from nodehour.model.bounded_regex import TooCostlyError
from nodehour.model.config import Config
from nodehour.model.families.family import ModuleNames
from nodehour.model.formats import BF16, Quantisation, Quantised, WeightFormat
from nodehour.model.layer import Layer
from nodehour.model.matrix import Matrix
from nodehour.model.module_paths import ModulePaths
from nodehour.model.schemes import Scheme, declaration, read_scheme

# Their makers publish them in FP8, so a config that declares nothing has most likely lost its hf_quant_config.json.
_PUBLISHED_QUANTISED = {"deepseek_v3", "deepseek_v32", "deepseek_v4", "kimi_k2", "kimi_k25", "gpt_oss", "minimax_m2"}


def quantise(model: Architecture, outer: Config, text: Config, names: ModuleNames) -> Architecture:
    """The model with each matrix in the format that its checkpoint declares."""
    declared = declaration(outer, text)
    if declared is None:
        doubt = "The config declares no quantisation, though this family is published quantised."
        doubt = doubt if model.family in _PUBLISHED_QUANTISED else ""
        return replace(model, quantisation=replace(model.quantisation, width_doubt=doubt))
    scheme = read_scheme(declared, text)

    places = [
        (i, matrix) for i, layer in enumerate(model.layers) for matrix in layer.matrices if _can_be_quantised(matrix)
    ]
    paths = [names.module(index, model.layers[index], matrix) for index, matrix in places]
    modules = ModulePaths([*paths, "lm_head"], names.prefixes)
    try:
        *formats, head = _formats(scheme, modules, len(paths), with_head=declared.flag("lm_head"))
    except TooCostlyError:
        raise InputError(declared.path, "its patterns take too long to match; expected fewer or simpler ones") from None

    # Meta's FP8 keeps all attention at 16 bits, but copies of its config go round with the list cut short.
    attention = {stored for (_, matrix), stored in zip(places, formats, strict=True) if matrix.role == "attention"}
    cut_short = scheme.method == "fbgemm_fp8" and len(attention) > 1
    groups: list[dict[WeightFormat, list[str]]] = [defaultdict(list) for _ in model.layers]
    for (index, matrix), stored in zip(places, formats, strict=True):
        if stored != BF16 and not (cut_short and matrix.role == "attention"):
            groups[index][stored].append(matrix.name)
    head = head if model.generates and not model.tied else BF16
    model = replace(
        model,
        layers=tuple(map(_with_formats, model.layers, groups)),
        quantisation=replace(model.quantisation, head=head),
    )
    quantisation = Quantisation(
        weights=next(iter(model.quantised_parameters), BF16),
        kv_cache="fp8" if scheme.fp8_cache else model.quantisation.kv_cache,
        head=head,
        method=scheme.method,
        width_doubt=_width_doubt(model, scheme),
    )
    if modules.unread:
        model = model.with_doubt(
            f"The pattern {quoted(modules.unread[0])} could not be applied, so the weights' size may be off."
        )
    if cut_short:
        model = model.with_doubt(
            "The config keeps attention at 16 bits in some layers only, so its list of exclusions looks cut short. "
            "All attention is counted at 16 bits, as in Meta's FP8 checkpoints."
        )
    return replace(model, quantisation=quantisation)


def _can_be_quantised(matrix: Matrix) -> bool:
    # DeepSeek's compressors and indexer weights stay at 16 bits without being listed.
    return matrix.role != "router" and "compressor." not in matrix.name and matrix.name != "indexer.weights_proj"


def _formats(scheme: Scheme, modules: ModulePaths, count: int, *, with_head: bool) -> list[WeightFormat]:
    """The format of each of `count` matrices, then of the head, which is quantised only when that is asked for."""
    formats = [BF16] * (count + 1)
    for stored, targets in scheme.rules:
        for index in range(count + with_head) if targets is None else modules.select(targets):
            formats[index] = stored
    for index in modules.select(scheme.excluded):
        formats[index] = BF16
    return formats


def _with_formats(layer: Layer, groups: dict[WeightFormat, list[str]]) -> Layer:
    return replace(layer, quantised=tuple(Quantised(stored, tuple(names)) for stored, names in groups.items()))


def _width_doubt(model: Architecture, scheme: Scheme) -> str:
    if scheme.unread_format:
        return f"The checkpoint is quantised with {scheme.unread_format}, which is not read."
    if any(stored != BF16 for stored, _ in scheme.rules) and not model.quantised_parameters:
        return "The checkpoint's quantisation covers none of the matrices known here."
    return ""
