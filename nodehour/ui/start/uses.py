"""Starts a deal from a table of use cases, uploaded or to be typed."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from nodehour.catalog.grid import NO_CHOICES
from nodehour.draft.stated import inherited_from
from nodehour.draft.uses_table import with_table
from nodehour.imports.uses.demand import Workload
from nodehour.imports.uses.reader import read_uses, template
from nodehour.scenario import read_scenario
from nodehour.scenario.chips_sold import usual_chip
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.workloads import AS_TABLE, SERVING_VIEW
from nodehour.ui.serving.uses_upload import template_button, uses_upload
from nodehour.ui.start.opening import catalog_of_a_new_deal, open_deal


def ask_for_uses() -> None:
    draft, catalog = current_draft(), catalog_of_a_new_deal()
    chip = usual_chip(draft.stated)
    uses_upload(catalog, chip, _open)
    with st.container(horizontal=True, vertical_alignment="center"):
        is_typed = st.button("Type them instead", type="primary")
        template_button()
        replaces = "" if draft.is_example("deal") else " It replaces the open deal, and Undo brings that back."
        note(f"A row for each use: people, requests per day, lengths, hours, model and target.{replaces}")
    if is_typed:
        examples = read_uses(template(), "template", NO_CHOICES, catalog).workloads()
        _open(examples, {"chip": chip}, {}, "These three rows are examples. Type the buyer's over them.")


def _open(workloads: Sequence[Workload], defaults: Workload, encoding: Mapping[str, Any], remark: str = "") -> None:
    stated = with_table(inherited_from(current_draft().stated), workloads, defaults, encoding)
    open_deal(read_scenario(stated), "serving", remark, {SERVING_VIEW: AS_TABLE})
