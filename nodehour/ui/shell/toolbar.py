"""The row above the answer: where the deal stands, and the ways to share, export, open and clear it."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import streamlit as st

from nodehour.catalog.paths import ROOT
from nodehour.draft.address import link_query
from nodehour.draft.editing import Draft
from nodehour.draft.outgoing import with_configs_as_shared
from nodehour.draft.shareable import shareable
from nodehour.errors import InputError
from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.export.compliance_csv import compliance_csv
from nodehour.export.csv_summary import summary_csv
from nodehour.export.json_summary import scenario_json, summary_json
from nodehour.result.summary import Summary, part_of
from nodehour.scenario.stored import MAX_FILE_BYTES, MAX_LINK_CHARACTERS, read_file
from nodehour.ui.kit import binding, folds, stages, uploads, widgets, workloads
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.exports import export_button
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.shell import session
from nodehour.ui.shell.history_buttons import history_buttons
from nodehour.ui.shell.notices import notices
from nodehour.ui.shell.pin_button import pin_button
from nodehour.ui.shell.proposal_files import proposal_files


def toolbar(draft: Draft, page: str, section: str = "", on_screen: Summary | None = None) -> None:
    """Draws the toolbar and the notices. A page that sizes nothing has no `section`, and no CSV."""
    menu = partial(folds.menu, size="medium")
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center", gap="xsmall"):
        # One container whatever it holds, so that the buttons keep their place, and with it the keyboard's focus.
        with st.container(key="standing", horizontal=True, vertical_alignment="center", gap="xsmall"):
            _standing(draft, section)
        history_buttons(draft)
        if on_screen:
            help = "This page, as it stands."
            export_button("CSV", summary_csv, on_screen, f"{page}.csv", help=help, size="medium")
        menu("Share", "link", partial(_link, draft, section, page))
        menu("Export", "ios_share", partial(_exports, draft))
        menu("Menu", "menu", partial(_deal_actions, draft, section))
    notices(draft, section)


def _standing(draft: Draft, section: str) -> None:
    if section and draft.is_example(section):
        st.badge(
            "Not yet in the deal" if section == "host" and not draft.is_example(draft.hosted[0]) else "Example",
            color="violet",
            help="It stays out of the deal's link and exports until you edit or include it.",
        )
        st.button("Include in the deal", size="medium", on_click=draft.include, args=(section,))
    else:
        st.html(tag("p", draft.stated.get("customer", ""), css="customer"), width="content")


def _link(draft: Draft, section: str, page: str) -> None:
    stated = draft.portable()
    safe = shareable(stated)
    with_customer = shareable(stated, with_customer=True) != safe and st.checkbox(
        "Include the customer's name", help="With your reference, and any words that you typed into the bill."
    )
    terms = "With suppliers and discounts, as ticked under Export" if draft.shows_sellers_terms else "Net prices alone"
    with_prices = shareable(stated, with_prices=True) != safe and st.checkbox(
        "Include prices and the budget", help=f"{terms}, and only those that the deal uses."
    )
    query = link_query(draft, with_customer=with_customer, with_prices=with_prices)
    is_empty = draft.is_example("deal")
    stays = is_empty or st.checkbox("Open on this page", help="It opens on the buyer's view otherwise.")
    link = f"{session.public_address(page)}/{page if stays else 'proposal'}?{query}"
    if len(link) > MAX_LINK_CHARACTERS:
        note("This deal is too large for a link. Save the scenario and send the file.", "error")
        return
    st.code(link, language=None)
    if not is_empty:
        st.page_link(
            ROOT / "pages" / "proposal.py", label="See the buyer's view", query_params=st.query_params.to_dict()
        )
    if section and draft.is_example(section):
        note("This page is an example, so the link leaves it out.")
    if session.is_local(link):
        variable = session.PUBLIC_ADDRESS_VARIABLE
        note(
            f"This link points at localhost, so it opens only on this computer. Set {variable} to change that.",
            "conditional",
        )


def _exports(draft: Draft) -> None:
    whole = draft.whole()
    if not whole.sheets:
        note("The deal is empty: examples stay out of it until you edit or include them.")
        return
    parts = Counter(part_of(key) for key in whole.sheets if key != "deal")
    note(f"The whole deal: {', '.join(f'{uses} uses' if uses > 1 else part for part, uses in parts.items())}.")
    proposal_files(whole, draft.base_catalog)
    folds.section("Names, reference and logo", _proposal_details)
    if draft.is_example("host"):
        _action("Include the machines and their bill", "add", partial(draft.include, "host"))
    elif whole.bom.rows:
        export_button("Bill of materials, XLSX", bom_xlsx, whole, "bill.xlsx", width="stretch")
        export_button("Bill of materials, CSV", bom_csv, whole, "bill.csv", width="stretch")
    if table := whole.compliance:
        write = partial(compliance_csv, table, whole.catalogue_date)
        widgets.download("Compliance, CSV", write, "compliance.csv", width="stretch")
    export_button("Summary, CSV", summary_csv, whole, "deal.csv", width="stretch")
    export_button(
        "Summary, JSON", summary_json, with_configs_as_shared(whole, draft.base_catalog), "deal.json", width="stretch"
    )
    if draft.shows_sellers_terms or whole.bom.total is not None or "pricing" in whole.scenario:
        _sellers_terms_tick(draft)
    help = "Your own copy, with every supplier, price and discount."
    widgets.download("Save the scenario", partial(scenario_json, whole), "scenario.json", width="stretch", help=help)


def _sellers_terms_tick(draft: Draft) -> None:
    st.checkbox(
        "Show suppliers, list prices and discounts",
        draft.shows_sellers_terms,
        help="In this deal's exports, and in a link with prices. They show net prices alone otherwise.",
        **binding.bind(
            "sellers terms", lambda: draft.shows_sellers_terms, partial(setattr, draft, "shows_sellers_terms")
        ),
    )


def _proposal_details() -> None:
    # Its own binding, since the menu's box for the same input may be open in the same run.
    draft = current_draft()
    bound = binding.bind(
        "proposal/customer", partial(draft.value, "customer"), lambda name: draft.edit("customer", name.strip() or None)
    )
    st.text_input("Customer", draft.value("customer") or "", max_chars=200, placeholder="Not stated", **bound)
    widgets.box("proposal.reseller", placeholder=draft.catalog.letterhead.name or "")
    widgets.inputs("proposal", "reference", "date", "valid_until")
    uploads.logo_file()


def _deal_actions(draft: Draft, section: str) -> None:
    widgets.box("customer")
    pin_button(section, width="stretch")
    if section == "serving":
        workloads.add_section()
    elif section == "training":
        stages.add_section()
    key = f"scenario file/{draft.generation}"
    upload = st.file_uploader("Open a scenario or a JSON export", key=key, max_upload_size=MAX_FILE_BYTES // 10**6)
    if upload:
        try:
            draft.open(read_file(upload.getvalue()))
        except InputError as error:
            note(f"The file was not opened. {error}.", "error")
        else:
            st.rerun()
    is_several = section == "serving" and len(draft.servings) > 1
    if section not in ("", "deal") and not draft.is_example(section):
        what = "every serving workload" if is_several else section
        _action(f"Remove {what} from the deal", "remove", partial(draft.remove, section))
    _action("New deal", "restart_alt", draft.start_again)
    if st.button("Forget what this browser keeps", icon=":material/delete:", type="tertiary", width="stretch"):
        _forget()


@st.dialog("Forget what this browser keeps")
def _forget() -> None:
    note(
        "This browser keeps the customers' names, prices, pins and uploads of your deals, so that their addresses open "
        "whole here. This erases them, for this deal too, and cannot be undone. Saved files and links stay as they are."
    )
    if st.button("Erase them", type="primary"):
        session.forget()
        del st.session_state["menu/Menu"]
        st.rerun()


def _action(label: str, icon: str, act: Callable[[], None]) -> None:
    st.button(label, icon=f":material/{icon}:", on_click=act, width="stretch")
