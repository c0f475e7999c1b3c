"""The tokens that a deployment really handles in a month, and the rent that it pays. Numbers only."""

from typing import NamedTuple

from nodehour.cost.prices import Prices
from nodehour.result.ranged import Ranged, exactly
from nodehour.scenario.demand import WORKING_HOURS_PER_DAY, WORKING_HOURS_PER_MONTH
from nodehour.scenario.presets import INSTANT_FIRST_TOKEN_S, INSTANT_TOKENS_PER_S
from nodehour.scenario.serving import Serving
from nodehour.serving.deployment import Deployment
from nodehour.text.units import HOURS_PER_MONTH, SECONDS_PER_HOUR


class MonthlyTokens(NamedTuple):
    """A month's tokens. `peak_tokens_per_s` is what they were worked out from, where they are not stated."""

    tokens_in: Ranged
    tokens_out: Ranged
    peak_tokens_per_s: Ranged | None = None


def staff_peak_factor(inputs: Serving) -> float:
    """The busiest moment's requests, as a multiple of the working day's."""
    if inputs.staff_rule == "daily":
        return WORKING_HOURS_PER_DAY * inputs.busy_hour_share * inputs.burst_factor
    return inputs.busy_peak_factor if inputs.staff_rule == "busy" else 1


def duty_cycle(inputs: Serving) -> float:
    if inputs.token_fields:
        return 1 / inputs.peak_factor
    if inputs.staff and not inputs.stated("duty_cycle"):
        return WORKING_HOURS_PER_MONTH / HOURS_PER_MONTH / staff_peak_factor(inputs)
    return inputs.duty_cycle


def traffic_of(deployment: Deployment) -> MonthlyTokens | None:
    """None where the demand is not known, or the GPUs cannot hold it."""
    inputs, plan = deployment.service.inputs, deployment.plan
    if plan and not plan.works:
        return None
    ratio = inputs.prompt_tokens / inputs.output_tokens
    if inputs.token_fields:
        tokens_in, tokens_out = inputs.tokens_per_month
        return MonthlyTokens(exactly(tokens_in or tokens_out * ratio), exactly(tokens_out or tokens_in / ratio))
    if wanted := deployment.service.wanted_tokens_per_s:
        peak = exactly(wanted)
    elif plan and plan.estimate:
        # Faster replies do not make people ask more, but slower ones hold them up.
        users = plan.users or plan.most_users
        first_token_s = inputs.first_token_s or INSTANT_FIRST_TOKEN_S
        tokens_per_s = inputs.user_tokens_per_s or INSTANT_TOKENS_PER_S
        asked = users * inputs.output_tokens / (first_token_s + inputs.output_tokens / tokens_per_s)
        peak = Ranged(*(min(asked, each * users / plan.users_per_replica) for each in plan.estimate.tokens_per_s))
    else:
        return None
    month = peak.times(duty_cycle(inputs) * HOURS_PER_MONTH * SECONDS_PER_HOUR)
    return MonthlyTokens(month.times(ratio), month, peak)


def gpus_paid_for(deployment: Deployment) -> int:
    """Stated hardware is paid for whole, even where the replicas leave some of it free."""
    return max(deployment.service.inputs.gpus or 0, deployment.placement.gpus)


def term_hours(deployment: Deployment, prices: Prices) -> float | None:
    name = deployment.service.inputs.term
    return prices.catalog.term(name, "serving.term").hours if name else None


def rent_per_month(deployment: Deployment, prices: Prices) -> float | None:
    rate = prices.rate(deployment.chip, term_hours(deployment, prices))
    return gpus_paid_for(deployment) * HOURS_PER_MONTH * rate.per_gpu_hour if rate else None
