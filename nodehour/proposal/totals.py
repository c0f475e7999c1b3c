"""The proposal's sums of money, each with what it covers."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from nodehour.catalog.terms import term_in_words
from nodehour.cost.buying import Buying
from nodehour.cost.order import Order
from nodehour.cost.payments import Payment, total
from nodehour.cost.report import rules
from nodehour.cost.report import total_cost_rules as tco
from nodehour.cost.report.buying import held_by_price
from nodehour.result.summary import Sheet
from nodehour.text import units
from nodehour.text.money import money

PURCHASE = "Purchase price"  # of the whole deal
_FOR_TRAINING = "Rent for training"


class Total(NamedTuple):
    label: str
    amount: float
    covers: str
    is_purchase: bool = False
    is_headline: bool = True  # a part of a sum, or a planning figure, heads no page


def totals_of(order: Order, order_sheet: Sheet) -> list[Total]:
    """Returns what buying costs and then what renting does, as far as the deal has prices."""
    if not order.lots:
        return []
    totals = list(_to_buy(Buying(order), has_running_cost=rules.RUNNING.key in order_sheet.lines))
    totals += _to_rent(_FOR_TRAINING, order.one_off, order)
    totals += _to_rent("Rent per month", order.monthly, order)
    totals += _over_the_years(order, order_sheet)
    if not order.prices.inputs.pays_for_stated_gpus and any(pool.owned_gpus for pool in order.estate.pools):
        # They are a comparison then, and not what the buyer would pay.
        owned = " It counts the GPUs that you already own."
        return [
            each._replace(covers=each.covers + owned * (each.label != _FOR_TRAINING), is_headline=False)
            for each in totals
        ]
    return totals


def _to_buy(buying: Buying, *, has_running_cost: bool) -> Iterator[Total]:
    order, bill = buying.order, buying.order.bill
    gpus = units.count(buying.gpus, "GPU")
    if bill and bill.price:
        covers = f"The bill of materials, with {gpus}. {bill.bom.coverage}"
        yield Total(PURCHASE, bill.price, covers, is_purchase=True)
    elif buying.price:
        is_all = buying.estate is order.estate
        covers = f"{gpus} {held_by_price(buying)}, before tax and freight."
        covers += _public_prices(buying)
        covers += "" if is_all else " Training's GPUs are rented, and are not in it."
        yield Total(PURCHASE if is_all else "Purchase price, serving", buying.price, covers, is_purchase=True)
    if bill and not bill.price and bill.bom.total:
        lacking = f"Incomplete: no price for {units.count(bill.bom.unpriced_rows, 'row')} of the bill."
        yield Total("Priced part of the bill", bill.bom.total, f"{lacking} {bill.bom.coverage}", is_headline=False)
    if has_running_cost and (owning := buying.ownership):
        covers = "Our estimate of maintenance, power and space once bought, without staff or finance."
        yield Total("Running cost per month", owning.running_per_month, covers, is_headline=False)


def _public_prices(buying: Buying) -> str:
    prices = buying.order.prices
    purchases = filter(None, (prices.purchase_as_quoted(group.chip) for group in buying.estate.groups))
    sources = dict.fromkeys(each.source for each in purchases if prices.public_server_price(each))
    return "".join(f" It rests on a public price: {each}." for each in sources)


def _over_the_years(order: Order, order_sheet: Sheet) -> Iterator[Total]:
    lines, years = order_sheet.results, units.count(len(order.prices.inputs.adoption_by_year), "year")
    parts = [rule.label.lower().replace(", rented", "'s rent") for rule in tco.PARTS.values() if rule.key in lines]
    each = f" That is {lines[tco.PER_EMPLOYEE.key]} per employee per month." if tco.PER_EMPLOYEE.key in lines else ""
    for rule, way, covers in (
        (tco.OWNED, "Owning", f"For {units.listed(parts)}.{each}"),
        (tco.RENTED, "Renting", "For each year's GPUs alone."),
        (tco.API, "An API", "For the same traffic, on a model that may differ in quality."),
    ):
        if line := lines.get(rule.key):
            present = lines.get(tco.PRESENT_VALUES[rule.key].key)
            said = f"{covers} Its present value is {present.shown(present.value)}." if present else covers
            yield Total(f"{way} for {years}", float(line.value), said, rule is tco.OWNED, rule is tco.OWNED)


def _to_rent(label: str, payments: list[Payment], order: Order) -> Iterator[Total]:
    priced = [each for each in payments if each.amount]
    if amount := total(priced):
        alike = Counter[str]()
        for each in priced:
            alike[_on_what_terms(each, order)] += each.gpus
        covers = f"{'; '.join(f'{gpus:,} × {terms}' for terms, gpus in alike.items())}. {rules.RENT_COVERS}"
        if unpriced := " or ".join(dict.fromkeys(each.pool.title for each in payments if not each.amount)):
            yield Total(f"{label}, in part", amount, f"Incomplete: no price for {unpriced}. {covers}", False, False)
        else:
            yield Total(label, amount, covers)


def _on_what_terms(payment: Payment, order: Order) -> str:
    assert payment.rate, "it has an amount"
    pool, rate = payment.pool, money(payment.rate.per_gpu_hour, order.prices.currency)
    term = f" on {term_in_words(pool.period.term)}" if pool.period.term else ""
    return f"{pool.chip.name}{term} at {rate} per GPU-hour"
