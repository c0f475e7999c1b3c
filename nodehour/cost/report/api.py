"""The API's bill for the same traffic, set against the rent."""

from nodehour.cost.order import Order
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.result.ranged import Ranged, over
from nodehour.text import units


def compare_with_api(ledger: Ledger, order: Order) -> None:
    _add_bill(ledger, order)
    api, gpus = order.api_to_beat, sum(each.gpus for each in order.monthly)
    if order.api_bill and not api:
        ledger.comparisons.append("The API is not compared until the GPUs are sized for a stated demand, and carry it.")
    said = []
    if api and (rent := order.rent):
        ledger.ranged(rules.RENT_OVER_API, over(rent, api), rent=rent, api=api.value)
        said.append(_beside_api(ledger, rent, api))
    if api and len({each.pool.chip.id for each in order.monthly}) == 1:
        par = api.times(1 / gpus / units.HOURS_PER_MONTH)
        ledger.ranged(rules.RATE_AT_PAR, par, api=api.value, gpus=gpus)
        said.append(f"Rent equals the API at about {ledger.shown(par.value)} per GPU-hour.")
    if not ledger.prices.inputs.adoption_by_year:  # a total cost compares them over its years
        ledger.comparisons += said


def _add_bill(ledger: Ledger, order: Order) -> None:
    inputs = ledger.prices.inputs
    if inputs.api_per_month:
        ledger.echo_price(rules.OWNING.prefix, "api_per_month")
    elif (inputs.api_per_million_in is None) != (inputs.api_per_million_out is None):
        side = "in" if inputs.api_per_million_in is None else "out"
        ledger.ask(f"pricing.api_per_million_{side}", f"What does the API charge for a million tokens {side}?")
    elif order.api_bill:
        (bill, tokens_in, tokens_out, cached), asked = order.api_bill, {}
        for way in ("in", "cached", "out"):
            ledger.echo_price(rules.OWNING.prefix, f"api_per_million_{way}")
            asked[f"price_{way}"] = getattr(inputs, f"api_per_million_{way}")
        if listed := ledger.prices.api_picked:
            name = f"{inputs.api_name}, listed {units.day(listed.as_of)}"
            ledger.assume(f"{rules.OWNING.prefix}.api_name", "API", name, "", "stated", listed.source)
        tokens = {
            "tokens_in": tokens_in,
            "fresh": (tokens_in or 0) - cached,
            "cached": cached,
            "tokens_out": tokens_out,
        }
        ledger.ranged(rules.API_WITH_CACHE if cached else rules.API, bill, "calculated", **tokens, **asked)


def _beside_api(ledger: Ledger, rent: float, api: Ranged) -> str:
    if api.low <= rent <= api.high:
        return "Renting and the API cost about the same."
    side, gap = ("cheaper", api.value - rent) if rent < api.value else ("dearer", rent - api.value)
    about = "" if api.low == api.high else "about "
    amount = ledger.shown(units.significant(gap, 2) if about else gap)
    return f"Renting is {side} than the API, by {about}{amount} per month, before the people to run it."
