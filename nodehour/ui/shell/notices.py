"""What the user should know about the deal itself, above the answer."""

from functools import partial

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.draft.examples import EXAMPLES
from nodehour.scenario.root import Scenario, Sent
from nodehour.text import units
from nodehour.ui.kit import widgets
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.offers import offer
from nodehour.ui.shell.session import open_session
from nodehour.version import __version__

# The button that caused the change is often gone, which would send the keyboard back to the top of the page.
_FOCUS_ON_UNDO = """setTimeout(() => {
  const focused = document.activeElement;
  if (focused === document.body || focused.disabled)
    document.querySelector(":is(.st-key-undo, .st-key-redo) button:enabled")?.focus({preventScroll: true});
}, 600)"""


def notices(draft: Draft, section: str) -> None:
    """Draws the notices. `section` is empty on a page that sizes nothing."""
    # One container whatever it holds, so that the charts below keep their place and are not drawn afresh.
    with st.container(key="notices", gap="xsmall"):
        if draft.link_problem:
            note(f"The link could not be opened: {draft.link_problem}.", "error")
        if problem := (keeper := open_session().keeper).problem:
            note(problem, "error")
        elif keeper.lacks_entries:
            note("An address holds only what may be shared. Any name, prices, pins or uploads are not in this browser.")
        if draft.shows_sellers_terms:
            note("Exports and links with prices now show your suppliers, list prices and discounts.", "conditional")
        if draft.opened_for:
            note(draft.opened_for, "asked")
        in_view = (
            section,
            *{
                "serving": ("encoding",),
                "host": draft.hosted,
                "deal": ("pricing", "host.currency", "training", "serving", "encoding"),
            }.get(section, ()),
        )
        if unused := [widgets.field_of(path).label for path in draft.rejected if path.startswith(in_view)]:
            text = f"Not accepted: {', '.join(unused)}. The answer below uses the last good value."
            offer(text, "Discard", draft.discard_rejected, "error")
        if news := draft.history.news:
            st.html(tag("p", news, css="quiet", role="status"))
            # The comment makes it a new script for each step, which the browser then runs.
            st.html(f"<script>{_FOCUS_ON_UNDO} // {id(draft.history)}\n</script>", unsafe_allow_javascript=True)
        if section == "host" and len(draft.hosted) > 1 and draft.stated.get("serving") == EXAMPLES["serving"]:
            offer(
                "The serving workload in this deal is still the example.", "Remove it", partial(draft.remove, "serving")
            )
        if section and (as_sent := draft.state.as_sent) and as_sent.sent:
            _since_sent(draft, section, as_sent, as_sent.sent)


def _since_sent(draft: Draft, section: str, as_sent: Scenario, stamp: Sent) -> None:
    sentences = []
    then, now = _gpus_sent(draft, section, as_sent, stamp), draft.summary(section).sheets[section].gpus
    if then and now and then != now and not draft.is_example(section):
        sentences.append(f"Sent: {units.count(then, 'GPU')}; now: {now:,}.")
    if (stamp.release, stamp.catalogue_date) != (__version__, draft.catalog.as_of):
        sentences.append(f"It was sent from Nodehour {stamp.release}, catalogue of {units.day(stamp.catalogue_date)}.")
    if draft.stated != as_sent.as_stated():
        go_back = partial(draft.open, as_sent, "Your changes were taken back.")
        offer(" ".join(sentences) or "Changed since it was sent.", "Back to as sent", go_back)
    elif sentences:
        note(" ".join(sentences))


def _gpus_sent(draft: Draft, section: str, as_sent: Scenario, stamp: Sent) -> int | None:
    if section != "serving":
        return stamp.training_gpus if section == "training" else None
    # By name, since workloads may have been added or removed since.
    name, further = draft.value("serving.name"), {each.name: each.gpus for each in stamp.workloads}
    is_first = draft.in_view == draft.servings[0] or any(first.name == name for first in as_sent.servings[:1])
    return further.get(name, stamp.serving_gpus if is_first else None)
