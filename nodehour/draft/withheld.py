"""A stated scenario without what its sender keeps back: the customer, and some or all of the prices."""

from collections.abc import Mapping
from typing import Any

from nodehour.catalog import Catalog
from nodehour.export.portable import Stated
from nodehour.result.summary import Summary
from nodehour.scenario import read_scenario
from nodehour.scenario.pricing import Rate

_PRICE_FIELDS = ("unit_price", "discount")


def without_customer(stated: Stated) -> Stated:
    """The reference goes too, since it often holds the name."""
    kept = _without(stated, "customer", "proposal")
    proposal = _without(stated.get("proposal", {}), "reference")
    return {**kept, "proposal": proposal} if proposal else kept


def with_used_prices(stated: Stated, summary: Summary, catalog: Catalog) -> Stated:
    """Without the rates and purchase prices of chips and terms that the deal does not take."""
    if "pricing" not in stated:
        return stated
    scenario, used = read_scenario(stated), summary.in_use.rates
    chip = catalog.including(scenario).find_chip
    in_use = [chip(workload.chip) for workload in (scenario.training, *scenario.servings) if workload]
    lists = {
        "rates": [each for each in stated["pricing"].get("rates", ()) if Rate(**each) in used],
        "card_rates": [each for each in stated["pricing"].get("card_rates", ()) if Rate(**each) in used],
        "purchases": [each for each in stated["pricing"].get("purchases", ()) if chip(each["chip"]) in in_use],
    }
    pricing = _without(stated["pricing"], *lists) | {name: rows for name, rows in lists.items() if rows}
    return {**stated, "pricing": pricing} if pricing else _without(stated, "pricing")


def without_prices(stated: Stated) -> Stated:
    """The budget and the API bill go too."""
    kept = _without(stated, "custom_prices", "pricing")
    if currency := stated.get("pricing", {}).get("currency"):
        kept["pricing"] = {"currency": currency}
    if "host" in kept:
        host = kept["host"] = _without(kept["host"], "discount")
        for name in ("overrides", "extra_rows"):
            rows = (_without(row, *_PRICE_FIELDS) for row in host.pop(name, ()))
            if left := [row for row in rows if row.keys() != {"row"}]:
                host[name] = left
    return kept


def _without(fields: Mapping[str, Any], *names: str) -> Stated:
    return {name: value for name, value in fields.items() if name not in names}
