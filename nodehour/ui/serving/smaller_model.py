"""Cheaper models for the same demand, with their published scores."""

from functools import partial

import streamlit as st

from nodehour.explore.smaller_models import ModelOption, scored_modes, scores_of, smaller_models
from nodehour.text import units
from nodehour.text.money import short_money
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html, note, tag

_MODES = {False: "Without reasoning", True: "With reasoning"}
_NO_TEST = "A published score is no test of the buyer's task. Try a model on their own prompts before you propose it."


def smaller_model_panel() -> None:
    draft = current_draft()
    sized, id = draft.sized("serving"), draft.in_view
    modes = scored_modes(scores_of(sized, id))
    reasoning = modes[0]
    if len(modes) > 1:
        reasoning = st.segmented_control(
            "Scored", modes, default=False, required=True, format_func=_MODES.__getitem__, key="scored with reasoning"
        )
    work = partial(smaller_models, sized, id, reasoning=reasoning)
    options = sized.cache.result(("smaller models", id), work, equal=reasoning, same=[sized])
    if not options:
        note("Models that write text are compared once users, staff, requests or tokens are stated.")
        return
    note(_NO_TEST, "conditional")
    for place, option in enumerate(options):
        with st.container(border=True, horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
            st.html(_card(option, sized.prices.currency, reasoning=reasoning))
            adopt = partial(draft.adopt, "serving", option.adoption) if option.adoption else None
            key = f"smaller/{option.title}/{place}"
            st.button("Adopt" if adopt else "In use", key, on_click=adopt, disabled=not adopt, size="small")
    if len(options) == 1:
        note(f"No smaller model that was scored {_MODES[reasoning].lower()} takes fewer GPUs.")
    whose = " They and the costs are the whole deal's serving." * (len(draft.servings) > 1)
    whose += " Adopting changes every use of this model, so that they still share." * sized.scenario.share_replicas
    longer = " Reasoning makes replies longer, so state the output tokens with it." * reasoning
    note(f"The GPUs are what the same demand needs, with the same chip, lengths and targets.{whose}{longer}")


def _card(option: ModelOption, currency: str, *, reasoning: bool) -> Html:
    scores = option.scores
    gpqa = scores and scores.gpqa(reasoning=reasoning)
    cells = {
        "GPUs": f"{option.gpus:,}",
        "Rent per month": option.rent and short_money(option.rent, currency),
        "The deal's purchase": option.purchase and short_money(option.purchase, currency),
        f"GPQA Diamond, {_MODES[reasoning].lower()}": f"{gpqa:.1f}%" if gpqa else "none on record",
        # Its sources do not say that reasoning was off, so it is not set beside scores for which it was.
        "SWE-bench Verified": reasoning and scores and scores.swe_bench and f"{scores.swe_bench:.1f}%",
    }
    figures = (tag("div", tag("dt", label), tag("dd", value)) for label, value in cells.items() if value)
    title = tag("p", option.title[0].upper() + option.title[1:], css="option-title")
    return tag("div", title, tag("dl", *figures, css="buys"), _sources(option, with_swe_bench=reasoning))


def _sources(option: ModelOption, *, with_swe_bench: bool) -> str:
    if not (scores := option.scores):
        return ""
    gpqa = f"GPQA by {scores.gpqa_credit}, {units.day(scores.gpqa_as_of)}"
    said = [
        _link(scores.licence, scores.licence_source),
        scores.licence_terms,
        _link(gpqa, scores.gpqa_source),
        scores.note,
    ]
    if with_swe_bench and scores.swe_bench_as_of:
        swe_bench = f"SWE-bench by {scores.swe_bench_credit}, {units.day(scores.swe_bench_as_of)}"
        said.append(_link(swe_bench, scores.swe_bench_source))
    return tag("p", *(tag("span", each, " ") for each in said if each), css="quiet")


def _link(text: str, address: str) -> Html:
    return tag("span", tag("a", text, href=address, target="_blank", rel="noopener noreferrer"), ".")
