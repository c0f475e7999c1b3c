"""Which price holds for a chip, among the deal's own and the user's rate card."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.api_prices import ListedApi, listed_apis
from nodehour.catalog.equipment import ReferencePrice
from nodehour.catalog.list_prices import list_prices
from nodehour.errors import InputError, quoted
from nodehour.scenario.pricing import RATE_KINDS, Pricing, Purchase, Rate
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import within

# Typed or picked for this deal; saved with it from a card; or on the card that is loaded now.
Source = Literal["own", "saved", "card"]
_SOURCES: tuple[Source, ...] = ("own", "saved", "card")
CONVERTED_DIGITS = 12  # of a converted price, which drops only the noise of floating point


class ConvertedRate(Rate):
    """A rate in US dollars, in the deal's currency at the exchange rate that the deal states."""

    in_dollars: Rate


def as_quoted(rate: Rate) -> Rate:
    """Returns the rate as its source gives it, before any conversion."""
    return rate.in_dollars if isinstance(rate, ConvertedRate) else rate


class _Offer(NamedTuple):
    rate: Rate
    least_hours: float


@dataclass(frozen=True)
class Prices:
    inputs: Pricing
    currency: str
    catalog: Catalog

    def rate(self, chip: Chip, term_hours: float | None) -> Rate | None:
        """Returns the rate for this term, or with no term the one that asks for the least commitment."""
        return next(filter(None, (self.rate_from(each, chip, term_hours) for each in self._sources(chip))), None)

    def rate_from(self, source: Source, chip: Chip, term_hours: float | None) -> Rate | None:
        """Returns the rate that would hold if there were only this source."""
        offers = self._in_currency(source, chip)
        if not offers:
            return None
        if term_hours is not None:
            offers = [each for each in offers if within(each.least_hours, term_hours)]
        elif source != "own" and any(each.rate.kind == "on_demand" and not each.least_hours for each in offers):
            offers = [each for each in offers if not each.least_hours]  # nothing is committed
        sign, kinds = 1 if term_hours is None else -1, list(RATE_KINDS)

        def rank(offer: _Offer) -> tuple[int, float, float]:
            return kinds.index(offer.rate.kind), sign * offer.least_hours, offer.rate.per_gpu_hour

        return min(offers, key=rank).rate if offers else None

    def moved_on_card(self, chip: Chip, term_hours: float | None) -> Rate | None:
        """Returns the saved rate, where the card loaded now prices this chip and no longer gives that price."""
        saved, now = (self.rate_from(each, chip, term_hours) for each in ("saved", "card"))
        is_same = saved and now and saved.per_gpu_hour == now.per_gpu_hour
        return saved if self._in_currency("card", chip) and not is_same else None

    def rates_of(self, chip: Chip) -> list[Rate]:
        """Returns the chip's rates in any currency and for any term."""
        return [each.rate for source in self._sources(chip) for each in self._offers.get((source, chip.id), ())]

    def _sources(self, chip: Chip) -> tuple[Source, ...]:
        """Returns where the chip's rate may come from, first choice first."""
        is_overruled = not self.inputs.keep_card_rates and self._in_currency("card", chip)
        return ("own", "card") if is_overruled else _SOURCES

    def _in_currency(self, source: Source, chip: Chip) -> list[_Offer]:
        offers = self._offers.get((source, chip.id), ())
        return [each for each in offers if each.rate.currency in (None, self.currency)] or [
            each._replace(rate=ConvertedRate.model_construct(**dict(each.rate) | converted, in_dollars=each.rate))
            for each in offers
            if (converted := self._converted(each.rate, "per_gpu_hour"))
        ]

    def from_usd(self, amount: float | None) -> float | None:
        """Returns an amount of US dollars in the deal's currency, or None where the deal states no rate for that."""
        if amount is None or self.currency == "USD":
            return amount
        return self.inputs.per_usd and units.significant(amount * self.inputs.per_usd, CONVERTED_DIGITS)

    def _converted(self, price: Rate | Purchase, field: str) -> dict[str, Any]:
        amount = self.from_usd(getattr(price, field)) if price.currency == "USD" else None
        return {field: amount, "currency": self.currency} if amount else {}

    def purchase(self, chip: Chip) -> Purchase | None:
        price = self.purchase_as_quoted(chip)
        return price and price.model_copy(update=self._converted(price, "per_gpu"))

    def purchase_as_quoted(self, chip: Chip) -> Purchase | None:
        """Returns the chip's price in the deal's currency, or else the one in dollars that can be converted."""
        in_dollars = self._purchases.get((chip.id, "USD")) if self.inputs.per_usd else None
        return self._purchases.get((chip.id, self.currency), in_dollars)

    def share_of_server(self, price: ReferencePrice) -> Purchase:
        """Returns a server's public price as a price per GPU. The deal must be in dollars or state a rate for them."""
        server = self.catalog.servers[price.server].name
        return Purchase.model_construct(  # a tiny exchange rate is refused only when the price is used
            chip=price.chip,
            per_gpu=round((self.from_usd(price.usd) or 0) / price.gpus, 2),
            currency=self.currency,
            source=f"{server} with {price.gpus} GPUs, {price.basis}, {units.day(price.as_of)}",
            is_server_only=True,
            support_years=price.support_years,
        )

    def public_server_price(self, purchase: Purchase) -> ReferencePrice | None:
        """Returns the catalogue's price that this one is a share of, unless it has been changed since."""
        known = (each for each in self.catalog.reference_prices if each.chip == purchase.chip and purchase.source)
        in_its_currency = replace(self, currency=purchase.currency or self.currency)
        in_cents = purchase.model_copy(update={"per_gpu": round(purchase.per_gpu, 2)})
        return next((each for each in known if in_its_currency.share_of_server(each) == in_cents), None)

    @property
    def api_picked(self) -> ListedApi | None:
        """The entry of the built-in list, unless a price has been changed since or a bill per month wins over it."""
        inputs = self.inputs
        listed = listed_apis().get(inputs.api_name) if inputs.api_name and not inputs.api_per_month else None
        is_as_listed = listed and all(
            getattr(inputs, f"api_per_million_{way}") == self.from_usd(usd) for way, usd in listed.by_way.items()
        )
        return listed if is_as_listed else None

    def described(self, rate: Rate) -> str:
        """Returns the rate with its kind and date: "USD 4.59 per GPU-hour (on-demand, Lambda, listed 28 Nov 2026)"."""
        return f"{money(rate.per_gpu_hour, rate.currency or self.currency)} per GPU-hour ({origin(rate)})"

    @cached_property
    def _offers(self) -> dict[tuple[Source, str], list[_Offer]]:
        catalog, offers = self.catalog, dict[tuple[Source, str], list[_Offer]]()
        listed = self._by_key("rates"), self._by_key("card_rates"), catalog.lowest_rates
        for source, rates in zip(_SOURCES, listed, strict=True):
            for rate in rates.values():
                offer = _Offer(rate, catalog.least_hours(rate, "term"))
                offers.setdefault((source, catalog.chip(rate.chip, "chip").id), []).append(offer)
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
    def _purchases(self) -> dict[tuple[str, str], Purchase]:
        found: dict[tuple[str, str], Purchase] = {}
        for place, each in enumerate(self.inputs.purchases):
            chip = self.catalog.chip(each.chip, f"pricing.purchases.{place}.chip")
            if found.setdefault((chip.id, each.currency or self.currency), each) != each:
                raise InputError("pricing.purchases", f"got two prices for {quoted(each.chip)}; accepted: one per chip")
        return found


def prices_for(pricing: Pricing | None, currency: str, catalog: Catalog) -> Prices:
    """Raises InputError for a chip or term that is not known, even where the deal does not use it."""
    prices = Prices(pricing or Pricing.model_construct(), currency, catalog)
    if pricing:
        _ = prices._offers, prices._purchases
    return prices


def origin(rate: Rate) -> str:
    """Returns the rate's kind and date. It names a public list, but never the user's supplier."""
    if isinstance(rate, ConvertedRate):
        return f"{origin(rate.in_dollars)}, converted from {money(rate.in_dollars.per_gpu_hour, 'USD')}"
    kind = RATE_KINDS[rate.kind] + (f" for {rate.term}" if rate.term else "")
    if rate in list_prices() and rate.as_of:
        return f"{kind}, {rate.provider}, listed {units.day(rate.as_of)}"
    return ", ".join(filter(None, (kind, "your rate", units.day(rate.as_of) if rate.as_of else None)))
