"""A choice between ways of stating the same thing, such as weeks or a deadline. Switching sets values aside."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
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
    companions: Mapping[str, Any] = field(default_factory=dict)  # come and go with the lead; each has a first value
    # Changes that are valid only in the same step as the lead's coming or going.
    entering: Callable[[Deal], dict[str, Any]] | None = None
    leaving: Callable[[Deal], dict[str, Any]] | None = None
    short_name: str = ""
    keeps: tuple[str, ...] = ()  # other modes' inputs that still count in this one

    @property
    def own(self) -> tuple[str, ...]:
        return self.lead, *self.companions


def mode_in_use(deal: Deal, label: str, modes: Mapping[str, Mode]) -> str:
    stated = [name for name, mode in modes.items() if any(map(deal.is_stated, mode.own))]
    fitting = [name for name in stated if not any(map(deal.is_stated, modes[name].excludes))]
    return deal.modes.setdefault(label, (fitting or stated or list(modes))[0])


def switch_mode(deal: Deal, label: str, modes: Mapping[str, Mode], name: str) -> None:
    old, new = modes[mode_in_use(deal, label, modes)], modes[name]
    owned = {path for mode in modes.values() for path in mode.own}
    going = [path for path in (*old.own, *new.excludes) if path not in new.keeps]
    returning = [path for path in old.excludes if path in deal.parked and path not in (*owned, *new.excludes)]
    deal.parked |= {path: deal.value(path) for path in going if deal.is_stated(path)}
    deal.change(dict.fromkeys(going) | (old.leaving(deal) if old.leaving else {}))
    for path in returning:
        deal.edit(path, deal.parked.pop(path))
    if not deal.is_stated(new.lead):
        is_first_use = not any(path in deal.parked or deal.is_stated(path) for path in new.own)
        firsts = {new.lead: new.first_value, **new.companions} if is_first_use else {}
        values = firsts | {path: deal.parked.pop(path) for path in new.own if path in deal.parked}
        deal.edit(new.lead, values.pop(new.lead, None), values | (new.entering(deal) if new.entering else {}))
    deal.modes[label] = name


def mode_picker(label: str, modes: Mapping[str, Mode], help: str, *, as_list: bool = False) -> str:
    deal = current_deal()
    bound = bind(label, lambda: mode_in_use(deal, label, modes), lambda name: switch_mode(deal, label, modes, name))
    in_use = mode_in_use(deal, label, modes)
    if as_list:
        st.selectbox(label, list(modes), list(modes).index(in_use), help=help, filter_mode=None, **bound)
        return in_use
    st.segmented_control(
        label,
        list(modes),
        default=in_use,
        required=True,
        format_func=lambda name: modes[name].short_name or name,
        help=help,
        width="stretch",
        **bound,
    )
    return in_use
