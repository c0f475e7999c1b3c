"""Public rental prices, each a dated third party's capture of a provider's list. None is used until it is picked."""

from datetime import date
from functools import cache, cached_property

from pydantic import BaseModel

from nodehour.catalog.table import read_table
from nodehour.scenario.pricing import Rate, RateKind


class ListPrice(BaseModel, frozen=True, defer_build=True):
    chip: str
    provider: str
    kind: RateKind
    term: str | None = None
    usd_per_gpu_hour: float
    instance: str = ""
    instance_gpus: int | None = None
    region: str = ""
    as_of: date
    source: str

    @cached_property
    def rate(self) -> Rate:
        return Rate(
            **self.model_dump(include={"chip", "provider", "kind", "term", "as_of"}),
            per_gpu_hour=self.usd_per_gpu_hour,
            currency="USD",
        )


@cache
def list_prices() -> dict[Rate, ListPrice]:
    """Returns the prices, cheapest first, each under the rate that a scenario holds once it is picked."""
    prices = sorted(read_table("list_prices.csv", ListPrice), key=lambda price: price.usd_per_gpu_hour)
    return {price.rate: price for price in prices}
