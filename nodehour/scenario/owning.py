"""The inputs of the total cost of ownership (TCO), which is worked out once its years or its adoption are stated."""

from typing import Annotated, Literal

from pydantic import Field

from nodehour.scenario.fields import Count, Inputs, Money, Quantity, Share, field
from nodehour.scenario.quote import MAX_PRICE

MAX_YEARS = 10


class OwningInputs(Inputs):
    years: Count | None = field(
        None, "Years", "The years over which owning, renting and an API are added up.", limits=(1, MAX_YEARS)
    )
    adoption: tuple[Annotated[Share, Field(ge=0.001, le=10)], ...] = field(
        (),
        "Adoption by year",
        "A share of the stated demand for each year, from 0.1% to 1,000%, such as 25%, 60%, 100%. The last carries on.",
        most=MAX_YEARS,
    )
    discount_rate: Share = field(
        0, "Discount rate", "Each year's payments count this much less than those of the year before.", limits=(0, 1)
    )
    employees: Count | None = field(
        None,
        "Employees",
        "The workforce that shares the cost. If not stated, the most staff that any one use has.",
        limits=(1, 10_000_000),
    )
    training_runs_per_year: Count = field(
        1, "Training runs per year", "How often the training is done. With 0, it is done once in all.", limits=(0, 365)
    )
    network_share: Share | None = field(
        None,
        "Network allowance",
        "As a share of the machines' price, where a compute fabric is needed and no price holds it.",
        limits=(0, 10),
    )
    storage_share: Share | None = field(
        None, "Storage allowance", "As a share of the machines' price, where the bill prices none.", limits=(0, 10)
    )
    support_years: Count | None = field(
        None, "Years of support included", "The first years of support, which the price holds.", limits=(0, 30)
    )
    licence_years: Literal[1, 3, 5] = field(
        1,
        "Licence term",
        "How long the bill's licences last, unless their name says. They are then bought again.",
        choices={1: "1 year", 3: "3 years", 5: "5 years"},
    )
    power_draw: Share | None = field(
        None, "Mean draw", "The machines' mean power, as a share of the most that they draw.", limits=(0.01, 1)
    )
    per_kw_month: Money | None = field(
        None,
        "Space per kW-month",
        "Colocation, by the most that the machines draw, and without the electricity.",
        limits=(0, MAX_PRICE),
    )
    administrators: Quantity | None = field(
        None, "Administrators", "The full-time people who run the machines, such as 0.5.", limits=(0, 100_000)
    )
    administrator_per_year: Money | None = field(
        None, "Cost per administrator", "What one costs the employer per year.", limits=(0, MAX_PRICE)
    )
    per_usd: Money | None = field(
        None,
        "Exchange rate, per USD",
        "How much of the deal's currency one US dollar costs. Without it, no price or default in dollars is used.",
        limits=(1e-9, MAX_PRICE),
    )

    @property
    def adoption_by_year(self) -> tuple[float, ...]:
        """The share of the stated demand in each year. There are none where no total cost is asked for."""
        shares = self.adoption or (1.0,)
        return tuple(shares[min(year, len(shares) - 1)] for year in range(self.years or len(self.adoption)))
