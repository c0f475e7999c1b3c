"""Keeps one tab's deal and pins in step with its address, so that a reload or a server restart loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from urllib.parse import urlsplit

import streamlit as st

from nodehour.catalog import Catalog
from nodehour.catalog.overlay import CATALOG_VARIABLE, read_catalog
from nodehour.errors import InputError
from nodehour.export.json_summary import stamped_scenario
from nodehour.export.withheld import with_used_prices, without_customer, without_prices
from nodehour.scenario.stored import MAX_LINK_CHARACTERS, read_token, unpack_token, write_token
from nodehour.ui.deal import Deal
from nodehour.ui.markup import note
from nodehour.ui.pins import Pins

PUBLIC_ADDRESS_VARIABLE = "NODEHOUR_PUBLIC_URL"
# `sent` is the link as it was received, `deal` the state once that differs, and `aside` the values set aside.
_SENT, _DEAL, _ASIDE = "sent", "deal", "aside"
_PINS = "pins"
_at_hand: ContextVar[Deal | None] = ContextVar("deal", default=None)


def _first_address() -> dict[str, str]:
    """Kept at once: a cold server is slow to open a deal, and a change of page meanwhile empties the address."""
    parameters: dict[str, str] = st.session_state.setdefault("first address", st.query_params.to_dict())
    return parameters


@contextmanager
def deal_at_hand(deal: Deal) -> Iterator[None]:
    """A page asks for its deal a hundred times, and Streamlit's session state is slow to answer."""
    before = _at_hand.set(deal)
    try:
        yield
    finally:
        _at_hand.reset(before)


def current_deal() -> Deal:
    deal: Deal | None = _at_hand.get() or st.session_state.get("deal")
    if deal is None:
        deal = st.session_state["deal"] = _from_address()
    return deal


def current_pins() -> Pins:
    if "pins" not in st.session_state:
        pins = Pins()
        try:
            if _PINS in _first_address():
                pins.open_token(_first_address()[_PINS], current_deal().base_catalog)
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


def _from_address() -> Deal:
    address = _first_address()
    folder = os.environ.get(CATALOG_VARIABLE)
    try:
        deal = Deal(_folder_catalog(folder) if folder else None)
    except InputError as error:
        note(f"The catalogue in {CATALOG_VARIABLE} cannot be used. {error}.", "error")
        st.stop()
    as_sent = problem = None
    for name in (_SENT, _DEAL):
        try:
            if name in address:
                deal.open(read_token(address[name]))
                as_sent = as_sent or deal.as_sent
        except InputError as error:
            problem = error.problem if error.field == "link" else str(error)
    with suppress(InputError):
        parked = unpack_token(address[_ASIDE]) if _ASIDE in address else {}
        deal.parked = parked if isinstance(parked, dict) else {}
    deal.as_sent, deal.replaced, deal.link_problem = as_sent, None, problem
    return deal


def address_parameters(deal: Deal) -> dict[str, str]:
    parameters = {}
    if deal.as_sent:
        parameters[_SENT] = write_token(deal.as_sent.model_dump(mode="json", exclude_unset=True))
    stated = deal.portable()
    if stated != (deal.as_sent.as_stated() if deal.as_sent else {"version": deal.stated["version"]}):
        parameters[_DEAL] = write_token(stated)
    if deal.parked:
        parameters[_ASIDE] = write_token(deal.parked)
    for dispensable in (_ASIDE, _SENT) if _DEAL in parameters else (_ASIDE,):
        if sum(map(len, parameters.values())) > MAX_LINK_CHARACTERS:
            parameters.pop(dispensable, None)
    return parameters


def write_address(deal: Deal) -> bool:
    """False if the deal is too large for an address. The pins get the room that it leaves."""
    parameters = address_parameters(deal)
    room = MAX_LINK_CHARACTERS - sum(map(len, parameters.values()))
    if token := current_pins().token(room):
        parameters[_PINS] = token
    if room < 0:
        return False
    if parameters != st.query_params.to_dict():
        st.query_params.from_dict(parameters)
    return True


def share_link(deal: Deal, page: str, *, with_customer: bool, with_prices: bool = False) -> str:
    """Opens on the sender's page."""
    scenario = stamped_scenario(deal.whole())
    scenario = scenario if with_customer else without_customer(scenario)
    scenario = with_used_prices(scenario, deal.whole(), deal.base_catalog) if with_prices else without_prices(scenario)
    return f"{public_address(page)}/{page}?{_SENT}={write_token(scenario)}"


def public_address(page: str) -> str:
    own = (st.context.url or "http://localhost:8501").rstrip("/").removesuffix(f"/{page}")
    return (os.environ.get(PUBLIC_ADDRESS_VARIABLE) or own).rstrip("/")


def is_local(link: str) -> bool:
    host = urlsplit(link).hostname or ""
    return host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")
