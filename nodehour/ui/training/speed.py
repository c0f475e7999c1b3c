"""The Training page's predicted speed: adopting it, the runs behind it, and a measurement of the user's own."""

from typing import Any

import streamlit as st

from nodehour.catalog.table import MAX_BYTES
from nodehour.charts.training import speed_charts
from nodehour.evidence.training_import import read_own_runs, survey_own_runs
from nodehour.result.summary import Sheet
from nodehour.scenario.training import MeasuredTraining, Training
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.text import units
from nodehour.training.configuration import TRIAL_STEPS
from nodehour.training.measurement import AS_RUN
from nodehour.training.report.cluster_rules import STEP_TOKENS
from nodehour.training.report.speed_findings import ON_PREDICTION
from nodehour.training.report.speed_lines import UTILISATION
from nodehour.ui.kit import answer, folds, markup, preview, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.field_text import from_box
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.review import reviewed

_MEASURED = "training.measured"
_RUN_COLUMNS = ("Nearest measured runs", "Chip", "GPUs", "Settings", "Tokens/s per GPU", "On 6N", "Source")
_TYPED, _STEP, _IMPORTED = "Tokens/s", "Step time", "Import a CSV"


def actions(sheet: Sheet) -> None:
    """Draws the buttons that size the run on the predicted speed, go back from it, or take a measurement."""
    draft, line = current_draft(), sheet.lines.get(UTILISATION.key)
    with st.container(key="with-answer", horizontal=True, vertical_alignment="center", gap="xsmall"):
        if draft.value("training.speed") == "predicted":
            back = ({"training.speed": "assumed"}, "The run is now sized on an assumed utilisation.")
            st.button("Assume a utilisation", on_click=draft.change, args=back, size="small")
        elif line and sheet.gpus and "training.desk_utilisation" not in sheet.lines:
            st.button(
                f"Adopt the {'measured' if line.basis == 'measured' else 'predicted'} speed",
                help="Size the run on this speed, in place of an assumed utilisation.",
                on_click=draft.change,
                args=(ON_PREDICTION, f"The run is now sized on the {line.basis} speed."),
                type="primary",
                size="small",
            )
        if st.button("Use a measurement", help="Your own run's speed rescales the prediction.", size="small"):
            _measurement_dialog(sheet)
        if draft.is_stated(_MEASURED):
            st.button("Remove it", on_click=draft.edit, args=(_MEASURED, None), type="tertiary", size="small")
            if measured := sheet.lines.get("training_speed.measured"):
                st.html(tag("p", f"{measured.source}: {measured} per GPU.", css="quiet"), width="content")


def speed_panel(sheet: Sheet) -> None:
    if "nearest_runs" not in sheet.tables:
        if current_draft().value("training.at_peak"):
            note("A tender at peak is met by its hours, so no speed is predicted.")
        else:
            note("A speed is predicted once the run fits its GPUs.")
        return
    answer.charts(preview.charts(sheet, speed_charts))
    rows = (
        (
            f"{run['name']}, {run['publisher']}",
            run["chip"],
            f"{run['gpus']:,}",
            f"{run['precision'].upper()}, {run['sequence_length']:,} tokens, {run['stack']}",
            units.figure(run["tokens_per_s_per_gpu"], 3),
            units.percent(run["utilisation"]),
            markup.with_links(run["source_url"]),
        )
        for run in sheet.tables["nearest_runs"]()
    )
    markup.show_table(_RUN_COLUMNS, rows, "stacks")
    note(
        "The times include the margin. Unless the run is measured or a tuned recipe, they also allow for whole runs "
        "being slower than benchmarks like these."
    )
    folds.section("Check it with a trial run", lambda: _trial(sheet), icon=":material/terminal:")


def _trial(sheet: Sheet) -> None:
    if not sheet.command:
        note("Name your framework under “Method, memory and speed” to get this layout as a starting configuration.")
        return
    st.code(
        sheet.command,
        language="python" if current_draft().value("training.stack") == "unsloth" else "bash",
        wrap_lines=True,
    )
    note(
        f"Fill in what is in capitals. It runs {TRIAL_STEPS} steps: time one of the later ones, and enter that under "
        "Use a measurement."
    )


@st.dialog("Use your own measurement", width="medium")
def _measurement_dialog(sheet: Sheet) -> None:
    draft = current_draft()
    way = st.segmented_control(
        "Source", (_TYPED, _STEP, _IMPORTED), default=_TYPED, required=True, label_visibility="collapsed"
    )
    given = _imported() if way == _IMPORTED else {}
    if given is None:
        return
    chips = [chip.id for chip in draft.catalog.chips.values()]
    with st.form("measured run", border=False):
        if way == _TYPED:
            given["tokens_per_s_per_gpu"] = _ask("tokens_per_s_per_gpu", "")
        elif way == _STEP:
            planned_step = sheet.lines.get(STEP_TOKENS.key)
            given["step_s"] = _ask("step_s", "")
            given["tokens_per_step"] = _ask("tokens_per_step", f"{planned_step.value:,.0f}" if planned_step else "")
        if "chip" not in given:
            # A file that names no chip is asked about, never assumed to be from the one on offer.
            planned = draft.catalog.chip(draft.value("training.chip"), "training.chip").id
            place = None if way == _IMPORTED else chips.index(planned)
            given["chip"] = st.selectbox("Measured on", chips, place, lambda chip: draft.catalog.chips[chip].name)
        if "gpus" not in given:
            given["gpus"] = _ask("gpus", "" if way == _IMPORTED else str(sheet.gpus or 1))
        note("Whatever else is not given is taken from the scenario as it stands, and kept with the measurement.")
        submitted = st.form_submit_button("Use it", type="primary")
    if submitted:
        with closing_dialog(MeasuredTraining):
            draft.change({_MEASURED: _with_workload(given, draft.value("training"))})


def _ask(name: str, start: str) -> str | None:
    field = widgets.field_of(f"{_MEASURED}.{name}")
    return from_box(st.text_input(field.label + ", s" * (field.unit == "s"), start, help=field.help), field)


def _imported() -> dict[str, Any] | None:
    upload = st.file_uploader("Your training runs", max_upload_size=MAX_BYTES // 10**6)
    if not upload:
        note(
            "A row for each run, with the column tokens_per_s_per_gpu. Also read: chip, gpus, model or parameters, "
            "sequence_length, precision, stack, tp, cp, pp, ep, zero_stage, recompute, micro_batch and global_batch."
        )
        return None
    catalog = current_draft().catalog
    runs = reviewed(
        upload, survey_own_runs, lambda content, name, choices: read_own_runs(content, name, catalog, choices)
    )
    if runs is None:
        return None
    chosen = st.selectbox("The run most like this one", range(len(runs)), format_func=lambda place: runs[place].label)
    return dict(runs[chosen].measured)


def _with_workload(given: dict[str, Any], training: Training) -> dict[str, Any]:
    """The measurement with the run's own settings, so that it keeps its meaning when the scenario moves on."""
    names = [*AS_RUN] if given.keys() & set(MODEL_FIELDS) else [*AS_RUN, *MODEL_FIELDS, "active_parameters"]
    return training.model_dump(mode="json", include=set(names), exclude_none=True) | given
