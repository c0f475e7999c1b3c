"""The Host page's inputs for a deal at several sites."""

from functools import partial

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.sites import rename_site, state_site_count
from nodehour.scenario.sites import MAX_SITES
from nodehour.ui.kit import binding, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note

_HELP = "With more than one, each is sized for the load that it must carry, and has its own machines and bill."


def site_inputs() -> None:
    """Draws the number of sites, and the rest only once there are several."""
    draft = current_draft()

    def number() -> int:
        return len(draft.shown.sites.locations) if draft.shown.sites else 1

    choices = range(1, MAX_SITES + 1)
    bound = binding.bind("sites", number, partial(state_site_count, draft))
    st.segmented_control("Sites", choices, default=number(), required=True, help=_HELP, width="stretch", **bound)
    widgets.show_problem("sites.locations")
    if not (sites := draft.shown.sites):
        return
    grid = st.grid(2, min_column_width=140, gap=("xsmall", "small"))
    for place in range(len(sites.locations)):
        with grid.cell():
            widgets.box(f"sites.locations.{place}.name", edit=partial(rename_site, place=place))
        with grid.cell():
            widgets.box(f"sites.locations.{place}.rack_kw", placeholder="As the host's")
    widgets.segments("sites.mode")
    widgets.box("sites.surviving_share")
    if draft.sized("host").order.losses[0].has_jobs:
        widgets.select("sites.jobs_at", {name: name for name in sites.names}, partial(_job_site, draft))
    note("The server, and any RAM, cores or number of machines that you state, hold at each site.")


def _job_site(draft: Draft) -> str | None:
    return draft.shown.sites.job_site if draft.shown.sites else None
