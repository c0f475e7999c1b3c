"""One colour for each meaning, close to Okabe and Ito's palette and legible on light and dark."""

from typing import Any

ANSWER = "#2874CC"
OTHER = "#94A3B8"
SHORT = "#D55E00"
SERIES = ("#2874CC", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#8C6D31", "#94A3B8")  # for curves that cross
INK = "currentColor"  # limits and labels take the page's text colour


def colour(*cases: tuple[str, str], otherwise: str = OTHER) -> Any:
    """Returns an encoding that takes the colour of the first case whose Vega expression holds."""
    return {"condition": [{"test": test, "value": value} for test, value in cases], "value": otherwise}
