"""What a year's machines, network, storage and licences would cost if all were bought new."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from nodehour.catalog.licence_prices import licence_term
from nodehour.cost.buying import Buying
from nodehour.cost.order import Order
from nodehour.cost.running import price_in_use
from nodehour.host.estate import Estate
from nodehour.result.bill import BomRow
from nodehour.result.rules import as_written

AssetKind = Literal["machines", "network", "storage", "licences"]
_Source = Literal["whole_bill", "per_gpu", "machine_rows"]


class Asset(NamedTuple):
    """Something that is bought and lasts for a time. What is held of one name can meet a later year's need of it."""

    kind: AssetKind
    name: str
    price: float
    working: str
    life_years: float
    support_years: int = 0  # that its price holds


class PricedRow(NamedTuple):
    row: BomRow
    kind: AssetKind
    unit_price: float | None  # net
    origin: Literal["bill", "similar", "list"] = "bill"

    @property
    def amount(self) -> float:
        return self.row.quantity * (self.unit_price or 0)


@dataclass(frozen=True)
class PriceBook:
    """The prices of the deal as stated, at which every year is bought.

    A year takes no price that the deal's own bill lacks, so a buyer's copy, which holds no other, gives the same sums.
    """

    buying: Buying

    @property
    def order(self) -> Order:
        return self.buying.order

    @cached_property
    def source(self) -> _Source | None:
        """Where the machines' price comes from, or None if they have none."""
        if self.buying.price:
            return "whole_bill" if self.buying.bill_price else "per_gpu"
        machines = [row for row in _rows(self.order) if row.group.endswith(" machines")]
        is_priced = any(row.total for row in machines) and not any(row.lacks_price for row in machines)
        return "machine_rows" if is_priced else None

    @property
    def buys_jobs(self) -> bool:
        """Whether the training machines are bought. Where only serving's have a price, they stay rented."""
        return self.source != "per_gpu" or self.buying.includes_jobs

    def estate_of(self, year: Order) -> Estate:
        return year.estate if self.buys_jobs else year.estate.only(lambda pool: pool.period.is_ongoing)

    @cached_property
    def _unit_prices(self) -> dict[tuple[str, str], list[float]]:
        """The bill's net prices under each of `_keys`."""
        found: dict[tuple[str, str], list[float]] = {}
        for row in _rows(self.order):
            if (price := row.net.unit_price) is not None:
                for key in _keys(row):
                    found.setdefault(key, []).append(price)
        return found

    def rows_of(self, year: Order) -> list[PricedRow]:
        """Returns the rows of the year's bill that count. Beside a price per GPU, those are storage and licences."""
        priced: dict[str, PricedRow] = {}
        for row in _rows(year):
            is_as_its_row = row.spare_of in priced and ("id", row.id) not in self._unit_prices
            priced[row.id] = priced[row.spare_of or ""]._replace(row=row) if is_as_its_row else self._priced(row)
            if row.spare_of in priced:
                priced[row.id] = priced[row.id]._replace(kind=priced[row.spare_of].kind)
        held_by_price = ("machines", *["network"] * self._holds_network) if self.source == "per_gpu" else ()
        return [each for each in priced.values() if each.kind not in held_by_price]

    def _priced(self, row: BomRow) -> PricedRow:
        kinds: dict[str, AssetKind] = {"licence": "licences", "storage": "storage"}
        kind = kinds.get(row.kind, "network" if row.group.endswith(" network") else "machines")
        for key in _keys(row):
            if known := self._unit_prices.get(key):
                return PricedRow(row, kind, sum(known) / len(known), "similar" if key[0] == "kind" else "bill")
        prices = self.order.prices
        term = licence_term(row.item, prices.inputs.licence_years) if kind == "licences" else None
        return PricedRow(row, kind, prices.from_usd(term.usd) if term else None, "list")

    @property
    def _holds_network(self) -> bool:
        return self.source == "per_gpu" and not self.buying.is_server_only

    def licence_years(self, row: BomRow) -> int:
        wanted = self.order.prices.inputs.licence_years
        return term.years if (term := licence_term(row.item, wanted)) else wanted

    def assets_of(self, year: Order) -> list[Asset] | None:
        """Returns all that the year needs, or None where its machines have no price."""
        rows = self.rows_of(year)
        machines = self._by_gpu(year) if self.source == "per_gpu" else self.source and [self._sum("machines", rows)]
        if not machines:
            return None
        price = sum(each.price for each in machines)
        others = (self._with_allowance(kind, rows, price, year) for kind in ("network", "storage"))
        return [*machines, *others, *self._licences(rows)]

    def _hardware(self, kind: AssetKind, name: str, price: float, working: str, support_years: int = 0) -> Asset:
        inputs = self.order.prices.inputs
        included = support_years if inputs.support_years is None else inputs.support_years
        return Asset(kind, name, price, working, inputs.life_years, included)

    def _by_gpu(self, year: Order) -> list[Asset] | None:
        groups, assets = self.estate_of(year).groups, []
        for chip in {group.chip.id: group.chip for group in groups}.values():
            if (purchase := self.order.prices.purchase(chip)) is None:
                return None
            gpus = sum(group.gpus_fitted for group in groups if group.chip.id == chip.id)
            working = f"{gpus:,} × {as_written(purchase.per_gpu)}"
            assets.append(self._hardware("machines", chip.id, gpus * purchase.per_gpu, working, purchase.support_years))
        return assets

    def _sum(self, kind: AssetKind, rows: list[PricedRow]) -> Asset:
        price = sum(each.amount for each in rows if each.kind == kind)
        return self._hardware(kind, kind, price, as_written(price))

    def allowance(self, kind: AssetKind, rows: list[PricedRow], year: Order) -> float:
        """Returns the share of the machines' price that stands in for a network or storage that no price holds."""
        prices, own = self.order.prices, [each for each in rows if each.kind == kind]
        if own and all(each.unit_price is not None for each in own):
            return 0
        if kind == "network":
            is_needed = not self._holds_network and any(group.needs_fabric for group in self.estate_of(year).groups)
        else:
            is_needed = self.source != "whole_bill" or bool(own) or prices.inputs.stated("storage_share")
        return (price_in_use(prices, f"{kind}_share").value or 0) * is_needed

    def _with_allowance(self, kind: AssetKind, rows: list[PricedRow], machines: float, year: Order) -> Asset:
        """Returns the priced rows, or the allowance if it is more. The two are never added."""
        billed, share = self._sum(kind, rows), self.allowance(kind, rows, year)
        working = f"{as_written(share)} × {as_written(machines)}"
        return self._hardware(kind, kind, share * machines, working) if share * machines > billed.price else billed

    def _licences(self, rows: list[PricedRow]) -> Iterator[Asset]:
        for item in dict.fromkeys(each.row.item for each in rows if each.kind == "licences"):
            own = [each for each in rows if each.kind == "licences" and each.row.item == item]
            working = " + ".join(f"{each.row.quantity:,} × {as_written(each.unit_price or 0)}" for each in own)
            yield Asset("licences", item, sum(each.amount for each in own), working, self.licence_years(own[0].row))


def _rows(order: Order) -> list[BomRow]:
    return [row for row in order.bill.bom.rows if row.quantity] if order.bill else []


def _keys(row: BomRow) -> list[tuple[str, str]]:
    """Returns what a row's price is looked up by, nearest first: the row, its part, and then its kind of part."""
    part = row.id.rpartition(f"{row.kind}/")[2]
    has_likes = row.kind not in ("licence", "own", "spare", "storage")
    return [("id", row.id), ("part", f"{row.kind}/{part}"), *[("kind", row.kind)] * has_likes]
