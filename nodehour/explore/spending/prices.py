"""The price that each server on offer has, if any. None is ever estimated."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.equipment import Server
from nodehour.scenario.equipment import price_key
from nodehour.scenario.pricing import Purchase, ServerPrice
from nodehour.sizing.sized import Sized
from nodehour.text import units
from nodehour.workload import Hosting


class Build(NamedTuple):
    """A server that is filled with one chip."""

    server: Server
    chip: Chip
    gpus_per_machine: int

    @property
    def gpus(self) -> int:
        return self.gpus_per_machine * self.server.machines_per_system

    @property
    def key(self) -> str:
        return f"{self.server.id}/{self.chip.id}"

    @property
    def title(self) -> str:
        return f"{self.server.name} ({self.gpus} × {self.chip.name})"

    @property
    def hosting(self) -> Hosting:
        return Hosting(self.gpus_per_machine, self.gpus_per_machine)


class Quote(NamedTuple):
    """Where a server's price comes from. One from the `bill` has no amount, since the bill's rows make it."""

    origin: Literal["typed", "bill", "per_gpu", "public"]
    words: str
    per_server: float | None = None
    source: str = ""
    support_years: int = 0


def builds_on_offer(catalog: Catalog) -> list[Build]:
    return [
        Build(server, chip, gpus)
        for server in catalog.servers.values()
        for name, gpus in server.gpus_by_chip.items()
        if (chip := catalog.find_chip(name)) and (not catalog.sold or chip.id in catalog.sold)
    ]


def typed_price(build: Build, sized: Sized, currency: str = "") -> ServerPrice | None:
    accepted = (None, currency or sized.prices.currency)
    in_currency = (each for each in sized.prices.inputs.server_prices if each.currency in accepted)
    return next((each for each in in_currency if (each.server, each.chip) == (build.server.id, build.chip.id)), None)


def own_quotes(build: Build, sized: Sized) -> Iterator[Quote]:
    """Yields the user's prices for this server, first choice first."""
    if typed := typed_price(build, sized):
        yield Quote("typed", "your price", typed.price)
    elif (in_usd := typed_price(build, sized, "USD")) and (converted := sized.prices.from_usd(in_usd.price)):
        yield Quote("typed", "your price in USD", converted)
    if _is_priced_on_a_bill(build, sized):
        yield Quote("bill", "your prices for the bill")
    purchase = sized.prices.purchase(build.chip)
    if purchase and not _is_from_a_server(purchase, sized.catalog):
        yield Quote("per_gpu", "your price per GPU", purchase.per_gpu * build.gpus)


def public_quotes(build: Build, sized: Sized) -> list[Quote]:
    return [
        Quote("public", f"{each.basis}, {units.day(each.as_of)}", price, each.source, each.support_years)
        for each in sized.catalog.reference_prices
        if (each.server, each.chip, each.gpus) == (build.server.id, build.chip.id, build.gpus)
        and (price := sized.prices.from_usd(each.usd))
    ]


def purchase_source(build: Build, quote: Quote) -> str:
    return f"{build.server.name} with {build.gpus} GPUs, {quote.words}"


def _is_from_a_server(purchase: Purchase, catalog: Catalog) -> bool:
    """Returns whether the price per GPU was worked out from one server's, which says nothing of the others."""
    return any((purchase.source or "").startswith(f"{each.name} with ") for each in catalog.servers.values())


def _is_priced_on_a_bill(build: Build, sized: Sized) -> bool:
    server, host = build.server, sized.scenario.host
    names = filter(None, (server.id, server.code))
    keys = (price_key(name, chip, sized.prices.currency) for name in names for chip in (build.chip.id, None))
    rows = (f"/server/{server.id}", f"/server/{build.key}")
    return any(key in sized.catalog.prices for key in keys) or any(
        each.unit_price is not None and each.row.endswith(rows) for each in (host.overrides if host else ())
    )
