"""What an order's estate costs to buy and to run, and when that pays back."""

from dataclasses import dataclass
from functools import cached_property

from nodehour.cost.order import Order
from nodehour.cost.running import Running, running_of
from nodehour.cost.spending import Crossing, Month, crossing
from nodehour.host.estate import Estate
from nodehour.host.group import MachineGroup
from nodehour.result.ranged import Ranged

_PRICES_AGREE_WITHIN = 0.01


@dataclass(frozen=True)
class Buying:
    order: Order

    @property
    def bill_price(self) -> float | None:
        return self.order.bill.price if self.order.bill else None

    @cached_property
    def estate(self) -> Estate:
        """What is bought: all of it, less the machines of any job that have no price and so stay rented."""
        whole, purchase = self.order.estate, self.order.prices.purchase
        part = whole.only(lambda pool: pool.period.is_ongoing or purchase(pool.chip) is not None)
        return whole if self.bill_price or not part.groups else part

    def gpus_billed(self, group: MachineGroup) -> int:
        return self.order.bill.gpus[group.key] if self.order.bill else group.gpus_fitted

    @property
    def gpus(self) -> int:
        return sum(map(self.gpus_billed, self.estate.groups)) if self.bill_price else self.estate.gpus_fitted

    @property
    def cut_from_bill(self) -> list[MachineGroup]:
        """The machines for which the user changed the bill to order fewer GPUs than they need."""
        return [group for group in self.estate.groups if self.gpus_billed(group) < group.gpus_fitted]

    @property
    def price_by_gpu(self) -> float | None:
        """What the prices a GPU come to, if every chip has one."""
        groups, purchase = self.estate.groups, self.order.prices.purchase
        amounts = [group.gpus_fitted * price.per_gpu for group in groups if (price := purchase(group.chip))]
        return sum(amounts) if len(amounts) == len(groups) else None

    @property
    def price(self) -> float | None:
        """The purchase price. A fully priced bill is that, whatever a GPU is said to cost."""
        return self.bill_price or self.price_by_gpu

    @property
    def is_server_only(self) -> bool:
        """Whether a price per GPU leaves the network out."""
        purchases = (self.order.prices.purchase(group.chip) for group in self.estate.groups)
        return any(each and each.is_server_only for each in purchases)

    @property
    def prices_disagree(self) -> bool:
        bill, by_gpu = self.bill_price, self.price_by_gpu
        return bool(bill and by_gpu and abs(by_gpu - bill) > _PRICES_AGREE_WITHIN * bill)

    @property
    def includes_jobs(self) -> bool:
        return not all(pool.period.is_ongoing for pool in self.estate.pools)

    @cached_property
    def ownership(self) -> "Ownership | None":
        """The costs of owning, once the prices and the power are known and the bill holds every GPU."""
        price, prices = self.price, self.order.prices
        if not price or self.cut_from_bill or not (running := running_of(self.estate, prices)):
            return None
        saved = (self.order.one_off_cost or 0) if self.includes_jobs else 0
        return Ownership(price, running, saved, 12 * prices.inputs.life_years)


@dataclass(frozen=True)
class Ownership:
    price: float
    running: Running
    saved_at_once: float  # the rent of the jobs whose machines are bought
    life_months: float

    @property
    def running_per_month(self) -> float:
        return self.running.support(self.price) + self.running.power + self.running.space

    @property
    def per_month(self) -> float:
        return self.price / self.life_months + self.running_per_month

    @property
    def spending(self) -> Month:
        return Month(self.price, self.running_per_month)

    def break_evens(self, other_per_month: Ranged) -> list[Crossing | None]:
        """Returns the break-even with another way to pay: as expected, and at the low and high ends of its cost."""
        return [crossing(self.spending, Month(self.saved_at_once, each)) for each in other_per_month]
