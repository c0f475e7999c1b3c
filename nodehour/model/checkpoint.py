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
from nodehour.model.schemes import Scheme, read_scheme


def quantise(model: Architecture, outer: Config, text: Config, names: ModuleNames) -> Architecture:
    holder = outer if outer.get("quantization_config") else text  # Kimi K2.5 declares it in text_config
    if not holder.get("quantization_config"):
        return model
    declared = holder.child("quantization_config")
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

    groups: list[dict[WeightFormat, list[str]]] = [defaultdict(list) for _ in model.layers]
    for (index, matrix), stored in zip(places, formats, strict=True):
        if stored != BF16:
            groups[index][stored].append(matrix.name)
    model = replace(
        model,
        layers=tuple(map(_with_formats, model.layers, groups)),
        quantisation=replace(model.quantisation, head=BF16 if model.tied else head),
    )
    quantisation = Quantisation(
        weights=next(iter(model.quantised_parameters), BF16),
        kv_cache="fp8" if scheme.fp8_cache else model.quantisation.kv_cache,
        head=model.quantisation.head,
    )
    return replace(
        model, quantisation=quantisation, to_confirm=(*model.to_confirm, *_reasons_to_confirm(model, scheme, modules))
    )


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


def _reasons_to_confirm(model: Architecture, scheme: Scheme, modules: ModulePaths) -> list[str]:
    reasons = list(scheme.to_confirm)
    if modules.unread:
        reasons.append(
            f"The pattern {quoted(modules.unread[0])} could not be applied, so the weights' size may be off."
        )
    if scheme.rules and not model.quantised_parameters:
        reasons.append("The checkpoint's quantisation covers none of the matrices known here; 16 bits are assumed.")
    # A copy of Llama 3.1 405B FP8's config excludes the attention of layer 0 alone, and so comes out too small.
    attention = {m.format for layer, _ in model.layer_kinds for m in layer.matrices if m.role == "attention"}
    if scheme.method == "fbgemm_fp8" and len(attention) > 1:
        reasons.append(
            "The checkpoint keeps attention at 16 bits in some layers only. Its list of exclusions may have been cut "
            "short, in which case the weights are larger than shown."
        )
    return reasons
