"""Keeps a tab's work through a reload: what may be shared in its address, and the rest in the browser's storage.

The rest has three parts. Each is stored under a new random key whenever it changes, and the address names the keys. A
stored entry is never rewritten, so tabs cannot disturb each other, and an address that names no key brings nothing.
"""

import re
import secrets
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.draft.address import ASIDE, add_withheld, address_of, open_address
from nodehour.draft.editing import Draft
from nodehour.draft.history import History
from nodehour.draft.pins import Pins
from nodehour.draft.state import DraftState
from nodehour.draft.stored_uploads import stored_uploads, with_stored_uploads
from nodehour.errors import InputError
from nodehour.scenario.stored import unpack_token, write_token

KEPT = "kept"
_RELEASED_PINS = "pins"  # the first release kept these, and the values set aside, in the address
# A key starts with its part's letter.
_UPLOADS, _DEAL, _PINS = "u", "d", "p"
_PART_NAMES = {_DEAL: "any names or prices", _PINS: "your pins", _UPLOADS: "your uploads"}
_KEY = re.compile("[udp][0-9a-f]{12}")
_MAX_ENTRY_BYTES = 100_000_000


class _Entry(NamedTuple):
    key: str
    holds: object  # while the draft has the same, the part is not stored again


def keys_in(address: Mapping[str, str]) -> list[str]:
    return list({key[0]: key for key in _KEY.findall(address.get(KEPT, ""))}.values())


class Keeper:
    """A tab's draft and pins. `found` has the entries for the address's keys, or is None if storage is blocked."""

    def __init__(self, catalog: Catalog | None, address: Mapping[str, str], found: Mapping[str, object] | None) -> None:
        self.draft = draft = Draft(catalog)
        self.pins = pins = Pins(draft)
        self.unsaved: dict[str, str] = {}  # entries by key, until storage has answered for them
        self._refused: dict[str, str] = {}  # by key, why storage did not take an entry
        self._found, self._entries = None if found is None else set(found), dict[str, _Entry]()
        self._unread = {key[0]: key for key in keys_in(address)}

        def read(part: str, take: Callable[[Any], None], holds: Callable[[Any], object]) -> None:
            if found and (key := self._unread.get(part, "")) in found:
                with suppress(InputError):
                    take(content := unpack_token(str(found[key]), _MAX_ENTRY_BYTES))
                    self._entries[part] = _Entry(self._unread.pop(part), holds(content))

        read(_UPLOADS, self._take_uploads, lambda _: draft.base_catalog)
        open_address(draft, address)
        read(_DEAL, partial(add_withheld, draft), lambda content: content)
        problem = draft.link_problem
        read(_PINS, lambda content: pins.open_stored(content, draft.base_catalog), lambda _: pins.all)
        self._open_released_parts(address)
        self._opened, draft.history, draft.link_problem = draft.state, History(), problem

    def _take_uploads(self, content: object) -> None:
        self.draft.commit(DraftState(with_stored_uploads(self.draft.shared_catalog, content)))

    def _open_released_parts(self, address: Mapping[str, str]) -> None:
        with suppress(InputError):
            if ASIDE in address:
                add_withheld(self.draft, {ASIDE: unpack_token(address[ASIDE])})
        try:
            if _RELEASED_PINS in address:
                self.pins.open_stored(unpack_token(address[_RELEASED_PINS]), self.draft.base_catalog)
        except InputError as error:
            cause = error.problem if error.field == "link" else str(error)
            self.pins.problem = f"The pins in the address could not be opened: {cause}."

    def address(self) -> dict[str, str]:
        """The address's parameters for the work as it stands. The parts that have changed join `unsaved`."""
        draft, pins = self.draft, self.pins
        parameters, withheld = address_of(draft)
        if draft.state is not self._opened:
            self._unread = {}  # until then their keys stay in the address, so that a reload can try again
        self._keep(_DEAL, withheld, lambda: withheld)
        self._keep(_PINS, pins.all, pins.stored)
        self._keep(_UPLOADS, draft.base_catalog, lambda: stored_uploads(draft.base_catalog, draft.shared_catalog))
        by_part = (self._entries[part].key or self._unread.get(part) for part in _PART_NAMES)
        keys = list(filter(None, by_part))
        self.unsaved = {key: token for key, token in self.unsaved.items() if key in keys}
        return {**parameters, KEPT: "-".join(keys)} if keys else parameters

    def _keep(self, part: str, holds: object, content: Callable[[], Mapping[str, Any]]) -> None:
        last = self._entries.get(part)
        # Pins and catalogues are never changed in place, and are slow to compare.
        if last and (last.holds is holds or (part == _DEAL and last.holds == holds)):
            return
        key = ""
        if stored := content():
            key = part + secrets.token_hex(6)
            self.unsaved[key] = write_token(stored)
        self._entries[part] = _Entry(key, holds)

    def storage_answered(self, refused: Mapping[str, str]) -> None:
        """Notes that storage has taken the unsaved entries, but for those in `refused`, which says why by key."""
        self._refused |= refused
        self.unsaved = {}

    @property
    def problem(self) -> str:
        """One message on what storage has failed to keep or to give back, or nothing."""
        if refused := {part: self._refused[key] for part, (key, _) in self._entries.items() if key in self._refused}:
            cause, lost = "full" if "full" in refused.values() else "blocked", _named(refused)
            return f"This browser's storage is {cause}, so a reload would lose {lost}. Save the scenario."
        if failed := [part for part, key in self._unread.items() if self._found is None or key in self._found]:
            cause = "is blocked" if self._found is None else "holds something that cannot be read"
            return f"This browser's storage {cause}, so the deal has opened without {_named(failed)}."
        return ""

    @property
    def lacks_entries(self) -> bool:
        """Whether the address names entries that this browser has not given back."""
        return bool(self._unread)


def _named(parts: Collection[str]) -> str:
    return " and ".join(name for part, name in _PART_NAMES.items() if part in parts)
