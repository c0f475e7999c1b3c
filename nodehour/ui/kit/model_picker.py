"""The model picker that every page shares: a size, a catalogue model, or the user's own."""

from functools import lru_cache, partial
from typing import Any

import streamlit as st

from nodehour.catalog.chosen import choose_model
from nodehour.catalog.encoder_models import encoder_models
from nodehour.catalog.hub import fetch_config
from nodehour.catalog.model_names import search_labels
from nodehour.draft.editing import Draft
from nodehour.errors import InputError
from nodehour.model import read_model
from nodehour.model.schemes import with_hf_quant_config
from nodehour.model.typed_shape import shape_config
from nodehour.scenario.messages import validated
from nodehour.scenario.shape import TypedShape
from nodehour.scenario.stored import MAX_FILE_BYTES, read_json
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.text import units
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog, form
from nodehour.ui.kit.markup import note

_BY_SIZE, _OWN, _NONE = "parameters", "config", "none"
FIRST_SIZE = 70e9  # for a tender that has never had a model
_labels_of = lru_cache(maxsize=4)(search_labels)


def model_picker(section: str) -> None:
    draft = current_draft()
    options = {} if draft.value(f"{section}.needs_model") else {_NONE: "None: a tender needs no model"}
    options[_BY_SIZE] = "Any model, by size"
    if draft.value(f"{section}.config") or f"{section}.config" in draft.set_aside:
        options[_OWN] = "Your own model"
    # The usual embedders and rerankers are sized as encoding, unless a stored deal serves one.
    hidden = encoder_models().keys() - {str(draft.value("serving.model")).lower()} if section == "serving" else ()
    options |= _labels_of(tuple(id for id in draft.catalog.models if id.lower() not in hidden))

    def chosen() -> str:
        if name := draft.value(f"{section}.model"):
            return draft.catalog.model(name, f"{section}.model").id
        if not draft.value(f"{section}.has_model"):
            return _NONE
        return _BY_SIZE if draft.is_stated(f"{section}.parameters") else _OWN

    def pick(draft: Draft, choice: str) -> None:
        _pick(draft, section, choice)

    draw = partial(widgets.select, f"{section}.model", options, chosen, edit=pick, label="Model")
    if widgets.with_own_button(draw, "model", "Upload, paste, fetch or type a model."):
        _own_model(section)
    if chosen() == _BY_SIZE:
        widgets.slider(f"{section}.parameters")
    elif chosen() != _NONE:
        note(_described(draft, section))


def _described(draft: Draft, section: str) -> str:
    model = choose_model(draft.value(section), draft.catalog, section)
    shape = model.architecture
    facts = [
        model.hub_id if draft.is_stated(f"{section}.config") else "",
        f"{units.compact(shape.parameters)} parameters",
        f"{units.compact(shape.active_parameters)} active" if shape.experts else "",
        shape.quantisation.weights.name.upper() if shape.quantised_parameters else "",
        "" if shape.generates else "returns scores" if shape.labels else "returns embeddings",
        units.count(len(shape.layers), "layer"),
        f"context {shape.max_context:,}" if shape.max_context else "",
    ]
    return " · ".join(filter(None, facts))


def _pick(draft: Draft, section: str, pick: str) -> None:
    if pick == _NONE:
        _use(draft, section, "model", None)
    elif pick == _OWN:
        _use(draft, section, "config", draft.set_aside[f"{section}.config"])
    elif pick == _BY_SIZE:
        in_use = choose_model(draft.value(section), draft.catalog, section).parameters or FIRST_SIZE
        rounded = units.significant(max(1e6, min(in_use, 1e13)), 3)
        _use(draft, section, "parameters", draft.set_aside.get(f"{section}.parameters", rounded))
    else:
        _use(draft, section, "model", pick)


def _use(draft: Draft, section: str, field: str, value: Any) -> None:
    """Gives the model in one way, and sets the others aside so that picking them again brings them back."""
    active = f"{section}.active_parameters"
    paths = [f"{section}.{name}" for name in MODEL_FIELDS] + [active] * (section == "training")
    leaving = draft.stated_values(paths)
    returning = {active: draft.set_aside[active]} if field == "parameters" and active in draft.set_aside else {}
    with draft.one_step():
        draft.change(dict.fromkeys(paths) | returning | {f"{section}.{field}": value})
        draft.put_aside(leaving)


@st.dialog("Your own model", width="medium")
def _own_model(section: str) -> None:
    draft = current_draft()
    upload, paste, fetch, typed = st.tabs(["Upload", "Paste", "Hugging Face", "Type a shape"])
    with upload:
        help = "Mistral's params.json will do. For an older NVIDIA checkpoint, add its hf_quant_config.json too."
        files = st.file_uploader(
            "The model's config.json", accept_multiple_files=True, help=help, max_upload_size=MAX_FILE_BYTES // 10**6
        )
        if st.button("Use this file", type="primary", disabled=not files):
            with closing_dialog():
                _use_config(draft, section, _from_files({file.name: file.getvalue() for file in files}))
    with paste, st.form("paste", border=False):
        text = st.text_area("The contents of config.json", height=220)
        if st.form_submit_button("Use this config", type="primary"):
            with closing_dialog():
                _use_config(draft, section, read_json(text, "config"))
    with fetch, st.form("fetch", border=False):
        model_id = st.text_input("Hugging Face id", placeholder="Qwen/Qwen3-8B").strip()
        note("This asks huggingface.co for the model's config alone. No weights are downloaded and no code is run.")
        if st.form_submit_button("Fetch", type="primary"):
            with closing_dialog(), st.spinner("Asking Hugging Face"):
                _use_config(draft, section, fetch_config(model_id) | {"_name_or_path": model_id})
    with typed:
        given = form(TypedShape, st.session_state.get("typed shape", {}), "Use this shape")
        if given is not None:
            st.session_state["typed shape"] = given
            with closing_dialog(TypedShape):
                _use_config(draft, section, shape_config(**validated(TypedShape, given).model_dump()))


def _from_files(files: dict[str, bytes]) -> Any:
    quantisations = [read_json(content, name) for name, content in files.items() if "hf_quant_config" in name]
    configs = [read_json(content, name) for name, content in files.items() if "hf_quant_config" not in name]
    if len(configs) != 1 or len(quantisations) > 1:
        raise InputError(
            "config", f"got {', '.join(files)}; accepted: one config.json, and one hf_quant_config.json at most"
        )
    both_objects = quantisations and isinstance(configs[0], dict) and isinstance(quantisations[0], dict)
    return with_hf_quant_config(configs[0], quantisations[0]) if both_objects else configs[0]


def _use_config(draft: Draft, section: str, config: Any) -> None:
    read_model(config)  # its message says best what is wrong with a file that is not a config
    _use(draft, section, "config", config)
