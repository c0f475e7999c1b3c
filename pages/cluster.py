"""Lay a training run out over its cluster."""

from functools import partial

import streamlit as st

from nodehour.text import units
from nodehour.training.report.cluster_rules import BATCH, SEARCHED
from nodehour.training.report.cluster_view import cluster_view
from nodehour.ui import answer, cluster_panels, widgets
from nodehour.ui.frame import sizing_page
from nodehour.ui.hardware import chip_picker
from nodehour.ui.markup import note
from nodehour.ui.model_picker import model_picker
from nodehour.ui.session import current_deal
from nodehour.ui.training_inputs import memory_and_speed

deal = current_deal()
sheet, left, right = sizing_page("training", "cluster", cluster_view)
lines = sheet.lines


def boxes(group: str, keys: dict[str, str]) -> None:
    """An empty box shows the figure in use, from the line that `keys` names for its field."""
    grid = st.grid(2, min_column_width=170, gap="xsmall", vertical_alignment="bottom")
    for name, key in keys.items():
        with grid.cell():
            widgets.box(f"{group}.{name}", placeholder=units.figure(float(lines[key].value)) if key in lines else "")


def layout(*names: str) -> None:
    boxes("training.layout", {name: (SEARCHED | {"global_batch": BATCH})[name].key for name in names})


def site(*names: str) -> None:
    boxes("training.site", {name: f"cluster.{name}" for name in names})


def batch_and_memory() -> None:
    layout("global_batch", "micro_batch", "virtual_stages")
    memory_and_speed(with_batch=False)


with right:
    answer.headline(sheet, "training")

with left:
    cluster_panels.preset_picker()
    model_picker("training")
    chip_picker("training")
    boxes("training", {"gpus": "training.gpus", "sequence_length": "training.sequence_length"})
    has_experts = SEARCHED["ep"].key in lines or deal.is_stated("training.layout.ep")
    layout("tp", "cp", "pp", *(["ep"] if has_experts else []))
    note("Grey figures are not stated; a layout is searched for whatever you leave.")
    widgets.section("Batch, memory and speed", batch_and_memory)
    widgets.section(
        "Network and racks", lambda: site("network_gbps", "oversubscription", "servers_per_rack", "racks_per_pod")
    )
    widgets.section(
        "Failures", lambda: site("stops_per_1000_node_days", "restart_minutes", "repair_hours", "write_gb_per_s")
    )

with right:
    cluster_panels.beside_published(sheet)
    panels = {
        "Layouts": cluster_panels.layouts,
        "Racks and power": cluster_panels.picture,
        "Pipeline laboratory": cluster_panels.pipeline_laboratory,
        "Traffic": cluster_panels.traffic,
        "Failures": cluster_panels.failures,
    }
    if deal.value("training.has_model"):
        widgets.tabs("cluster topic", {title: partial(panel, sheet) for title, panel in panels.items()})
    else:
        note("Layouts, traffic and failures follow from a model. Pick one, or see the Host page for racks and power.")
    answer.questions_and_working(sheet)
