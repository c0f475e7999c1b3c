"""The button behind every file that may reach a buyer."""

from collections.abc import Callable
from typing import Any

from nodehour.result.summary import Summary
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft


def export_button(label: str, write: Callable[[Summary], bytes], summary: Summary, name: str, **options: Any) -> None:
    """Draws a download whose writer is given the buyer's copy of the summary, unless the seller asked for more."""
    outgoing = current_draft().outgoing
    widgets.download(label, lambda: write(outgoing(summary)), name, **options)
