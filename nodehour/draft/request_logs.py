"""Makes what a request log measured the demand of the serving workload in view."""

from nodehour.draft.editing import Draft
from nodehour.scenario.demand import DEMAND_UNITS
from nodehour.scenario.request_log import RequestLog

_OTHER_DEMANDS = ("users", "target_tokens_per_s", "request_s", *(name for names in DEMAND_UNITS for name in names))


def use_request_log(draft: Draft, log: RequestLog) -> None:
    """The log replaces any other statement of the demand, in a change that can be undone."""
    changes = dict.fromkeys(_OTHER_DEMANDS) | log.as_inputs | {"request_log": log.model_dump(mode="json")}
    if draft.value("serving.shared_prefix_tokens") > log.as_inputs["prompt_tokens"]:
        changes["shared_prefix_tokens"] = None
    draft.change(
        {f"serving.{name}": value for name, value in changes.items()}, "The log replaced the demand and the lengths."
    )
    draft.modes.clear()  # they are read afresh from what is stated
