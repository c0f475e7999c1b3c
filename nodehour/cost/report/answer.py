"""The one sentence that heads the Deal page."""

from collections import Counter

from nodehour.catalog.chosen import NO_MODEL
from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.catalog.terms import term_in_words
from nodehour.cost.budget import BudgetCheck
from nodehour.cost.buying import Buying
from nodehour.cost.order import Order
from nodehour.cost.payments import Payment, total
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.total_cost import Owning
from nodehour.scenario.training import Training
from nodehour.serving.deployment import Deployment
from nodehour.serving.report.answer import demand_served
from nodehour.text import units
from nodehour.text.money import short_money

_FAULTS = {"window": "late", "budget": "over the budget", "site_power": "over the power limit"}


def order_answer(ledger: Ledger, order: Order, owning: Owning | None) -> str:
    """Returns the sentence. The cost of the years, or the purchase that a budget is for, replaces the rents."""
    price = Buying(order).price if order.prices.inputs.budget_for == "buying" else None
    by_kind: dict[str, list[Payment]] = {}
    for each in order.payments:
        by_kind.setdefault(each.pool.workload.kind, []).append(each)
    said = ", and ".join(
        f"{kind}{_asked(order, kind, each)} takes {_taken(each)}{'' if owning or price else _rent(each, ledger)}"
        for kind, each in by_kind.items()
    )
    if (sites := len(order.estate.in_use)) > 1:
        said += f" at {sites} sites" if owning or price else f", over {sites} sites"
    if owning:
        cost, years = short_money(owning.in_all, order.prices.currency), units.count(len(owning.assets), "year")
        said += f"{'. Owning costs' if len(by_kind) > 1 else ', and owning costs'} {cost} over {years}"
        said += " before discounting" * bool(order.prices.inputs.discount_rate)
    elif price:
        said += f"{'. Buying costs' if len(by_kind) > 1 else ', and buying costs'} {ledger.shown(price)}"
    elif (api := order.api_to_beat) and (rent := order.rent):
        said += (
            f", {'less than' if rent < api.low else 'more than' if rent > api.high else 'about the same as'} the API"
        )
    lacks = {each.resource for each in (*order.shortfalls, *BudgetCheck(order).shortfalls)}
    faults = " and ".join(words for resource, words in _FAULTS.items() if resource in lacks)
    fault = f"is {faults}" if lacks <= _FAULTS.keys() else "will not do as stated"
    return said[0].upper() + said[1:] + (f", but that {fault}." if lacks else ".")


def _asked(order: Order, kind: str, payments: list[Payment]) -> str:
    """Returns the model and the buyer's own figure, such as " Llama 3.3 70B to 2,000 staff"."""
    own = {id: each for id, each in order.workloads.items() if id.kind == kind}
    uses = [each.service for each in own.values() if isinstance(each, Deployment)]
    names = {each.pool.model_name for each in payments} - {NO_MODEL.name}
    model = name_in_a_sentence(*names) if len(names) == 1 else ""
    if len(uses) > 1:
        titles = {each.model.title for each in uses}
        model = f"{len(uses):,} uses of {titles.pop() if len(titles) == 1 else f'{len(titles)} models'}"
        # The uses may well have the same people, so a workforce is named only if all but batch work state it.
        staff = {each.inputs.staff for each in uses if not each.inputs.documents_per_night}
        figure = f"to {staff.pop():,} staff" if len(staff) == 1 and None not in staff else ""
    elif uses:
        figure = demand_served(uses[0])
    else:
        stated = order.estate.sites[0].stated[payments[0].pool.workload].workload
        figure = stated.inputs.amount_in_words if isinstance(stated.inputs, Training) else ""
        figure = f"in {len(stated.stages)} stages" if stated.stages[1:] else figure
    return "".join(f" {each}" for each in (model, figure) if each)


def _taken(payments: list[Payment]) -> str:
    by_chip = Counter[str]()
    for each in payments:
        by_chip[each.pool.chip.name] += each.gpus
    return " and ".join(units.count(count, f"{name} GPU") for name, count in by_chip.items())


def _rent(payments: list[Payment], ledger: Ledger) -> str:
    amount, period = total(payments), payments[0].pool.period
    term = f" for {term_in_words(period.term)}" if period.term and not period.is_ongoing else ""
    return term + (f" at {ledger.shown(amount)}{' per month' * period.is_ongoing}" if amount else "")
