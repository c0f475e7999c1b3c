"""How much each employee is taken to ask, and the counts for lighter and heavier use while that is not stated."""

from typing import NamedTuple

from nodehour.scenario.presets import Usage, UsageName
from nodehour.scenario.serving import Serving
from nodehour.serving.choice import ShapeChoice
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.load import load_of


class OtherUsage(NamedTuple):
    light: ShapeChoice
    heavy: ShapeChoice


def requests_per_employee(inputs: Serving, level: UsageName | None = None) -> float:
    """Returns a working day's requests over all the staff, active or not."""
    usage = inputs.usage_at(level or inputs.usage)
    return usage.daily_active_share * usage.requests_per_person_per_day


def is_usage_assumed(inputs: Serving) -> bool:
    is_by_the_day = bool(inputs.staff) and inputs.staff_rule == "daily" and not inputs.users
    return is_by_the_day and not inputs.stated("usage") and not all(map(inputs.stated, Usage._fields))


def other_usage(plan: ServingPlan) -> OtherUsage | None:
    inputs = plan.service.inputs
    if not is_usage_assumed(inputs):
        return None
    search = plan.search_without_hardware

    def fewest(level: UsageName) -> ShapeChoice | None:
        load = load_of(inputs, inputs.daily_requests_per_s(inputs.usage_at(level)))
        return search.fewest(load, plan.targets, inputs.confidence)

    light, heavy = fewest("light"), fewest("heavy")
    return OtherUsage(light, heavy) if light and heavy else None
