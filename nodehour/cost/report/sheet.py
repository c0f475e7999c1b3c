"""The order's sheet: the GPUs of every workload, and what they cost."""

from functools import partial

from nodehour.cost.budget import BudgetCheck
from nodehour.cost.buying import Buying, Ownership
from nodehour.cost.order import Order
from nodehour.cost.payments import total
from nodehour.cost.report import rules
from nodehour.cost.report import total_cost_rules as tco_rules
from nodehour.cost.report.answer import order_answer
from nodehour.cost.report.api import compare_with_api
from nodehour.cost.report.budget import add_budget_lines
from nodehour.cost.report.buying import add_purchase, compare_with_buying, held_by_price
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.report.tables import order_rows, ways_to_pay_rows
from nodehour.cost.report.total_cost import add_total_cost
from nodehour.cost.report.total_cost_notes import coverage
from nodehour.cost.spending import Month
from nodehour.cost.total_cost import TotalCost
from nodehour.errors import InputError
from nodehour.result.rules import summed
from nodehour.result.summary import Sheet
from nodehour.text import units
from nodehour.workload.sized import pools_used_by

COST_CHAPTERS = (rules.TRAINING, rules.SERVING, rules.ENCODING, rules.ORDER, rules.OWNING, tco_rules.TCO)
_HEADLINE = (
    rules.GPUS,
    tco_rules.OWNED,
    tco_rules.PER_EMPLOYEE,
    tco_rules.RENTED,
    tco_rules.API,
    rules.TRAINING_TOTAL,
    rules.RENT,
    rules.API,
    rules.OWNED,
    rules.FIRST_YEAR,
    rules.NODES,
)


def order_sheet(order: Order, total_cost: TotalCost | InputError | None = None) -> Sheet:
    """Returns the sheet that exports call `deal`. It has no state, and no answer while nothing has a size.

    A total cost takes the place of the plain comparison with buying. An error says why its years could not be sized.
    """
    ledger = Ledger("deal", order.prices)
    if not order.lots:
        return ledger.finish("", gpus=None, headline=(), left_out=_coverage(ledger, order))
    _add_totals(ledger, order)
    _say_what_the_gpus_are(ledger, order)
    add_budget_lines(ledger, BudgetCheck(order))
    if order.monthly:
        compare_with_api(ledger, order)
    if order.prices.currency != "USD":
        ledger.echo_price(rules.ORDER.prefix, "per_usd")
    if isinstance(total_cost, TotalCost):
        add_purchase(ledger, Buying(order))
        add_total_cost(ledger, total_cost)
    elif total_cost:
        ledger.find(
            "tco_too_large", "conditional", f"There is no total cost: a year's {total_cost}.", "Lower the adoption."
        )
    else:
        _add_ways_to_pay(ledger, order, compare_with_buying(ledger, order))
    _say_what_lacks_a_price(ledger, order)
    ledger.tables["order"] = partial(order_rows, order, ledger)
    of_budget = (rules.GPUS, rules.PURCHASE, rules.BUDGET_LEFT) * (order.prices.inputs.budget_for == "buying")
    headline = tuple(dict.fromkeys(rule.key for rule in (*of_budget, *_HEADLINE) if rule.key in ledger.lines))[:4]
    left_out = coverage(total_cost) if isinstance(total_cost, TotalCost) else _coverage(ledger, order)
    owning = total_cost.owning if isinstance(total_cost, TotalCost) else None
    return ledger.finish(order_answer(ledger, order, owning), gpus=order.gpus, headline=headline, left_out=left_out)


def _coverage(ledger: Ledger, order: Order) -> str:
    """Returns what each of the sheet's sums holds, and what none does."""
    sentences = [rules.RENT_COVERS]
    if rules.PURCHASE.key in ledger.lines:
        bill = order.bill and order.bill.price and order.bill.bom
        bought = f"the bill of materials. {bill.coverage}" if bill else f"the GPUs {held_by_price(Buying(order))}."
        sentences.append(f"The purchase is {bought}")
    if rules.RUNNING.key in ledger.lines:
        sentences.append("Owning adds maintenance, power and space.")
    return " ".join([*sentences, rules.LEFT_OUT])


def _add_totals(ledger: Ledger, order: Order) -> None:
    cost, rent = order.one_off_cost, order.rent
    ledger.add(rules.GPUS, order.gpus, each=summed(lot.gpus for lot in order.lots))
    ledger.add(rules.NODES, order.estate.machines, each=summed(lot.group.machines for lot in order.lots))
    if cost:
        ledger.add(rules.TRAINING_TOTAL, cost, cost=cost)
    if rent:
        ledger.add(rules.RENT, rent, each=summed(total(lot.payments) or 0 for lot in order.lots if lot.is_monthly))
    if cost and rent:
        ledger.add(rules.FIRST_YEAR, cost + 12 * rent, training=cost, rent=rent)


def _say_what_the_gpus_are(ledger: Ledger, order: Order) -> None:
    for id, workload in order.workloads.items():
        if not pools_used_by(workload):
            ledger.comparisons.append(f"{id.title} has no size yet, so the order leaves it out.")
    ledger.comparisons += map(str, order.losses)
    ledger.comparisons += dict.fromkeys(each.pool.caveat for each in order.payments if each.pool.caveat)
    if spares := sum(each.gpus for each in order.payments if each.is_for_spares):
        ledger.comparisons.append(f"The order includes {units.count(spares, 'spare GPU')}, to cover a lost machine.")
    if order.bill and (ordered := order.estate.gpus_fitted) == sum(order.bill.gpus.values()) and ordered > order.gpus:
        ledger.comparisons.append(f"The bill of materials has {ordered:,} GPUs, since its machines come whole.")


def _add_ways_to_pay(ledger: Ledger, order: Order, owning: Ownership | None) -> None:
    prices, rent, api, at_once = ledger.prices, order.rent, order.api_to_beat, owning.saved_at_once if owning else 0
    ways = {
        "Rent": rent and Month(at_once, rent),
        "Buy": owning and owning.spending,
        "API": api and Month(at_once, api.value),
    }
    if len(known := {name: way for name, way in ways.items() if way}) > 1:
        ledger.tables["ways_to_pay"] = partial(ways_to_pay_rows, known, 12 * prices.inputs.life_years, prices.currency)


def _say_what_lacks_a_price(ledger: Ledger, order: Order) -> None:
    inputs, rentable = ledger.prices.inputs, order.monthly + [each for each in order.one_off if each.pool.period.term]
    lacking, has_some = [each.pool.chip for each in rentable if not each.rate], any(each.rate for each in rentable)
    if lacking and has_some:
        names = " or ".join(dict.fromkeys(chip.name for chip in lacking))
        ledger.comparisons.append(f"The cost is incomplete: there is no price for {names}.")
    if lacking and (has_some or inputs.api_per_month or inputs.has_api_prices):
        ledger.ask_for_rate(lacking[0])
