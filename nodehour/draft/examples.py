"""The worked example that each page opens on."""

from typing import Any

EXAMPLES: dict[str, dict[str, Any]] = {
    "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6},
    "serving": {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 100, "preset": "chat"},
    "host": {},
}
