"""Choosing and defining chips. A typed peak belongs to the chip that it was typed for."""

from collections.abc import Mapping
from typing import Any

from nodehour.draft.editing import Draft
from nodehour.scenario.custom import CustomChip
from nodehour.scenario.messages import validated

_PEAK, _TRAINING_CHIP = "training.bf16_tflops", "training.chip"


def choose_chip(draft: Draft, path: str, chip_id: str) -> None:
    with draft.one_step():
        draft.edit(path, chip_id, _peak_for(draft, chip_id) if path == _TRAINING_CHIP else {})


def _peak_for(draft: Draft, chip_id: str) -> dict[str, Any]:
    """The change of peak that goes with a change of chip. A typed peak is set aside until its chip returns."""
    draft.put_aside({f"{_PEAK}/{_training_chip(draft)}": draft.value(_PEAK)})
    returning = draft.set_aside.get(f"{_PEAK}/{chip_id}")
    draft.put_aside({f"{_PEAK}/{chip_id}": None})
    return {_PEAK: returning}


def _training_chip(draft: Draft) -> str:
    return draft.catalog.chip(draft.value(_TRAINING_CHIP), _TRAINING_CHIP).id


def use_own_chip(draft: Draft, section: str, given: Mapping[str, Any]) -> None:
    """Adds a chip, or changes the one of the same name, and sizes the section on it."""
    chip = validated(CustomChip, {**given, "id": "new"})
    chip.check_visible_memory()
    own = draft.shown.custom_chips
    old = next((each for each in own if each.name.lower() == chip.name.lower()), None)
    # A chip that came from a file has more figures than the dialog shows.
    row = (old.model_dump() if old else {}) | chip.model_dump() | {"id": old.id if old else chip.name}
    chips = [*(each for each in own if each is not old), {name: value for name, value in row.items() if value}]
    changes: dict[str, Any] = {"custom_chips": chips, f"{section}.chip": row["id"]}
    with draft.one_step():
        changes |= _peak_for(draft, row["id"]) if section == "training" else {}
        if old and old.bf16_tflops != chip.bf16_tflops:  # the later word on its peak wins
            draft.put_aside({f"{_PEAK}/{old.id}": None})
            if section == "training" or (draft.is_stated(_PEAK) and _training_chip(draft) == old.id):
                changes[_PEAK] = None
        draft.change(changes)
