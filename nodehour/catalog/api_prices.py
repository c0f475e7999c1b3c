"""Dated list prices of APIs, in US dollars per million tokens. None is used until it is picked."""

from datetime import date
from functools import cache

from pydantic import BaseModel

from nodehour.catalog.table import read_table


class ListedApi(BaseModel, frozen=True, defer_build=True):
    provider: str
    model: str
    usd_in: float
    usd_cached: float | None = None
    usd_out: float
    as_of: date
    source: str
    confirm_url: str = ""
    note: str = ""

    @property
    def by_way(self) -> dict[str, float | None]:
        """Its prices, by what follows `api_per_million_` in a scenario."""
        return {"in": self.usd_in, "cached": self.usd_cached, "out": self.usd_out}


@cache
def listed_apis() -> dict[str, ListedApi]:
    """Returns the prices by name, such as "OpenAI gpt-5.5"."""
    return {f"{each.provider} {each.model}": each for each in read_table("api_prices.csv", ListedApi)}
