"""What the site would cost to buy and to run, and when that pays back."""

from dataclasses import replace
from typing import NamedTuple

from nodehour.cost.order import Order
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.host.bom import gpus_billed
from nodehour.host.site import Site
from nodehour.result.bill import Bom
from nodehour.result.ranged import Ranged, exactly, over
from nodehour.result.rules import as_written
from nodehour.result.summary import Basis, Sheet
from nodehour.text import units

_DOLLAR_DEFAULTS = ("per_kwh", "rack_per_month")
_PRICES_AGREE_WITHIN = 0.01


class Buying(NamedTuple):
    purchase: float
    running_per_month: float
    training_saved: float  # the run's reservation, where the purchase includes its machines


def compare_with_buying(ledger: Ledger, order: Order, api: Ranged | None, bom: Bom) -> Buying | None:
    """What buying costs, where there are prices for it. `bom` is empty for a deal with no host."""
    site = _site_bought(order, ledger.prices, bom)
    by_bill = site is order.site and _is_priced(bom)
    if obstacle := _obstacle(site, ledger.prices, bom, by_bill=by_bill):
        if by_bill or _other_currency(ledger.prices) or any(ledger.prices.purchase(pool.chip) for pool in site.pools):
            ledger.comparisons.append(f"Buying is not compared: {obstacle}.")
        return None
    gpus = sum(gpus_billed(pool, bom) if by_bill else pool.gpus_fitted for pool in site.pools)
    purchase = _add_bill(ledger, bom) if by_bill else _add_prices_a_gpu(ledger, site)
    is_estimated = any(each.estimated for each in site.equipment)
    ledger.add(rules.POWER, site.kw, "to_confirm" if is_estimated else "calculated", kw=site.kw)
    ledger.add(rules.RACKS, site.rack_count, racks=site.rack_count)
    running = _add_running(ledger, purchase, site)

    trains = bool(order.run) and site is order.site
    bought = f"Buying {_gpus_bought(gpus, order, trains=trains)} for {ledger.shown(purchase)}"
    if trains and not order.training_cost:
        ledger.comparisons.append(f"{bought} is not set against renting, since the training run has no cost.")
        return None
    buying = Buying(purchase, running, (order.training_cost or 0) if trains else 0)
    if verdicts := _add_paybacks(ledger, order, buying, api):
        ledger.comparisons.append(f"{bought} {' and '.join(verdicts)}.")
    return buying


def with_price_check(host_sheet: Sheet, site: Site, prices: Prices) -> Sheet:
    """The host's sheet, with a remark where prices a GPU disagree with its fully priced bill."""
    total, each = host_sheet.bom.total, _by_prices_a_gpu(site, prices)
    if not (total and each and _is_priced(host_sheet.bom)) or abs(each - total) <= _PRICES_AGREE_WITHIN * total:
        return host_sheet
    ledger = Ledger("host", prices)
    text = f"The purchase price a GPU comes to {ledger.shown(each)}, and the bill to {ledger.shown(total)}."
    ledger.remark("price_a_gpu_differs", text, "The bill's total is the one that counts.")
    return ledger.appended_to(host_sheet)


def _is_priced(bom: Bom) -> bool:
    return bool(bom.total) and not bom.unpriced_rows


def _by_prices_a_gpu(site: Site, prices: Prices) -> float | None:
    """None unless every chip has a price."""
    amounts = [pool.gpus_fitted * price.per_gpu for pool in site.pools if (price := prices.purchase(pool.chip))]
    return sum(amounts) if len(amounts) == len(site.pools) else None


def _site_bought(order: Order, prices: Prices, bom: Bom) -> Site:
    """All of it, or its serving machines alone where the training's have no price or the run has no size."""
    serving = tuple(hosted for hosted in order.site.workloads if hosted.pool.demand.workload == "serving")
    takes_training = order.run and (_is_priced(bom) or prices.purchase(order.run.chip))
    return (
        order.site
        if takes_training or len(serving) == len(order.site.workloads)
        else replace(order.site, workloads=serving)
    )


def _other_currency(prices: Prices) -> str | None:
    return next(
        (each.currency for each in prices.inputs.purchases if each.currency not in (None, prices.currency)), None
    )


def _obstacle(site: Site, prices: Prices, bom: Bom, *, by_bill: bool) -> str | None:
    """Why buying this site cannot be compared, if it cannot."""
    if not by_bill and (lacking := [pool.chip.name for pool in site.pools if not prices.purchase(pool.chip)]):
        currency = _other_currency(prices)
        return f"the purchase price is in {currency}" if currency else f"{lacking[0]} lacks a purchase price"
    if unpowered := [pool.chip.name for pool in site.pools if pool.system_kw is None]:
        return f"the power of {unpowered[0]} is not known"
    for pool in site.pools:
        if (billed := gpus_billed(pool, bom)) < pool.gpus_fitted:
            return f"the bill was changed to order {billed:,} of the {pool.gpus_fitted:,} {pool.chip.name} GPUs"
    return None


def _add_bill(ledger: Ledger, bom: Bom) -> float:
    total = bom.total or 0
    ledger.add(rules.PURCHASE_OF_BILL, total, total=total)
    return total


def _add_prices_a_gpu(ledger: Ledger, site: Site) -> float:
    priced = [(pool, price) for pool in site.pools if (price := ledger.prices.purchase(pool.chip))]
    for pool, price in priced:
        key = f"{rules.OWNING.prefix}.per_gpu.{pool.chip.id.replace('/', ' ')}"
        label = f"Purchase price, each {pool.chip.name}"
        source = f"Your choice: {price.source}" if price.source else "Your price"
        ledger.assume(key, label, price.per_gpu, ledger.prices.currency, "stated", source)
    purchase = _by_prices_a_gpu(site, ledger.prices) or 0
    each = " + ".join(f"{pool.gpus_fitted:,} × {as_written(price.per_gpu)}" for pool, price in priced)
    ledger.add(rules.PURCHASE, purchase, each=each)
    return purchase


def _add_running(ledger: Ledger, purchase: float, site: Site) -> float:
    host, kw, racks = site.host, site.kw, site.rack_count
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


def _add_paybacks(ledger: Ledger, order: Order, buying: Buying, api: Ranged | None) -> list[str]:
    """How buying compares with each other way to pay, in words."""
    (purchase, running, training), life = buying, 12 * ledger.prices.inputs.life_years
    if purchase <= training:
        return ["costs no more than renting the training run"]
    on_rent, on_api = rules.PAYBACKS_WITH_TRAINING if training else (rules.PAYBACK_RENT, rules.PAYBACK_API)
    verdicts = []
    for rule, name, other in (
        (on_rent, "renting", exactly(order.rent) if order.rent else None),
        (on_api, "the API", api),
    ):
        if other and other.low > running:
            months = over(purchase - training, Ranged(*(each - running for each in other)))
            ledger.ranged(rule, months, purchase=purchase, training=training, other=other.value, running=running)
            late = ", past its useful life" if months.value > life else ""
            verdicts.append(f"beats {name} after {units.count(units.significant(months.value, 2), 'month')}{late}")
        elif other:
            verdicts.append(f"{'may never beat' if other.high > running else 'never beats'} {name}")
    return verdicts


def _gpus_bought(gpus: int, order: Order, *, trains: bool) -> str:
    used = sum(order.gpus) if trains else order.serving_gpus
    notes = ["training's included" if trains else "serving's alone"] if order.run else []
    notes += [f"whole machines, for the {used:,} in use"] if gpus > used else []
    notes += [f"against the {used:,} that the rent is for"] if gpus < used else []
    return units.count(gpus, "GPU") + (f" ({'; '.join(notes)})" if notes else "")
