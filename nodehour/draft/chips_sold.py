"""The seller's choice of chips, beside a deal that is already open."""

from collections.abc import Sequence

from nodehour.draft.editing import Draft
from nodehour.scenario import read_scenario
from nodehour.scenario.chips_sold import usual_chip
from nodehour.workload import workloads_of


def sell_only(draft: Draft, chips: Sequence[str]) -> None:
    """Makes the choice. The open deal stays on its chips, or else the first chip to be picked would resize it."""
    choice = {"chips_sold": list(chips) or None}
    workloads = workloads_of(read_scenario(draft.stated)).values() if usual_chip(choice) != usual_chip({}) else ()
    staying = {f"{each.path}.chip": each.inputs.chip for each in workloads if not each.follows}
    draft.apply("chips_sold", staying | choice, "")
