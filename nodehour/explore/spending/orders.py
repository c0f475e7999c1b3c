"""The deal on so many of a server, and the most of them that its budget and its limit in kW allow."""

from collections.abc import Callable, Container
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from nodehour.cost.budget import BudgetCheck
from nodehour.cost.order import Lot, Order
from nodehour.cost.prices import prices_for
from nodehour.explore.spending.prices import Build, Quote, purchase_source
from nodehour.result.bill import BomRow
from nodehour.scenario import Scenario
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.host import Machines
from nodehour.scenario.messages import validated
from nodehour.scenario.pricing import Pricing
from nodehour.scenario.workload import MAX_GPUS
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.sized import Sized, work_out
from nodehour.text.rounding import round_down, within
from nodehour.workload import WorkloadId
from nodehour.workload.machines import NO_ENTRY


class PricedOrder(NamedTuple):
    """What the deal's own order comes to after `changes`."""

    quantity: int
    changes: dict[str, Any]  # by the scenario's dotted fields
    price: float
    kw: float | None
    priced_by: str
    lacking: tuple[str, ...]  # what has no price, and so is not in it
    falls_short: bool  # of anything but these limits

    def shares_of(self, limits: Pricing) -> dict[str, float]:
        """Returns the share that it takes of each limit."""
        power = self.kw / limits.limit_kw if self.kw and limits.limit_kw else 0
        return {"budget": self.price / limits.budget if limits.budget else 0, "power": power}


def priced_order(
    sized: Sized,
    scenario: Scenario,
    changes: dict[str, Any],
    ids: Container[WorkloadId],
    build: Build,
    quote: Quote,
    known: SizingCache,
) -> PricedOrder | None:
    """Returns the order once `changes` put those workloads on the server, or None if the quote does not price it."""
    changes = changes | {"pricing.budget_for": "buying"}
    stated = with_changes(scenario.as_stated(), changes)
    order = work_out(stated, sized.base_catalog, known).order
    lots = [lot for lot in order.lots if any(pool.workload in ids for pool in lot.group.pools)]
    quantity = sum(lot.group.systems for lot in lots if lot.group.server.id == build.server.id)
    if not (quantity and order.bill):
        return None
    rows = [row for row in order.bill.bom.rows if row.quantity]
    in_machines = [row for row in rows if _is_in_a_machine(row)]
    own = [row for row in in_machines if row.id.startswith(tuple(f"{lot.group.key}/" for lot in lots))]
    around, lacking = [row for row in rows if row not in in_machines], []
    if order.bill.price:
        quote = Quote("bill", "your prices for the bill")
    elif quote.origin != "per_gpu":
        if quote.per_server is None and any(row.lacks_price for row in own):
            return None
        per_gpu = (quote.per_server * quantity if quote.per_server else _total(own)) / _gpus(lots)
        bare = _at_prices(order, stated, _purchases(sized, build, quote, per_gpu))
        # An order adds the network, storage and licences to a price per GPU. Racks and spares must go into it.
        added = [each.row for each in BudgetCheck(bare).rows_beside_gpus]
        per_gpu += _total([row for row in around if row not in added]) / _gpus(order.lots)
        changes["pricing.purchases"] = _purchases(sized, build, quote, per_gpu)
        order = _at_prices(order, stated, changes["pricing.purchases"])
        lacking = [_what_it_is(row) for row in around if row.lacks_price]
    check = BudgetCheck(order)
    lacking += [_what_it_is(each.row) for each in check.rows_beside_gpus if each.row.lacks_price]
    lacking += [pool.title for pool in check.buying.unpriced if pool.workload not in ids]
    names = tuple(dict.fromkeys(lacking))
    return PricedOrder(quantity, changes, check.buying.amount, check.kw, quote.words, names, bool(order.shortfalls))


def most_within(
    limits: Pricing, build: Build, order_for: Callable[[int], PricedOrder | None]
) -> tuple[PricedOrder | None, PricedOrder | None]:
    """Returns the largest order within the limits, if there is one, and the order for one server more."""
    order_for, most = cache(order_for), MAX_GPUS // build.gpus

    def share(quantity: int) -> float:
        order = order_for(quantity)
        return max(order.shares_of(limits).values()) if order else float("inf")

    # Cost and power are nearly straight lines, so a secant finds the step in a few sizings.
    before, fits, too_many = 0, 0, most + 1
    while too_many - fits > 1:
        other = too_many if too_many <= most else before
        rise = (share(other) if other else 0) - share(fits) if fits else 0
        room = round_down((1 - share(fits)) * (other - fits) / rise) if rise else fits
        tried = min(max(fits + room, fits + 1), too_many - 1)
        if within(share(tried), 1):
            before, fits = fits, tried
        else:
            too_many = tried
    return order_for(fits) if fits else None, order_for(too_many) if too_many <= most else None


def on_machines(sized: Sized, id: WorkloadId, build: Build, quantity: int) -> dict[str, Any]:
    """Returns the changes that fix a workload's machines at so many of the server."""
    machines = quantity * build.server.machines_per_system
    values = {"server": build.server.id, "machines": machines, "gpus_per_machine": build.gpus_per_machine}
    if (path := sized.stated[id].path) != NO_ENTRY:
        return {f"{path}.{name}": values.get(name) for name in Machines.model_fields}
    entries = sized.scenario.as_stated().get("host", {}).get("workloads", [])
    return {path: [*entries, {"name": id.name, **values}]}


def _purchases(sized: Sized, build: Build, quote: Quote, per_gpu: float) -> list[dict[str, Any]]:
    """Returns the deal's purchase prices, with this one for the chip."""
    currency, chip = sized.prices.currency, sized.catalog.chip
    kept = [
        each.model_dump(exclude_unset=True)
        for each in sized.prices.inputs.purchases
        if chip(each.chip, "chip").id != build.chip.id or each.currency not in (None, currency)
    ]
    source = purchase_source(build, quote)
    new = {"chip": build.chip.id, "per_gpu": round(per_gpu, 6), "currency": currency}
    return [*kept, new | {"source": source, "is_server_only": True, "support_years": quote.support_years}]


def _at_prices(order: Order, stated: dict[str, Any], purchases: list[dict[str, Any]]) -> Order:
    pricing = validated(Pricing, stated["pricing"] | {"purchases": purchases})
    return replace(order, prices=prices_for(pricing, order.prices.currency, order.prices.catalog))


def _is_in_a_machine(row: BomRow) -> bool:
    return row.group.endswith(" machines")


def _what_it_is(row: BomRow) -> str:
    if row.group.endswith(" network"):
        return "the network"
    words = {"rack": "racks", "management_node": "management nodes", "storage": "shared storage", "own": "added rows"}
    return words.get(row.kind, f"{row.kind}s")


def _total(rows: list[BomRow]) -> float:
    return sum(row.total or 0 for row in rows)


def _gpus(lots: list[Lot]) -> int:
    return sum(lot.group.gpus_fitted for lot in lots)
