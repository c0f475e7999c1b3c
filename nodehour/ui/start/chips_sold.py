"""The seller's choice of the chips that they sell."""

from functools import partial

import streamlit as st

from nodehour.draft.chips_sold import sell_only
from nodehour.ui.kit import binding, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note

_PATH = "chips_sold"


def chips_sold_picker() -> None:
    draft = current_draft()
    chips = draft.catalog.chips

    def chosen() -> list[str]:
        return list(dict.fromkeys(draft.catalog.chip(name, _PATH).id for name in draft.value(_PATH)))

    st.multiselect(
        widgets.title(_PATH, draft, marked=False),
        sorted(chips, key=lambda id: not chips[id].lead),
        chosen(),
        format_func=lambda id: chips[id].name,
        placeholder="Every chip",
        help=widgets.field_of(_PATH).help,
        width=560,
        **binding.bind(_PATH, chosen, partial(sell_only, draft)),
    )
    widgets.show_problem(_PATH)
    if sold := draft.catalog.sold:
        in_use = (draft.exploration.chip_of(each) for each in draft.exploration.workloads)
        if others := sorted({chip.name for chip in in_use if chip.id not in sold}):
            note(f"The open deal stays on {' and '.join(others)} until you change its chip.", "conditional")
        note("New deals and links keep this choice. Bookmark this page to start with it next time.")
