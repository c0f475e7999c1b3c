"""The answer follows a slider while it is dragged, and a typed or picked entry as soon as it is made.

Streamlit reports a slider only on release, and any rerun redraws the whole page several times. So a page notes here how
it drew each part of its answer; `follow.js` asks `route.py` for those parts with the new value, and shows them until
the rerun has arrived. A preview changes nothing in the deal, and the page works without it.
"""

from nodehour.ui.kit.preview.drawn import HEADLINE
from nodehour.ui.kit.preview.recording import charts, entry, html, recording, sheet_from, slider

__all__ = ["HEADLINE", "charts", "entry", "html", "recording", "sheet_from", "slider"]
