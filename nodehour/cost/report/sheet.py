"""The deal as a whole: one order, and what it costs."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from nodehour.catalog.terms import spoken
from nodehour.cost.order import Order, order_for
from nodehour.cost.prices import Prices
from nodehour.cost.report import rules
from nodehour.cost.report.api import compare_with_api
from nodehour.cost.report.buying import Buying, compare_with_buying
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.report.tables import order_rows, ways_to_pay_rows
from nodehour.host.bom import gpus_billed
from nodehour.host.site import Site
from nodehour.result.bill import Bom
from nodehour.result.ranged import Ranged
from nodehour.result.rules import summed
from nodehour.result.summary import Sheet
from nodehour.serving.deployment import Deployment
from nodehour.text import units
from nodehour.training.report.headline import speed_in_words
from nodehour.training.run import TrainingRun

COST_CHAPTERS = (rules.TRAINING, rules.SERVING, rules.ORDER, rules.OWNING)
_FAULTS = {"training.misses_window": "late", "training.over_budget": "over the budget"}
_HEADLINE = (rules.GPUS, rules.TRAINING_TOTAL, rules.RENT, rules.API, rules.OWNED, rules.FIRST_YEAR, rules.NODES)


def deal_sheet(
    site: Site,
    run: TrainingRun | None,
    deployments: Mapping[str, Deployment],
    sheets: Mapping[str, Sheet],
    prices: Prices,
) -> Sheet:
    """It has no state of its own: whatever falls short is a finding of one of `sheets`."""
    ledger = Ledger("deal", prices)
    is_open = "training" in sheets and sheets["training"].gpus is None
    bom = sheets["host"].bom if "host" in sheets else Bom()
    order = order_for(site, None if is_open else run, deployments, prices)
    if not order.gpus:
        return ledger.finish(sheets["training"].answer, gpus=None, headline=(), left_out=rules.LEFT_OUT)
    if is_open:
        ledger.comparisons.append("The training run has no size yet, so the order leaves it out.")
    elif run and (forecast := run.sized_on):
        share = units.percent(run.utilisation)
        ledger.comparisons.append(f"Training is sized on {speed_in_words(forecast)}, a utilisation of {share}.")
    _add_totals(ledger, order)
    # A run with no size may still have machines on the bill, which then holds more than the order does.
    bill_trains = any(pool.demand.workload == "training" for pool in site.pools)
    ordered = sum(pool.gpus_fitted for pool in site.pools)
    is_as_sized = bom.rows and ordered == sum(gpus_billed(pool, bom) for pool in site.pools)
    if is_as_sized and ordered > sum(order.gpus) and not (is_open and bill_trains):
        ledger.comparisons.append(f"The bill of materials has {ordered:,} GPUs, since its machines come whole.")
    if any(not (each.plan or each.desk.is_sized) for each in deployments.values()):
        ledger.comparisons.append(
            "Until users or a benchmark are given, the serving GPUs are a starting shape, not a sizing."
        )
    if deployments:
        api = compare_with_api(ledger, order, deployments, sheets)
        buying = compare_with_buying(ledger, order, api, bom)
        _add_ways_to_pay(ledger, order.rent, buying, api)
    _say_what_lacks_a_price(ledger, order)
    ledger.tables["order"] = partial(order_rows, order, ledger)
    falls_short = {each.code for sheet in sheets.values() for each in sheet.findings if each.state == "insufficient"}
    headline = tuple(rule.key for rule in _HEADLINE if rule.key in ledger.lines)[:4]
    return ledger.finish(
        _answer(ledger, order, falls_short), gpus=sum(order.gpus), headline=headline, left_out=rules.LEFT_OUT
    )


def _add_totals(ledger: Ledger, order: Order) -> None:
    cost, rent = order.training_cost, order.rent
    ledger.add(rules.GPUS, sum(order.gpus), each=summed(order.gpus))
    ledger.add(rules.NODES, sum(order.nodes), each=summed(order.nodes))
    if cost:
        ledger.add(rules.TRAINING_TOTAL, cost, cost=cost)
    if rent:
        ledger.add(rules.RENT, rent, each=summed(order.rents))
    if cost and rent:
        ledger.add(rules.FIRST_YEAR, cost + 12 * rent, training=cost, rent=rent)


def _add_ways_to_pay(ledger: Ledger, rent: float | None, buying: Buying | None, api: Ranged | None) -> None:
    prices, training = ledger.prices, buying.training_saved if buying else 0
    ways = {
        "Rent": rent and (training, rent),
        "Buy": buying and (buying.purchase, buying.running_per_month),
        "API": api and (training, api.value),
    }
    if len(known := {name: way for name, way in ways.items() if way}) > 1:
        ledger.tables["ways_to_pay"] = partial(ways_to_pay_rows, known, 12 * prices.inputs.life_years, prices.currency)


def _say_what_lacks_a_price(ledger: Ledger, order: Order) -> None:
    inputs = ledger.prices.inputs
    lacking = [lot.chip for lot in order.lots if not lot.rent]
    lacking += [order.held.run.chip] if order.held and not order.training_cost else []
    has_some = order.training_cost or any(lot.rent for lot in order.lots)
    if lacking and has_some:
        names = " or ".join(dict.fromkeys(chip.name for chip in lacking))
        ledger.comparisons.append(f"The cost is incomplete: there is no price for {names}.")
    if lacking and (has_some or inputs.api_per_month or inputs.has_api_prices):
        ledger.ask_for_rate(lacking[0])


def _answer(ledger: Ledger, order: Order, falls_short: set[str]) -> str:
    parts = []
    if order.run:
        term = f" for a {spoken(order.held.term)} term" if order.held else ""
        cost = f" at {ledger.shown(order.training_cost)}" if order.training_cost else ""
        parts.append(f"training takes {units.count(order.run.gpus, f'{order.run.chip.name} GPU')}{term}{cost}")
    if order.lots:
        by_chip = Counter[str]()
        for lot in order.lots:
            by_chip[lot.chip.name] += lot.gpus
        gpus = " and ".join(units.count(count, f"{name} GPU") for name, count in by_chip.items())
        rent = f" at {ledger.shown(order.rent)} a month" if order.rent else ""
        parts.append(f"serving takes {gpus}{rent}{_against_api(ledger)}")
    said = ", and ".join(parts)
    is_plain = falls_short <= _FAULTS.keys()
    fault = f"is {' and '.join(_FAULTS[code] for code in sorted(falls_short))}" if is_plain else "will not do as stated"
    return said[0].upper() + said[1:] + (f", but that {fault}." if falls_short else ".")


def _against_api(ledger: Ledger) -> str:
    share = ledger.lines.get(rules.RENT_OVER_API.key)
    if share is None:
        return ""
    low, high = share.low or float(share.value), share.high or float(share.value)
    return f", {'less than' if high < 1 else 'more than' if low > 1 else 'about the same as'} the API"
