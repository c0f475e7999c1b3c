"""The summary, and the scenario behind it, as JSON."""

from typing import Any

from nodehour.result.summary import Summary
from nodehour.scenario.stored import sent_stamp, write_json


def summary_json(summary: Summary) -> bytes:
    return write_json(summary.to_dict())


def stamped_scenario(summary: Summary) -> dict[str, Any]:
    """Returns what was stated, with the release, the catalogue's date and the headline figures that it gave."""
    return {**summary.scenario, "sent": sent_stamp(summary.head())}


def scenario_json(summary: Summary) -> bytes:
    return write_json(stamped_scenario(summary))
