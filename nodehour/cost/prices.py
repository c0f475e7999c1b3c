"""Which price holds for a chip, among the deal's own and the user's rate card."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.list_prices import list_prices
from nodehour.errors import InputError, quoted
from nodehour.scenario.pricing import RATE_KINDS, Pricing, Purchase, Rate
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import within


class _Offer(NamedTuple):
    rate: Rate
    least_hours: float
    is_own: bool  # typed or picked for this deal, and not from the rate card

    @property
    def rank(self) -> tuple[bool, int]:
        return not self.is_own, list(RATE_KINDS).index(self.rate.kind)


@dataclass(frozen=True)
class Prices:
    inputs: Pricing
    currency: str
    catalog: Catalog

    def rate(self, chip: Chip, term_hours: float | None) -> Rate | None:
        """Returns the rate for this term, or with no term the one that asks for the least commitment."""
        offers = [each for each in self._offers.get(chip.id, ()) if each.rate.currency in (None, self.currency)]
        if term_hours is not None:
            offers = [each for each in offers if within(each.least_hours, term_hours)]
        elif any(each.rate.kind == "on_demand" and not each.least_hours for each in offers):
            offers = [each for each in offers if each.is_own or not each.least_hours]  # nothing is committed
        sign = 1 if term_hours is None else -1
        best = min(offers, key=lambda each: (each.rank, sign * each.least_hours, each.rate.per_gpu_hour), default=None)
        return best.rate if best else None

    def rates_of(self, chip: Chip) -> list[Rate]:
        """Returns the chip's rates in any currency and for any term."""
        return [each.rate for each in self._offers.get(chip.id, ())]

    def purchase(self, chip: Chip) -> Purchase | None:
        found = self._purchases.get(chip.id)
        return found if found and found.currency in (None, self.currency) else None

    def described(self, rate: Rate) -> str:
        """Returns the rate with its kind and date: "USD 4.59 a GPU-hour (on-demand, Lambda, listed 28 Nov 2026)"."""
        return f"{money(rate.per_gpu_hour, rate.currency or self.currency)} a GPU-hour ({origin(rate)})"

    @cached_property
    def _offers(self) -> dict[str, list[_Offer]]:
        catalog, offers = self.catalog, dict[str, list[_Offer]]()
        own, carried = (self._by_key(name) for name in ("rates", "card_rates"))
        for key, rate in {**catalog.lowest_rates, **carried, **own}.items():
            offer = _Offer(rate, catalog.least_hours(rate, "term"), key in own)
            offers.setdefault(catalog.chip(rate.chip, "chip").id, []).append(offer)
        return offers

    def _by_key(self, name: str) -> dict[str, Rate]:
        rates: dict[str, Rate] = {}
        for place, rate in enumerate(getattr(self.inputs, name)):
            if rates.setdefault(self.catalog.rate_key(rate, f"pricing.{name}.{place}."), rate) != rate:
                raise InputError(
                    f"pricing.{name}", f"got two rates for {quoted(rate.chip)}; accepted: one for each term"
                )
        return rates

    @cached_property
    def _purchases(self) -> dict[str, Purchase]:
        found: dict[str, Purchase] = {}
        for place, each in enumerate(self.inputs.purchases):
            if found.setdefault(self.catalog.chip(each.chip, f"pricing.purchases.{place}.chip").id, each) != each:
                raise InputError("pricing.purchases", f"got two prices for {quoted(each.chip)}; accepted: one a chip")
        return found


def prices_for(pricing: Pricing | None, currency: str, catalog: Catalog) -> Prices:
    """Raises InputError for a chip or term that is not known, even where the deal does not use it."""
    prices = Prices(pricing or Pricing.model_construct(), currency, catalog)
    if pricing:
        _ = prices._offers, prices._purchases
    return prices


def origin(rate: Rate) -> str:
    """Returns the rate's kind and date. It names a public list, but never the user's supplier."""
    kind = RATE_KINDS[rate.kind] + (f" for {rate.term}" if rate.term else "")
    if rate in list_prices() and rate.as_of:
        return f"{kind}, {rate.provider}, listed {units.day(rate.as_of)}"
    return ", ".join(filter(None, (kind, "your rate", units.day(rate.as_of) if rate.as_of else None)))
