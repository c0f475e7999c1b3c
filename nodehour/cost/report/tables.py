"""The rows behind the order's table and chart."""

from nodehour.cost.order import Lot, Order
from nodehour.cost.payments import total
from nodehour.cost.report.ledger import Ledger
from nodehour.cost.spending import EVEN, Month, crossing, point
from nodehour.result.summary import Rows
from nodehour.text import units


def order_rows(order: Order, ledger: Ledger) -> Rows:
    return [
        {
            "workload": " + ".join("spares" if each.is_for_spares else each.pool.title for each in lot.payments)
            + lot.group.at_site,
            "chip": lot.group.chip.name,
            "gpus": lot.gpus,
            "nodes": lot.group.machines,
            "cost": _cost(lot, ledger),
        }
        for lot in order.lots
    ]


def _cost(lot: Lot, ledger: Ledger) -> str:
    if not (amount := total(lot.payments)):
        return "no price"
    days = {each.due for each in lot.payments}
    due = days.pop() if len(days) == 1 else None
    when = f" {'from' if lot.is_monthly else 'on'} {units.day(due)}" if due else ""
    return ledger.shown(amount) + " per month" * lot.is_monthly + when


def after(months: float) -> str:
    return f"after {units.count(units.significant(months, 2), 'month')}" if months else "from the start"


def ways_to_pay_rows(ways: dict[str, Month], months: float, currency: str) -> Rows:
    """Returns what has been spent by each month, where every month costs as much as the first."""
    rows = []
    for way, (at_start, evenly) in ways.items():
        rows += [point(way, 0, at_start), point(way, months, at_start + evenly * months, way)]
    rival = min((ways[way] for way in ways if way != "Buy"), key=lambda each: each.evenly)
    if "Buy" in ways and (even := crossing(ways["Buy"], rival)) and even.months <= months:
        rows.append(point(EVEN, even.months, even.spent, f"Even {after(even.months)}"))
    return [row | {"currency": currency} for row in rows]
