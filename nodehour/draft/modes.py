"""A choice between ways of stating the same thing, such as weeks or a deadline. Switching sets values aside."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from nodehour.draft.editing import Draft
from nodehour.draft.state import InputKey


@dataclass(frozen=True)
class Mode:
    lead: str  # the input that the mode puts in view
    first_value: Any = None  # for that input, where there is none to bring back
    excludes: tuple[str, ...] = ()
    companions: Mapping[str, Any] = field(default_factory=dict)  # come and go with the lead; each has a first value
    # Changes that are valid only in the same step as the lead's coming or going.
    entering: Callable[[Draft], dict[str, Any]] | None = None
    leaving: Callable[[Draft], dict[str, Any]] | None = None
    short_name: str = ""
    keeps: tuple[str, ...] = ()  # other modes' inputs that still count in this one

    @property
    def own(self) -> tuple[str, ...]:
        return self.lead, *self.companions


def mode_in_use(draft: Draft, modes: Mapping[str, Mode]) -> str:
    stated = [name for name, mode in modes.items() if any(map(draft.is_stated, mode.own))]
    fitting = [name for name in stated if not any(map(draft.is_stated, modes[name].excludes))]
    return draft.modes.setdefault(_key(draft, modes), (fitting or stated or list(modes))[0])


def switch_mode(draft: Draft, modes: Mapping[str, Mode], name: str) -> None:
    with draft.one_step():
        _switch(draft, modes, name)


def _switch(draft: Draft, modes: Mapping[str, Mode], name: str) -> None:
    old, new = modes[mode_in_use(draft, modes)], modes[name]
    owned = {path for mode in modes.values() for path in mode.own}
    going = [path for path in (*old.own, *new.excludes) if path not in new.keeps]
    returning = [path for path in old.excludes if path not in (*owned, *new.excludes)]
    draft.put_aside(draft.stated_values(going))
    draft.change(dict.fromkeys(going) | (old.leaving(draft) if old.leaving else {}))
    for path, value in draft.set_aside_of(returning).items():
        draft.edit(path, value)
    if not draft.is_stated(new.lead):
        is_first_use = not any(path in draft.set_aside or draft.is_stated(path) for path in new.own)
        firsts = {new.lead: new.first_value, **new.companions} if is_first_use else {}
        values = firsts | draft.set_aside_of(new.own)
        draft.edit(new.lead, values.pop(new.lead, None), values | (new.entering(draft) if new.entering else {}))
    draft.modes[_key(draft, modes)] = name


def _key(draft: Draft, modes: Mapping[str, Mode]) -> InputKey:
    return draft.key(next(iter(modes.values())).lead)
