"""The inputs for techniques and selling prices, which only a large deal has in view."""

import streamlit as st

from nodehour.result.summary import Sheet
from nodehour.scenario.pricing import SELLING_PRICES
from nodehour.scenario.techniques import TECHNIQUES, TechniqueInputs
from nodehour.ui.kit import binding, widgets
from nodehour.ui.kit.current import current_draft

_PATH, _PREFILL_CHIP, _SAME_CHIP = "serving.techniques", "serving.prefill_chip", "the same chip"


def is_about_techniques(sheet: Sheet) -> bool:
    """Returns whether the deal states a technique, or is a mixture of experts on more than a node."""
    draft = current_draft()
    is_stated = any(draft.is_stated(f"serving.{name}") for name in TechniqueInputs.model_fields)
    return is_stated or "frontier_by_technique" in sheet.tables


def technique_inputs() -> None:
    draft = current_draft()

    def allowed() -> list[str]:
        return list(draft.value(_PATH))

    st.pills(
        widgets.title(_PATH, draft),
        list(TECHNIQUES),
        selection_mode="multi",
        default=allowed(),
        format_func=TECHNIQUES.__getitem__,
        help="The plan uses one only where it saves GPUs. Expert parallelism spreads a model's experts over many GPUs, "
        "disaggregation reads prompts on GPUs of their own, and speculation guesses several tokens in each step.",
        **binding.bind(_PATH, allowed, lambda names: draft.edit(_PATH, list(names))),
    )
    widgets.show_problem(_PATH)
    if "disaggregation" in allowed():
        _prefill_chip()
    if "speculation" in allowed():
        widgets.inputs("serving", "draft_tokens", "acceptance_length")


def _prefill_chip() -> None:
    draft = current_draft()

    def chosen() -> str:
        name = draft.value(_PREFILL_CHIP)
        return draft.catalog.chip(name, _PREFILL_CHIP).id if name else _SAME_CHIP

    in_use = [] if chosen() == _SAME_CHIP else [draft.catalog.chips[chosen()]]
    offered = draft.catalog.offered_chips(*in_use)
    chips = {chip.id: chip.name for chip in offered if chip.comes_on_a_board or chip in in_use}
    options = {_SAME_CHIP: _SAME_CHIP.capitalize(), **chips}
    widgets.select(
        _PREFILL_CHIP,
        options,
        chosen,
        edit=lambda draft, name: draft.edit(_PREFILL_CHIP, None if name == _SAME_CHIP else name),
    )


def states_selling_prices() -> bool:
    return any(current_draft().is_stated(f"pricing.{name}") for name in SELLING_PRICES)


def selling_prices() -> None:
    widgets.inputs("pricing", *SELLING_PRICES)
