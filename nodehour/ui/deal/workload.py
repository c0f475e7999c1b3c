"""Which of the deal's workloads the Deal page prices and searches."""

import streamlit as st

from nodehour.catalog.paths import ROOT
from nodehour.explore.exploration import TRAINING, Exploration
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.hardware import chip_select
from nodehour.ui.kit.offers import fixed_out_of_sight
from nodehour.ui.kit.stages import stage_picker
from nodehour.ui.kit.workloads import pick_workload, share_switch
from nodehour.ui.training.inputs import utilisation
from nodehour.workload import WorkloadId

_MAIN = {
    "encoding": (),
    "training": ("tokens", "text_gb", "flops", "pairs"),
    "serving": (
        "users",
        "staff",
        "requests_per_day",
        "documents_per_night",
        "input_tokens_per_month",
        "output_tokens_per_month",
        "gpus",
    ),
}
_FIXED = {
    "encoding": (),
    "training": ("training.gpus", "training.term", "training.speed"),
    "serving": ("serving.replicas", "serving.engine.tp", "serving.engine.pp"),
}


def workload_picker() -> WorkloadId:
    """The workload that the user has picked."""
    draft = current_draft()
    workloads = draft.exploration.workloads
    help = "The options, the reverse questions and the tornado are for this workload. The costs are for all."
    picked = pick_workload("Workload", workloads, help) if len(workloads) > 1 else workloads[0]
    if not draft.is_example("serving"):
        share_switch()
    return picked


def main_inputs(explored: Exploration, workload: WorkloadId) -> None:
    """Draws the few inputs that move a deal most. The rest stay on the workload's own page."""
    draft, section = current_draft(), workload.kind
    chip_select(f"{section}.chip")
    if workload == TRAINING:
        stage_picker()
    for name in _MAIN[section]:
        if draft.is_stated(f"{section}.{name}"):
            widgets.inputs(section, name)
    if workload == TRAINING and not draft.value("training.at_peak"):
        utilisation(explored.reports.sheet(TRAINING).with_only_stage(draft.stage_place))
    if workload == TRAINING and draft.value("training.objective") == "grpo":
        widgets.slider("training.rl.steps")
    fixed_out_of_sight(_FIXED[section])
    page = "training" if workload == TRAINING else "serving"
    label = f"All its inputs, on the {page.capitalize()} page"
    st.page_link(ROOT / "pages" / f"{page}.py", label=label, icon=":material/tune:")
