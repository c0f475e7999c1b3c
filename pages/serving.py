"""Size a serving deployment."""

import streamlit as st

from nodehour.charts.serving import capacity_charts, knee_charts, speed_charts, vram_charts
from nodehour.ui import answer, preview, serving_inputs, widgets, workloads
from nodehour.ui.chip_table import chip_table
from nodehour.ui.frame import sizing_page
from nodehour.ui.hardware import chip_picker
from nodehour.ui.model_picker import model_picker
from nodehour.ui.serving_speed import confirming

sheet, left, right = sizing_page("serving")

with right:
    answer.headline(sheet, "serving")

with left:
    workloads.workload_bar()
    model_picker("serving")
    chip_picker("serving")
    serving_inputs.precision(sheet)
    serving_inputs.demand(sheet)

with right:
    with st.container():  # always there, so that the charts below keep their place
        answer.stacked(preview.charts(sheet, knee_charts))
    answer.charts(preview.charts(sheet, speed_charts))
    answer.stacked(preview.charts(sheet, vram_charts))
    chip_table(sheet)
    if "users_by_context" in sheet.tables:
        widgets.section(
            "Users that fit, at other context lengths and shares of memory",
            lambda: answer.charts(preview.charts(sheet, capacity_charts)),
            icon=":material/groups:",
        )
    confirming(sheet)
    answer.questions_and_working(sheet)
