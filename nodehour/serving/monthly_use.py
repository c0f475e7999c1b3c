"""The tokens that a service really handles in a month."""

from nodehour.result.ranged import Ranged, exactly
from nodehour.scenario.demand import WORKING_HOURS_PER_DAY, WORKING_HOURS_PER_MONTH
from nodehour.scenario.presets import INSTANT_FIRST_TOKEN_S, INSTANT_TOKENS_PER_S
from nodehour.scenario.serving import Serving
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.service import Service
from nodehour.text.units import HOURS_PER_DAY, HOURS_PER_MONTH, SECONDS_PER_HOUR
from nodehour.workload import MonthlyTokens


def staff_peak_factor(inputs: Serving) -> float:
    """Returns the busiest moment's requests, as a multiple of the working day's."""
    if inputs.staff_rule == "daily" or inputs.requests_per_day:
        return WORKING_HOURS_PER_DAY * inputs.busy_hour_share * inputs.burst_factor
    return inputs.busy_peak_factor if inputs.staff_rule == "busy" else 1


def duty_cycle(inputs: Serving) -> float:
    if inputs.documents_per_night:
        return inputs.daily_hours.length_hours / HOURS_PER_DAY
    if inputs.token_fields:
        return 1 / inputs.peak_factor
    if inputs.has_working_day and not inputs.stated("duty_cycle"):
        return WORKING_HOURS_PER_MONTH / HOURS_PER_MONTH / staff_peak_factor(inputs)
    return inputs.duty_cycle


def monthly_tokens(service: Service, plan: ServingPlan | None) -> MonthlyTokens | None:
    """Returns the month's tokens, or None where the demand is not known, or the GPUs cannot hold it."""
    inputs = service.inputs
    if plan and not plan.works:
        return None
    ratio, cached_share = inputs.prompt_tokens / inputs.output_tokens, inputs.cached_tokens / inputs.prompt_tokens
    if inputs.token_fields:
        tokens_in, tokens_out = inputs.tokens_per_month
        totals = exactly(tokens_in or tokens_out * ratio), exactly(tokens_out or tokens_in / ratio)
        return MonthlyTokens(*totals, cached_share=cached_share)
    if wanted := service.wanted_tokens_per_s:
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
    return MonthlyTokens(month.times(ratio), month, peak, cached_share)
