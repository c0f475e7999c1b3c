"""Which of the deal's workloads the Deal page prices and searches."""

from functools import partial

import streamlit as st

from nodehour.catalog.paths import ROOT
from nodehour.explore.exploration import TRAINING, Exploration
from nodehour.result.summary import part_of
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.hardware import chip_select
from nodehour.ui.kit.offers import fixed_out_of_sight
from nodehour.ui.kit.workloads import share_switch
from nodehour.ui.training.inputs import utilisation

_MAIN = {
    "training": ("tokens", "text_gb", "flops"),
    "serving": ("users", "staff", "input_tokens_per_month", "output_tokens_per_month", "gpus"),
}
_FIXED = {
    "training": ("training.gpus", "training.term", "training.speed"),
    "serving": ("serving.replicas", "serving.engine.tp", "serving.engine.pp"),
}
_ON_SERVING = "deal page is on serving"


def workload_picker(explored: Exploration) -> str:
    """Its key. A serving workload that is picked here is also the one in view on the other pages."""
    draft, sheets, servings = current_draft(), explored.sized.sheets, list(explored.sized.deployments)

    def picked() -> str:
        on_training = TRAINING in sheets and not (servings and st.session_state.get(_ON_SERVING))
        return TRAINING if on_training else servings[draft.in_view]

    def pick(key: str) -> None:
        st.session_state[_ON_SERVING] = key != TRAINING
        if key in servings:
            draft.after_edits(partial(draft.view, servings.index(key)))

    if len(explored.workloads) > 1:
        st.selectbox(
            "Workload",
            explored.workloads,
            explored.workloads.index(picked()),
            lambda key: sheets[key].workload or key.capitalize(),
            help="The options, the reverse questions and the tornado are for this workload. The costs are for all.",
            **widgets.bind("deal workload", picked, pick),
        )
    if servings:
        share_switch()
    return picked()


def main_inputs(explored: Exploration, workload: str) -> None:
    """The few that move a deal most. The rest stay on the workload's own page."""
    draft, section = current_draft(), part_of(workload)
    chip_select(f"{section}.chip")
    for name in _MAIN[section]:
        if draft.is_stated(f"{section}.{name}"):
            widgets.inputs(section, name)
    if workload == TRAINING and not draft.value("training.at_peak"):
        utilisation(explored.sized.sheets[TRAINING])
    fixed_out_of_sight(_FIXED[section])
    label = f"All its inputs, on the {section.capitalize()} page"
    st.page_link(ROOT / "pages" / f"{section}.py", label=label, icon=":material/tune:")
