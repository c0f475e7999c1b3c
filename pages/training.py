"""Size a training run."""

import streamlit as st

from nodehour.charts.training import desk_charts, memory_and_compute_charts
from nodehour.training.cluster_view import layout_in_words
from nodehour.ui import answer, training_speed, widgets
from nodehour.ui.frame import sizing_page
from nodehour.ui.hardware import chip_picker, terms_picker
from nodehour.ui.markup import note
from nodehour.ui.model_picker import model_picker
from nodehour.ui.modes import Mode, mode_picker
from nodehour.ui.notices import fixed_out_of_sight
from nodehour.ui.session import current_deal
from nodehour.ui.training_inputs import memory_and_speed

deal = current_deal()
sheet, left, right = sizing_page("training")
modes = {
    "Weeks": Mode("training.weeks", 6, excludes=("training.deadline",)),
    "Deadline": Mode("training.deadline", excludes=("training.weeks",)),
    "Fixed GPUs": Mode("training.gpus", sheet.gpus or 8, excludes=("training.weeks", "training.deadline")),
}


def dates_and_terms(mode: str) -> None:
    if mode != "Deadline":
        widgets.inputs("training", "earliest_start", "latest_start")
    if deal.is_stated("training.weeks") and deal.is_stated("training.deadline"):
        widgets.day("training.deadline")
    if "training.weeks_from" in sheet.lines:
        widgets.segments("training.weeks_from", blank_until_stated=True)
    if mode != "Fixed GPUs":
        widgets.box("training.gpus", placeholder="Try a number against the window")
    terms_picker()


def more_assumptions() -> None:
    if deal.is_stated("training.parameters"):
        widgets.box("training.active_parameters", placeholder="All of them")
    widgets.box("training.bf16_tflops", placeholder="The catalogue's")


def dates_panel() -> None:
    answer.charts(desk_charts(sheet, every_chip=st.session_state.get("every chip", False)))
    st.toggle("Compare every chip", key="every chip")


def memory_panel() -> None:
    for chart in memory_and_compute_charts(sheet):
        answer.chart(chart)
    if "memory" in sheet.tables:
        note(f"The layout is {layout_in_words(sheet)} Change it under Memory and speed, or on the Cluster page.")


with left:
    model_picker("training")
    widgets.slider("training.tokens", assumed=float(sheet.lines["training.tokens"].value))
    chip_picker("training")
    widgets.segments("training.method")
    if deal.value("training.method") != "full":
        widgets.slider("training.lora_fraction")
    mode = mode_picker("Plan by", modes, "Find the GPUs for a window, or the time that fixed GPUs take.")
    if mode == "Deadline":
        widgets.inputs("training", "earliest_start", "latest_start", "deadline")
    else:
        widgets.slider(modes[mode].lead)
    layout = [f"training.layout.{name}" for name in ("tp", "cp", "pp", "ep", "virtual_stages", "global_batch")]
    fixed_out_of_sight(layout if mode == "Fixed GPUs" else ["training.gpus", *layout])
    widgets.inputs("training", "utilisation", "margin")
    widgets.section("Dates and terms", lambda: dates_and_terms(mode))
    widgets.section("Memory and speed", memory_and_speed)
    widgets.section("More assumptions", more_assumptions)

with right:
    answer.headline(sheet)
    if sheet.tables:
        training_speed.actions(sheet)
        panels = {
            "GPUs and terms": dates_panel,
            "Memory and FLOPs": memory_panel,
            "Predicted speed": lambda: training_speed.speed_panel(sheet),
        }
        widgets.tabs("training topic", panels)
    answer.questions_and_working(sheet)
