"""Lay a training run out over its cluster."""

from functools import partial

import streamlit as st

from nodehour.text import units
from nodehour.training.report.cluster_rules import BATCH, SEARCHED
from nodehour.training.report.cluster_view import cluster_view
from nodehour.ui.cluster import panels
from nodehour.ui.kit import answer, folds, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.hardware import chip_picker
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.model_picker import model_picker
from nodehour.ui.kit.offers import fixed_out_of_sight
from nodehour.ui.kit.stages import stage_picker
from nodehour.ui.shell.frame import sizing_page
from nodehour.ui.training.inputs import memory_and_speed

draft = current_draft()
sheet, left, right = sizing_page("training", "cluster", cluster_view)
lines = sheet.lines


def boxes(group: str, keys: dict[str, str]) -> None:
    """Draws boxes. An empty one shows the figure in use, from the line that `keys` names for its field."""
    grid = st.grid(2, min_column_width=170, gap="xsmall", vertical_alignment="bottom")
    for name, key in keys.items():
        with grid.cell():
            in_use = f"{units.figure(float(lines[key].value))} · not stated" if key in lines else ""
            widgets.box(f"{group}.{name}", placeholder=in_use)


def layout(*names: str) -> None:
    boxes("training.layout", {name: (SEARCHED | {"global_batch": BATCH})[name].key for name in names})


def site(*names: str) -> None:
    boxes("training.site", {name: f"cluster.{name}" for name in names})


def work_and_window() -> None:
    """Draws what the count of GPUs rests on, in whichever terms the Training page has it."""

    def first_stated(*names: str) -> str:
        return next((path for name in names if draft.is_stated(path := f"training.{name}")), f"training.{names[0]}")

    widgets.two_to_a_row([first_stated("tokens", "text_gb", "flops"), first_stated("weeks", "months", "deadline")])


def layout_and_memory() -> None:
    has_experts = SEARCHED["ep"].key in lines or draft.is_stated("training.layout.ep")
    layout("tp", "pp", *["ep"] * has_experts, "cp", "global_batch", "micro_batch", "virtual_stages")
    note("A layout is searched for whatever you leave.")
    if draft.value("training.objective") != "grpo":
        boxes("training", {"sequence_length": "training.sequence_length"})
    memory_and_speed(with_batch=False)


with right:
    answer.headline(sheet, "training")

with left:
    stage_picker()
    model_picker("training")
    chip_picker("training")
    sizes = {"gpus": "programme.gpus", "stage_gpus": "training.gpus"} if sheet.stages else {"gpus": "training.gpus"}
    boxes("training", sizes)
    if not sheet.stages:
        work_and_window()
    fixed_out_of_sight(f"training.layout.{name}" for name in ("tp", "pp", "ep", "cp"))
    folds.section("Parallelism, batch and memory", layout_and_memory)
    folds.section(
        "Network and racks", lambda: site("network_gbps", "oversubscription", "servers_per_rack", "racks_per_pod")
    )
    failures = ("stops_per_1000_node_days", "restart_minutes", "repair_hours", "write_gb_per_s", "checkpoint_minutes")
    folds.section("Failures", lambda: site(*failures))
    if not sheet.stages:
        folds.section("Reproduce a published run", panels.preset_picker)

with right:
    panels.beside_published(sheet)
    topics = {
        "Layouts": panels.layouts,
        "Racks and power": panels.picture,
        "Pipeline laboratory": panels.pipeline_laboratory,
        "Traffic": panels.traffic,
        "Failures": panels.failures,
    }
    if draft.value("training.has_model"):
        folds.tabs("cluster topic", {title: partial(panel, sheet) for title, panel in topics.items()})
    else:
        note("Layouts, traffic and failures follow from a model. Pick one, or see the Host page for racks and power.")
    answer.questions_and_working(sheet)
