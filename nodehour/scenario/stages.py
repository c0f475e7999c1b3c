"""How a scenario's list of training stages is read."""

from collections.abc import Mapping, Sequence
from typing import Any

from nodehour.errors import InputError, quoted
from nodehour.scenario.messages import validated
from nodehour.scenario.servings import check_name
from nodehour.scenario.training import Training
from nodehour.scenario.workload import MODEL_FIELDS

MAX_STAGES = 12
FIRST_TITLE = "Stage 1"  # of a first stage that has no name
# The stages share these. Any one stage may state them, and they are kept on the first.
OF_THE_RESERVATION = (
    *("chip", "bf16_tflops", "gpus", "terms", "term", "site", "confidence"),
    *("weeks", "months", "shortest_months", "weeks_from", "earliest_start", "latest_start", "deadline"),
)
# A stage that names no model takes that of the stage before.
OF_THE_MODEL = (*MODEL_FIELDS, "active_parameters")
_Fields = dict[str, Any]


def read_stages(given: object) -> Training | tuple[Training, ...]:
    """Returns one run, or several stages. A list of one is that one. An error's `field` lies within `training`."""
    entries = given if isinstance(given, list | tuple) else [given]
    if not 0 < len(entries) <= MAX_STAGES:
        raise InputError("", f"got a list of {len(entries):,}; accepted: 1 to {MAX_STAGES} stages")
    stages: list[Training] = []
    try:
        for place, fields in enumerate(_with_reservation_first([*map(_fields_of, entries, range(len(entries)))])):
            stages.append(_read(fields, stages, place, is_alone=len(entries) == 1))
    except InputError as error:
        raise InputError(error.field if len(entries) > 1 else error.field.partition(".")[2], error.problem) from None
    return tuple(stages) if len(stages) > 1 else stages[0]


def _fields_of(entry: object, place: int) -> _Fields:
    if isinstance(entry, Training):
        return {name: getattr(entry, name) for name in entry.model_fields_set}
    if not isinstance(entry, Mapping):
        accepted = f"an object with the fields {', '.join(Training.model_fields)}"
        raise InputError(str(place), f"got {quoted(entry)}; accepted: {accepted}")
    return {name: value for name, value in entry.items() if value is not None or name not in Training.model_fields}


def _with_reservation_first(stages: Sequence[_Fields]) -> list[_Fields]:
    first, later = dict(stages[0]), []
    for place, fields in enumerate(stages[1:], 1):
        for name in filter(fields.__contains__, OF_THE_RESERVATION):
            # Two stages that each state 2 weeks are likelier to mean 4 in all than 2.
            if name in first and (name in ("weeks", "months") or first[name] != fields[name]):
                hint = ". For one stage's own GPUs, use stage_gpus" if name == "gpus" else ""
                problem = f"got it a second time; accepted: on one stage only, as all share one reservation{hint}"
                raise InputError(f"{place}.{name}", problem)
            first[name] = fields[name]
        later.append({name: value for name, value in fields.items() if name not in OF_THE_RESERVATION})
    return [first, *later]


def _read(fields: _Fields, earlier: Sequence[Training], place: int, *, is_alone: bool) -> Training:
    """Returns the stage. What it takes from the stage before counts as not stated."""
    taken = (*OF_THE_RESERVATION, *(() if fields.keys() & set(MODEL_FIELDS) else OF_THE_MODEL))
    inherited = {name: getattr(earlier[-1], name) for name in taken} if earlier else {}
    try:
        stage = validated(Training, inherited | fields)
        check_name(stage.name, [each.name or FIRST_TITLE for each in earlier], "stage")
        _check_stage(stage, is_alone=is_alone)
    except InputError as error:
        raise InputError(".".join(filter(None, [str(place), error.field])), error.problem) from None
    return Training.model_construct(set(fields), **dict(stage)) if earlier else stage


def _check_stage(stage: Training, *, is_alone: bool) -> None:
    if stage.flops and (stage.needs_programme or not is_alone):
        raise InputError("flops", "got it in a stage; accepted: only for one plain run. Give a stage its tokens")
    if stage.gpus and stage.stage_gpus and stage.stage_gpus > stage.gpus:
        raise InputError("stage_gpus", f"got {stage.stage_gpus:,}; accepted: up to the {stage.gpus:,} GPUs reserved")
