"""The widget that chooses between ways of stating the same thing."""

from collections.abc import Mapping

import streamlit as st

from nodehour.draft.modes import Mode, mode_in_use, switch_mode
from nodehour.ui.kit.binding import bind
from nodehour.ui.kit.current import current_draft


def mode_picker(label: str, modes: Mapping[str, Mode], help: str, *, as_list: bool = False) -> str:
    draft = current_draft()
    bound = bind(label, lambda: mode_in_use(draft, modes), lambda name: switch_mode(draft, modes, name))
    in_use = mode_in_use(draft, modes)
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
