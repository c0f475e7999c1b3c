"""A chart of runs in which a click brings up the run and a link to its source."""

import streamlit as st

from nodehour.charts.chart import PICKED, Chart
from nodehour.text import units
from nodehour.ui.kit import answer
from nodehour.ui.kit.markup import note, tag, with_links


def linked_scatter(drawn: Chart) -> None:
    # Links inside a chart do not open in Streamlit.
    picked = answer.chart(drawn, on_select="rerun").selection.get(PICKED)
    run = next((row for row in drawn.rows if picked and row["row"] == picked[0]["row"]), None)
    if run is None:
        note("Click a point for its settings and source.")
        return
    figures = f"{units.figure(run['predicted'], 4)} against {units.figure(run['measured'], 4)} measured. "
    st.html(
        tag("p", tag("strong", run["run"]), f": {run['detail']}. {figures}", with_links(run["source_url"]), css="run")
    )
