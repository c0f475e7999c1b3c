"""The whole estate as one order: its GPUs, what renting them costs, and what an API would charge for their traffic."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nodehour.cost.payments import Payment, payment_for, total
from nodehour.cost.prices import Prices
from nodehour.host.bill.whole import Bill
from nodehour.host.estate import Estate
from nodehour.host.group import MachineGroup
from nodehour.host.shortfalls import estate_shortfalls
from nodehour.result.ranged import Ranged, added, exactly
from nodehour.workload import Shortfall, SiteLoss, SizedWorkload, WorkloadId, losses_of
from nodehour.workload.sized import is_service


class Lot(NamedTuple):
    """One group of machines, with the payments for the GPUs in use on it."""

    group: MachineGroup
    payments: list[Payment]

    @property
    def gpus(self) -> int:
        return sum(each.gpus for each in self.payments)

    @property
    def is_monthly(self) -> bool:
        return self.payments[0].is_monthly


class ApiBill(NamedTuple):
    """What an API charges a month. The tokens are None where the bill is stated."""

    per_month: Ranged
    tokens_in: float | None = None
    tokens_out: float | None = None
    tokens_cached: float = 0  # of the tokens in, where those have a price of their own


@dataclass(frozen=True)
class Order:
    workloads: Mapping[WorkloadId, SizedWorkload]
    estate: Estate
    bill: Bill | None  # None where the deal has no host
    prices: Prices

    @cached_property
    def lots(self) -> list[Lot]:
        """A lot for each of the estate's groups of machines, with what is paid once first."""
        lots = []
        for group in self.estate.groups:
            payments = [payment_for(pool, self.prices) for pool in group.pools]
            if group.spare_gpus:
                payments.append(payments[0]._replace(gpus=group.spare_gpus, is_for_spares=True))
            lots.append(Lot(group, payments))
        return sorted(lots, key=lambda lot: lot.is_monthly)

    @property
    def payments(self) -> list[Payment]:
        return [each for lot in self.lots for each in lot.payments]

    @property
    def monthly(self) -> list[Payment]:
        return [each for each in self.payments if each.is_monthly]

    @property
    def one_off(self) -> list[Payment]:
        return [each for each in self.payments if not each.is_monthly]

    @property
    def gpus(self) -> int:
        return sum(lot.gpus for lot in self.lots)

    @property
    def rent(self) -> float | None:
        """The rent per month."""
        return total(self.monthly)

    @property
    def one_off_cost(self) -> float | None:
        return total(self.one_off)

    @property
    def shortfalls(self) -> list[Shortfall]:
        """All that the deal lacks, its budget apart. Its machines count only where it has a host."""
        own = (each for workload in self.workloads.values() for each in workload.shortfalls)
        return [*own, *(estate_shortfalls(self.estate) if self.bill else ())]

    @cached_property
    def losses(self) -> tuple[SiteLoss, ...]:
        """What is left of each workload after the loss of each site. A deal with one site has none."""
        return losses_of(self.estate.inputs, self.workloads)

    @property
    def services(self) -> list[SizedWorkload]:
        """The workloads that an API could replace."""
        return list(filter(is_service, self.workloads.values()))

    @cached_property
    def api_bill(self) -> ApiBill | None:
        inputs, months = self.prices.inputs, [each.monthly_tokens for each in self.services]
        if months and inputs.api_per_month:
            return ApiBill(exactly(inputs.api_per_month))
        if not (months and inputs.has_api_prices and all(months)):
            return None
        tokens_in = added(*(month.tokens_in for month in months if month))
        tokens_out = added(*(month.tokens_out for month in months if month))
        has_cache = inputs.api_per_million_cached is not None
        cached = added(*(month.tokens_in.times(month.cached_share * has_cache) for month in months if month))
        per_month = added(
            added(tokens_in, cached.times(-1)).times((inputs.api_per_million_in or 0) / 1e6),
            cached.times((inputs.api_per_million_cached or 0) / 1e6),
            tokens_out.times((inputs.api_per_million_out or 0) / 1e6),
        )
        return ApiBill(per_month, tokens_in.value, tokens_out.value, cached.value) if per_month.low else None

    @property
    def api_to_beat(self) -> Ranged | None:
        """The API's bill per month, once the GPUs are sized for a stated demand and carry it."""
        is_fair = self.api_bill and all(each.follows_demand and not each.shortfalls for each in self.services)
        return self.api_bill.per_month if self.api_bill and is_fair else None
