"""A deal's serving workloads: how a list of them is read, and what each is called in keys, paths and sentences."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from nodehour.errors import InputError, quoted
from nodehour.scenario.messages import validated
from nodehour.scenario.serving import Serving

MAX_WORKLOADS = 12
MAX_NAME = 40
_TAKEN = ("training", "serving", "host", "deal", "spare")  # they begin keys and row ids


def read_servings(given: object) -> Serving | tuple[Serving, ...]:
    """One workload, or several. A list of one is that one. An error's `field` is the path within `serving`."""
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
    name = serving.name
    if name is None:
        if earlier:
            raise InputError("name", "missing; accepted: a name, which every workload after the first needs")
    elif len(name) > MAX_NAME or "/" in name:
        raise InputError("name", f"got {quoted(name)}; accepted: up to {MAX_NAME} characters, with no /")
    elif name.casefold() in _TAKEN:
        raise InputError("name", f"got {quoted(name)}; accepted: any name but {', '.join(_TAKEN)}")
    elif any(name.casefold() == (other.name or "").casefold() for other in earlier):
        raise InputError("name", f"got {quoted(name)} twice; accepted: each name once")
    return serving


def title_of(serving: Serving) -> str:
    """What a workload is called beside others. Only the first may have no name."""
    return serving.name or "Serving"


def prefix_of(index: int, serving: Serving) -> str:
    """What stands before the keys of a workload's sheet, lines and rows."""
    return f"{serving.name}/" if index else ""


def key_of(index: int, serving: Serving) -> str:
    """A workload's key in `Summary.sheets`."""
    return f"{prefix_of(index, serving)}serving"


def path_of(index: int, workloads: int) -> str:
    """Where a workload's inputs stand in a scenario that has this many: `serving`, or such as `serving.1`."""
    return f"serving.{index}" if workloads > 1 else "serving"


def moved(field: str, path: str) -> str:
    """A field such as `serving.users`, for the workload at `path`. Other fields stay as they are."""
    return path + field.removeprefix("serving") if field.partition(".")[0] == "serving" else field


@contextmanager
def errors_at(path: str) -> Iterator[None]:
    """Sizing knows one workload, as `serving`; its refusals must name the right one."""
    try:
        yield
    except InputError as error:
        raise InputError(moved(error.field, path), error.problem) from None
