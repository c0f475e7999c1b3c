"""Size a serving deployment."""

import streamlit as st

from nodehour.charts.serving import capacity_charts, vram_chart
from nodehour.ui import answer, serving_inputs
from nodehour.ui.chip_table import chip_table
from nodehour.ui.frame import sizing_page
from nodehour.ui.hardware import chip_picker
from nodehour.ui.markup import tag
from nodehour.ui.model_picker import model_picker

sheet, left, right = sizing_page("serving")

with left:
    model_picker("serving")
    chip_picker("serving")
    serving_inputs.precision(sheet)
    serving_inputs.demand(sheet)

with right:
    answer.headline(sheet)
    if vram := vram_chart(sheet):
        answer.chart(vram)
    answer.charts(capacity_charts(sheet))
    if sheet.command:
        st.html(tag("h3", "Launch one replica", css="heading"))
        st.code(sheet.command, language="bash")
    chip_table(sheet)
    answer.questions_and_working(sheet)
