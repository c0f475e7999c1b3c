"""Size a training run."""

import streamlit as st

from nodehour.charts.training import training_charts
from nodehour.ui import answer, widgets
from nodehour.ui.frame import sizing_page
from nodehour.ui.hardware import chip_picker, terms_picker
from nodehour.ui.model_picker import model_picker
from nodehour.ui.modes import Mode, mode_picker
from nodehour.ui.session import current_deal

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
    widgets.inputs("training", "utilisation", "margin")
    widgets.section("Dates and terms", lambda: dates_and_terms(mode))
    widgets.section("More assumptions", more_assumptions)

with right:
    answer.headline(sheet)
    answer.charts(training_charts(sheet, every_chip=st.session_state.get("every chip", False)))
    if sheet.tables:
        st.toggle("Compare every chip", key="every chip")
    answer.questions_and_working(sheet)
