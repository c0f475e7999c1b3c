"""The rows behind the deal's table and chart."""

from nodehour.cost.order import Order
from nodehour.cost.report.ledger import Ledger
from nodehour.result.summary import Rows
from nodehour.text import units


def order_rows(order: Order, ledger: Ledger) -> Rows:
    rows = [
        {
            "workload": " + ".join(lot.names),
            "chip": lot.chip.name,
            "gpus": lot.gpus,
            "nodes": lot.nodes,
            "cost": f"{ledger.shown(lot.rent)} a month" if lot.rent else "no price",
        }
        for lot in order.lots
    ]
    if run := order.run:
        cost = ledger.shown(order.training_cost) if order.training_cost else "no price"
        rows.insert(
            0,
            {
                "workload": "Training",
                "chip": run.chip.name,
                "gpus": run.gpus,
                "nodes": order.training_nodes,
                "cost": cost,
            },
        )
    return rows


def ways_to_pay_rows(ways: dict[str, tuple[float, float]], months: float, currency: str) -> Rows:
    """What has been spent by each month. `ways` gives the sum paid at once and the sum a month."""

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
