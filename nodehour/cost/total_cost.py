"""The total cost of owning, year by year, beside renting and an API for the same work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nodehour.cost.assets import Asset, PriceBook
from nodehour.cost.buying import Buying
from nodehour.cost.order import Order
from nodehour.cost.running import Running, administrators, price_in_use, running_of
from nodehour.cost.spending import MONTHS, Month, TopUp, life_months, top_ups
from nodehour.result.ranged import Ranged, exactly
from nodehour.scenario.pricing import Pricing
from nodehour.text.rounding import round_down
from nodehour.text.units import HOURS_PER_MONTH

CAPITAL = ("machines", "network", "storage")
RUNNING = ("licences", "support", "power", "space", "staff", "training_rent")


class Year(NamedTuple):
    adoption: float
    order: Order  # sized for that share of the demand


class Bought(NamedTuple):
    asset: Asset  # as the year of the purchase needs it
    top_up: TopUp

    def age(self, month: int) -> int | None:
        """Returns its age in months, or None before it is bought and after its life."""
        age = month - self.top_up.month
        return age if 0 <= age < life_months(self.asset.life_years) else None


@dataclass(frozen=True)
class TotalCost:
    order: Order  # of the deal as stated
    years: Sequence[Year]
    staff: int | None  # the most that any one use has, since the uses may well have the same people

    @property
    def inputs(self) -> Pricing:
        return self.order.prices.inputs

    @cached_property
    def book(self) -> PriceBook:
        return PriceBook(Buying(self.order))

    @property
    def employees(self) -> int | None:
        return self.inputs.employees or self.staff

    @cached_property
    def gpus_bought(self) -> list[list[TopUp]]:
        """Each year's purchases of GPUs, with one for each chip."""
        fitted = [self.book.estate_of(year.order).groups for year in self.years]
        bought = [
            each
            for chip in dict.fromkeys(group.chip.id for groups in fitted for group in groups)
            for each in top_ups(
                [sum(group.gpus_fitted for group in groups if group.chip.id == chip) for groups in fitted],
                self.inputs.life_years,
            )
        ]
        return [[each for each in bought if each.month // MONTHS == place] for place in range(len(self.years))]

    @cached_property
    def short_years(self) -> list[int]:
        """The years, counted from 1, whose demand does not fit hardware that was stated, or a bill that was cut."""
        return [
            number
            for number, (_, order) in enumerate(self.years, 1)
            if any(each.resource not in ("window", "start") for each in order.shortfalls) or Buying(order).cut_from_bill
        ]

    @property
    def runs_per_year(self) -> int:
        """The training runs in a year: as stated, or as many terms as a year holds if that is fewer."""
        longest = max((each.term_hours or 0 for each in self.order.one_off), default=0)
        most = max(1, round_down(MONTHS * HOURS_PER_MONTH / longest)) if longest else 0
        return min(self.inputs.training_runs_per_year, most)

    @cached_property
    def training_starts(self) -> list[int]:
        """The months in which a run starts. A term of more than a year is followed by the next only once it ends."""
        months, runs = MONTHS * len(self.years), self.runs_per_year
        if not runs:
            return [0] * bool(self.order.one_off)
        term_months = max(each.term_hours or 0 for each in self.order.one_off) / HOURS_PER_MONTH
        apart = max(MONTHS / runs, term_months)
        return [start for run in range(runs * len(self.years)) if (start := round_down(run * apart)) < months]

    def runs_in(self, year: int) -> int:
        return sum(start // MONTHS == year for start in self.training_starts)

    @property
    def training_rent(self) -> float | None:
        """The rent for one run, which is 0 where there is none, and where no line counts it for want of a price."""
        is_compared = self.order.one_off and self.book.buys_jobs
        return self.order.one_off_cost or (None if is_compared else 0)

    @cached_property
    def owning(self) -> "Owning | None":
        """The costs of owning, once every year's machines have a price and a known power."""
        assets = [self.book.assets_of(year.order) for year in self.years]
        running = [running_of(self.book.estate_of(year.order), self.order.prices) for year in self.years]
        if not all((*assets, *running)):
            return None
        return Owning(self, list(filter(None, assets)), list(filter(None, running)))

    @cached_property
    def rents(self) -> list[Ranged] | None:
        """Each year's rent per month, once all that is rented has a price."""
        return self._known(
            [order.rent and exactly(order.rent) if order.monthly else exactly(0) for _, order in self.years]
        )

    @cached_property
    def api_bills(self) -> list[Ranged] | None:
        """Each year's API bill per month. An API cannot train, so training is rented beside it."""
        return self._known([order.api_to_beat for _, order in self.years])

    def _known(self, by_year: Sequence[Ranged | float | None]) -> list[Ranged] | None:
        known = [each for each in by_year if isinstance(each, Ranged)]
        return known if len(known) == len(by_year) and self.training_rent is not None else None

    def with_training(self, per_month: Sequence[float]) -> list[Month]:
        """Returns the payments of one who pays so much a month in each year, and rents the training runs."""
        return [
            Month(self.training_starts.count(month) * (self.training_rent or 0), per_month[month // MONTHS])
            for month in range(MONTHS * len(self.years))
        ]

    def discount(self, year: int) -> float:
        """Returns what a payment is divided by. A year's payments count as made on its first day."""
        return (1 + self.inputs.discount_rate) ** year

    def discounted(self, spending: Sequence[Month]) -> list[Month]:
        return [Month(*(part / self.discount(at // MONTHS) for part in month)) for at, month in enumerate(spending)]


@dataclass(frozen=True)
class Owning:
    """A year is counted from 0 here."""

    total_cost: TotalCost
    assets: Sequence[Sequence[Asset]]  # that each year needs
    running: Sequence[Running]

    @cached_property
    def bought(self) -> list[Bought]:
        by_name = [{(each.kind, each.name): each for each in year} for year in self.assets]
        known = {name: asset for year in by_name for name, asset in year.items()}
        return [
            Bought(by_name[each.month // MONTHS][name], each)
            for name, asset in known.items()
            # In whole units, so that the years' purchases add up to the deal's own price.
            for each in top_ups([round(year[name].price) if name in year else 0 for year in by_name], asset.life_years)
        ]

    def bought_in(self, year: int, kind: str) -> list[Bought]:
        return [each for each in self.bought if each.top_up.month // MONTHS == year and each.asset.kind == kind]

    @property
    def _hardware(self) -> list[Bought]:
        return [each for each in self.bought if each.asset.kind in CAPITAL]

    def under_support(self, month: int) -> float:
        """Returns the price of the hardware that is held, less what its price still holds the support of."""
        ages = ((each, each.age(month)) for each in self._hardware)
        return sum(
            each.top_up.amount for each, age in ages if age is not None and age >= MONTHS * each.asset.support_years
        )

    def mean_under_support(self, year: int) -> float:
        return sum(self.under_support(MONTHS * year + month) for month in range(MONTHS)) / MONTHS

    def administrators(self, year: int) -> float:
        whole = self.total_cost
        return administrators(whole.order.prices, whole.book.estate_of(whole.years[year].order)).value or 0

    @property
    def administrator_per_year(self) -> float:
        return price_in_use(self.total_cost.order.prices, "administrator_per_year").value or 0

    @property
    def training_rent(self) -> float:
        """The rent of a run whose machines are not bought."""
        return 0 if self.total_cost.book.buys_jobs else self.total_cost.training_rent or 0

    @cached_property
    def months(self) -> list[dict[str, Month]]:
        """What each part costs in each month."""
        staff = [self.administrators(year) * self.administrator_per_year / MONTHS for year in range(len(self.assets))]
        months = []
        for month in range(MONTHS * len(self.assets)):
            running, now = self.running[month // MONTHS], [each for each in self.bought if each.top_up.month == month]
            parts = {
                kind: Month(sum(each.top_up.amount for each in now if each.asset.kind == kind), 0)
                for kind in (*CAPITAL, "licences")
            }
            parts["support"] = Month(0, running.support(self.under_support(month)))
            parts["power"], parts["space"] = Month(0, running.power), Month(0, running.space)
            parts["staff"] = Month(0, staff[month // MONTHS])
            parts["training_rent"] = Month(self.total_cost.training_starts.count(month) * self.training_rent, 0)
            months.append(parts)
        return months

    @property
    def spending(self) -> list[Month]:
        return [Month(*map(sum, zip(*parts.values(), strict=True))) for parts in self.months]

    def part(self, name: str, year: int) -> int:
        """Returns a part's cost in the year, in whole units, so that every total is the sum of what is shown."""
        return round(sum(sum(parts[name]) for parts in self.months[MONTHS * year : MONTHS * (year + 1)]))

    @cached_property
    def in_all(self) -> int:
        return sum(self.part(name, year) for name in (*CAPITAL, *RUNNING) for year in range(len(self.assets)))

    @property
    def life_left(self) -> list[tuple[float, float]]:
        """The price of each purchase of hardware that outlasts the last year, and the share of its life left."""
        ages = ((each, each.age(len(self.months))) for each in self._hardware)
        return [(each.top_up.amount, 1 - age / life_months(each.asset.life_years)) for each, age in ages if age]
