"""The worked example that each page opens on."""

from collections.abc import Mapping
from typing import Any

from nodehour.scenario.chips_sold import usual_chip

EXAMPLES: dict[str, dict[str, Any]] = {
    "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6},
    "serving": {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 100, "preset": "chat"},
    "host": {},
}


def examples_for(stated: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The examples, on a chip that this deal's seller sells."""
    if not (sold := stated.get("chips_sold")):
        return EXAMPLES
    on_usual_chip = {"chip": usual_chip(stated)}
    return {
        name: each | on_usual_chip if each and each.get("chip") not in sold else each for name, each in EXAMPLES.items()
    }
