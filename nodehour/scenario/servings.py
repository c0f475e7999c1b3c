"""How a scenario's list of serving workloads is read."""

from collections.abc import Mapping, Sequence

from nodehour.errors import InputError, quoted
from nodehour.scenario.messages import validated
from nodehour.scenario.serving import Serving

MAX_WORKLOADS = 100
MAX_NAME = 40
RESERVED_NAMES = ("training", "serving", "host", "deal", "spare")  # they begin keys and row ids


def read_servings(given: object) -> Serving | tuple[Serving, ...]:
    """Returns one workload, or several. A list of one is that one. An error's `field` lies within `serving`."""
    entries = given if isinstance(given, list | tuple) else [given]
    if not 0 < len(entries) <= MAX_WORKLOADS:
        raise InputError("", f"got a list of {len(entries):,}; accepted: 1 to {MAX_WORKLOADS} workloads")
    servings: list[Serving] = []
    for index, entry in enumerate(entries):
        try:
            servings.append(_read(entry, servings))
        except InputError as error:
            place = [str(index)] if len(entries) > 1 else []
            raise InputError(".".join(filter(None, [*place, error.field])), error.problem) from None
    return tuple(servings) if len(servings) > 1 else servings[0]


def _read(entry: object, earlier: Sequence[Serving]) -> Serving:
    if not isinstance(entry, Mapping | Serving):
        raise InputError(
            "", f"got {quoted(entry)}; accepted: an object with the fields {', '.join(Serving.model_fields)}"
        )
    serving = validated(Serving, entry)
    check_name(serving.name, [each.name for each in earlier], "workload")
    return serving


def check_name(name: str | None, earlier: Sequence[str | None], noun: str) -> None:
    """Refuses a name that could not stand in front of the keys of a workload or a stage."""
    if name is None:
        if earlier:
            raise InputError("name", f"missing; accepted: a name, which every {noun} after the first needs")
    elif len(name) > MAX_NAME or "/" in name:
        raise InputError("name", f"got {quoted(name)}; accepted: up to {MAX_NAME} characters, with no /")
    elif name.casefold() in RESERVED_NAMES:
        raise InputError("name", f"got {quoted(name)}; accepted: any name but {', '.join(RESERVED_NAMES)}")
    elif any(name.casefold() == (other or "").casefold() for other in earlier):
        raise InputError("name", f"got {quoted(name)} twice; accepted: each name once")
