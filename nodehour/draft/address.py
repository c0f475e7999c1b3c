"""A draft as the parameters of an address, which hold only what may be shared, and the part that they leave out."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from nodehour.draft.editing import Draft
from nodehour.draft.history import History
from nodehour.draft.shareable import shareable
from nodehour.draft.state import stored_aside, with_stored_aside
from nodehour.draft.stated import Stated
from nodehour.errors import InputError
from nodehour.export.json_summary import stamped_scenario
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.root import VERSION
from nodehour.scenario.stored import MAX_LINK_CHARACTERS, read_token, write_token

# `sent` is the link as it was received, and `deal` the scenario once it differs from that.
SENT, DEAL, ASIDE = "sent", "deal", "aside"
_EMPTY = {"version": VERSION}
# For `sent` and `deal`, the changes that make the shared scenario whole again; for `aside`, the values set aside.
Withheld = Mapping[str, Mapping[str, Any]]


def link_query(draft: Draft, *, with_customer: bool = False, with_prices: bool = False) -> str:
    stamped = stamped_scenario(draft.outgoing(draft.whole()))
    stamped["sent"] = {**stamped["sent"], "day": date.today().isoformat()}
    return f"{SENT}={write_token(shareable(stamped, with_customer=with_customer, with_prices=with_prices))}"


def address_of(draft: Draft) -> tuple[dict[str, str], Withheld]:
    """The address's parameters, and what they withhold. That includes a scenario which is too large for them."""
    as_sent = _as_sent(draft)
    shared = {SENT: shareable(as_sent), DEAL: shareable(draft.portable())}
    if shared[DEAL] == _as_it_stands({SENT: shared[SENT]}):
        shared[DEAL] = {}
    parameters = {name: write_token(scenario) for name, scenario in shared.items() if scenario}
    for name in (SENT, DEAL):
        if name in parameters and sum(map(len, parameters.values())) > MAX_LINK_CHARACTERS:
            del parameters[name]
            shared[name] = {}
    withheld = {
        SENT: _changes(shared[SENT], as_sent),
        DEAL: _changes(_as_it_stands(shared), draft.stated),
        ASIDE: stored_aside(draft.state),
    }
    return parameters, {name: part for name, part in withheld.items() if part}


def open_address(draft: Draft, parameters: Mapping[str, str]) -> None:
    """Opens what the parameters hold. If one cannot be opened, the draft's `link_problem` says why."""
    as_sent = problem = None
    for name in (SENT, DEAL):
        try:
            if name in parameters:
                draft.open(read_token(parameters[name]))
                as_sent = as_sent or draft.state.as_sent
        except InputError as error:
            problem = error.problem if error.field == "link" else str(error)
    draft.commit(replace(draft.state, as_sent=as_sent))
    draft.history, draft.link_problem = History(), problem


def add_withheld(draft: Draft, withheld: Any) -> None:
    """Makes a draft that was opened from an address whole. Anything but what `address_of` gave raises InputError."""
    try:
        sent = with_changes(_as_sent(draft), withheld.get(SENT, {}))
        stated = with_changes(draft.stated, withheld.get(DEAL, {}))
        aside = dict(withheld.get(ASIDE, {}))
    except (AttributeError, TypeError, ValueError, IndexError, RecursionError):
        raise InputError("link", "it is damaged") from None
    as_sent: Scenario | None = read_scenario(sent) if sent else None
    problem = draft.link_problem
    if stated != draft.stated:
        draft.open(read_scenario(stated))
    draft.commit(with_stored_aside(replace(draft.state, as_sent=as_sent), aside))
    draft.history, draft.link_problem = History(), problem


def _as_sent(draft: Draft) -> Stated:
    return draft.state.as_sent.model_dump(mode="json", exclude_unset=True) if draft.state.as_sent else {}


def _as_it_stands(shared: Mapping[str, Stated]) -> Stated:
    """The scenario that these parameters open."""
    return {**_EMPTY, **{name: value for name, value in (shared.get(DEAL) or shared[SENT]).items() if name != "sent"}}


def _changes(shared: Any, whole: Any, path: str = "") -> dict[str, Any]:
    """The narrowest changes, by dotted field, that turn one into the other. A slider's move leaves them the same."""
    if shared == whole:
        return {}
    if isinstance(shared, list) and isinstance(whole, list) and len(shared) == len(whole):
        shared, whole = dict(enumerate(shared)), dict(enumerate(whole))
    # A config's keys may hold dots, and its nulls are values.
    if not isinstance(shared, dict) or not isinstance(whole, dict) or path.endswith(".config."):
        return {path.removesuffix("."): whole}
    parts = (_changes(shared.get(step), whole.get(step), f"{path}{step}.") for step in {**shared, **whole})
    return {field: value for part in parts for field, value in part.items()}
