"""Renting the serving GPUs, against buying them and against an API."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from nodehour import units
from nodehour.cost import rules, traffic
from nodehour.cost.ledger import Ledger
from nodehour.cost.order import Lot, Order
from nodehour.cost.prices import Prices
from nodehour.host import rules as host_rules
from nodehour.host.power import BASE_KW, KW_PER_GPU_KW
from nodehour.ranged import Ranged, added, exactly, over
from nodehour.rounding import round_up
from nodehour.rules import as_written
from nodehour.scenario.host import Host
from nodehour.serving.deployment import Deployment
from nodehour.summary import Basis, Rows, Sheet

_PREFIX = rules.OWNING.prefix
_DOLLAR_DEFAULTS = ("per_kwh", "rack_per_month")


def add_ways_to_pay(
    ledger: Ledger, order: Order, deployments: Mapping[str, Deployment], host: Host, sheets: Mapping[str, Sheet]
) -> None:
    rent, api, host_sheet = sum(order.rents) or None, _add_api(ledger, deployments.values()), sheets.get("host")
    if api and not all(_carries_its_demand(each, sheets[key]) for key, each in deployments.items()):
        ledger.comparisons.append("The API is not compared until the GPUs are sized for a stated demand, and carry it.")
        api = None
    if rent and api:
        share = over(rent, api)
        ledger.ranged(rules.RENT_OVER_API, share, rent=rent, api=api.value)
        ledger.comparisons.append(_beside_api(ledger, rent, api))
    if api and len({lot.chip.id for lot in order.lots}) == 1:
        gpus = sum(lot.gpus for lot in order.lots)
        par = api.times(1 / gpus / units.HOURS_PER_MONTH)
        ledger.ranged(rules.RATE_AT_PAR, par, api=api.value, gpus=gpus)
        ledger.comparisons.append(f"Rent equals the API at about {ledger.shown(par.value)} a GPU-hour.")
    bought = _add_bill(ledger, host_sheet) if host_sheet and not order.run and not _is_typed(ledger, order) else None
    bought = bought or _add_machines(ledger, order.lots, host)
    purchase, running = (bought[0], _add_running(ledger, *bought, host)) if bought else (None, 0)
    if purchase:
        _add_paybacks(ledger, order, purchase, running, rent, api)
    months = 12 * ledger.prices.inputs.life_years
    ways = {"Rent": rent and (0, rent), "Buy": purchase and (purchase, running), "API": api and (0, api.value)}
    if len(known := {name: way for name, way in ways.items() if way}) > 1:
        ledger.tables["ways_to_pay"] = partial(_ways_to_pay, ledger, known, months)


def _carries_its_demand(deployment: Deployment, sheet: Sheet) -> bool:
    inputs = deployment.service.inputs
    is_sized = bool(inputs.users or inputs.target_tokens_per_s) if deployment.plan else deployment.desk.is_sized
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
        ledger.echo_price(_PREFIX, "api_per_month")
        return exactly(inputs.api_per_month)
    if (inputs.api_per_million_in is None) != (inputs.api_per_million_out is None):
        side = "in" if inputs.api_per_million_in is None else "out"
        ledger.ask(f"pricing.api_per_million_{side}", f"What does the API charge for a million tokens {side}?")
    if not (worked := _api_by_token(ledger.prices, deployments)):
        return None
    bill, tokens_in, tokens_out = worked
    ledger.echo_price(_PREFIX, "api_per_million_in")
    ledger.echo_price(_PREFIX, "api_per_million_out")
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


def _is_typed(ledger: Ledger, order: Order) -> bool:
    return all(ledger.prices.purchase(lot.chip) for lot in order.lots)


def _add_bill(ledger: Ledger, host_sheet: Sheet) -> tuple[float, float, float] | None:
    """The purchase, kW and racks, from a bill of materials that lacks no price."""
    bom, kw, racks = (
        host_sheet.bom,
        *(host_sheet.results.get(rule.key) for rule in (host_rules.POWER, host_rules.RACKS)),
    )
    if not (bom.total and kw and racks) or bom.unpriced_rows:
        return None
    ledger.add(rules.PURCHASE_OF_BILL, bom.total, total=bom.total)
    ledger.add(rules.POWER_OF_SITE, kw.value, kw.basis, kw=kw.value)
    ledger.add(rules.RACKS_OF_SITE, racks.value, racks=racks.value)
    return bom.total, float(kw.value), float(racks.value)


def _add_machines(ledger: Ledger, lots: Sequence[Lot], host: Host) -> tuple[float, float, float] | None:
    """The purchase, kW and racks, from a price a GPU for each chip."""
    priced = [(lot, price) for lot in lots if (price := ledger.prices.purchase(lot.chip))]
    if not priced:
        if foreign := {each.currency for each in ledger.prices.inputs.purchases} - {None, ledger.prices.currency}:
            ledger.comparisons.append(f"Buying is not compared: the purchase price is in {foreign.pop()}.")
        return None
    if lacking := [lot.chip.name for lot in lots if not (ledger.prices.purchase(lot.chip) and lot.chip.power_w)]:
        ledger.comparisons.append(f"Buying is not compared: {lacking[0]} lacks a purchase price or its power.")
        return None
    for lot, price in priced:
        key, label = f"{_PREFIX}.per_gpu.{lot.chip.id.replace('/', ' ')}", f"Purchase price, each {lot.chip.name}"
        source = f"Your choice: {price.source}" if price.source else "Your price"
        ledger.assume(key, label, price.per_gpu, ledger.prices.currency, "stated", source)
    purchase = sum(lot.gpus_to_buy * price.per_gpu for lot, price in priced)
    gpu_kw = sum(lot.gpus_to_buy * (lot.chip.power_w or 0) for lot in lots) / 1_000
    nodes = sum(lot.nodes for lot in lots)
    kw = KW_PER_GPU_KW * gpu_kw + BASE_KW * nodes
    racks = round_up(kw / host.rack_kw)
    each = " + ".join(f"{lot.gpus_to_buy:,} × {as_written(price.per_gpu)}" for lot, price in priced)
    ledger.add(rules.PURCHASE, purchase, each=each)
    ledger.add(rules.POWER, kw, "to_confirm", gpu_kw=gpu_kw, nodes=nodes)
    ledger.add(rules.RACKS, racks, kw=kw, rack_kw=host.rack_kw)
    return purchase, kw, racks


def _add_running(ledger: Ledger, purchase: float, kw: float, racks: float, host: Host) -> float:
    inputs, currency = ledger.prices.inputs, ledger.prices.currency
    for name in ("life_years", "maintenance", *_DOLLAR_DEFAULTS):
        ledger.echo_price(_PREFIX, name, rules.OWNING_SOURCE)
    ledger.echo(host, "pue", prefix=_PREFIX)
    basis: Basis = "calculated"
    if currency != "USD" and (dollars := [name for name in _DOLLAR_DEFAULTS if not inputs.stated(name)]):
        basis = "to_confirm"
        ledger.ask(f"pricing.{dollars[0]}", f"What do power and racks cost in {currency}? The defaults are in dollars.")
    power = kw * host.pue * units.HOURS_PER_MONTH * inputs.per_kwh
    running = purchase * inputs.maintenance / 12 + power + racks * inputs.rack_per_month
    rates = {"maintenance": inputs.maintenance, "per_kwh": inputs.per_kwh, "rack_rent": inputs.rack_per_month}
    ledger.add(rules.RUNNING, running, basis, "", purchase=purchase, kw=kw, pue=host.pue, racks=racks, **rates)
    owned = purchase / (inputs.life_years * 12) + running
    ledger.add(rules.OWNED, owned, basis, purchase=purchase, years=inputs.life_years, running=running)
    return running


def _add_paybacks(
    ledger: Ledger, order: Order, purchase: float, running: float, rent: float | None, api: Ranged | None
) -> None:
    life = 12 * ledger.prices.inputs.life_years
    verdicts = []
    for rule, name, other in (
        (rules.PAYBACK_RENT, "renting", exactly(rent) if rent else None),
        (rules.PAYBACK_API, "the API", api),
    ):
        if other and other.low > running:
            months = over(purchase, Ranged(*(each - running for each in other)))
            ledger.ranged(rule, months, purchase=purchase, other=other.value, running=running)
            late = ", past its useful life" if months.value > life else ""
            verdicts.append(f"beats {name} after {units.count(units.significant(months.value, 2), 'month')}{late}")
        elif other:
            verdicts.append(f"{'may never beat' if other.high > running else 'never beats'} {name}")
    if verdicts:
        bought, used = sum(lot.gpus_to_buy for lot in order.lots), sum(lot.gpus for lot in order.lots)
        gpus = units.count(bought, "GPU") + (f" (whole machines, for the {used:,} in use)" if bought > used else "")
        ledger.comparisons.append(f"Buying {gpus} for {ledger.shown(purchase)} {' and '.join(verdicts)}.")


def _ways_to_pay(ledger: Ledger, ways: dict[str, tuple[float, float]], months: float) -> Rows:
    """What has been spent by each month. `ways` gives the sum paid at once and the sum a month."""

    def point(way: str, month: float, text: str = "", is_even: bool = False) -> dict[str, object]:
        spent = ways[way][0] + ways[way][1] * month
        return {
            "way": way,
            "x": month,
            "y": float(spent),
            "text": text,
            "is_even": is_even,
            "currency": ledger.prices.currency,
        }

    rows = [row for way in ways for row in (point(way, 0.0), point(way, months, way))]
    purchase, running = ways.get("Buy", (0, 0))
    rival = min((way for way in ways if way != "Buy"), key=lambda way: ways[way][1])
    if purchase and ways[rival][1] > running and (even := purchase / (ways[rival][1] - running)) <= months:
        rows.append(point(rival, even, f"Even at {units.count(units.significant(even, 2), 'month')}", is_even=True))
    return rows
