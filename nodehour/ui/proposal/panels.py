"""The parts of the buyer's view."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from nodehour.catalog.paths import ROOT
from nodehour.charts.deal import total_cost_charts
from nodehour.draft.editing import Draft
from nodehour.draft.proposing import proposed, sending_of
from nodehour.explore.exploration import Exploration
from nodehour.export.portable import portable
from nodehour.proposal import sections
from nodehour.proposal.bill import bill
from nodehour.proposal.blocks import Block, Heading, Paragraph
from nodehour.proposal.compliance import compliance_section
from nodehour.proposal.story import Story, story_of
from nodehour.proposal.total_cost import total_cost_opening, total_cost_table
from nodehour.ui.kit import answer, folds, preview
from nodehour.ui.kit.blocks import as_html
from nodehour.ui.kit.markup import Html, tag
from nodehour.ui.kit.offers import offer
from nodehour.ui.proposal.sliders import asked_about, slider
from nodehour.ui.shell.history_buttons import history_buttons
from nodehour.ui.shell.proposal_files import proposal_files

Section = Callable[[Story], Iterable[Block]]


def actions(draft: Draft, explored: Exploration) -> None:
    first, *others = explored.workloads
    with st.container(key="toolbar", horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
        desk = ROOT / "pages" / f"{'deal' if others or first.kind == 'encoding' else first.kind}.py"
        st.page_link(desk, label="Open the full desk", query_params=st.query_params.to_dict())
        folds.menu("Download", "download", partial(_files, draft, explored), size="medium")


def _files(draft: Draft, explored: Exploration) -> None:
    catalog = explored.sized.base_catalog
    proposal_files(portable(explored.reports.summary(), catalog), catalog, sending_of(draft))


def proposal(draft: Draft, explored: Exploration) -> None:
    asked, letterhead = asked_about(explored), draft.catalog.letterhead
    story = story_of(explored, letterhead.name, sending_of(draft), asked.assumptions)
    last = [(draft.state, story)]

    def story_for(tried: Draft) -> Story:
        if last[0][0] is not tried.state:
            there = proposed(tried) or explored
            last[0] = tried.state, story_of(there, letterhead.name, sending_of(tried), asked.assumptions)
        return last[0][1]

    def follow(name: str, *parts: Section) -> None:
        preview.html(name, draft, lambda tried: as_html(block for part in parts for block in part(story_for(tried))))

    preview.sheet_from(lambda tried: tried.exploration.reports.order_sheet)
    st.html(_letterhead(story, letterhead.logo_png))
    follow("offer", sections.opening, sections.offer, sections.machines)
    if story.cost_by_year:
        follow("total cost", lambda told: total_cost_opening(told.cost_by_year))
        answer.stacked(
            preview.charts(draft, lambda tried: total_cost_charts((proposed(tried) or explored).reports.order_sheet))
        )
        follow("cost by year", lambda told: total_cost_table(told.cost_by_year))
    if story.compliance:
        draw = partial(follow, "compliance", lambda told: compliance_section(told.compliance))
        if len(story.featured) == len(story.needs):
            draw()
        else:
            folds.section(f"Compliance, use by use. {story.compliance.in_brief}", draw)
    if asked.assumptions:
        invitation = Paragraph("These move the answer most. Move a slider, and the proposal follows.")
        st.html(as_html([Heading(sections.TO_CONFIRM), invitation]))
        with st.container(key="to-confirm", border=True, gap="xsmall"):
            follow(preview.HEADLINE, sections.in_brief)
            for place, assumption in enumerate(asked.assumptions):
                slider(asked, place, sections.label_of(assumption, story))
            _ways_back(draft)
    follow("checks", sections.accuracy, sections.acceptance)
    if story.bom.rows:
        folds.section("Bill of materials", partial(follow, "bill", lambda told: list(bill(told.bom))[1:]))
    st.html(as_html(sections.terms(story)))


def _ways_back(draft: Draft) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        history_buttons(draft)
        if (as_sent := draft.state.as_sent) and draft.stated != as_sent.as_stated():
            offer("", "Back to as sent", partial(draft.open, as_sent, "Your changes were taken back."))


def _letterhead(story: Story, logo_png: bytes | None) -> Html:
    logo = tag("img", src=f"data:image/png;base64,{b64encode(logo_png).decode()}", alt="Logo") if logo_png else ""
    sender = tag("p", logo, tag("strong", story.reseller or ""))
    facts = (tag("div", tag("dt", each.label), tag("dd", each.value)) for each in sections.particulars(story))
    return tag("header", sender, tag("h1", sections.TITLE), tag("dl", *facts), css="letterhead")
