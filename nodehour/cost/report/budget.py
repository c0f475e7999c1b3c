"""The findings and lines of a budget and of a limit in kW. Each part that has a share in them gets the findings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from nodehour.cost.budget import BudgetCheck, ChargeKind, Spend
from nodehour.cost.report import rules
from nodehour.cost.report.ledger import Ledger
from nodehour.result.rules import summed
from nodehour.result.summary import Fix, Sheet, worst_first
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import round_up, within
from nodehour.workload import WorkloadId

_CHARGES: Mapping[ChargeKind, str] = {
    "bill": "the bill of materials",
    "part_of_bill": "the priced part of the bill of materials",
    "purchase": "the purchase",
    "other_rows": "the bill's other priced rows",
    "reservation": "the training reservation",
    "term": "serving rent for its term",
    "year": "a year of serving rent",
}
WAYS = {"buying": "Buying", "renting": "Renting", "training": "The training reservation"}


class Cheaper(NamedTuple):
    """The cheapest reservation that still trains in time."""

    cost: float
    fix: Fix
    title: str


def with_budget(
    sheet: Sheet,
    part: WorkloadId | Literal["host"],
    check: BudgetCheck | None,
    cheaper: Callable[[], Cheaper | None] = lambda: None,
) -> Sheet:
    """Returns the part's sheet with what the budget and the limit in kW find, if there is either."""
    if check is None:
        return sheet
    ledger = Ledger(part if part == "host" else part.kind, check.order.prices)
    if spend := check.over(part):
        _report_over_budget(ledger, check, spend, cheaper)
    elif spend := check.unchecked:
        _report_unchecked(ledger, spend, part)
    elif lacking := check.unpriced_beside_gpus(part):
        text = f"The budget covers the servers, but there is no price yet for the {' or the '.join(lacking)}."
        ledger.find("budget_unchecked", "conditional", text, "Price those rows of the bill, on the Host page.")
    if check.draws_power(part):
        _report_power(ledger, check)
    found = (replace(each, is_of_the_deal=True) for each in ledger.findings)
    asked = ledger.finish("", gpus=None, headline=(), left_out="").questions
    return replace(sheet, findings=worst_first((*sheet.findings, *found)), questions=(*sheet.questions, *asked))


def add_budget_lines(ledger: Ledger, check: BudgetCheck) -> None:
    ledger.echo_price(rules.ORDER.prefix, "limit_kw")
    budget = ledger.prices.inputs.budget
    if budget and (spend := check.held[0]).amount:
        ledger.echo_price(rules.ORDER.prefix, "budget")
        ledger.add(rules.SPEND, spend.amount, each=summed(_by_kind(spend).values()))
        if within(spend.amount, budget) and not spend.unpriced:
            ledger.add(rules.BUDGET_LEFT, max(0, budget - spend.amount), budget=budget, spend=spend.amount)
            left = ledger.shown(max(0, budget - spend.amount))
            ledger.comparisons.append(f"The budget covers {_held_against(ledger, spend)}, and leaves {left}.")


def _by_kind(spend: Spend) -> dict[ChargeKind, float]:
    sums: dict[ChargeKind, float] = defaultdict(float)
    for kind, amount, _ in spend.charges:
        if amount:
            sums[kind] += amount
    return sums


def _held_against(ledger: Ledger, spend: Spend) -> str:
    sums = _by_kind(spend)
    return " and ".join(
        _CHARGES[kind] + f" ({ledger.shown(amount)})" * (len(sums) > 1) for kind, amount in sums.items()
    )


def _report_over_budget(
    ledger: Ledger, check: BudgetCheck, spend: Spend, cheaper: Callable[[], Cheaper | None]
) -> None:
    budget, currency = ledger.prices.inputs.budget or 0, ledger.prices.currency
    workloads = sum(check.has_share(id, spend) for id in check.order.workloads)
    whose = f", for {workloads:,} workloads" * (workloads > 1)
    text = (
        f"The budget of {money(budget, currency)} is held against {_held_against(ledger, spend)}{whose}: "
        f"{'at least ' * bool(spend.unpriced)}{ledger.shown(spend.amount)}, "
        f"which is {ledger.shown(spend.amount - budget)} over."
    )
    needed = round_up(check.held[0].amount)
    fixes = [
        *_on_a_cheaper_reservation(ledger, spend, cheaper),
        *_paid_another_way(ledger, check.held, budget),
        Fix(f"Raise the budget to {money(needed, currency)}.", {"pricing.budget": needed}),
    ]
    ledger.find("over_budget", "insufficient", text, "Raise the budget, ask for less, or try another chip.", *fixes)


def _on_a_cheaper_reservation(ledger: Ledger, spend: Spend, cheaper: Callable[[], Cheaper | None]) -> Iterator[Fix]:
    reserved = _by_kind(spend).get("reservation")
    if not (reserved and (best := cheaper()) and best.cost < reserved):
        return
    least = spend.amount - reserved + best.cost
    if within(least, ledger.prices.inputs.budget or 0):
        yield best.fix
    else:
        text = f"The least is {ledger.shown(least)}, with {best.title}: take those, and raise the budget to that."
        yield Fix(text, {**best.fix.changes, "pricing.budget": round_up(least)})


def _paid_another_way(ledger: Ledger, spends: Iterable[Spend], budget: float) -> Iterator[Fix]:
    for each in spends:
        if not each.unpriced and within(each.amount, budget):
            costs = f"{WAYS[each.way]} costs {ledger.shown(each.amount)}, as {_held_against(ledger, each)}"
            yield Fix(f"{costs}: hold the budget against that alone.", {"pricing.budget_for": each.way})


def _report_unchecked(ledger: Ledger, spend: Spend, part: WorkloadId | Literal["host"]) -> None:
    lacking = [pool.chip for pool in spend.unpriced if pool.workload == part]
    if "part_of_bill" in _by_kind(spend):
        text = f"The budget cannot be checked until the whole bill is priced. It is at {ledger.shown(spend.amount)}."
        ledger.find("budget_unchecked", "conditional", text, "Price its other rows, or give a purchase price per GPU.")
    elif spend.way == "training" and not spend.charges:
        whole = Fix("Hold it against the whole deal.", {"pricing.budget_for": None})
        ledger.find("budget_unchecked", "conditional", "The budget is for training, and no run is reserved.", "", whole)
    elif lacking:
        text = f"The budget cannot be checked without a price for {lacking[0].name}."
        is_bought = ledger.prices.inputs.budget_for == "buying" or (spend.way == "buying" and ledger.name == "serving")
        ledger.find("budget_unchecked", "conditional", text, "Give a purchase price." if is_bought else "Give a rate.")
        if not is_bought:
            ledger.ask_for_rate(lacking[0])


def _report_power(ledger: Ledger, check: BudgetCheck) -> None:
    limit, estate = ledger.prices.inputs.limit_kw, check.order.estate
    if short := check.over_power:
        draws = "about " * bool(estate.footprint and estate.footprint.is_estimated) + units.show(short.need, "kW")
        text = (
            f"The limit of {units.show(short.capacity, 'kW')} is held against the most that the deal's machines and "
            f"switches draw: {draws}, which is {units.show(short.gap, 'kW')} over."
        )
        needed = round_up(short.need)
        raised = Fix(f"Provide {needed:,} kW.", {"pricing.limit_kw": needed})
        ledger.find("over_power_limit", "insufficient", text, "Provide more power, or try another chip.", raised)
    elif limit and estate.groups and not estate.footprint:
        text = "The limit in kW cannot be checked, since a chip's power is not known."
        ledger.find("power_unchecked", "conditional", text, "State the power of the chip or of its server.")
