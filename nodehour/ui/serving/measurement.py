"""The user's own benchmark of a replica: typed, or imported from a result file."""

from typing import Any

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.errors import InputError
from nodehour.evidence.benchmark_run import Benchmark, other_loads
from nodehour.evidence.benchmarks import MAX_BENCHMARK_BYTES, read_benchmarks, survey_benchmarks
from nodehour.result.summary import Sheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.serving import MeasuredServing, Serving
from nodehour.serving.replica.calibration import benchmark_lengths
from nodehour.serving.replica.service import service_for
from nodehour.text import units
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.hardware import chip_select
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.review import reviewed

_PATH = "serving.measured"
_LENGTHS = ("prompt_tokens", "output_tokens", "shared_prefix_tokens")


def measurement_inputs(sheet: Sheet) -> None:
    draft, path = current_draft(), f"{_PATH}.tokens_per_s"

    def record(tokens_per_s: Any) -> None:
        if tokens_per_s is None:
            draft.edit(path, None, {_PATH: None})
        elif draft.value(_PATH):
            draft.edit(path, tokens_per_s)
        else:
            # The figure is kept with what is on screen, which then stays put when the chip or workload is changed.
            draft.edit(
                path, tokens_per_s, {f"{_PATH}.{name}": value for name, value in _on_screen(draft, sheet).items()}
            )

    widgets.box(path, edit=record, placeholder="From a benchmark of one replica")
    if draft.value(_PATH):
        chip_select(f"{_PATH}.chip")
        widgets.box(f"{_PATH}.gpus")
        widgets.section("Its workload and latency", _details)


def _details() -> None:
    widgets.inputs(
        _PATH, "users", *_LENGTHS, "first_token_ms", "token_ms", "weights", "kv_cache", "engine", "static_batch"
    )
    model = current_draft().value(f"{_PATH}.model") or "the chosen model"
    note(f"Measured with {model}. Empty the speed to remove the measurement.")


def _on_screen(draft: Draft, sheet: Sheet) -> dict[str, Any]:
    replica = sheet.lines.get("serving_plan.gpus_per_replica") or sheet.lines["serving_desk.gpus_per_replica"]
    users = sheet.lines.get("serving_plan.users_per_replica")
    return {
        **_served(draft),
        **benchmark_lengths(draft.value("serving")),
        "chip": draft.value("serving.chip"),
        "gpus": replica.value,
        "users": users and users.value,
    }


def _served(draft: Draft) -> dict[str, Any]:
    service = service_for(draft.value("serving"), draft.catalog)
    precision = {"weights": service.weights, "kv_cache": service.kv_cache}
    return {"model": service.model.name, "engine": service.inputs.engine.name, **precision}


def import_button() -> None:
    if st.button("Import a result", icon=":material/upload:"):
        _import()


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
    served = _served(draft)
    charted = f" The same setup at {units.count(len(loads), 'other load')} will be charted with it." if loads else ""
    note(f"{run.tool}: {run}.{charted}")
    for caution in run.cautions:
        note(caution, "conditional")
    named = run.known.get("model", "")
    other = next((id for id in draft.catalog.models if id.lower() == named.lower() != served["model"].lower()), None)
    if other:
        checkpoint = draft.catalog.models[other].architecture.quantisation
        served |= {"weights": checkpoint.weights.name, "kv_cache": checkpoint.kv_cache}
        note(f"The page will change to {other}, the model that was measured.", "conditional")
    elif named.lower() != served["model"].lower():
        cause = f"{named} is not in the catalogue" if named else "The file names no model"
        note(f"{cause}, so this is taken as a measurement of {served['model']}.", "conditional")
    answers = _ask_what_is_missing(draft, run, served, key)
    adopt = st.toggle("Size for this run's chip, precision and lengths", value=True, key=f"adopt/{key}")
    if st.button("Use this measurement", type="primary", disabled=None in answers.values()):
        lengths = {name: draft.value(f"serving.{name}") for name in ("prompt_tokens", "output_tokens")}
        measured = {**served, **lengths, **run.known, **answers, "model": other or served["model"]}
        measured |= {"other_loads": loads} if loads else {}
        changes = {_PATH: measured, **(_as_inputs(measured, draft.value("serving")) if adopt else {})}
        if other:
            changes |= {"serving.model": other, "serving.config": None, "serving.parameters": None}
        with closing_dialog(MeasuredServing):
            draft.change(changes)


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


def _as_inputs(measured: dict[str, Any], now: Serving) -> dict[str, Any]:
    """The changes that size the workload as the run was measured. Its targets and daily use stay."""
    changes = {f"serving.{name}": measured.get(name, 0) for name in ("chip", "weights", *_LENGTHS)}
    if now.cache_hit_rate:
        is_for_hits = measured.get("shared_prefix_tokens") == now.cached_tokens
        changes |= {"serving.shared_prefix_tokens": None} if is_for_hits else {"serving.cache_hit_rate": 0}
    engine = {"serving.engine.kv_cache": measured["kv_cache"], "serving.engine.name": measured["engine"]}
    return {**changes, **engine}
