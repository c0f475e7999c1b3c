"""Requests to the browser's own storage. One is on the page only until it is answered, so other reruns pay nothing."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlencode

import streamlit as st

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


@dataclass(frozen=True)
class StorageRequest:
    read: Sequence[str] = ()
    write: Mapping[str, str] = field(default_factory=dict)
    clear: bool = False  # before anything is written
    id: str = field(default_factory=secrets.token_hex)


class Reply(NamedTuple):
    found: Mapping[str, object] | None  # None if storage is blocked
    refused: Mapping[str, str]  # by key: full or blocked


def blocked(request: StorageRequest) -> Reply:
    return Reply(None, dict.fromkeys(request.write, "blocked"))


def ask(request: StorageRequest, address: Mapping[str, str] | None = None) -> Reply | None:
    """The browser's reply. Until there is one this sends the request, and the reply then causes a rerun.

    `address` has the parameters for the address bar, which the browser shows as soon as it has done what was asked.
    """
    key = f"storage/{request.id}"
    reply = st.session_state.get(key, {}).get("reply")
    if reply is None:
        mount = st.components.v2.component("browser_storage", js=_SCRIPT)
        query = None if address is None else urlencode(address)
        # The time makes the script run again, in case a change of page has dropped its reply.
        data = {**vars(request), "query": query, "time": monotonic()}
        mount(key=key, data=data, on_reply_change=lambda: None)
        return None
    match reply:
        case {"found": dict(found), "refused": dict(refused)}:
            return Reply(found, refused)
    return blocked(request)
