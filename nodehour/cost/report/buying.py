"""Buying, set against renting and an API."""

from nodehour.cost.buying import Buying, Ownership
from nodehour.cost.order import Order
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.report.tables import after
from nodehour.cost.running import lacking_prices, power_draw, price_in_use
from nodehour.cost.spending import months_until
from nodehour.result.ranged import exactly
from nodehour.result.rules import as_written
from nodehour.result.summary import Sheet
from nodehour.text import units


def compare_with_buying(ledger: Ledger, order: Order) -> Ownership | None:
    """Returns the costs of owning, where they can be set against renting, and records them."""
    buying, currency = Buying(order), ledger.prices.currency
    if not add_purchase(ledger, buying):
        if obstacle := _obstacle(buying):
            ledger.comparisons.append(f"Buying is not compared: {obstacle}.")
        return None
    owning = buying.ownership
    if owning is None:
        ledger.comparisons.append(f"Buying is not compared until power and space have a price in {currency}.")
        question = f"What do power and space cost in {currency}, or a US dollar? The defaults are in dollars."
        ledger.ask(f"pricing.{lacking_prices(ledger.prices)[0]}", question)
        return None
    _add_running(ledger, buying, owning)
    bought = f"Buying {_gpus_bought(buying)} for {ledger.shown(owning.price)}"
    if buying.includes_jobs and not order.one_off_cost:
        ledger.comparisons.append(f"{bought} is not set against renting, since the training run has no cost.")
        return None
    if verdicts := _add_paybacks(ledger, order, owning):
        ledger.comparisons.append(f"{bought} {' and '.join(verdicts)}.")
    return owning


def held_by_price(buying: Buying) -> str:
    """Returns the words that follow "GPUs" and say what a price per GPU holds."""
    network = ", without the network or" if buying.is_server_only else " and the network, without"
    return f"with their share of the servers{network} licences"


def with_price_check(host_sheet: Sheet, order: Order) -> Sheet:
    """Returns the host's sheet, with a remark where prices a GPU disagree with its fully priced bill."""
    buying, ledger = Buying(order), Ledger("host", order.prices)
    if buying.prices_disagree:
        by_gpu, bill = ledger.shown(buying.price_by_gpu or 0), ledger.shown(buying.bill_price or 0)
        text = f"The purchase price per GPU comes to {by_gpu}, and the bill to {bill}."
        ledger.remark("price_a_gpu_differs", text, "The bill's total is the one that counts.")
    return ledger.appended_to(host_sheet)


def _obstacle(buying: Buying) -> str | None:
    """Returns why buying cannot be compared, or None where no price says that it was asked for."""
    prices, groups = buying.order.prices, buying.estate.groups
    if not buying.price:
        lacking = [group.chip.name for group in groups if not prices.purchase(group.chip)]
        currencies = (each.currency for each in prices.inputs.purchases if each.currency not in (None, prices.currency))
        if currency := next(currencies, None):
            return f"the purchase price is in {currency}"
        return f"{lacking[0]} lacks a purchase price" if len(lacking) < len(groups) else None
    if unpowered := [group.chip.name for group in groups if not group.servers]:
        return f"the power of {unpowered[0]} is not known"
    cut = buying.cut_from_bill[0]
    return f"the bill was changed to order {buying.gpus_billed(cut):,} of the {cut.gpus_fitted:,} {cut.chip.name} GPUs"


def add_purchase(ledger: Ledger, buying: Buying) -> bool:
    """Returns whether the deal as stated has a purchase price that can be compared, which is then recorded."""
    purchase = buying.price
    if not (purchase and buying.estate.footprint) or buying.cut_from_bill:
        return False
    if buying.bill_price:
        ledger.add(rules.PURCHASE_OF_BILL, purchase, total=purchase)
        return True
    priced = [(group, price) for group in buying.estate.groups if (price := ledger.prices.purchase(group.chip))]
    for group, price in priced:
        prefix, chip, name = rules.OWNING.prefix, group.chip.id.replace("/", " "), group.chip.name
        label, currency = f"Purchase price, each {name}", ledger.prices.currency
        public = ledger.prices.public_server_price(ledger.prices.purchase_as_quoted(group.chip) or price)
        source = f"{price.source}; {public.source}" if public else "Your price"
        ledger.assume(f"{prefix}.per_gpu.{chip}", label, price.per_gpu, currency, "stated", source)
        if price.source and not public:
            ledger.assume(
                f"{prefix}.supplier.{chip}", f"Source of the {name} price", price.source, "", "stated", "Your price"
            )
    each = " + ".join(f"{group.gpus_fitted:,} × {as_written(price.per_gpu)}" for group, price in priced)
    ledger.add(rules.PURCHASE, purchase, each=each)
    return True


def _add_running(ledger: Ledger, buying: Buying, owning: Ownership) -> None:
    prices, prefix, figures = ledger.prices, rules.OWNING.prefix, owning.running
    inputs, running, footprint = prices.inputs, owning.running_per_month, buying.estate.footprint
    ledger.add(
        rules.POWER, figures.kw, "to_confirm" if footprint and footprint.is_estimated else "calculated", kw=figures.kw
    )
    ledger.add(rules.RACKS, figures.racks, racks=figures.racks)
    for name in ("life_years", "maintenance", "per_kwh", "per_kw_month"):
        ledger.echo_in_use(prefix, name, price_in_use(prices, name))
    ledger.echo_price(prefix, "rack_per_month")
    ledger.echo(buying.estate.host, "pue", prefix=prefix)
    ledger.echo_in_use(prefix, "power_draw", power_draw(prices, buying.estate))
    ledger.add(rules.RUNNING, running, "calculated", "", purchase=owning.price, **figures._asdict())
    ledger.add(rules.OWNED, owning.per_month, purchase=owning.price, years=inputs.life_years, running=running)


def _add_paybacks(ledger: Ledger, order: Order, owning: Ownership) -> list[str]:
    """Returns how buying compares with each other way to pay, in words."""
    purchase, saved, running = owning.price, owning.saved_at_once, owning.running_per_month
    if purchase <= saved:
        return ["costs no more than renting the training run"]
    if not order.monthly:
        return [f"costs {ledger.shown(purchase - saved)} more than renting the training run"]
    on_rent, on_api = rules.PAYBACKS_WITH_TRAINING if saved else (rules.PAYBACK_RENT, rules.PAYBACK_API)
    verdicts = []
    for rule, name, other in (
        (on_rent, "renting", exactly(order.rent) if order.rent else None),
        (on_api, "the API", order.api_to_beat),
    ):
        if other is None:
            continue
        evens = owning.break_evens(other)
        if months := months_until(evens):
            ledger.ranged(rule, months, purchase=purchase, training=saved, other=other.value, running=running)
            late = ", past its useful life" if months.value > owning.life_months else ""
            verdicts.append(f"beats {name} {after(months.value)}{late}")
        else:
            verdicts.append(f"{'may never beat' if any(evens) else 'never beats'} {name}")
    return verdicts


def _gpus_bought(buying: Buying) -> str:
    order, gpus = buying.order, buying.gpus
    used = sum(each.gpus for each in (order.payments if buying.includes_jobs else order.monthly))
    notes = (
        ["training's included" if buying.includes_jobs else "serving's alone"]
        if order.one_off and order.monthly
        else []
    )
    notes += [f"whole machines, for the {used:,} in use"] if gpus > used else []
    notes += [f"against the {used:,} that the rent is for"] if gpus < used else []
    return units.count(gpus, "GPU") + (f" ({'; '.join(notes)})" if notes else "")
