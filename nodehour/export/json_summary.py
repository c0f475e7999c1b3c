"""The summary, and the scenario behind it, as JSON."""

import json
from typing import Any

from nodehour.scenario.stored import sent_stamp
from nodehour.summary import Summary


def summary_json(summary: Summary) -> bytes:
    return _json(summary.to_dict())


def stamped_scenario(summary: Summary) -> dict[str, Any]:
    """What was stated, with the release, the catalogue's date and the headline figures that it gave."""
    return {**summary.scenario, "sent": sent_stamp(summary.to_dict())}


def scenario_json(summary: Summary) -> bytes:
    return _json(stamped_scenario(summary))


def _json(content: dict[str, Any]) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()
