"""Uses the size of a price to settle, or to refuse, what a list leaves unsaid: its period, and its count of GPUs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import log
from statistics import median
from typing import NamedTuple

from nodehour.catalog.cells import column_name
from nodehour.catalog.list_prices import list_prices
from nodehour.catalog.rate_card.row import PriceRow
from nodehour.catalog.rate_card.wording import HOUR, BillingPeriod, Meaning

# Sizes tell something only in currencies that are worth about a dollar.
ABOUT_A_DOLLAR = ("", "USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "SGD")
_MOST_AN_HOUR = 50  # for one GPU; none costs as little for a month
_NO_HOURLY_PRICE = 1_000  # Azure lists a reservation's total under the unit of an hour


class TwoReadings(NamedTuple):
    """A price that may be for one GPU or for several. Both readings are for one GPU-hour."""

    row: PriceRow
    chip: str
    as_read: float
    otherwise: float
    is_said_per_gpu: bool


def period_of(meaning: Meaning, per_gpu: float) -> BillingPeriod:
    """Returns the period that a price covers. It raises ValueError if neither the file nor its size tells."""
    if meaning.period:
        if meaning.currency in ABOUT_A_DOLLAR and per_gpu / meaning.period.hours > _NO_HOURLY_PRICE:
            raise ValueError("that is too much for its period, and may be a whole term's price. Give it by the hour")
        return meaning.period
    if meaning.currency not in ABOUT_A_DOLLAR:
        return meaning.recurring or HOUR
    if per_gpu < _MOST_AN_HOUR:
        return HOUR
    if not meaning.recurring:
        raise ValueError("that is too much for an hour, and the file names no period. Map it as a price for one")
    return meaning.recurring


def check_counts(place: int, prices: Sequence[TwoReadings]) -> None:
    """Raises InputError where a column's prices lie far nearer the public ones when they are read the other way."""
    usual = _usual_prices()
    if not (known := [price for price in prices if price.chip in usual]):
        return
    as_read = sum(abs(log(price.as_read / usual[price.chip])) for price in known)
    otherwise = sum(abs(log(price.otherwise / usual[price.chip])) for price in known)
    first = known[0]
    if not first.is_said_per_gpu:
        allowance, cause = 2.0, "it may be for one GPU or for the instance"
    else:
        # A price beside SkyPilot's count is nearly always the instance's, whatever its column was renamed to.
        allowance = 0.5 if column_name(first.row.heading("gpus")).startswith("acceleratorcount") else 1
        cause = "its heading says a GPU, but it looks like an instance's price"
    if as_read > otherwise + len(known) * log(allowance):
        readings = f"{first.as_read:.4g} or {first.otherwise:.4g} per GPU-hour"
        advice = "Map it as 'price per GPU-hour' or 'price per instance-hour'"
        raise first.row.refusal(place, f"{cause}: {readings}. {advice}")


@cache
def _usual_prices() -> dict[str, float]:
    """Returns the median public price of each chip, in dollars per GPU-hour."""
    by_chip = defaultdict(list)
    for price in list_prices().values():
        if price.kind != "spot":
            by_chip[price.chip].append(price.usd_per_gpu_hour)
    return {chip: median(prices) for chip, prices in by_chip.items()}
