"""The API's bill for the same traffic, set against the rent."""

from collections.abc import Iterable, Mapping

from nodehour.cost import traffic
from nodehour.cost.order import Order
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.result.ranged import Ranged, added, exactly, over
from nodehour.result.summary import Sheet
from nodehour.serving.deployment import Deployment
from nodehour.text import units


def compare_with_api(
    ledger: Ledger, order: Order, deployments: Mapping[str, Deployment], sheets: Mapping[str, Sheet]
) -> Ranged | None:
    """Returns the API's bill a month, where the GPUs can fairly be set against it."""
    if not (api := _add_api(ledger, deployments.values())):
        return None
    if not all(_carries_its_demand(each, sheets[key]) for key, each in deployments.items()):
        ledger.comparisons.append("The API is not compared until the GPUs are sized for a stated demand, and carry it.")
        return None
    if rent := order.rent:
        ledger.ranged(rules.RENT_OVER_API, over(rent, api), rent=rent, api=api.value)
        ledger.comparisons.append(_beside_api(ledger, rent, api))
    if len({lot.chip.id for lot in order.lots}) == 1:
        par = api.times(1 / order.serving_gpus / units.HOURS_PER_MONTH)
        ledger.ranged(rules.RATE_AT_PAR, par, api=api.value, gpus=order.serving_gpus)
        ledger.comparisons.append(f"Rent equals the API at about {ledger.shown(par.value)} a GPU-hour.")
    return api


def _carries_its_demand(deployment: Deployment, sheet: Sheet) -> bool:
    is_sized = deployment.service.load.is_stated if deployment.plan else deployment.desk.is_sized
    return is_sized and sheet.state != "insufficient"


def _api_by_token(prices: Prices, deployments: Iterable[Deployment]) -> tuple[Ranged, float, float] | None:
    """From the API's prices a million: the bill, and the tokens in and out behind it."""
    inputs, months = prices.inputs, [traffic.traffic_of(each) for each in deployments]
    if not (inputs.has_api_prices and all(months)):
        return None
    tokens_in = added(*(month.tokens_in for month in months if month))
    tokens_out = added(*(month.tokens_out for month in months if month))
    bill = added(
        tokens_in.times((inputs.api_per_million_in or 0) / 1e6),
        tokens_out.times((inputs.api_per_million_out or 0) / 1e6),
    )
    return (bill, tokens_in.value, tokens_out.value) if bill.low else None


def _add_api(ledger: Ledger, deployments: Iterable[Deployment]) -> Ranged | None:
    inputs = ledger.prices.inputs
    if inputs.api_per_month:
        ledger.echo_price(rules.OWNING.prefix, "api_per_month")
        return exactly(inputs.api_per_month)
    if (inputs.api_per_million_in is None) != (inputs.api_per_million_out is None):
        side = "in" if inputs.api_per_million_in is None else "out"
        ledger.ask(f"pricing.api_per_million_{side}", f"What does the API charge for a million tokens {side}?")
    if not (worked := _api_by_token(ledger.prices, deployments)):
        return None
    bill, tokens_in, tokens_out = worked
    ledger.echo_price(rules.OWNING.prefix, "api_per_million_in")
    ledger.echo_price(rules.OWNING.prefix, "api_per_million_out")
    asked = {"price_in": inputs.api_per_million_in, "price_out": inputs.api_per_million_out}
    ledger.ranged(rules.API, bill, "calculated", tokens_in=tokens_in, tokens_out=tokens_out, **asked)
    return bill


def _beside_api(ledger: Ledger, rent: float, api: Ranged) -> str:
    if api.low <= rent <= api.high:
        return "Renting and the API cost about the same."
    side, gap = ("cheaper", api.value - rent) if rent < api.value else ("dearer", rent - api.value)
    about = "" if api.low == api.high else "about "
    amount = ledger.shown(units.significant(gap, 2) if about else gap)
    return f"Renting is {side} than the API, by {about}{amount} a month, before the people to run it."
