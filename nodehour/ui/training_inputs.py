"""The inputs that the Training and Cluster pages share."""

import streamlit as st

from nodehour.ui import widgets
from nodehour.ui.session import current_deal


def memory_and_speed(*, with_batch: bool = True) -> None:
    deal = current_deal()
    if with_batch:
        grid = st.grid(2, min_column_width=170, gap="xsmall")
        with grid.cell():
            widgets.box("training.sequence_length")
        with grid.cell():
            widgets.box("training.layout.micro_batch", placeholder="Searched")
    widgets.inputs("training", "precision", "stack")
    # Stage 0 is a choice, though it reads as false.
    widgets.segments("training.layout.zero_stage", assumed=deal.value("training.layout.zero_stage"))
    widgets.segments("training.layout.recompute")
    widgets.segments("training.state_format")
    if deal.value("training.method") != "full":
        widgets.inputs("training", "lora_rank", "lora_targets")
