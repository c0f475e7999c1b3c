"""The same deal with more or less demand, for a later year, one site's share or a budget."""

import math

from nodehour.errors import InputError, quoted
from nodehour.scenario.demand import TOKENS_A_DAY, TOKENS_A_MONTH
from nodehour.scenario.encoding import Encoding
from nodehour.scenario.fields import Inputs, field_spec
from nodehour.scenario.messages import validated
from nodehour.scenario.root import Scenario
from nodehour.scenario.serving import Serving
from nodehour.text.rounding import round_up

# Every field of a workload that grows in step with its demand. A new unit of demand belongs here.
DEMAND_FIELDS = (
    "users",
    "staff",
    "requests_per_s",
    "documents_per_night",
    "requests_per_day",
    "target_tokens_per_s",
    *TOKENS_A_DAY,
    *TOKENS_A_MONTH,
)
_ENCODING_DEMANDS = ("items_per_s", "audio_hours_per_day")


def with_demand_times(scenario: Scenario, factor: float) -> Scenario:
    """Returns the deal with all demand for serving and encoding, and the API bill for it, multiplied by `factor`.

    Training, budgets and hardware that was stated (`gpus`, `replicas`, the host) stay as they are.
    """
    if factor == 1:
        return scenario
    if scenario.encoding:
        scenario = scenario.model_copy(update={"encoding": _encoding_times(scenario.encoding, factor), "sent": None})
    if not scenario.servings:
        return scenario
    servings = tuple(serving_with_demand_times(serving, factor) for serving in scenario.servings)
    changes: dict[str, object] = {"serving": servings if len(servings) > 1 else servings[0], "sent": None}
    if (pricing := scenario.pricing) and pricing.api_per_month:
        changes["pricing"] = pricing.model_copy(update={"api_per_month": pricing.api_per_month * factor})
    return scenario.model_copy(update=changes)


def serving_with_demand_times(serving: Serving, factor: float) -> Serving:
    """Returns the workload with its demand multiplied by `factor`. People are rounded up to whole people.

    A request log is left out, because it did not measure this demand. The inputs that it gave are kept and scaled.
    Raises InputError if the demand then passes its field's limit.
    """
    _check(factor)
    if factor == 1:
        return serving
    stated = serving.model_dump(exclude_unset=True, exclude={"request_log"})
    return validated(type(serving), stated | demand_times(serving, factor))


def demand_times(serving: Serving, factor: float) -> dict[str, float]:
    """Returns the fields of demand that the workload states, each multiplied by `factor`."""
    return {name: _times(serving, name, factor) for name in DEMAND_FIELDS if serving.stated(name)}


def _encoding_times(encoding: Encoding, factor: float) -> Encoding:
    """Returns it with the demand that its models state for themselves multiplied. A corpus stays as it is."""
    _check(factor)
    stated = encoding.model_dump(exclude_unset=True)
    for task, model in encoding.models.items():
        stated[task] |= {name: _times(model, name, factor) for name in _ENCODING_DEMANDS if model.stated(name)}
    return validated(Encoding, stated)


def _check(factor: float) -> None:
    if not 0 < factor < math.inf:
        raise InputError("factor", f"got {quoted(factor)}; accepted: a number above 0")


def has_demand(serving: Serving) -> bool:
    """Returns whether the workload states any demand, without which scaling changes nothing."""
    return any(map(serving.stated, DEMAND_FIELDS))


def _times(inputs: Inputs, name: str, factor: float) -> float:
    spec = field_spec(type(inputs), name)
    amount: float = getattr(inputs, name) * factor
    least = spec.limits[0] if spec.limits else 0
    return max(least, round_up(amount) if spec.kind == "count" else amount)
