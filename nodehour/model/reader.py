"""A config.json becomes an `Architecture`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nodehour.errors import InputError
from nodehour.model.architecture import Architecture
from nodehour.model.checkpoint import quantise
from nodehour.model.config import Config
from nodehour.model.families import FAMILIES
from nodehour.model.families.engine_differences import engine_differences
from nodehour.model.families.family import ModuleNames
from nodehour.model.families.mistral_params import is_mistral_params, read_mistral_params
from nodehour.model.families.multimodal import MULTIMODAL, USUAL_MULTIMODAL, Multimodal
from nodehour.model.families.usual import USUAL
from nodehour.model.head import class_name, with_head
from nodehour.model.unknown_family import reason_to_confirm, refusal

MAX_PARAMETERS = 10**14
_FAMILY_BY_CLASS = {re.sub("[-_]", "", name): name for name in (*FAMILIES, *MULTIMODAL)}


def read_config(config: Mapping[str, Any]) -> Architecture:
    outer = Config(config, "config")
    if is_mistral_params(outer):
        return quantise(_checked(read_mistral_params(outer)), outer, outer, ModuleNames())
    if not outer.has("model_type"):
        if outer.has("quantization"):
            raise InputError("config", "got an hf_quant_config.json alone; expected the model's config.json with it")
        raise InputError("config.model_type", "is missing, so this is not a model's config.json or params.json")

    stated_type = outer.model_type()
    model_type = stated_type if _is_known(stated_type) else _family_of_class(outer) or stated_type
    multimodal = MULTIMODAL.get(model_type)
    if not _is_known(model_type) and outer.has("text_config"):
        multimodal = USUAL_MULTIMODAL
    text, text_type = _language_model(outer, multimodal, stated_type) if multimodal else (outer, model_type)
    if _is_known(stated_type) and text_type in FAMILIES:
        return _read(outer, model_type, multimodal, text, text_type)

    unknown_type = text_type if _is_known(stated_type) else stated_type
    try:
        model = _read(outer, model_type, multimodal, text, text_type)
    except InputError as error:
        raise refusal(unknown_type, error.field, error.problem) from None
    like = text_type if text_type in FAMILIES else None
    return model.with_doubt(reason_to_confirm(model, unknown_type, like, outer, text))


def _is_known(model_type: str) -> bool:
    return model_type in FAMILIES or model_type in MULTIMODAL


def _family_of_class(config: Config) -> str | None:
    """The known family that the config's class belongs to, if any. Engines choose by the class."""
    return _FAMILY_BY_CLASS.get(re.sub("(For[A-Z].*|Model)$|_", "", class_name(config)[:200]).lower())


def _language_model(outer: Config, multimodal: Multimodal, stated_type: str) -> tuple[Config, str]:
    """The config of a multimodal model's language model, and its family."""
    if not outer.has("text_config") and outer.has("hidden_size"):  # Qwen2.5-VL keeps it at the top level
        return outer, multimodal.text_family
    text = outer.child("text_config")
    text_type = text.model_type(multimodal.text_family)
    return text, multimodal.text_family if text_type == stated_type else text_type


def _read(outer: Config, model_type: str, multimodal: Multimodal | None, text: Config, text_type: str) -> Architecture:
    if text.get("per_layer_config") and not text_type.startswith("gemma4"):
        raise text.error("per_layer_config", "none: sizes that change layer by layer are read only for Gemma 4")
    family = FAMILIES.get(text_type, USUAL)
    model = replace(family.read(text.with_defaults(**family.defaults, model_type=text_type)), family=text_type)
    model = replace(model, to_confirm=(*model.to_confirm, *engine_differences(text, model)))
    model = replace(model, mtp_layers=_mtp_layers(text))
    if multimodal:
        model = _with_towers(replace(model, family=model_type), multimodal, outer, text)
    return quantise(_checked(with_head(model, outer)), outer, text, family.module_names)


def _mtp_layers(text: Config) -> int:
    """The config's multi-token-prediction layers. MiniMax's, under another key, have no drafter in vLLM."""
    declared = (text.peek(key) for key in ("num_nextn_predict_layers", "mtp_num_hidden_layers"))
    return next((each for each in declared if type(each) is int and each > 0), 0)


def _checked(model: Architecture) -> Architecture:
    if model.parameters > MAX_PARAMETERS:
        problem = f"its sizes make {model.parameters:.2g} parameters; expected at most {MAX_PARAMETERS:.0e}"
        raise InputError("config", problem)
    return model


def _with_towers(model: Architecture, multimodal: Multimodal, outer: Config, text: Config) -> Architecture:
    # Mistral Small 3.1 states no tie and ships its own head, so the language model's default is the one that counts.
    # Llama 3.2 Vision's table is longer than its head, so the two are never tied.
    if outer.has("tie_word_embeddings") and model.family != "mllama":
        model = replace(model, tied=outer.flag("tie_word_embeddings") or text.flag("tie_word_embeddings"))
    if not outer.has("vision_config"):
        return model.with_doubt("The config has no vision_config, so only the language model is counted.")
    towers = multimodal.towers(outer, outer.child("vision_config"), model.hidden_size)
    return replace(model, non_language_parameters=towers)
