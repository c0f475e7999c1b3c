"""A choice between ways of stating the same thing, such as weeks or a deadline. Switching sets values aside."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from nodehour.ui.binding import bind
from nodehour.ui.deal import Deal
from nodehour.ui.session import current_deal


@dataclass(frozen=True)
class Mode:
    lead: str  # the input that the mode puts in view
    first_value: Any = None  # for that input, where there is none to bring back
    excludes: tuple[str, ...] = ()


def mode_in_use(deal: Deal, label: str, modes: Mapping[str, Mode]) -> str:
    fitting = (
        name
        for name, mode in modes.items()
        if deal.is_stated(mode.lead) and not any(map(deal.is_stated, mode.excludes))
    )
    return deal.modes.setdefault(label, next(fitting, next(iter(modes))))


def switch_mode(deal: Deal, label: str, modes: Mapping[str, Mode], name: str) -> None:
    old, new = modes[mode_in_use(deal, label, modes)], modes[name]
    leads = {mode.lead for mode in modes.values()}
    leaving = [path for path in (old.lead, *new.excludes) if deal.is_stated(path)]
    returning = [path for path in old.excludes if path in deal.parked and path not in (*leads, *new.excludes)]
    deal.parked |= {path: deal.value(path) for path in leaving}
    deal.change(dict.fromkeys([old.lead, *new.excludes]))
    for path in returning:
        deal.edit(path, deal.parked.pop(path))
    if not deal.is_stated(new.lead):
        deal.edit(new.lead, deal.parked.pop(new.lead, new.first_value))
    deal.modes[label] = name


def mode_picker(label: str, modes: Mapping[str, Mode], help: str) -> str:
    deal = current_deal()
    bound = bind(label, lambda: mode_in_use(deal, label, modes), lambda name: switch_mode(deal, label, modes, name))
    in_use = mode_in_use(deal, label, modes)
    st.segmented_control(label, list(modes), default=in_use, required=True, help=help, width="stretch", **bound)
    return in_use
