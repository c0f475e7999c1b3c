"""The bill of materials, as every page and export prints it."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from nodehour.text import units

_WORDS = {"licence": "licences", "spare": "spares", "own": "added rows"}  # any other kind of row is hardware


@dataclass(frozen=True, slots=True, kw_only=True)
class BomRow:
    """One row of the bill of materials. `quantity` is what to order; `included` come inside another row."""

    id: str
    group: str
    kind: str
    description: str
    quantity: int
    reason: str
    included: int = 0
    sized_quantity: int | None = None  # before the user's override; None for a row of their own
    item: str = ""  # the catalogue's id
    code: str | None = None
    code_kind: str | None = None
    feature_code: str | None = None
    verified: bool = False
    link: str | None = None
    link_kind: Literal["source", "confirm here"] | None = None
    spare_of: str | None = None
    unit_price: float | None = None
    discount: float = 0
    total: float | None = None
    site: str = ""  # where the deal has several

    @property
    def net(self) -> "BomRow":
        """The row with its discount taken into its unit price. That is not rounded, so the total still follows."""
        if not self.discount or self.unit_price is None:
            return replace(self, discount=0)
        return replace(
            self, unit_price=float(Decimal(str(self.unit_price)) * (1 - Decimal(str(self.discount)))), discount=0
        )

    @property
    def code_status(self) -> str:
        if self.code is None:
            return "no code known; order by specification" if self.quantity and self.sized_quantity is not None else ""
        return "verified" if self.verified else "not verified"

    @property
    def lacks_price(self) -> bool:
        return self.quantity > 0 and self.unit_price is None

    @property
    def quantity_text(self) -> str:
        return f"{self.included:,} included" if self.included else f"{self.quantity:,}"

    @property
    def code_kind_text(self) -> str:
        return (self.code_kind or "") + (f", feature code {self.feature_code}" if self.feature_code else "")

    @property
    def price_text(self) -> str:
        if self.unit_price is None:
            return ""
        whole, _, fraction = f"{self.unit_price:,.6f}".partition(".")
        return f"{whole}.{fraction.rstrip('0'):0<2}"

    @property
    def discount_text(self) -> str:
        return f"less {units.percent(self.discount, 4)}" if self.discount and self.unit_price is not None else ""

    @property
    def total_text(self) -> str:
        return "no price" if self.lacks_price else "" if self.total is None else f"{self.total:,.2f}"


@dataclass(frozen=True)
class Bom:
    rows: tuple[BomRow, ...] = ()
    currency: str = "USD"

    @property
    def net(self) -> "Bom":
        return replace(self, rows=tuple(row.net for row in self.rows))

    @property
    def by_site(self) -> dict[str, "Bom"]:
        """Each site's own bill. A deal with one site has none."""
        names = dict.fromkeys(row.site for row in self.rows if row.site)
        return {name: replace(self, rows=tuple(row for row in self.rows if row.site == name)) for name in names}

    @property
    def site_totals(self) -> list[str]:
        """A sentence with each site's part of the total, once there is one."""
        bills = self.by_site if self.total is not None else {}
        return [each.total_in_words(f" for {name}") for name, each in bills.items()]

    @property
    def total(self) -> float | None:
        """The sum of the rows that have a price."""
        totals = [row.total for row in self.rows if row.total is not None]
        return round(sum(totals), 2) if totals else None

    @property
    def unpriced_rows(self) -> int:
        return sum(row.lacks_price for row in self.rows)

    @property
    def coverage(self) -> str:
        """The sentence that says what is in the total, or nothing while there is none."""
        groups = list(dict.fromkeys(_WORDS.get(row.kind, "hardware") for row in self.rows if row.total is not None))
        if not groups:
            return ""
        *rest, last = groups
        listed = f"{', '.join(rest)} and {last}" if rest else last
        return f"It covers {'the priced ' * bool(self.unpriced_rows)}{listed}, before tax and freight."

    @property
    def total_text(self) -> str:
        return self.total_in_words("")

    def total_in_words(self, whose: str) -> str:
        if self.total is None:
            return f"No total{whose}: no row has a price."
        amount = f"{self.currency} {self.total:,.2f}"
        if not self.unpriced_rows:
            return f"Total{whose}: {amount}."
        lacking = "1 row has" if self.unpriced_rows == 1 else f"{self.unpriced_rows} rows have"
        return f"Incomplete total{whose}: {amount}. {lacking} no price."
