"""The answer follows a slider while it is dragged.

Streamlit reports a slider only on release, and its rerun then redraws the whole page. So a page notes here how it drew
each part of its answer; `follow.js` asks `route.py` for those parts at the stop under the thumb, and shows them until
the rerun has arrived. A preview changes nothing in the deal, and the page works without it.
"""

from nodehour.ui.kit.preview.drawn import HEADLINE
from nodehour.ui.kit.preview.recording import charts, html, recording, sheet_from, slider

__all__ = ["HEADLINE", "charts", "html", "recording", "sheet_from", "slider"]
