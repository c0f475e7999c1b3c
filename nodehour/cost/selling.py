"""What a provider earns by selling a workload's tokens, on each chip at the same speed per user."""

from collections.abc import Sequence
from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.cost.payments import rent_for
from nodehour.cost.prices import Prices
from nodehour.result.ranged import Ranged, added
from nodehour.scenario.pricing import Pricing
from nodehour.serving.choice import ShapeChoice
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.text.units import HOURS_PER_MONTH

_MILLION, _DAYS_PER_MONTH = 1e6, HOURS_PER_MONTH / 24


class Sales(NamedTuple):
    """These are a month's tokens, with the prices that they sell for per million."""

    fresh_tokens: float
    cached_tokens: float
    output_tokens: float
    input_price: float
    cached_price: float
    output_price: float

    @property
    def tokens(self) -> float:
        return self.fresh_tokens + self.cached_tokens + self.output_tokens

    @property
    def revenue(self) -> float:
        inputs = self.fresh_tokens * self.input_price + self.cached_tokens * self.cached_price
        return (inputs + self.output_tokens * self.output_price) / _MILLION


class Margin(NamedTuple):
    """These are the sales set against a month's rent, whose range is that of the GPU count."""

    sales: Sales
    rent: Ranged

    @property
    def cost_per_million(self) -> Ranged:
        return self.rent.times(_MILLION / self.sales.tokens)

    @property
    def break_even_share(self) -> Ranged:
        """Returns the share of the traffic that pays the rent. Above 1, these GPUs lose money even with all of it."""
        return self.rent.times(1 / self.sales.revenue)

    @property
    def break_even_tokens_per_day(self) -> Ranged:
        return self.break_even_share.times(self.sales.tokens / _DAYS_PER_MONTH)

    @property
    def share_kept(self) -> Ranged:
        """Returns the margin, as a share of the revenue. A loss is negative."""
        costs = self.break_even_share
        return Ranged(1 - costs.value, 1 - costs.high, 1 - costs.low)


def sales_of(deployment: Deployment, pricing: Pricing) -> Sales | None:
    """Returns the sales, or None without traffic and prices for input and output."""
    month, inputs = deployment.monthly_tokens, deployment.service.inputs
    for_input, for_output = pricing.sell_per_million_in, pricing.sell_per_million_out
    if month is None or for_input is None or for_output is None:
        return None
    cached = month.tokens_in.value * inputs.cached_tokens / inputs.prompt_tokens
    for_cached = for_input if pricing.sell_per_million_cached is None else pricing.sell_per_million_cached
    sales = Sales(month.tokens_in.value - cached, cached, month.tokens_out.value, for_input, for_cached, for_output)
    return sales if sales.revenue else None


def rent_range(plans: Sequence[ServingPlan], prices: Prices, term_hours: float | None) -> Ranged | None:
    """Returns the rent per month of the plans at all of a workload's sites, or None if a chip has no price."""
    rents = [rent for plan in plans if (rent := _rent_range(plan, prices, term_hours))]
    return added(*rents) if len(rents) == len(plans) else None


def _rent_range(plan: ServingPlan, prices: Prices, term_hours: float | None) -> Ranged | None:
    """Returns the rent per month of the plan's GPUs and of the ends of their range, or None if a chip has no price."""

    def rent_on(chip: Chip, gpus: int) -> float | None:
        return rent_for(gpus, HOURS_PER_MONTH, prices.rate(chip, term_hours))

    def rent(choice: ShapeChoice) -> float | None:
        own, pool = rent_on(plan.chip, plan.service.inputs.gpus or choice.placement.gpus), choice.prefill
        if not (own and pool) or plan.service.inputs.gpus:
            return own
        for_prefill = rent_on(pool.worker.candidate.chip, pool.placement.gpus)
        return for_prefill and own + for_prefill

    counts = None if plan.is_on_stated_hardware else plan.counts
    planned, ends = rent(plan.choice), [each for choice in counts or () if (each := rent(choice))]
    return Ranged(planned, min([planned, *ends]), max([planned, *ends])) if planned else None
