"""What the user should know about the deal itself, above the answer."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from nodehour.scenario.whole import Scenario, Sent
from nodehour.text import units
from nodehour.ui import widgets
from nodehour.ui.deal import Deal
from nodehour.ui.examples import EXAMPLES
from nodehour.ui.markup import note, tag
from nodehour.ui.session import current_deal
from nodehour.version import __version__

# The button that caused the change is often gone, which would send the keyboard back to the top of the page.
_FOCUS_ON_UNDO = """<script>setTimeout(() => {
  const focused = document.activeElement;
  if (focused === document.body || focused.disabled)
    document.querySelector(".st-key-offer-Undo button")?.focus({preventScroll: true});
}, 600)</script>"""


def notices(deal: Deal, section: str) -> None:
    # One container whatever it holds, so that the charts below keep their place and are not drawn afresh.
    with st.container(key="notices", gap="xsmall"):
        if deal.link_problem:
            note(f"The link could not be opened: {deal.link_problem}.", "error")
        if deal.opened_for:
            note(deal.opened_for, "asked")
        in_view = (
            section,
            *{"host": deal.hosted, "deal": ("pricing", "host.currency", "training", "serving")}.get(section, ()),
        )
        if unused := [widgets.field_of(path).label for path in deal.rejected if path.startswith(in_view)]:
            text = f"Not accepted: {', '.join(unused)}. The answer below uses the last good value."
            offer(text, "Discard", deal.discard_rejected, "error")
        if deal.replaced:
            offer(deal.replaced.what_happened, "Undo", deal.undo_replacement)
            st.html(_FOCUS_ON_UNDO, unsafe_allow_javascript=True)
        if section == "host" and len(deal.hosted) > 1 and deal.stated["serving"] == EXAMPLES["serving"]:
            offer(
                "The serving workload in this deal is still the example.", "Remove it", partial(deal.remove, "serving")
            )
        if deal.as_sent:
            _since_sent(deal, section)


def _since_sent(deal: Deal, section: str) -> None:
    as_sent = deal.as_sent
    if as_sent is None or as_sent.sent is None:
        return
    stamp, sentences = as_sent.sent, []
    then, now = _gpus_sent(deal, section, as_sent, stamp), deal.summary(section).sheets[section].gpus
    if then and now and then != now and not deal.is_example(section):
        sentences.append(f"Sent: {units.count(then, 'GPU')}; now: {now:,}.")
    if (stamp.release, stamp.catalogue_date) != (__version__, deal.catalog.as_of):
        sentences.append(f"It was sent from Nodehour {stamp.release}, catalogue of {units.day(stamp.catalogue_date)}.")
    if deal.stated != as_sent.as_stated():
        offer(
            " ".join(sentences) or "Changed since it was sent.",
            "Back to as sent",
            partial(deal.open, as_sent, "Your changes were taken back."),
        )
    elif sentences:
        note(" ".join(sentences))


def _gpus_sent(deal: Deal, section: str, as_sent: Scenario, stamp: Sent) -> int | None:
    if section != "serving":
        return stamp.training_gpus if section == "training" else None
    # By name, since workloads may have been added or removed since.
    name, further = deal.value("serving.name"), {each.name: each.gpus for each in stamp.workloads}
    is_first = not deal.in_view or any(first.name == name for first in as_sent.servings[:1])
    return further.get(name, stamp.serving_gpus if is_first else None)


def offer(text: str, action: str, act: Callable[[], None], tone: str = "quiet", icon: str = "undo") -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(tag("p", text, css=tone), width="content")
        st.button(action, icon=f":material/{icon}:", on_click=act, size="small", key=f"offer/{action}")


def fixed_out_of_sight(paths: Iterable[str]) -> None:
    """Names the stated inputs that override the sizing from a closed expander or another page."""
    deal = current_deal()
    if fixed := [path for path in paths if deal.is_stated(path)]:
        values = "; ".join(f"{widgets.field_of(path).label} {units.show(deal.value(path), '')}" for path in fixed)
        release = partial(deal.replace_inputs, dict.fromkeys(fixed), "What was fixed is now sized afresh.")
        offer(f"Fixed by you: {values}.", "Release", release)
