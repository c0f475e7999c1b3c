"""What the serving GPUs would cost to buy and to run, and when that pays back."""

from collections.abc import Sequence
from typing import NamedTuple

from nodehour import units
from nodehour.catalog.power import BASE_KW, KW_PER_GPU_KW
from nodehour.cost import rules
from nodehour.cost.ledger import Ledger
from nodehour.cost.order import Lot, Order
from nodehour.host import rules as host_rules
from nodehour.ranged import Ranged, exactly, over
from nodehour.rounding import round_up
from nodehour.rules import as_written
from nodehour.scenario.host import Host
from nodehour.summary import Basis, Sheet

_DOLLAR_DEFAULTS = ("per_kwh", "rack_per_month")


class _Bought(NamedTuple):
    purchase: float
    kw: float
    racks: float


def compare_with_buying(
    ledger: Ledger, order: Order, api: Ranged | None, host: Host, host_sheet: Sheet | None
) -> tuple[float, float] | None:
    """Returns the purchase and the running cost a month, where there are prices for them.

    `host_sheet` is given only if its bill is for serving alone.
    """
    has_own_prices = all(ledger.prices.purchase(lot.chip) for lot in order.lots)
    bought = _add_bill(ledger, host_sheet) if host_sheet and not has_own_prices else None
    if not (bought := bought or _add_machines(ledger, order.lots, host)):
        return None
    running = _add_running(ledger, bought, host)
    _add_paybacks(ledger, order, bought.purchase, running, api)
    return bought.purchase, running


def _add_bill(ledger: Ledger, host_sheet: Sheet) -> _Bought | None:
    """From a bill of materials that lacks no price."""
    bom, results = host_sheet.bom, host_sheet.results
    kw, racks = results.get(host_rules.POWER.key), results.get(host_rules.RACKS.key)
    if not (bom.total and kw and racks) or bom.unpriced_rows:
        return None
    ledger.add(rules.PURCHASE_OF_BILL, bom.total, total=bom.total)
    ledger.add(rules.POWER_OF_SITE, kw.value, kw.basis, kw=kw.value)
    ledger.add(rules.RACKS_OF_SITE, racks.value, racks=racks.value)
    return _Bought(bom.total, float(kw.value), float(racks.value))


def _add_machines(ledger: Ledger, lots: Sequence[Lot], host: Host) -> _Bought | None:
    """From a price a GPU for each chip."""
    priced = [(lot, price) for lot in lots if (price := ledger.prices.purchase(lot.chip))]
    if not priced:
        if foreign := {each.currency for each in ledger.prices.inputs.purchases} - {None, ledger.prices.currency}:
            ledger.comparisons.append(f"Buying is not compared: the purchase price is in {foreign.pop()}.")
        return None
    if lacking := [lot.chip.name for lot in lots if not (ledger.prices.purchase(lot.chip) and lot.chip.power_w)]:
        ledger.comparisons.append(f"Buying is not compared: {lacking[0]} lacks a purchase price or its power.")
        return None
    for lot, price in priced:
        key = f"{rules.OWNING.prefix}.per_gpu.{lot.chip.id.replace('/', ' ')}"
        label = f"Purchase price, each {lot.chip.name}"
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
    return _Bought(purchase, kw, racks)


def _add_running(ledger: Ledger, bought: _Bought, host: Host) -> float:
    purchase, kw, racks = bought
    inputs, currency = ledger.prices.inputs, ledger.prices.currency
    for name in ("life_years", "maintenance", *_DOLLAR_DEFAULTS):
        ledger.echo_price(rules.OWNING.prefix, name, rules.OWNING_SOURCE)
    ledger.echo(host, "pue", prefix=rules.OWNING.prefix)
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


def _add_paybacks(ledger: Ledger, order: Order, purchase: float, running: float, api: Ranged | None) -> None:
    life = 12 * ledger.prices.inputs.life_years
    verdicts = []
    for rule, name, other in (
        (rules.PAYBACK_RENT, "renting", exactly(order.rent) if order.rent else None),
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
        bought, used = sum(lot.gpus_to_buy for lot in order.lots), order.serving_gpus
        gpus = units.count(bought, "GPU") + (f" (whole machines, for the {used:,} in use)" if bought > used else "")
        ledger.comparisons.append(f"Buying {gpus} for {ledger.shown(purchase)} {' and '.join(verdicts)}.")
