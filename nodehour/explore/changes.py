"""A workload's inputs with some of them changed, checked as a user's edit would be."""

from collections.abc import Mapping
from typing import Any, TypeVar

from nodehour.scenario.dotted import with_changes
from nodehour.scenario.messages import validated
from nodehour.scenario.serving import Serving
from nodehour.scenario.training import Training

Changes = Mapping[str, Any]  # by dotted path within the workload; None means not stated
Changed = TypeVar("Changed", Training, Serving)


def changed(inputs: Changed, changes: Changes) -> Changed:
    """Returns the inputs with the changes, or raises InputError past a limit."""
    return validated(type(inputs), with_changes(inputs.model_dump(exclude_unset=True), changes))
