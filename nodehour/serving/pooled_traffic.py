"""The traffic of several uses, as the inputs of one workload."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nodehour.scenario.messages import validated
from nodehour.scenario.serving import PERCENTILES, RETRIEVAL_FIELDS, Serving
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.serving.deployment import Deployment
from nodehour.serving.launch.settings import Launch
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.calibration import benchmark_lengths
from nodehour.text.rounding import round_up

OF_THE_ENGINE = {"engine", "techniques", "prefill_chip", "draft_tokens", "acceptance_length"}
_OF_THE_RESERVATION = {"term", "start"}
_MOST_SPREAD = 3  # that a workload may state
LEAST_STRICT_FIRST: dict[str, Sequence[str]] = {
    "percentile": list(PERCENTILES),
    "confidence": ("expected", "cautious"),
    "redundancy": ("none", "replica", "server"),
}


class UseDemand(NamedTuple):
    """A demand is one use's traffic at its busiest time."""

    alone: Deployment
    requests_per_s: float

    @property
    def inputs(self) -> Serving:
        return self.alone.service.inputs


def length_limit(plan: ServingPlan | None) -> int:
    """Returns the longest request that the plan's command lets in."""
    assert plan and plan.memory, "only a plan that works has a command"
    return Launch(plan, plan.memory).length_limit


def rate_of(use: Deployment, user_tokens_per_s: float) -> float:
    """Returns the use's rate. Users at once ask again as each reply ends, at the target's speed or else their own."""
    load, plan = use.service.load, use.plan
    if load.requests_per_s:
        return load.requests_per_s
    assert plan and plan.estimate, "only a use whose plan works shares"
    each = user_tokens_per_s or plan.estimate.tokens_per_s.value / plan.estimate.users
    return max(load.size * each, load.tokens_per_s or 0) / use.service.inputs.output_tokens


def as_one(demands: Sequence[UseDemand], allowance: float) -> Serving:
    """Returns one workload: rates add, lengths are weighted by rate, and the strictest and longest of the rest hold."""
    first, every = demands[0].alone.service, [each.inputs for each in demands]
    own = {"name", "chip", "gpus_per_machine", *MODEL_FIELDS, *OF_THE_ENGINE, *_OF_THE_RESERVATION}
    stated = first.inputs.model_dump(include=own, exclude_unset=True) | _load(demands, allowance) | _lengths(demands)
    stated["weights"] = next((each.weights for each in every if each.weights), None)
    stated["first_token_s"] = min(filter(None, (each.first_token_s for each in every)), default=None)
    for name in ("user_tokens_per_s", *RETRIEVAL_FIELDS):
        stated[name] = max(filter(None, (getattr(each, name) for each in every)), default=None)
    for name, order in LEAST_STRICT_FIRST.items():
        stated[name] = max((getattr(each, name) for each in every), key=order.index)
    if any(each.alone.site_adds_spares for each in demands):
        stated["redundancy"] = "server"
    if tested := next((each.alone.service for each in demands if each.alone.service.measured), None):
        assert tested.measured
        measured, lengths = tested.measured.model_dump(exclude_unset=True), benchmark_lengths(tested.inputs)
        stated["measured"] = lengths | ({"shared_prefix_tokens": 0} if "prompt_tokens" in measured else {}) | measured
    return validated(Serving, stated)


def _load(demands: Sequence[UseDemand], allowance: float) -> dict[str, Any]:
    """Returns users at once where every use states those and has replies of one length, and otherwise a rate."""
    loads = [each.alone.service.load for each in demands]
    are_users = all(each.users and not each.tokens_per_s for each in loads)
    if are_users and len({each.inputs.output_tokens for each in demands}) == 1:
        return {"users": round_up(allowance * sum(each.size for each in loads))}
    return {"requests_per_s": allowance * sum(each.requests_per_s for each in demands)}


def _mean(demands: Sequence[UseDemand], figure: Callable[[Serving], float]) -> float:
    rate = sum(each.requests_per_s for each in demands)
    return sum(each.requests_per_s * figure(each.inputs) for each in demands) / rate


def _second_moment(demands: Sequence[UseDemand]) -> float:
    """Returns the mean square of the prompts' lengths, over the square of their mean."""
    square = _mean(demands, lambda use: use.prompt_tokens**2 * (1 + use.prompt_spread**2))
    return square / _mean(demands, lambda use: use.prompt_tokens) ** 2


def allowance_for_spread(demands: Sequence[UseDemand]) -> float:
    """Returns the load that stands in for more spread than can be stated. Queues grow as rate × mean square."""
    return max(1, _second_moment(demands) / (1 + _MOST_SPREAD**2))


def _lengths(demands: Sequence[UseDemand]) -> dict[str, Any]:
    prompt, output = _mean(demands, lambda use: use.prompt_tokens), _mean(demands, lambda use: use.output_tokens)
    context, longest = round_up(prompt) + round_up(output), max(length_limit(each.alone.plan) for each in demands)
    return {
        "prompt_tokens": round_up(prompt),
        "output_tokens": round_up(output),
        # Each use has a prefix of its own, so those count as hits and save no memory.
        "cache_hit_rate": _mean(demands, lambda use: use.cached_tokens) / prompt,
        "prompt_spread": min(_MOST_SPREAD, round(math.sqrt(max(0, _second_moment(demands) - 1)), 6)),
        "longest_context_tokens": longest if longest > context else None,
    }
