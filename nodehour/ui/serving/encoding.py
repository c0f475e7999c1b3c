"""The Serving page's embedder, reranker, guard and speech-to-text, which appear once the deal has one."""

from functools import partial

import streamlit as st

from nodehour.catalog.encoder_models import usual_models
from nodehour.catalog.model_names import name_in_words
from nodehour.draft import encoders
from nodehour.draft.editing import Draft
from nodehour.result.summary import Sheet
from nodehour.scenario.encoding import TASKS, Task
from nodehour.scenario.serving import RETRIEVAL_FIELDS
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.text import units
from nodehour.ui.kit import answer, binding, folds, preview, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.findings import state_and_findings
from nodehour.ui.kit.hardware import chip_select
from nodehour.ui.kit.markup import Html, table_of_cells, tag
from nodehour.ui.kit.offers import offer
from nodehour.ui.kit.workloads import action_button

_TITLE = "Embedder, reranker, guard and speech"
_TABS: dict[str, Task] = dict(zip(("Embedder", "Reranker", "Guard", "Speech"), TASKS, strict=True))
_BY_SIZE, _OWN = "parameters", "config"
_FIRST_SIZE = 600e6


def _sheet(draft: Draft) -> Sheet:
    return draft.summary("encoding").sheets["encoding"]


def retrieval_offer() -> None:
    """Draws RAG's way to its embedder and reranker, and any memory that a stored deal keeps for them."""
    draft = current_draft()
    reserved = list(draft.stated_values(f"serving.{name}" for name in RETRIEVAL_FIELDS))
    widgets.two_to_a_row(reserved)
    if reserved or (draft.value("serving.preset") == "rag" and not encoders.stated_tasks(draft)):
        action_button("Size an embedder and a reranker", "add", partial(encoders.size_retrieval, draft))


def encoding_inputs() -> None:
    if encoders.stated_tasks(current_draft()):
        folds.section(_TITLE, _inputs, expanded=True)


def _inputs() -> None:
    topics = {label: partial(_task, task) for label, task in _TABS.items()}
    folds.tabs("encoding topic", {**topics, "GPUs": _gpus})


def _gpus() -> None:
    chip_select("encoding.chip")
    widgets.inputs("encoding", "redundancy", "busy_share")


def _task(task: Task) -> None:
    draft, path = current_draft(), f"encoding.{task}"

    def is_on() -> bool:
        return task in encoders.stated_tasks(draft)

    def turn(on: bool) -> None:
        # Another widget's edit may have come with the click, and must find its model still there.
        if on != is_on():
            draft.after_edits(partial(encoders.add_tasks if on else encoders.remove_task, draft, task))

    st.toggle("In the deal", is_on(), help=widgets.field_of(path).help, **binding.bind(path, is_on, turn))
    if not is_on():
        return
    _model(task)
    if task == "speech":
        widgets.inputs(path, "audio_hours_per_day", "within_hours")
    else:
        _text_demand(task)
    if task == "embedder":
        widgets.inputs(
            path, "corpus_passages", *["corpus_tokens", "index_hours"] * draft.is_stated(f"{path}.corpus_passages")
        )

    def measure(draft: Draft, given: str | None) -> None:
        draft.edit(f"{path}.measured_per_s", given, {f"{path}.measured_chip": given and draft.value("encoding.chip")})

    widgets.box(f"{path}.measured_per_s", edit=measure, placeholder="Predicted")


def _model(task: Task) -> None:
    draft, path = current_draft(), f"encoding.{task}"

    def chosen() -> str:
        return str(draft.value(f"{path}.model") or (_OWN if draft.value(f"{path}.config") else _BY_SIZE))

    def pick(draft: Draft, choice: str) -> None:
        if choice == chosen():
            return
        new = {"parameters": _FIRST_SIZE} if choice == _BY_SIZE else {"model": choice}
        replaced = dict.fromkeys((*MODEL_FIELDS, "measured_per_s", "measured_chip"))
        loses = draft.value(f"{path}.config") or draft.value(f"{path}.measured_per_s")
        said = "The new model replaced your config or measured speed." if loses else ""
        draft.change({f"{path}.{name}": value for name, value in (replaced | new).items()}, said)

    options = {each: name_in_words(each) for each in usual_models(task)}
    options |= {} if task == "speech" else {_BY_SIZE: "Any model, by size"}
    options.setdefault(chosen(), "Your own model" if chosen() == _OWN else chosen())
    widgets.select(f"{path}.model", options, chosen, edit=pick, label="Model")
    if chosen() == _BY_SIZE:
        widgets.box(f"{path}.parameters")


def _text_demand(task: Task) -> None:
    draft, path = current_draft(), f"encoding.{task}"
    lines, rate, uses = _sheet(draft).lines, f"{path}.items_per_s", f"{path}.uses"
    followed = f"{units.figure(float(lines[f'{path}.demand'].value), 3)} · follows serving"
    widgets.box(rate, edit=lambda draft, given: draft.edit(rate, given, {uses: None}), placeholder=followed)
    follows = not draft.is_stated(rate)
    if follows and (len(draft.servings) > 1 or draft.is_stated(uses)):
        names = dict.fromkeys([*(each.title for each in draft.servings), *draft.value(uses)])
        st.multiselect(
            widgets.title(uses, draft, marked=False),
            list(names),
            list(dict.fromkeys(draft.value(uses))),
            placeholder="All but batch work" if task == "guard" else "Those with RAG, or else all",
            help=widgets.field_of(uses).help,
            **binding.bind(
                uses, lambda: (draft.value(uses), draft.servings), lambda new: draft.edit(uses, new or None)
            ),
        )
    length = f"{path}.tokens"
    paths = [*[f"{path}.items_per_request"] * follows, length]
    widgets.two_to_a_row(paths, {length: f"{units.figure(float(lines[length].value))} · not stated"})


def encoding_answer() -> None:
    """Draws the encoding workload's answer, and the offer to move a serving workload that belongs in it."""
    draft = current_draft()
    if task := encoders.task_of_serving(draft):
        move = partial(draft.after_edits, partial(encoders.move_serving, draft, task))
        offer(f"Size this model as {units.with_article(task)}, by throughput.", "Move it", move, "conditional", "check")
    if encoders.stated_tasks(draft):
        preview.html("encoding", draft, _answer)
        folds.section(f"{_TITLE}: the working", _working, icon=":material/function:")


def _answer(draft: Draft) -> Html:
    sheet = _sheet(draft)
    rows = sheet.tables["models"]()
    models = table_of_cells(list(rows[0]), (list(row.values()) for row in rows), "stacks")
    return tag("div", tag("h3", sheet.answer, css="heading"), models, state_and_findings(sheet, with_buttons=False))


def _working() -> None:
    draft = current_draft()
    preview.html("encoding working", draft, lambda tried: answer.working_table(_sheet(tried)))
