"""Size a training run."""

from functools import partial

import streamlit as st

from nodehour.charts.training import desk_charts, memory_and_compute_charts, tender_charts
from nodehour.draft.modes import Mode, mode_in_use
from nodehour.ui.kit import answer, folds, preview, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.hardware import chip_picker, terms_picker
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.model_picker import model_picker
from nodehour.ui.kit.offers import fixed_out_of_sight
from nodehour.ui.kit.stages import stage_bar
from nodehour.ui.shell.frame import sizing_page
from nodehour.ui.training import speed, stages
from nodehour.ui.training.inputs import memory_and_speed, utilisation, work, work_picker

draft = current_draft()
sheet, left, right = sizing_page("training")
has_model, at_peak = draft.value("training.has_model"), draft.value("training.at_peak")
in_stages, is_rl = bool(sheet.stages), draft.value("training.objective") == "grpo"
is_by_size = draft.is_stated("training.parameters")
weeks, deadline, months, shortest = (f"training.{name}" for name in ("weeks", "deadline", "months", "shortest_months"))
modes = {
    "Weeks": Mode(weeks, 6, excludes=(deadline, months, shortest)),
    "Months": Mode(months, 6, excludes=(deadline, weeks), companions={shortest: None}),
    "Deadline": Mode(deadline, excludes=(weeks, months, shortest)),
    "Fixed GPUs": Mode("training.gpus", sheet.gpus or 8, excludes=(weeks, months, shortest), keeps=(deadline,)),
}
mode = mode_in_use(draft, modes)
dates_in_view = mode == "Deadline" or (
    mode == "Fixed GPUs" and (draft.is_stated(deadline) or deadline in draft.rejected)
)


def dates_and_terms() -> None:
    widgets.mode_picker("Plan by", modes, "Find the GPUs for a window, or the time that fixed GPUs take.")
    if not dates_in_view:
        widgets.inputs("training", "earliest_start", "latest_start")
    if not dates_in_view and draft.is_stated(deadline):
        widgets.day("training.deadline")
    if "training.weeks_from" in sheet.lines:
        widgets.segments("training.weeks_from", blank_until_stated=True)
    if mode != "Fixed GPUs":
        widgets.box("training.gpus", placeholder="Try a number against the window")
    terms_picker()


def method_memory_and_speed() -> None:
    if is_by_size:  # the size's slider has taken the method's place in view
        widgets.segments("training.method")
    memory_and_speed(with_sequence=not in_stages)


def more_assumptions() -> None:
    if in_stages:
        widgets.slider("training.confidence")
        utilisation(sheet)
    if in_stages or not at_peak:
        widgets.slider("training.margin")
    if has_model and draft.value("training.method") != "full":
        widgets.slider("training.lora_fraction")
    if not (in_stages or draft.is_stated("training.flops")):
        stages.objective()
    if at_peak:
        widgets.inputs("training", "utilisation", "margin")
    elif (has_model and not is_rl) or draft.is_stated("training.speed"):
        widgets.segments("training.speed")
    if draft.is_stated("training.text_gb"):
        widgets.box("training.bytes_per_token")
    if is_by_size:
        widgets.box("training.active_parameters", placeholder="All of them")
    widgets.box("training.bf16_tflops", placeholder="The catalogue's")
    if has_model:
        widgets.two_to_a_row(
            ["training.dataset_tb", "training.checkpoints_kept"], {"training.dataset_tb": "From the tokens"}
        )


def dates_panel() -> None:
    every_chip = st.session_state.get("every chip", False)
    answer.stacked(preview.charts(sheet, partial(tender_charts, every_chip=every_chip)))
    answer.charts(preview.charts(sheet, partial(desk_charts, every_chip=every_chip)))
    st.toggle("Compare every chip", key="every chip")


def memory_panel() -> None:
    answer.stacked(preview.charts(sheet, memory_and_compute_charts))
    if sheet.layout and "memory" in sheet.tables:
        note(f"The layout is {sheet.layout.split} Change it on the Cluster page.")


with right:
    answer.headline(sheet, "training")

with left:
    stage_bar()
    model_picker("training")
    (stages.stage_work if in_stages else work)(sheet)
    if has_model and not is_by_size:
        widgets.segments("training.method")
    if in_stages:
        folds.section("Objective and more of this stage", stages.more_of_the_stage)
        st.html(tag("h3", "The reservation", css="heading"))
    chip_picker("training")
    if mode == "Months":
        widgets.two_to_a_row([months, shortest])
    elif mode != "Deadline":
        widgets.slider(modes[mode].lead)
    if dates_in_view:
        widgets.inputs("training", "earliest_start", "latest_start", "deadline")
    layout = [f"training.layout.{name}" for name in ("tp", "cp", "pp", "ep", "virtual_stages", "global_batch")]
    fixed_out_of_sight(
        [*([] if mode == "Fixed GPUs" else ["training.gpus"]), "training.term", "training.bf16_tflops", *layout]
    )
    if not (in_stages or at_peak):
        utilisation(sheet)
    if not in_stages:
        folds.section("GB of text, or a tender's FLOPs", work_picker)
    folds.section("Deadline, fixed GPUs and terms", dates_and_terms)
    if has_model:
        folds.section("Method, memory and speed", method_memory_and_speed)
    folds.section("More assumptions", more_assumptions)

with right:
    if sheet.tables and not has_model:
        dates_panel()
    elif sheet.tables:
        if not (at_peak or is_rl):
            speed.actions(sheet)
        panels = {
            **({"Stages": lambda: stages.stages_panel(sheet)} if in_stages else {"GPUs and terms": dates_panel}),
            "Memory and FLOPs": memory_panel,
            "Predicted speed": lambda: speed.speed_panel(sheet),
        }
        if draft.value("training.objective") != "next_token":
            del panels["Predicted speed"]
        folds.tabs("training topic", panels)
    answer.questions_and_working(sheet)
