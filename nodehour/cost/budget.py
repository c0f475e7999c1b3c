"""What an order spends, set against its budget and its limit in kW."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from nodehour.cost.assets import PriceBook, PricedRow
from nodehour.cost.buying import Buying
from nodehour.cost.order import Order
from nodehour.cost.payments import Payment
from nodehour.host.group import MachineGroup
from nodehour.scenario.pricing import BudgetFor
from nodehour.workload import GpuPool, Shortfall, WorkloadId, short_of
from nodehour.workload.sized import pools_used_by

_MONTHS_WITHOUT_A_TERM = 12
ChargeKind = Literal["bill", "part_of_bill", "purchase", "other_rows", "reservation", "term", "year"]


class Charge(NamedTuple):
    """One sum that the budget must cover, with the pools that it pays for. It is None without a price."""

    kind: ChargeKind
    amount: float | None
    pools: tuple[GpuPool, ...]


class Spend(NamedTuple):
    """One way to pay for the deal."""

    way: BudgetFor
    charges: list[Charge]

    @property
    def amount(self) -> float:
        """The sum of what has a price, which is the least that the deal costs this way."""
        return sum(each.amount or 0 for each in self.charges)

    @property
    def unpriced(self) -> list[GpuPool]:
        lacking = (each for each in self.charges if each.amount is None or each.kind == "part_of_bill")
        return [pool for each in lacking for pool in each.pools]

    @property
    def is_whole(self) -> bool:
        return bool(self.charges) and not self.unpriced

    @property
    def is_reservation(self) -> bool:
        return all(each.kind == "reservation" for each in self.charges)

    @property
    def pools_paid_for(self) -> list[GpuPool]:
        return [pool for each in self.charges if each.amount for pool in each.pools]


@dataclass(frozen=True)
class BudgetCheck:
    order: Order

    @cached_property
    def buying(self) -> Spend:
        """The purchase, with the rent of any job whose machines are not bought."""
        buying, bill = Buying(self.order), self.order.bill
        bought = tuple(buying.estate.pools)
        if buying.bill_price:
            return Spend("buying", [Charge("bill", buying.bill_price, bought)])
        purchases = [self._purchase(group) for group in buying.estate.groups]
        if beside := sum(each.row.total or 0 for each in self.rows_beside_gpus):
            purchases.append(Charge("other_rows", beside, bought))
        workloads = {pool.workload for pool in bought}
        rented = [_rent(each) for each in self.order.one_off if each.pool.workload not in workloads]
        if bill and bill.bom.total and bill.bom.total > Spend("buying", purchases).amount:
            return Spend("buying", [Charge("part_of_bill", bill.bom.total, tuple(self.order.estate.pools))])
        return Spend("buying", [*purchases, *rented])

    @cached_property
    def rows_beside_gpus(self) -> list[PricedRow]:
        """The bill's rows that a price per GPU does not hold: licences, storage, and the network unless it is in it."""
        book = PriceBook(Buying(self.order))
        return book.rows_of(self.order) if self.order.bill and book.source == "per_gpu" else []

    def _purchase(self, group: MachineGroup) -> Charge:
        price = self.order.prices.purchase(group.chip)
        return Charge("purchase", price.per_gpu * group.gpus_fitted if price else None, group.pools)

    @cached_property
    def ways(self) -> dict[BudgetFor, Spend]:
        renting, training = list(map(_rent, self.order.payments)), list(map(_rent, self.order.one_off))
        return {"buying": self.buying, "renting": Spend("renting", renting), "training": Spend("training", training)}

    @cached_property
    def held(self) -> list[Spend]:
        """What the budget must cover, dearest first. Unless it is for one way to pay, that is each that is priced."""
        inputs, renting = self.order.prices.inputs, self.ways["renting"]
        if not inputs.budget:
            return []
        if inputs.budget_for:
            return [self.ways[inputs.budget_for]]
        is_bought = any(each.amount and each.kind != "reservation" for each in self.buying.charges)
        if not is_bought:
            return [renting]
        # The rent of a job that stays rented is already a part of buying.
        is_rented = any(each.amount and each not in self.buying.charges for each in renting.charges)
        return sorted([self.buying, *[renting] * is_rented], key=lambda spend: -spend.amount)

    def shortfall_of(self, spend: Spend) -> Shortfall | None:
        return next(short_of("budget", spend.amount, self.order.prices.inputs.budget), None)

    def has_share(self, part: WorkloadId | Literal["host"], spend: Spend) -> bool:
        """Returns whether the spend pays for GPUs that this part runs on."""
        if part == "host":
            return spend.way == "buying"
        owners = {pool.workload for pool in pools_used_by(self.order.workloads[part])}
        return any(pool.workload in owners for pool in spend.pools_paid_for)

    def over(self, part: WorkloadId | Literal["host"]) -> Spend | None:
        """Returns the dearest way to pay that is over the budget, among those in which this part has a share."""
        return next((each for each in self.held if self.shortfall_of(each) and self.has_share(part, each)), None)

    @property
    def is_reservation_over(self) -> bool:
        """Whether the training reservation is held against the budget, and is over it by itself."""
        is_held = any(charge.kind == "reservation" for spend in self.held for charge in spend.charges)
        return is_held and bool(self.shortfall_of(self.ways["training"]))

    @property
    def unchecked(self) -> Spend | None:
        """The spend that lacks prices, where none is known whole and none is already over the budget."""
        is_open = self.held and all(not each.is_whole and not self.shortfall_of(each) for each in self.held)
        return self.held[0] if is_open else None

    def unpriced_beside_gpus(self, part: WorkloadId | Literal["host"]) -> list[str]:
        """Returns which of the network, storage and licences a purchase for this part needs and has no price for."""
        if not any(each.way == "buying" and self.has_share(part, each) for each in self.held):
            return []
        if not self.order.bill:
            buying = Buying(self.order)
            return ["network"] * (buying.is_server_only and any(each.network.parts for each in buying.estate.groups))
        return list(dict.fromkeys(each.kind for each in self.rows_beside_gpus if each.row.lacks_price))

    @property
    def kw(self) -> float | None:
        footprint = self.order.estate.footprint
        return footprint.kw if footprint else None

    @property
    def over_power(self) -> Shortfall | None:
        limit = self.order.prices.inputs.limit_kw
        return next(short_of("site_power", self.kw, limit), None) if limit else None

    @property
    def shortfalls(self) -> list[Shortfall]:
        return [each for each in (*map(self.shortfall_of, self.held), self.over_power) if each]

    def draws_power(self, part: WorkloadId | Literal["host"]) -> bool:
        return part == "host" or bool(pools_used_by(self.order.workloads[part]))

    def falls_short(self, part: WorkloadId | Literal["host"]) -> bool:
        return bool(self.over(part) or (self.over_power and self.draws_power(part)))


def _rent(payment: Payment) -> Charge:
    if not payment.is_monthly:
        return Charge("reservation", payment.amount, (payment.pool,))
    if payment.term_hours:
        return Charge("term", payment.for_term, (payment.pool,))
    return Charge("year", payment.amount and _MONTHS_WITHOUT_A_TERM * payment.amount, (payment.pool,))
