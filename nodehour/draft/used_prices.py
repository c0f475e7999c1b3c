"""A deal without the prices that it does not use, which say what its seller charges for other things."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nodehour.catalog import Catalog
from nodehour.cost.prices import prices_for
from nodehour.draft.currency import without_kept_prices
from nodehour.draft.stated import Stated, with_value
from nodehour.result.summary import Summary
from nodehour.scenario import read_scenario
from nodehour.scenario.pricing import Purchase


def with_used_prices(summary: Summary, catalog: Catalog) -> Summary:
    """The summary with a scenario that holds prices only for the chips, terms and parts that the deal takes."""
    stated, in_use = without_kept_prices(dict(summary.scenario)), summary.in_use
    if not stated.keys() & {"pricing", "custom_prices"}:
        return replace(summary, scenario=stated)
    scenario, pricing = read_scenario(stated), dict(stated.get("pricing", {}))
    prices = prices_for(scenario.pricing, scenario.currency, catalog.including(scenario))

    def keep(group: Stated, name: str, inputs: object, is_used: Callable[[Any], bool]) -> None:
        pairs = zip(group.pop(name, ()), getattr(inputs, name, ()), strict=True)
        if used := [plain for plain, row in pairs if is_used(row)]:
            group[name] = used

    def is_bought(purchase: Purchase) -> bool:
        return any(purchase == prices.purchase_as_quoted(prices.catalog.chips[id]) for id in in_use.chips)

    keep(stated, "custom_prices", scenario, in_use.listed_prices.__contains__)
    keep(pricing, "rates", scenario.pricing, in_use.rates.__contains__)
    keep(pricing, "card_rates", scenario.pricing, in_use.rates.__contains__)
    keep(pricing, "purchases", scenario.pricing, is_bought)
    pricing.pop("server_prices", None)  # one that was adopted is among the purchases
    return replace(summary, scenario=with_value(stated, ["pricing"], pricing or None))
