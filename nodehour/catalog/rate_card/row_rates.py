"""Turns the rows of one table of a price list into rates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from nodehour.catalog.cells import Kind, Notation, is_known, sums_up
from nodehour.catalog.chip_names import split_count
from nodehour.catalog.chips import Chip
from nodehour.catalog.commitment import Commitment, spaced_words
from nodehour.catalog.rate_card.plausibility import ABOUT_A_DOLLAR, TwoReadings, period_of
from nodehour.catalog.rate_card.roles import ColumnRoles, is_own_heading
from nodehour.catalog.rate_card.row import PriceRow
from nodehour.catalog.rate_card.row_chip import chip_of, counted_chip, listed_memory_gb, models_named_as_sxm
from nodehour.catalog.rate_card.row_meaning import meaning_of, split_price
from nodehour.catalog.rate_card.wording import HOUR, BillingPeriod, Meaning
from nodehour.catalog.root import Catalog
from nodehour.errors import InputError
from nodehour.scenario.messages import validated
from nodehour.scenario.pricing import Rate
from nodehour.text.dates import read_date
from nodehour.text.units import HOURS_PER_DAY, significant

_NO_PRICE = re.compile(
    r"p ?o ?[ar]|tb[acd]|rfq|quote|custom|ask|none|no|x|nan|sold out|out of stock|unavailable|wait ?list|coming soon"
    r"|not (available|offered)|(price )?(up)?on (request|application)|(call|contact|request|get|talk|[ei]nquire)\b.*|"
)
_NO_GPU = ("", "cpu", "cpu only", "none", "no gpu", "0")
_MOST_IN_AN_INSTANCE = 16  # a larger count is the least order that earns a price


class PassedOver(NamedTuple):
    cause: str
    name: str = ""


class RowRates:
    """Reads the rows in order, since a blank chip may stand for the one above it."""

    def __init__(self, rows: Sequence[PriceRow], titles: Meaning, catalog: Catalog) -> None:
        self.notes: dict[str, None] = {}
        self.in_doubt: defaultdict[int, list[TwoReadings]] = defaultdict(list)  # by the place of the price
        self._catalog, self._chip_above, self._named_as_sxm = catalog, "", models_named_as_sxm(rows)
        self._titles, self._notation = _said_of_the_table(rows[0].table, titles), _notation(rows)

    def read(self, row: PriceRow) -> Iterator[Rate | PassedOver]:
        """Returns the row's rates, or why it has none."""
        if sums_up(row.cells, ()):
            return
        name = self._chip_cell(row)
        if not name and not row.table.price_chips:
            yield PassedOver("with no GPU")
            return
        found = [self._price_at(row, place, row.table.price_chips.get(place, name)) for place in row.table.prices]
        rates = [each for each in found if isinstance(each, Rate)]
        yield from rates if rates else [max(found, key=_has_name)]

    def _price_at(self, row: PriceRow, place: int, chip_cell: str) -> Rate | PassedOver:
        count, name = counted_chip(chip_cell, self._catalog)
        if spaced_words(name) in _NO_GPU or row.gpu_count(is_needed=False) == 0:
            return PassedOver("with no GPU")
        chip = chip_of(row, name, count or row.gpu_count(is_needed=False) or 1, self._catalog, self._named_as_sxm)
        if chip is None:
            memory = f" of {listed_memory_gb(row):.3g} GB" if self._catalog.find_chip(name) else ""
            return PassedOver("for chips that are not in the catalogue", name + memory)
        row.grid.check_width(row.number, row.cells, len(row.header))
        cell = row.written(place)
        if not is_known(cell) or _NO_PRICE.fullmatch(spaced_words(cell)):
            return PassedOver("with no price", cell if is_known(cell) else "")
        with row.reading(place):
            meaning = meaning_of(row, place, self._titles)
            price = self._amount(split_price(cell)[0], place, meaning)
            gpus = row.gpu_count(is_needed=meaning.per != "gpu") or count or split_count(row.instance)[0]
            if price == 0 or (gpus or 1) < 1:
                return PassedOver("with no price", cell) if price == 0 else PassedOver("for a part of a GPU")
            return self._rate(row, place, chip, meaning, price, gpus)

    def _rate(self, row: PriceRow, place: int, chip: Chip, meaning: Meaning, price: float, gpus: float | None) -> Rate:
        if meaning.per == "instance" and not gpus:
            raise ValueError("it is an instance's price, and the row does not say how many GPUs that has")
        per_gpu = price if meaning.per == "gpu" else price / (gpus or 1)
        period = period_of(meaning, per_gpu)
        hourly = per_gpu / period.hours
        kind, term = _sold_as(meaning, period, is_own_heading(row.table.headings[place]))
        given = {
            "chip": chip.id,
            "per_gpu_hour": significant(hourly * (1 - (0 if meaning.is_net else self._discount(row))), 12),
            "term": term,
            "kind": None if kind == "reserved" else kind,  # the default, which a link need not carry
            **{name: getattr(meaning, name) or None for name in ("currency", "provider", "region")},
            **self._origin(row, gpus),
        }
        try:
            rate = validated(Rate, given)
        except InputError as error:
            column = place if error.field == "per_gpu_hour" else error.field.replace("as_of", "date")
            raise row.error(column, error.problem) from None
        is_mapped = row.table.headings[place] != row.header[place]
        is_settled = meaning.per == "instance" or gpus == 1 or (meaning.per and (is_mapped or not gpus))
        if not is_settled and kind != "spot" and meaning.currency in ABOUT_A_DOLLAR:
            other = hourly * gpus if gpus and not meaning.per else hourly / (gpus or chip.gpus_per_node)
            self.in_doubt[place].append(TwoReadings(row, chip.id, hourly, other, bool(meaning.per)))
        return rate

    def _amount(self, amount: str, place: int, meaning: Meaning) -> float:
        if (meaning.period or meaning.recurring or HOUR).hours <= HOURS_PER_DAY:
            price = self._notation.number(amount, str(place), "rate")
        else:
            # No GPU costs 1.8 for a month, so "1,800" and "1.800" are thousands unless the file shows otherwise.
            notation = self._notation._replace(
                decimal_mark=self._notation.decimal_mark or ("." if "," in amount else ",")
            )
            price = notation.number(amount, str(place), "money", meaning.currency)
        if price < 0:
            raise ValueError("a price cannot be negative")
        return price

    def _discount(self, row: PriceRow) -> float:
        with row.reading("discount"):
            share = self._notation.number(cell, "discount", "discount") if (cell := row.cell("discount")) else 0
            if not 0 <= share < 1:
                raise ValueError("accepted: a share under 100%, written like 40% or 0.4")
        return share

    def _origin(self, row: PriceRow, gpus: float | None) -> dict[str, Any]:
        if row.table.is_skypilot and "instance" in row.table.places and not row.instance:
            self.notes["Rows with no instance price the GPUs alone, without the machine that holds them."] = None
        size = f"{gpus:g} GPUs" if gpus and 1 < gpus <= _MOST_IN_AN_INSTANCE else None
        with row.reading("date"):
            day = read_date(cell, self._notation.date_order) if (cell := row.cell("date")) else None
        return {"instance": row.instance[:200] or size, "as_of": day}

    def _chip_cell(self, row: PriceRow) -> str:
        """Returns the row's chip, or the one above it where the row only adds a term or a region."""
        goes_on = row.cell("term", "kind", "region") and not row.instance and not row.table.is_skypilot
        if row.written("chip") or not goes_on:
            self._chip_above = row.cell("chip")
        return self._chip_above


def _has_name(found: Rate | PassedOver) -> bool:
    return isinstance(found, PassedOver) and bool(found.name)


def _sold_as(meaning: Meaning, period: BillingPeriod, is_own_format: bool) -> Commitment:
    """Returns the kind and term. A month's price commits to a month, and one with no term is on demand."""
    kind, term = meaning.commitment
    if kind in (None, "reserved"):
        term = term or period.term or (meaning.recurring and meaning.recurring.term)
    return Commitment(kind or ("reserved" if term or is_own_format else "on_demand"), term)


def _said_of_the_table(table: ColumnRoles, titles: Meaning) -> Meaning:
    """Returns what holds for a price whose own cell, heading, row and section do not say."""
    if table.places.keys() & {"kind", "term"} or any(any(each.commitment) for each in table.prices.values()):
        titles = titles._replace(commitment=Commitment())  # the title then speaks of some prices alone
    if len(headed := {each.currency for each in table.prices.values()} - {""}) == 1:
        titles = titles.over(Meaning(currency=headed.pop()))
    # SkyPilot's catalogue is in dollars per instance-hour.
    return titles.over(Meaning("instance", HOUR, currency="USD")) if table.is_skypilot else titles


def _notation(rows: Sequence[PriceRow]) -> Notation:
    places = rows[0].table.prices
    kinds: dict[str, Kind] = {"discount": "discount", "date": "date", **{str(place): "rate" for place in places}}
    cells = [
        {str(place): split_price(row.written(place))[0] for place in places}
        | {role: row.cell(role) for role in ("discount", "date")}
        for row in rows
    ]
    signs = {"discount": "%"} if re.search(r"(?i)%|pct|percent", rows[0].heading("discount")) else {}
    return Notation.of(cells, kinds, rows[0].grid.delimiter, signs)
