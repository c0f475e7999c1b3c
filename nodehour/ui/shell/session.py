"""Keeps one tab's deal and pins in step with its address, so that a reload or a server restart loses nothing."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from urllib.parse import urlsplit

import streamlit as st

from nodehour.catalog import Catalog
from nodehour.catalog.folder import CATALOG_VARIABLE, read_catalog
from nodehour.draft.editing import Draft
from nodehour.draft.pins import Pins
from nodehour.draft.state import stored_aside, with_stored_aside
from nodehour.draft.withheld import with_used_prices, without_customer, without_prices
from nodehour.errors import InputError
from nodehour.export.json_summary import stamped_scenario
from nodehour.scenario.stored import MAX_LINK_CHARACTERS, read_token, unpack_token, write_token
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note

PUBLIC_ADDRESS_VARIABLE = "NODEHOUR_PUBLIC_URL"
# `sent` is the link as it was received, `deal` the state once that differs, and `aside` the values set aside.
_SENT, _DEAL, _ASIDE = "sent", "deal", "aside"
_PINS = "pins"


def _first_address() -> dict[str, str]:
    """Kept at once: a cold server is slow to open a deal, and a change of page meanwhile empties the address."""
    parameters: dict[str, str] = st.session_state.setdefault("first address", st.query_params.to_dict())
    return parameters


def open_draft() -> Draft:
    """The tab's draft, which is read from the address on the tab's first run."""
    if "draft" not in st.session_state:
        st.session_state["draft"] = _from_address()
    return current_draft()


def current_pins() -> Pins:
    if "pins" not in st.session_state:
        pins = Pins()
        try:
            if _PINS in _first_address():
                pins.open_token(_first_address()[_PINS], current_draft().base_catalog)
        except InputError as error:
            cause = error.problem if error.field == "link" else str(error)
            pins.problem = f"The pins in the address could not be opened: {cause}."
            pins.unread_token = _first_address()[_PINS]
        st.session_state.pins = pins
    held: Pins = st.session_state.pins
    return held


@cache
def _folder_catalog(folder: str) -> Catalog:
    """Shared by every tab, which is safe because a catalogue is never changed in place."""
    return read_catalog(folder)


def _from_address() -> Draft:
    address = _first_address()
    folder = os.environ.get(CATALOG_VARIABLE)
    try:
        draft = Draft(_folder_catalog(folder) if folder else None)
    except InputError as error:
        note(f"The catalogue in {CATALOG_VARIABLE} cannot be used. {error}.", "error")
        st.stop()
    as_sent = problem = None
    for name in (_SENT, _DEAL):
        try:
            if name in address:
                draft.open(read_token(address[name]))
                as_sent = as_sent or draft.state.as_sent
        except InputError as error:
            problem = error.problem if error.field == "link" else str(error)
    draft.commit(replace(draft.state, as_sent=as_sent))
    with suppress(InputError):
        set_aside = unpack_token(address[_ASIDE]) if _ASIDE in address else {}
        draft.commit(with_stored_aside(draft.state, set_aside if isinstance(set_aside, dict) else {}))
    draft.replaced, draft.link_problem = None, problem
    return draft


def address_parameters(draft: Draft) -> dict[str, str]:
    parameters = {}
    if draft.state.as_sent:
        parameters[_SENT] = write_token(draft.state.as_sent.model_dump(mode="json", exclude_unset=True))
    stated = draft.portable()
    if stated != (draft.state.as_sent.as_stated() if draft.state.as_sent else {"version": draft.stated["version"]}):
        parameters[_DEAL] = write_token(stated)
    if aside := stored_aside(draft.state):
        parameters[_ASIDE] = write_token(aside)
    for dispensable in (_ASIDE, _SENT) if _DEAL in parameters else (_ASIDE,):
        if sum(map(len, parameters.values())) > MAX_LINK_CHARACTERS:
            parameters.pop(dispensable, None)
    return parameters


def write_address(draft: Draft) -> bool:
    """False if the deal is too large for an address. The pins get the room that it leaves."""
    parameters = address_parameters(draft)
    room = MAX_LINK_CHARACTERS - sum(map(len, parameters.values()))
    if token := current_pins().token(room):
        parameters[_PINS] = token
    if room < 0:
        return False
    if parameters != st.query_params.to_dict():
        st.query_params.from_dict(parameters)
    return True


def share_link(draft: Draft, page: str, *, with_customer: bool, with_prices: bool = False) -> str:
    """Opens on the sender's page."""
    scenario = stamped_scenario(draft.whole())
    scenario = scenario if with_customer else without_customer(scenario)
    scenario = (
        with_used_prices(scenario, draft.whole(), draft.base_catalog) if with_prices else without_prices(scenario)
    )
    return f"{public_address(page)}/{page}?{_SENT}={write_token(scenario)}"


def public_address(page: str) -> str:
    own = (st.context.url or "http://localhost:8501").rstrip("/").removesuffix(f"/{page}")
    return (os.environ.get(PUBLIC_ADDRESS_VARIABLE) or own).rstrip("/")


def is_local(link: str) -> bool:
    host = urlsplit(link).hostname or ""
    return host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")
