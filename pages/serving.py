"""Size a serving deployment."""

import streamlit as st

from nodehour.charts.request_log import day_charts
from nodehour.charts.serving import capacity_charts, knee_charts, speed_charts, vram_charts
from nodehour.ui.kit import answer, folds, preview, workloads
from nodehour.ui.kit.hardware import chip_picker
from nodehour.ui.kit.model_picker import model_picker
from nodehour.ui.serving import economics, inputs
from nodehour.ui.serving.chip_table import chip_table
from nodehour.ui.serving.encoding import encoding_answer, encoding_inputs
from nodehour.ui.serving.smaller_model import smaller_model_panel
from nodehour.ui.serving.speed import confirming
from nodehour.ui.serving.uses import uses_page
from nodehour.ui.shell.frame import sizing_page

if workloads.is_table_open():
    uses_page()
else:
    sheet, left, right = sizing_page("serving")

    with right:
        answer.headline(sheet, "serving")

    with left:
        workloads.workload_bar()
        model_picker("serving")
        chip_picker("serving")
        inputs.precision(sheet)
        inputs.demand(sheet)
        encoding_inputs()

    with right:
        with st.container():  # always there, so that the charts below keep their place
            encoding_answer()
            answer.stacked(preview.charts(sheet, day_charts))
            answer.stacked(preview.charts(sheet, knee_charts))
            if "margins" in sheet.tables:
                economics.margins(sheet)
            if "frontier_by_technique" in sheet.tables:
                folds.section(
                    "Tokens/s per GPU, against each user's speed",
                    lambda: economics.frontier(sheet, with_techniques=True),
                    icon=":material/show_chart:",
                )
        answer.charts(preview.charts(sheet, speed_charts))
        answer.stacked(preview.charts(sheet, vram_charts))
        chip_table(sheet)
        if "users_by_context" in sheet.tables:
            folds.section(
                "Users that fit, at other context lengths and shares of memory",
                lambda: answer.charts(preview.charts(sheet, capacity_charts)),
                icon=":material/groups:",
            )
        folds.section("A smaller model", smaller_model_panel, icon=":material/compress:")
        confirming(sheet)
        answer.questions_and_working(sheet)
