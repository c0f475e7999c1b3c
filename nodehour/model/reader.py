"""A config.json becomes an `Architecture`."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nodehour.errors import InputError, quoted
from nodehour.model.architecture import Architecture
from nodehour.model.checkpoint import quantise
from nodehour.model.config import Config
from nodehour.model.families import FAMILIES
from nodehour.model.families.engine_differences import engine_differences
from nodehour.model.families.family import ModuleNames
from nodehour.model.families.mistral_params import is_mistral_params, read_mistral_params
from nodehour.model.families.multimodal import MULTIMODAL
from nodehour.model.head import with_head

MAX_PARAMETERS = 10**14


def read_config(config: Mapping[str, Any]) -> Architecture:
    outer = Config(config, "config")
    if is_mistral_params(outer):
        return quantise(_checked(read_mistral_params(outer)), outer, outer, ModuleNames())
    if not outer.has("model_type"):
        if outer.has("quantization"):
            raise InputError("config", "got an hf_quant_config.json alone; expected the model's config.json with it")
        raise InputError("config.model_type", "is missing, so this is not a model's config.json or params.json")
    model_type = outer.model_type()
    multimodal = MULTIMODAL.get(model_type)

    text, text_type = outer, model_type
    if multimodal and (outer.has("text_config") or not outer.has("hidden_size")):
        text = outer.child("text_config")
        text_type = text.model_type(multimodal.text_family)
    if multimodal and text_type == model_type:  # Qwen2.5-VL keeps its language model at the top level
        text_type = multimodal.text_family
    if text_type not in FAMILIES:
        raise _unknown_family(text, text_type)
    if text.get("per_layer_config") and text_type != "gemma4_text":
        raise text.error("per_layer_config", "none: sizes that change layer by layer are read only for Gemma 4")

    family = FAMILIES[text_type]
    model = family.read(text.with_defaults(**family.defaults, model_type=text_type))
    model = replace(model, to_confirm=(*model.to_confirm, *engine_differences(text, model)))
    if multimodal:
        model = _with_towers(replace(model, family=model_type), outer, text)
    return quantise(_checked(with_head(model, outer)), outer, text, family.module_names)


def _checked(model: Architecture) -> Architecture:
    if model.parameters > MAX_PARAMETERS:
        problem = f"its sizes make {model.parameters:.2g} parameters; expected at most {MAX_PARAMETERS:.0e}"
        raise InputError("config", problem)
    return model


def _with_towers(model: Architecture, outer: Config, text: Config) -> Architecture:
    # Mistral Small 3.1 states no tie and ships its own head, so the language model's default is the one that counts.
    # Llama 3.2 Vision's table is longer than its head, so the two are never tied.
    if outer.has("tie_word_embeddings") and model.family != "mllama":
        model = replace(model, tied=outer.flag("tie_word_embeddings") or text.flag("tie_word_embeddings"))
    if not outer.has("vision_config"):
        reason = "The config has no vision_config, so only the language model is counted."
        return replace(model, to_confirm=(*model.to_confirm, reason))
    towers = MULTIMODAL[model.family].towers(outer, outer.child("vision_config"), model.hidden_size)
    return replace(model, non_language_parameters=towers)


def _unknown_family(config: Config, model_type: str) -> InputError:
    nearest = difflib.get_close_matches(model_type[:40], [*FAMILIES, *MULTIMODAL], n=3)
    known = ", ".join(nearest or ["llama", "mixtral", "deepseek_v3"])
    problem = f"got the unknown family {quoted(model_type)}; expected one such as {known}, or a shape typed by hand"
    return InputError(f"{config.path}.model_type", problem)
