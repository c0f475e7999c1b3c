"""How an input is declared. Its default, limits, unit, label and help stand once, here on the field."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, model_validator

from nodehour.text import units
from nodehour.text.dates import read_date

FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2100, 12, 31)
MAX_TEXT = 200
Kind = Literal["quantity", "count", "share", "day", "hours", "text", "switch", "choice", "other"]


class Inputs(BaseModel):
    """A group of inputs is frozen, and knows which of them were stated."""

    # Serving and Training are validated on their own too, and turn defer_build off so as not to be built twice.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=(), defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_not_stated(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {name: value for name, value in given.items() if value is not None or name not in cls.model_fields}

    def stated(self, name: str) -> bool:
        return name in self.model_fields_set

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """Returns a copy with other defaults. Those fields still count as not stated."""
        if not defaults:
            return self
        filled = self.model_copy(update=defaults)
        filled.model_fields_set.intersection_update(self.model_fields_set)
        return filled

    def stated_json(self) -> str:
        return self.model_dump_json(exclude_unset=True)

    def basis(self, name: str) -> Literal["stated", "default", "measured"]:
        return "stated" if self.stated(name) else "default"


def _number(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("that is not a number")
    return units.read_quantity(given) if isinstance(given, str) else given


def _money(given: Any) -> Any:
    return units.read_money(given) if isinstance(given, str) else _number(given)


def _share(given: Any) -> Any:
    return units.read_share(given) if isinstance(given, str) else _number(given)


def _day(given: Any) -> date:
    if isinstance(given, str):
        given = read_date(given)
    if not isinstance(given, date) or isinstance(given, datetime) or not FIRST_DAY <= given <= LAST_DAY:
        raise ValueError("")
    return given


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise ValueError("that is not text")
    text = " ".join(given.split())
    if not 0 < len(text) <= MAX_TEXT or re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise ValueError("")
    return text


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


Quantity = Annotated[float, BeforeValidator(_number), "quantity"]
Money = Annotated[float, BeforeValidator(_money), "quantity", "money"]
Count = Annotated[int, BeforeValidator(_number), "count"]
Share = Annotated[float, BeforeValidator(_share), "share"]
Day = Annotated[date, BeforeValidator(_day), "day"]
Text = Annotated[str, BeforeValidator(_text), "text"]
Switch = Annotated[StrictBool, "switch"]
ANY_CASE = BeforeValidator(_lower)


def field(
    default: Any,
    label: str,
    help: str,
    *,
    unit: str = "",
    limits: tuple[float, float] | None = None,
    slider: tuple[float, float] | None = None,
    choices: Mapping[Any, str] | None = None,
    most: int | None = None,
) -> Any:
    """Returns the declaration of an input. `limits` are enforced; `slider` is the part of them that a slider covers."""
    low, high = limits or (None, None)
    extra: dict[str, Any] = {"unit": unit, "limits": limits, "slider": slider, "choices": choices or {}}
    # Left to itself, pydantic describes every bad entry of a list, however far past `most` it runs.
    size: dict[str, Any] = {"max_length": most, "fail_fast": True} if most else {}
    return Field(default, title=label, description=help, ge=low, le=high, json_schema_extra=extra, **size)


class FieldSpec(NamedTuple):
    """A spec is a field's declaration, as widgets, messages and the Method page read it."""

    label: str
    help: str
    kind: Kind
    unit: str
    default: Any
    limits: tuple[float, float] | None
    slider: tuple[float, float] | None
    choices: Mapping[Any, str]
    group: type[Inputs] | None

    @property
    def accepted(self) -> str:
        if self.kind == "choice":
            return "one of " + ", ".join(map(str, self.choices))
        if self.limits:
            low, high = self.limits
            if self.kind == "share":
                return f"a share from {units.percent(low)} to {units.percent(high)}, written like 40%"
            number = "a whole number" if self.kind == "count" else "a number"
            return f"{number} from {units.compact(low)} to {units.compact(high)} {self.unit}".rstrip()
        return {
            "day": f"a date written year-month-day, from {FIRST_DAY} to {LAST_DAY}",
            "hours": "a start and an end, such as 08:00-18:00 or 10pm to 6am, or else office hours or 24x7",
            "text": f"one line of text, 1 to {MAX_TEXT} characters",
            "switch": "true or false",
        }.get(self.kind, self.help[0].lower() + self.help[1:].rstrip("."))


@cache
def field_spec(group: type[Inputs], name: str) -> FieldSpec:
    info = group.model_fields[name]
    extra: Any = info.json_schema_extra
    parts = [*info.metadata, *annotation_parts(info.annotation)]
    kinds = [part for part in parts if isinstance(part, str) and part in get_args(Kind)]
    kind: Any = "choice" if extra["choices"] else "other" if tuple in parts or not kinds else kinds[0]
    return FieldSpec(
        label=info.title or name,
        help=info.description or "",
        kind=kind,
        unit={"share": units.SHARE, "day": units.DATE}.get(kind, extra["unit"]),
        default=None if info.is_required() else info.default,
        limits=extra["limits"],
        slider=extra["slider"],
        choices=extra["choices"],
        group=next((part for part in parts if isinstance(part, type) and issubclass(part, Inputs)), None),
    )


def annotation_parts(annotation: Any) -> Iterator[Any]:
    yield get_origin(annotation) or annotation
    for argument in get_args(annotation):
        yield from annotation_parts(argument)
