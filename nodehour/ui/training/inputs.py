"""The work of a training run, and the inputs that the Training and Cluster pages share."""

from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.modes import Mode, mode_in_use
from nodehour.result.summary import Sheet
from nodehour.scenario.training_software import SAVERS, Saver
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.text import units
from nodehour.training.frameworks import FRAMEWORKS
from nodehour.ui.kit import binding, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.model_picker import FIRST_SIZE

_MODEL = tuple(f"training.{name}" for name in (*MODEL_FIELDS, "active_parameters"))
_BEFORE_TENDER = "model before the tender"


def _without_model(draft: Draft) -> dict[str, Any]:
    draft.put_aside({_BEFORE_TENDER: draft.stated_values(_MODEL)})
    return dict.fromkeys(_MODEL)


def _with_model(draft: Draft) -> dict[str, Any]:
    if draft.value("training.has_model"):
        return {}
    before = draft.set_aside.get(_BEFORE_TENDER)
    model = {path: before[path] for path in _MODEL if path in before} if isinstance(before, dict) else {}
    return model or {"training.parameters": FIRST_SIZE}


_WORK = {
    "Tokens": Mode("training.tokens"),
    "GB of text": Mode("training.text_gb", 100, companions={"training.epochs": None}),
    "Tender's FLOPs": Mode("training.flops", 1e23, entering=_without_model, leaving=_with_model),
}


def work_picker(*, with_tender: bool = True) -> None:
    modes = {name: mode for name, mode in _WORK.items() if with_tender or mode.lead != "training.flops"}
    widgets.mode_picker("Work given as", modes, "Tokens, the size of a data set, or the operations in a tender.")


def work(sheet: Sheet) -> None:
    mode = mode_in_use(current_draft(), _WORK)
    tokens = sheet.lines.get("training.tokens")
    if mode == "Tokens":
        widgets.slider("training.tokens", assumed=float(tokens.value) if tokens else None)
    elif mode == "GB of text":
        widgets.two_to_a_row(["training.text_gb", "training.epochs"])
        if tokens and (text := sheet.lines.get("training.text_gb")):
            width, passes = (current_draft().value(f"training.{name}") for name in ("bytes_per_token", "epochs"))
            note(f"{text} ÷ {units.count(width, 'byte')} per token × {units.figure(passes)} = {tokens}.")
    else:
        widgets.box("training.flops")
        widgets.segments("training.flops_basis", blank_until_stated=True)


def utilisation(sheet: Sheet) -> None:
    """Draws the slider, which rests on the predicted figure where that sizes the run, unless that was asked for."""
    draft, in_use = current_draft(), sheet.lines.get("training.utilisation")
    if in_use and not (draft.value("training.has_model") and draft.value("training.speed") == "predicted"):
        widgets.slider("training.utilisation", assumed=units.significant(float(in_use.value), 2))


def _savers() -> None:
    draft, path = current_draft(), "training.savers"

    def chosen() -> list[Saver]:
        return [saver for saver in SAVERS if saver in draft.value(path)]

    built_in = [SAVERS[saver].lower() for saver in FRAMEWORKS[draft.value("training.stack")].built_in_savers]
    st.multiselect(
        widgets.title(path, draft),
        list(SAVERS),
        chosen(),
        format_func=SAVERS.__getitem__,
        placeholder=f"Built in: {', '.join(built_in)}" if built_in else "None",
        help="They trade time and host RAM for GPU memory. A chunked loss never holds all the logits at once.",
        **binding.bind(path, chosen, lambda savers: draft.edit(path, savers or None)),
    )
    widgets.show_problem(path)


def memory_and_speed(*, with_batch: bool = True, with_sequence: bool = True) -> None:
    draft = current_draft()
    if with_batch:
        batch = "training.layout.micro_batch"
        widgets.two_to_a_row([*["training.sequence_length"] * with_sequence, batch], {batch: "Searched"})
    widgets.select("training.stack", widgets.field_of("training.stack").choices, lambda: draft.value("training.stack"))
    _savers()
    widgets.segments("training.precision")
    # Stage 0 is a choice, though it reads as false.
    widgets.segments("training.layout.zero_stage", assumed=draft.value("training.layout.zero_stage"))
    widgets.segments("training.layout.recompute")
    widgets.segments("training.state_format")
    if draft.value("training.method") != "full":
        widgets.inputs("training", "lora_rank", "lora_targets")
