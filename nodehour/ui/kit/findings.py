"""The state and the findings under a page's headline, each fix with its Apply button."""

from functools import partial
from hashlib import sha256

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.result.briefly import said_briefly
from nodehour.result.summary import Finding, Sheet
from nodehour.ui.kit import preview
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html, tag

_MOST_IN_A_PARAGRAPH = 3


def findings(sheet: Sheet, section: str) -> None:
    """Draws the findings as HTML, which follows the sliders. `apply_clicks.js` hands a click to a hidden button."""
    preview.html("findings", sheet, state_and_findings)
    draft = current_draft()
    with st.container(key="apply"):
        for name in dict.fromkeys(_name_of_fix(each) for each in said_briefly(sheet.findings) if each.changes):
            apply = partial(_apply_if_offered, draft, section, name)
            st.button("Apply", key=f"apply-{name}", on_click=draft.after_edits, args=(apply,))


def _name_of_fix(finding: Finding) -> str:
    """A name that depends only on the changes, so that a button makes none but those that it stood beside."""
    return sha256(repr(sorted(finding.changes.items())).encode()).hexdigest()[:16]


def _apply_if_offered(draft: Draft, section: str, name: str) -> None:
    """Applies the fix, unless an edit that came with the click has outdated it."""
    offered = draft.summary(section).sheets[section].findings
    if finding := next((each for each in offered if each.changes and _name_of_fix(each) == name), None):
        draft.apply_fix(section, finding)


def state_and_findings(sheet: Sheet, *, with_buttons: bool = True) -> Html:
    in_order = sorted(said_briefly(sheet.findings), key=lambda finding: finding.state == "feasible")
    badge = tag("span", sheet.state.capitalize(), css=f"badge {sheet.state}")
    said = list(sheet.comparisons) or ["Nothing stands in the way."] * (not sheet.findings)
    lead, rest = (said[:1], said[1:]) if len(said) > _MOST_IN_A_PARAGRAPH else (said, [])
    points = tag("ul", *(tag("li", each) for each in rest), css="points") if rest else ""
    items = (
        tag(
            "li",
            each.text,
            " ",
            _fix(each, in_order[:place]) if with_buttons else tag("strong", each.fix),
            css=each.state,
        )
        for place, each in enumerate(in_order)
    )
    return tag("div", tag("p", badge, " ".join(lead)), points, tag("ul", *items), css="findings")


def _fix(finding: Finding, above: list[Finding]) -> Html:
    if not finding.changes:
        return tag("strong", finding.fix)
    if any(other.changes == finding.changes for other in above):
        return tag("span", "The fix above mends this too.")
    attributes = {"type": "button", "data-fix": _name_of_fix(finding), "aria-label": f"Apply: {finding.fix}"}
    return tag("span", tag("strong", finding.fix), " ", tag("button", "Apply", css="apply", **attributes))
