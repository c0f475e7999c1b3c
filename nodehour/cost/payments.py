"""What renting each pool of GPUs costs."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from nodehour.cost.prices import Prices
from nodehour.scenario.pricing import Rate
from nodehour.text.units import HOURS_PER_MONTH
from nodehour.workload import GpuPool, SizedWorkload


class Payment(NamedTuple):
    """The rent for some GPUs: every month for an ongoing pool, and otherwise once, for the whole term."""

    pool: GpuPool
    gpus: int
    rate: Rate | None
    is_for_spares: bool = False  # that the site adds to the pool's machines

    @property
    def is_monthly(self) -> bool:
        return self.pool.period.is_ongoing

    @property
    def due(self) -> date | None:
        """The day on which it is paid, or first paid."""
        return self.pool.period.start

    @property
    def term_hours(self) -> float | None:
        return self.pool.period.term.hours if self.pool.period.term else None

    @property
    def for_term(self) -> float | None:
        term = self.pool.period.term
        return rent_for(self.gpus, term.hours, self.rate) if term else None

    @property
    def amount(self) -> float | None:
        return rent_for(self.gpus, HOURS_PER_MONTH, self.rate) if self.is_monthly else self.for_term


def rent_for(gpus: int, hours: float, rate: Rate | None) -> float | None:
    return gpus * hours * rate.per_gpu_hour if rate else None


def payment_for(pool: GpuPool, prices: Prices) -> Payment:
    """Returns the pool's rent. A job that no term covers earns no rate."""
    is_ongoing, term, _ = pool.period
    rate = prices.rate(pool.chip, term.hours if term else None) if term or is_ongoing else None
    return Payment(pool, pool.gpus_paid_for, rate)


def payments_for(workload: SizedWorkload, prices: Prices) -> list[Payment]:
    return [payment_for(pool, prices) for pool in workload.pools]


def total(payments: Iterable[Payment]) -> float | None:
    """Returns their sum, or None unless each has a price, since a part would pass for the whole."""
    amounts = [each.amount for each in payments]
    return sum(filter(None, amounts)) if amounts and all(amounts) else None
