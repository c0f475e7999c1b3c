"""The rows behind the order's table and chart."""

from nodehour.cost.order import Lot, Order
from nodehour.cost.payments import total
from nodehour.cost.report.ledger import Ledger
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


def ways_to_pay_rows(ways: dict[str, tuple[float, float]], months: float, currency: str) -> Rows:
    """Returns what has been spent by each month. `ways` gives the sum paid at once and the sum a month."""

    def point(way: str, month: float, text: str = "", is_even: bool = False) -> dict[str, object]:
        spent = ways[way][0] + ways[way][1] * month
        return {"way": way, "x": month, "y": float(spent), "text": text, "is_even": is_even, "currency": currency}

    rows = [row for way in ways for row in (point(way, 0.0), point(way, months, way))]
    purchase, running = ways.get("Buy", (0, 0))
    rival = min((way for way in ways if way != "Buy"), key=lambda way: ways[way][1])
    further, saved = purchase - ways[rival][0], ways[rival][1] - running
    if further > 0 and saved > 0 and (even := further / saved) <= months:
        rows.append(point(rival, even, f"Even at {units.count(units.significant(even, 2), 'month')}", is_even=True))
    return rows
