"""Turns pydantic's complaints into one line that names the field, what was given and what is accepted."""

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import ValidationError

from nodehour.errors import InputError, quoted
from nodehour.scenario.fields import FieldSpec, Inputs, field_spec

Group = TypeVar("Group", bound=Inputs)
_MOST_NAMES_LISTED = 40


def validated(group: type[Group], given: object) -> Group:
    try:
        return group.model_validate(given)
    except ValidationError as failure:
        raise input_error(group, failure, given) from None


def input_error(root: type[Inputs], failure: ValidationError, given: object) -> InputError:
    errors = failure.errors(include_url=False)
    # A misspelt name also makes the right one missing; the misspelling is the cause.
    error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
    path, group, field = _field_at(root, error["loc"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return InputError(".".join(filter(None, [*path, cause.field])), cause.problem)
    place = ".".join(path) or "scenario"
    if field is None:
        if not path:
            return InputError(place, f"got {quoted(error['input'])}; accepted: an object of named fields")
        return InputError(place, f"no such field. {suggestion(path[-1], group.model_fields)}")
    if error["type"] == "missing":
        return InputError(place, f"missing; accepted: {field.accepted}")
    if error["type"] == "too_long":
        return InputError(place, f"got too many entries; accepted: at most {error['ctx']['max_length']}")
    accepted = field.accepted
    if error["type"] == "tuple_type":
        accepted = "a list"
    elif error["type"] == "model_type" and field.group:
        accepted = "an object with the fields " + ", ".join(field.group.model_fields)
    reason = f" ({cause})" if cause and str(cause) else ""
    return InputError(place, f"got {quoted(_as_given(given, error['loc']))}{reason}; accepted: {accepted}")


def suggestion(given: str, names: Iterable[str]) -> str:
    """Returns sentences that give the nearest name, and all the names if the list is short enough to read."""
    by_lower_case = {name.lower(): name for name in names}
    near = [by_lower_case[name] for name in get_close_matches(given.lower(), by_lower_case, n=1, cutoff=0.7)]
    sentences = [f"Did you mean {name}?" for name in near]
    if len(by_lower_case) <= _MOST_NAMES_LISTED:
        sentences.append("Accepted: " + ", ".join(by_lower_case.values()))
    return " ".join(sentences)


def _as_given(given: Any, location: tuple[int | str, ...]) -> Any:
    """Returns the value as it was typed, because pydantic reports it after conversion: 1.4 for "140%"."""
    with suppress(LookupError, TypeError):
        for step in location:
            given = given[step]
    return given


def _field_at(root: type[Inputs], location: tuple[int | str, ...]) -> tuple[list[str], type[Inputs], FieldSpec | None]:
    """Returns the steps of an error's dotted path, the group that they end in, and the field, if it has such a one."""
    path: list[str] = []
    group, field = root, None
    for step in location:
        if field is not None and isinstance(step, int):
            path.append(str(step))
            continue
        if field is not None:
            if field.group is None:
                break
            group = field.group
        path.append(step if isinstance(step, str) and step.isidentifier() and len(step) < 80 else quoted(step))
        if not isinstance(step, str) or step not in group.model_fields:
            return path, group, None
        field = field_spec(group, step)
    return path, group, field
