"""The user's own benchmark of a replica: typed, or imported from a result file."""

from typing import Any

import streamlit as st

from nodehour.draft import measurements
from nodehour.draft.editing import Draft
from nodehour.draft.measurements import (
    LENGTHS,
    MEASURED,
    add_measurement,
    changes_to_match,
    is_of_the_model_in_use,
    record_speed,
    replica_on_screen,
)
from nodehour.errors import InputError
from nodehour.evidence.benchmark_run import Benchmark, other_loads
from nodehour.evidence.benchmarks import MAX_BENCHMARK_BYTES, read_benchmarks, survey_benchmarks
from nodehour.scenario.fields import field_spec
from nodehour.scenario.serving import MeasuredServing
from nodehour.serving.replica.techniques import NARROWEST_SPREAD
from nodehour.text import units
from nodehour.ui.kit import folds, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.field_text import as_typed
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.hardware import chip_select
from nodehour.ui.kit.markup import note, show_table
from nodehour.ui.kit.review import reviewed

_SHAPE = ("pp", "attention_dp", "draft_tokens")


def measurement_inputs() -> None:
    draft = current_draft()
    widgets.box(f"{MEASURED}.tokens_per_s", edit=record_speed, placeholder="From a benchmark of one replica")
    if not draft.value(MEASURED):
        return
    if not is_of_the_model_in_use(draft):
        other = draft.value(f"{MEASURED}.model")
        note(f"That is the speed of {other}, so it is not used. Type this model's in its place.", "conditional")
    chip_select(f"{MEASURED}.chip")
    widgets.box(f"{MEASURED}.gpus")
    folds.section("Its workload and latency", _details)


def _details() -> None:
    widgets.inputs(MEASURED, "users", *LENGTHS, "first_token_ms", "token_ms", *_SHAPE)
    widgets.inputs(MEASURED, "weights", "kv_cache", "engine", "static_batch")
    model = current_draft().value(f"{MEASURED}.model") or "the chosen model"
    note(f"Measured with {model}. Empty the speed to remove the measurement.")


def import_button() -> None:
    if st.button("Import a result", icon=":material/upload:"):
        _import()


def measurement_in_brief() -> None:
    """Says what the deal holds. It stands by the button, from where the top of the page is out of sight."""
    draft = current_draft()
    if measured := draft.value(MEASURED):
        speed, gpus = units.show(measured.tokens_per_s, "tokens/s"), units.count(measured.gpus, "GPU")
        note(f"Your measurement is {speed} on {gpus}.")


@st.dialog("Import a benchmark", width="medium")
def _import() -> None:
    upload = st.file_uploader(
        "A result of vLLM, SGLang, GuideLLM, AIPerf or GenAI-Perf, or a table of your runs",
        max_upload_size=MAX_BENCHMARK_BYTES // 10**6,
        help="A table needs `output_tokens_per_s`, and may have `model`, `chip`, `gpus`, `engine`, `weights`, "
        "`kv_cache`, `prompt_tokens`, `output_tokens`, `concurrency`, `ttft_ms` and `tpot_ms`.",
    )
    if upload is None or (runs := reviewed(upload, survey_benchmarks, read_benchmarks)) is None:
        return
    place = max(range(len(runs)), key=lambda at: runs[at].known["tokens_per_s"])
    if len(runs) > 1:
        place = st.selectbox("Run", range(len(runs)), place, lambda at: f"{at + 1}: {runs[at]}")
    _confirm(runs[place], other_loads(runs[place], runs), f"{upload.file_id}/{place}")


def _confirm(run: Benchmark, loads: list[dict[str, Any]], key: str) -> None:
    draft = current_draft()
    served = measurements.served(draft)
    charted = f" The same setup at {units.count(len(loads), 'other load')} will be charted with it." if loads else ""
    note(f"{run.tool}: {run}.{charted}")
    for caution in run.cautions:
        note(caution, "conditional")
    named = run.known.get("model", "")
    other = next((id for id in draft.catalog.models if id.lower() == named.lower() != served["model"].lower()), None)
    if other:
        checkpoint = draft.catalog.models[other].architecture.quantisation
        served |= {"weights": checkpoint.weights.name, "kv_cache": checkpoint.kv_cache}
        note(f"This is a measurement of {other}, so it counts only while that model is chosen.", "conditional")
    elif named.lower() != served["model"].lower():
        cause = f"{named} is not in the catalogue" if named else "The file names no model"
        note(f"{cause}, so this is taken as a measurement of {served['model']}.", "conditional")
    answers = _ask_what_is_missing(draft, run, served, key)
    lengths = {name: draft.value(f"serving.{name}") for name in ("prompt_tokens", "output_tokens")}
    measured = {**served, **lengths, **run.known, **answers, "model": other or served["model"]}
    on_screen = replica_on_screen(draft)
    # A result does not say how its GPUs were split. The commands on this page split them as the plan does.
    is_as_planned = str(on_screen["gpus"]) == answers["gpus"]
    if is_as_planned:
        measured |= {name: on_screen[name] for name in _SHAPE if on_screen.get(name)}
    elif answers["gpus"].isdecimal() and int(answers["gpus"]) < NARROWEST_SPREAD:
        measured["pp"] = 1  # a wider replica's split is read from its speed
    measured |= {"other_loads": loads} if loads else {}
    is_complete, changes_workload = None not in answers.values(), False
    if is_complete and (changes := changes_to_match(draft, measured)):
        changes_workload = st.toggle("Also change the workload to match this run", key=f"adopt/{key}")
        rows = (
            (widgets.field_of(path).label, *(_in_words(draft, path, each) for each in pair))
            for path, pair in changes.items()
        )
        show_table(("It would change", "From", "To"), rows)
    if st.button("Use this measurement", type="primary", disabled=not is_complete):
        with closing_dialog(MeasuredServing):
            add_measurement(draft, measured, changes_workload=changes_workload)


def _in_words(draft: Draft, path: str, value: Any) -> str:
    if value is None:
        return "The checkpoint's own"
    field = widgets.field_of(path)
    return (
        draft.catalog.chips[value].name
        if path == "serving.chip"
        else field.choices.get(value) or as_typed(value, field)
    )


def _ask_what_is_missing(draft: Draft, run: Benchmark, served: dict[str, Any], key: str) -> dict[str, Any]:
    """The user's answers on what the file leaves out. The hardware is never guessed."""
    try:
        chip = draft.catalog.chip(run.known.get("chip", ""), "chip").id
    except InputError:
        chip = None
    grid = st.grid(2, min_column_width=190, gap=("xsmall", "small"))

    def choose(name: str, options: dict[str, str], start: str | None) -> str | None:
        index = list(options).index(start) if start else None
        label, placeholder = field_spec(MeasuredServing, name).label, "The file does not say"
        return grid.selectbox(label, options, index, options.__getitem__, f"{name}/{key}", placeholder=placeholder)

    answers: dict[str, Any] = {
        "chip": choose("chip", {id: each.name for id, each in draft.catalog.chips.items()}, chip)
    }
    gpus = str(run.known.get("gpus", ""))
    typed = grid.text_input("GPUs in the replica", gpus, key=f"gpus/{key}", placeholder="The file does not say")
    answers["gpus"] = typed.strip()
    for name in ("weights", "kv_cache"):
        answers[name] = choose(name, dict(field_spec(MeasuredServing, name).choices), run.known.get(name, served[name]))
    return answers
