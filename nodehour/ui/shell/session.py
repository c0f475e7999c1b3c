"""Opens a tab's work from its address and the browser's storage, and then keeps both written."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from time import monotonic
from urllib.parse import urlsplit

import streamlit as st

from nodehour.catalog import Catalog
from nodehour.catalog.folder import CATALOG_VARIABLE, read_catalog
from nodehour.draft.address import address_of
from nodehour.draft.keeping import Keeper, keys_in
from nodehour.draft.pins import Pins
from nodehour.errors import InputError
from nodehour.ui.kit.markup import note
from nodehour.ui.shell import browser_storage
from nodehour.ui.shell.browser_storage import StorageRequest

PUBLIC_ADDRESS_VARIABLE = "NODEHOUR_PUBLIC_URL"
_REPLY_WITHIN_S = 30


@dataclass
class Session:
    keeper: Keeper
    written: dict[str, str]  # the address that the browser has
    address: dict[str, str] = field(default_factory=dict)  # for the work as it stands
    must_clear: bool = False
    saving: StorageRequest | None = None
    saving_since: float = 0


def first_address() -> dict[str, str]:
    """The address that the tab came with."""
    address: dict[str, str] = st.session_state.setdefault("first address", st.query_params.to_dict())
    return address


def open_session() -> Session:
    """The tab's session. The first run stops here if the address names stored entries, and their arrival reruns it."""
    if "session" not in st.session_state:
        address, catalog = first_address(), _shared_catalog()
        found = _read_storage(keys) if (keys := keys_in(address)) else {}
        _begin(Session(Keeper(catalog, address, found), address))
    session: Session = st.session_state["session"]
    return session


def _begin(session: Session) -> None:
    st.session_state.update(draft=session.keeper.draft, pins=session.keeper.pins, session=session)


def current_pins() -> Pins:
    return open_session().keeper.pins


def _read_storage(keys: list[str]) -> Mapping[str, object] | None:
    """The entries that the browser has for these keys, or None if its storage is blocked or does not answer."""
    if st.session_state.get("open without storage"):
        return None
    reply = browser_storage.ask(st.session_state.setdefault("first request", StorageRequest(read=keys)))
    if reply is None:
        with st.container(key="storage-is-slow"):
            note("Waiting for this browser's storage, which has the deal's name, prices, pins and uploads.")
            st.button("Open without them", key="open without storage")
        st.stop()
    return reply.found


def _shared_catalog() -> Catalog | None:
    try:
        return _folder_catalog(folder) if (folder := os.environ.get(CATALOG_VARIABLE)) else None
    except InputError as error:
        note(f"The catalogue in {CATALOG_VARIABLE} cannot be used. {error}.", "error")
        st.stop()


@cache
def _folder_catalog(folder: str) -> Catalog:
    """The folder's catalogue. Every tab shares it, which is safe because a catalogue is never changed in place."""
    return read_catalog(folder)


def keep(session: Session) -> None:
    """Writes the address, and stores the private parts that have changed."""
    keeper, saving = session.keeper, session.saving
    session.address = keeper.address()
    is_wanted = bool(keeper.unsaved or session.must_clear)
    is_new = is_wanted and (saving is None or saving.write != keeper.unsaved)
    if is_new:
        session.saving, session.saving_since = StorageRequest((), dict(keeper.unsaved), session.must_clear), monotonic()
    elif not is_wanted:
        session.saving = None
    # A new address waits for storage's reply or the next run, so that a reload meanwhile finds what it names.
    _write_address(session, session.written if is_new else session.address)
    # The container is always there, so that the page below keeps its place and is not drawn afresh.
    with st.container(key="storage"):
        if is_wanted:
            _save(session)


@st.fragment
def _save(session: Session) -> None:
    """Asks storage to take the unsaved entries. As a fragment, it alone is run again for the reply."""
    if (request := session.saving) is None:
        return
    reply = browser_storage.ask(request, session.address)
    if reply is None and monotonic() - session.saving_since > _REPLY_WITHIN_S:
        reply = browser_storage.blocked(request)
    if reply:
        session.keeper.storage_answered(reply.refused)
        session.saving, session.must_clear = None, False
        _write_address(session, session.address)
        if reply.refused:
            st.rerun()  # to show the problem


def _write_address(session: Session, address: dict[str, str]) -> None:
    # The Evidence page's widgets keep their own parameters, which a rewrite before they are drawn would drop.
    if address != {name: value for name, value in st.query_params.items() if not name.startswith("evidence")}:
        st.query_params.from_dict(address)
    session.written = address


def forget() -> None:
    """Empties this browser's storage, and leaves the tab with only the part of its deal that may be shared."""
    session = open_session()
    draft = session.keeper.draft
    _begin(Session(Keeper(draft.shared_catalog, address_of(draft)[0], {}), session.written, must_clear=True))


def public_address(page: str) -> str:
    own = (st.context.url or "http://localhost:8501").rstrip("/").removesuffix(f"/{page}")
    return (os.environ.get(PUBLIC_ADDRESS_VARIABLE) or own).rstrip("/")


def is_local(link: str) -> bool:
    host = urlsplit(link).hostname or ""
    return host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")
