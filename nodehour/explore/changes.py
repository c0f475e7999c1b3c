"""A workload's inputs with some of them changed, checked as a user's edit would be."""

from collections.abc import Mapping
from typing import Any, TypeVar

from nodehour.scenario.demand import TOKENS_A_DAY, TOKENS_A_MONTH
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.messages import validated
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import Training
from nodehour.text.rounding import round_up

Changes = Mapping[str, Any]  # by dotted path within the workload; None means not stated
Changed = TypeVar("Changed", Training, Serving)
_COUNTED_DEMAND = ("users", "staff", "documents_per_night")
DEMAND = (*_COUNTED_DEMAND, "requests_per_s", "requests_per_day", *TOKENS_A_DAY, *TOKENS_A_MONTH, "target_tokens_per_s")


def changed(inputs: Changed, changes: Changes) -> Changed:
    """Returns the inputs with the changes, or raises InputError past a limit."""
    return validated(type(inputs), with_changes(inputs.model_dump(exclude_unset=True), changes))


def more_demand(inputs: Serving, factor: float) -> dict[str, float]:
    """Returns the demand scaled, in whichever units it was stated."""
    scaled = {name: getattr(inputs, name) * factor for name in DEMAND if inputs.stated(name)}
    return {name: round_up(value) if name in _COUNTED_DEMAND else value for name, value in scaled.items()}
