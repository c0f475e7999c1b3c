"""Changes to the training stages of a scenario as it was stated. Each stage keeps its model wherever it goes."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from nodehour.draft.stated import Stated, with_value
from nodehour.scenario.servings import MAX_NAME
from nodehour.scenario.stages import FIRST_TITLE, OF_THE_MODEL, OF_THE_RESERVATION
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.workload import WorkloadId

# What each kind of stage starts from.
NEW_STAGES: dict[str, Stated] = {
    "Long context": {"tokens": 20e9, "sequence_length": 32_768},
    "SFT": {"tokens": 2e9, "sequence_length": 8_192},
    "DPO": {"objective": "dpo", "pairs": 200_000},
    "RL": {"objective": "grpo"},
}
# A team keeps its software from one stage to the next.
_CARRIED_OVER = ("stack", "precision", "state_format", "method", "savers", "margin")
_ONLY_AMONG_SEVERAL = ("gap_days", "confidence")


def stages_in(stated: Stated) -> list[Stated]:
    training = stated.get("training", [])
    return list(training) if isinstance(training, list) else [training]


def stage_ids(stated: Stated) -> list[WorkloadId]:
    """The ids of the stages, or that of the example while there is no training."""
    return [WorkloadId("training", each.get("name", "")) for each in stages_in(stated) or [{}]]


def is_of_a_stage(path: str) -> bool:
    """Whether each stage has its own input at this path. The others of `training` are the reservation's."""
    section, _, rest = path.partition(".")
    return section == "training" and bool(rest) and rest.partition(".")[0] not in OF_THE_RESERVATION


def stating_place(stated: Stated, path: str, place: int) -> int:
    """The place of the stage from which the one at `place` has this input, which may be itself."""
    name = path.removeprefix("training.").partition(".")[0]
    if name in OF_THE_MODEL and place:
        stages = stages_in(stated)
        return next((each for each in range(place, 0, -1) if stages[each].keys() & {name, *MODEL_FIELDS}), 0)
    return 0 if name in OF_THE_RESERVATION else place


def with_stage_input(stated: Stated, path: str, value: Any, place: int) -> Stated:
    """The scenario with one input of the stage at `place`, or of the reservation, changed. It has several stages."""
    stages, place = stages_in(stated), place if is_of_a_stage(path) else 0
    stages[place] = with_value(stages[place], path.split(".")[1:], value)
    return {**stated, "training": stages}


def with_stage(stated: Stated, kind: str | None, place: int) -> Stated:
    """The scenario with one more stage after `place`: one of `NEW_STAGES`, or a copy of that one if `kind` is None."""
    stages = _each_with_its_model(stages_in(stated))
    before = {name: value for name, value in stages[place].items() if name not in OF_THE_RESERVATION}
    kept = {name: value for name, value in before.items() if name in (*OF_THE_MODEL, *_CARRIED_OVER)}
    added = kept | NEW_STAGES[kind] if kind else before
    stem = kind or before.get("name", FIRST_TITLE).rstrip("0123456789")[: MAX_NAME - 3].strip() or "Stage"
    taken = {each.get("name", FIRST_TITLE).casefold() for each in stages}
    names = (f"{stem} {number}" if number > 1 else stem for number in count(1 if kind else 2))
    stages.insert(place + 1, added | {"name": next(name for name in names if name.casefold() not in taken)})
    return _in_order(stated, stages)


def without_stage(stated: Stated, place: int) -> Stated:
    stages = _each_with_its_model(stages_in(stated))
    del stages[place]
    changed = _in_order(stated, stages)
    if len(stages) == 1:
        changed["training"] = {k: v for k, v in changed["training"][0].items() if k not in _ONLY_AMONG_SEVERAL}
    return changed


def with_stage_moved(stated: Stated, place: int, to: int) -> Stated:
    stages = _each_with_its_model(stages_in(stated))
    stages.insert(to, stages.pop(place))
    return _in_order(
        stated, [each | {"name": each.get("name", FIRST_TITLE)} if at else each for at, each in enumerate(stages)]
    )


def _model_of(stage: Stated) -> Stated:
    return {name: stage[name] for name in OF_THE_MODEL if name in stage}


def _each_with_its_model(stages: Sequence[Stated]) -> list[Stated]:
    whole: list[Stated] = []
    for stage in stages:
        whole.append(stage if stage.keys() & set(MODEL_FIELDS) or not whole else _model_of(whole[-1]) | stage)
    return whole


def _in_order(stated: Stated, stages: Sequence[Stated]) -> Stated:
    """The scenario with these stages. The reservation passes to the first, and a model that repeats is left out."""
    reservation = {name: value for name, value in stages_in(stated)[0].items() if name in OF_THE_RESERVATION}
    written = []
    for place, stage in enumerate(stages):
        repeated = OF_THE_MODEL if place and _model_of(stage) == _model_of(stages[place - 1]) else ()
        own = {name: value for name, value in stage.items() if name not in (*OF_THE_RESERVATION, *repeated)}
        written.append(own if place else own | reservation)
    return {**stated, "training": written}
