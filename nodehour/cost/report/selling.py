"""A provider's revenue, margin and break-even, for the plan and for each chip that has a price."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from nodehour.catalog import Chip
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.selling import Margin, Sales, rent_range, sales_of
from nodehour.result.ranged import Ranged
from nodehour.result.summary import Rows
from nodehour.scenario.pricing import SELLING_PRICES
from nodehour.serving.deployment import Deployment
from nodehour.text import units


def add_selling(ledger: Ledger, deployment: Deployment) -> None:
    prices, plan = ledger.prices, deployment.plan
    if not any(map(prices.inputs.stated, SELLING_PRICES)):
        return
    for name in SELLING_PRICES:
        ledger.echo_price(rules.SERVING.prefix, name)
    sales = sales_of(deployment, prices.inputs)
    if not (sales and plan):
        text = "A margin needs a demand that the plan holds, and selling prices for both input and output tokens."
        ledger.remark("no_margin", text)
        return
    ledger.add(rules.REVENUE, sales.revenue, **sales._asdict())
    ledger.tables["margins"] = cache(partial(_margin_rows, deployment, prices, sales))
    rent = rent_range([each.plan for each in deployment.at_each_site if each.plan], prices, _term_hours(deployment))
    if rent is None:
        ledger.ask_for_rate(plan.chip)
    elif plan.meets_targets:
        _add_margin(ledger, Margin(sales, rent.times(deployment.share)))


def _term_hours(deployment: Deployment) -> float | None:
    return deployment.period.term.hours if deployment.period.term else None


def _add_margin(ledger: Ledger, margin: Margin) -> None:
    revenue, share, kept = margin.sales.revenue, margin.break_even_share, margin.share_kept.value
    ledger.ranged(rules.BREAK_EVEN_SHARE, share, rent=margin.rent.value, revenue=revenue)
    ledger.ranged(
        rules.BREAK_EVEN_TOKENS, margin.break_even_tokens_per_day, share=share.value, tokens=margin.sales.tokens
    )
    ledger.add(rules.MARGIN if kept >= 0 else rules.LOSS, abs(kept), rent=margin.rent.value, revenue=revenue)
    sold = f"The tokens sell for {ledger.shown(revenue)} per month"
    if kept >= 0:
        even = f"{units.percent(round(share.value, 2))} of this traffic"
        ledger.comparisons.append(f"{sold}, a margin of {kept:.0%} after rent. It breaks even at {even}.")
    else:
        ledger.comparisons.append(f"{sold}, which is {ledger.shown(margin.rent.value - revenue)} short of the rent.")


def _margin_rows(deployment: Deployment, prices: Prices, sales: Sales) -> Rows:
    """Returns a row for each chip with a price, the best margin first and those that cannot serve last."""
    by_chip = [each.plans_by_chip for each in deployment.at_each_site if each.plans_by_chip]
    hours = _term_hours(deployment)

    def row(chip: Chip) -> dict[str, Any]:
        plans = [each.on(chip) for each in by_chip]
        rent = rent_range(plans, prices, hours) if all(each.meets_targets for each in plans) else None
        figures: dict[str, Ranged] = {}
        if rent:
            margin = Margin(sales, rent.times(deployment.share))
            names = "cost_per_million", "share_kept", "break_even_share", "break_even_tokens_per_day"
            figures = {name: getattr(margin, name) for name in names}
        return {
            "chip": chip.name,
            "chosen": chip.id == deployment.chip.id,
            "gpus": sum(each.gpus for each in plans) if rent else None,
            "currency": prices.currency,
            "held_to_tokens_per_s": plans[0].service.inputs.user_tokens_per_s,
            **{
                name + end: at
                for name, each in figures.items()
                for end, at in zip(("", "_low", "_high"), each, strict=True)
            },
        }

    rows = [row(chip) for chip in prices.catalog.offered_chips(deployment.chip) if prices.rate(chip, hours)]
    return sorted(rows, key=lambda each: each.get("cost_per_million", float("inf")))


def with_costs(rows: Callable[[], Rows], deployment: Deployment, prices: Prices) -> Rows:
    """Returns the chart's rows on chips that have a price, each with the rent for a million output tokens."""
    frontier, hours, chips = rows(), _term_hours(deployment), prices.catalog.chips
    rates = {each: prices.rate(chips[each], hours) for each in {row["chip"] for row in frontier} if each in chips}
    return [
        {
            **row,
            "cost_per_million": rate.per_gpu_hour / (row["tokens_per_s_per_gpu"] * units.SECONDS_PER_HOUR) * 1e6,
            "currency": prices.currency,
        }
        for row in frontier
        if (rate := rates.get(row["chip"]))
    ]
