"""The terms in which licences are sold, with their list prices in US dollars where those are known."""

from datetime import date
from functools import cache

from pydantic import BaseModel

from nodehour.catalog.table import read_table


class LicenceTerm(BaseModel, frozen=True, defer_build=True):
    software: str
    years: int
    usd: float | None = None
    as_of: date
    source: str


@cache
def _terms() -> tuple[LicenceTerm, ...]:
    return read_table("licence_prices.csv", LicenceTerm)


def licence_term(software: str, wanted_years: int) -> LicenceTerm | None:
    """Returns the wanted term of this software, or else the one in which it is sold, or None if none is known."""
    sold = [each for each in _terms() if each.software == software]
    return next((each for each in sold if each.years == wanted_years), sold[0] if sold else None)
