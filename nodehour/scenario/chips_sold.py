"""The chip of a workload that names none, where the seller does not sell the default one."""

from collections.abc import Mapping
from typing import Any

from nodehour.scenario.fields import field_spec
from nodehour.scenario.workload import ModelOnChip


def usual_chip(stated: Mapping[str, Any]) -> str:
    """Returns the default chip if the seller sells it, or else their first."""
    default, sold = field_spec(ModelOnChip, "chip").default, stated.get("chips_sold")
    return str(sold[0] if isinstance(sold, list | tuple) and sold and default not in sold else default)


def on_usual_chip(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns a scenario, which is still to be checked, with the seller's chip for each workload that names none."""
    if (chip := usual_chip(given)) == usual_chip({}):
        return given

    def on_chip(workload: object) -> object:
        return {**workload, "chip": chip} if isinstance(workload, Mapping) and not workload.get("chip") else workload

    # Later stages take the first one's chip, and encoding takes serving's.
    changed = {
        name: given[name] for name in ("training", "serving" if given.get("serving") else "encoding") if name in given
    }
    for name, part in changed.items():
        if isinstance(part, list | tuple):
            changed[name] = [each if place and name == "training" else on_chip(each) for place, each in enumerate(part)]
        else:
            changed[name] = on_chip(part)
    return {**given, **changed}
