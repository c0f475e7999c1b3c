"""Turns one row of a price list into rates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from math import log
from statistics import median
from typing import Any, NamedTuple

from nodehour.catalog.cells import Habits, Kind, column_name, is_known, sums_up
from nodehour.catalog.chip_names import parse_chip_name, split_count
from nodehour.catalog.chips import Chip
from nodehour.catalog.commitment import Commitment, read_commitment, spaced_words
from nodehour.catalog.grid import Grid
from nodehour.catalog.list_prices import list_prices
from nodehour.catalog.rate_card.basis import HOUR, Basis, Period, first_said, read_wording
from nodehour.catalog.rate_card.blocks import Block, PriceRow
from nodehour.catalog.rate_card.layout import OWN_HEADING, Layout
from nodehour.catalog.table import currency_of
from nodehour.catalog.whole import Catalog
from nodehour.errors import InputError, quoted
from nodehour.scenario.messages import validated
from nodehour.scenario.pricing import Rate
from nodehour.scenario.spelling import SWITCH_WORDS
from nodehour.text.dates import read_date
from nodehour.text.numerals import CURRENCY_SIGNS
from nodehour.text.units import HOURS_PER_DAY, significant

_NO_PRICE = re.compile(
    r"p ?o ?[ar]|tb[acd]|rfq|quote|custom|ask|none|no|x|nan|sold out|out of stock|unavailable|wait ?list|coming soon"
    r"|not (available|offered)|(price )?(up)?on (request|application)|(call|contact|request|get|talk|[ei]nquire)\b.*|"
)
_PRICE_CELL = re.compile(
    r"(?i)(?:(?:starts |starting )?(?:from|at) |~ ?)?(.*?)[*†]* ?((?:/|\bp/|\b(?:per|an?|hourly|monthly)\b).*?)?[*†]*"
)
_NO_GPU = ("cpu", "cpu only", "none", "no gpu", "0")
# The checks of a price's size hold only for currencies that are worth about a dollar.
_ABOUT_A_DOLLAR = (None, "USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "SGD")
_MOST_AN_HOUR, _LEAST_AN_HOUR = 50, 0.02  # for one GPU, where the file does not say what period a price covers
_LEAST_MIB = 1_024


class PassedOver(NamedTuple):
    cause: str
    name: str = ""


class _Guess(NamedTuple):
    """A price that may be for one GPU or for several, as it was read and as it would be the other way."""

    row: PriceRow
    as_read: float
    otherwise: float
    usual: float
    is_per_gpu: bool


def counted_chip(cell: str, catalog: Catalog) -> tuple[int | None, str]:
    """The count and the chip's name in a cell such as "8x H100"."""
    return (None, cell) if catalog.find_chip(cell) else split_count(cell)


class RowReader:
    """Reads the rows of one table in order, since a blank chip may stand for the one above it."""

    def __init__(self, grid: Grid, block: Block, layout: Layout, titles: Basis, catalog: Catalog) -> None:
        self.grid, self.layout, self.catalog, self._header = grid, layout, catalog, block.header
        self.notes: list[str] = []
        self._is_skypilot, self._chip_above = layout.is_skypilot, ""
        self._guesses: defaultdict[int, list[_Guess]] = defaultdict(list)
        says_how_sold = layout.roles.keys() & {"kind", "term"} or any(
            any(each.commitment) for each in layout.prices.values()
        )
        self._titles = titles._replace(commitment=Commitment()) if says_how_sold else titles
        if len(headed := {each.currency for each in layout.prices.values()} - {""}) == 1:
            self._titles = self._titles.over(Basis(currency=headed.pop()))  # one heading speaks for the others
        if self._is_skypilot:  # its catalogue is documented as dollars an instance-hour
            self._titles = self._titles.over(Basis("instance", HOUR, currency="USD"))
        kinds: dict[str, Kind] = {str(place): "rate" for place in layout.prices}
        kinds |= {"discount": "discount", "date": "date"}
        records = [
            {str(place): _amount(_at(row, place)) for place in layout.prices}
            | {role: self._cell(row, role) for role in ("discount", "date")}
            for row in block.rows
        ]
        in_percent = re.search(r"(?i)%|pct|percent", self._heading("discount"))
        self._habits = Habits.of(records, kinds, grid.delimiter, {"discount": "%"} if in_percent else {})

    def read(self, row: PriceRow) -> Iterator[Rate | PassedOver]:
        if sums_up(row.cells, ()):
            return
        passed_over, is_priced = None, False
        for place in self.layout.prices:
            count, name = counted_chip(self.layout.price_chips.get(place) or self._chip_cell(row), self.catalog)
            chip = self._chip(row, name, count)
            if isinstance(chip, PassedOver):
                passed_over = chip
                continue
            self.grid.check_width(row.number, row.cells, len(self._header))
            cell = _at(row, place)
            if not is_known(cell) or _NO_PRICE.fullmatch(spaced_words(cell)):
                passed_over = passed_over or PassedOver("with no price", cell if is_known(cell) else "")
            elif isinstance(rate := self._rate(row, place, chip, count), PassedOver):
                passed_over = rate
            else:
                is_priced = True
                yield rate
        if passed_over and not is_priced:
            yield passed_over

    def check_counts(self) -> None:
        """Raises InputError where a column's prices lie far nearer the public ones when read the other way."""
        for place, guesses in self._guesses.items():
            as_read = sum(abs(log(each.as_read / each.usual)) for each in guesses)
            otherwise = sum(abs(log(each.otherwise / each.usual)) for each in guesses)
            row, price, other, _, is_per_gpu = guesses[0]
            # A bare price beside a count is usually the instance's, and beside SkyPilot's count it nearly always is.
            is_skypilots = column_name(self._heading("gpus")).startswith("acceleratorcount")
            allowance = 2 if not is_per_gpu else 0.5 if is_skypilots else 1
            if as_read > otherwise + len(guesses) * log(allowance):
                said = "its heading says a GPU, but it looks like an instance's price"
                cause = said if is_per_gpu else "it may be for one GPU or for the instance"
                readings = f"{price:.4g} or {other:.4g} a GPU-hour"
                advice = "Map it as 'price per GPU-hour' or 'price per instance-hour'"
                raise self.error(row, place, f"got {quoted(_at(row, place))}; {cause}: {readings}. {advice}")

    def error(self, row: PriceRow, column: str | int, problem: str) -> InputError:
        place = self.layout.roles.get(column) if isinstance(column, str) else column
        heading = "" if place is None else self._header[place]
        return self.grid.error(row.number, str(column) if column_name(heading) == column else heading, problem)

    def _rate(self, row: PriceRow, place: int, chip: Chip, count_in_name: int | None) -> Rate | PassedOver:
        cell, heading = _at(row, place), self.layout.headings[place]
        with self._reading(row, place):
            basis, currency = self._basis(row, place)
            price = self._price(_amount(cell), place, basis, currency)
            if price < 0:
                raise ValueError("a price cannot be negative")
        gpus = (
            self._count(row, is_needed=basis.per != "gpu")
            or count_in_name
            or split_count(self._cell(row, "instance", "description"))[0]
        )
        if price == 0 or (gpus or 1) < 1:
            return PassedOver("with no price", cell) if price == 0 else PassedOver("for a part of a GPU")
        with self._reading(row, place):
            if basis.per == "instance" and not gpus:
                raise ValueError("it is an instance's price, and the row does not say how many GPUs that has")
            per_gpu = price if basis.per == "gpu" else price / (gpus or 1)
            period = _period(basis, per_gpu, currency)
        hourly, is_own = per_gpu / period.hours, column_name(heading) == OWN_HEADING
        kind, term = basis.commitment
        if kind in (None, "reserved"):
            term = term or period.term or (basis.recurring and basis.recurring.term)
        kind = kind or ("reserved" if term or is_own else "on_demand")
        is_settled = basis.per == "instance" or (basis.per and heading != self._header[place])
        is_open = gpus > 1 if gpus else basis.per is None
        if is_open and not is_settled and kind != "spot" and currency in _ABOUT_A_DOLLAR:
            self._note_guess(row, place, chip, hourly, gpus, is_per_gpu=basis.per == "gpu")
        if self._is_skypilot and "instance" in self.layout.roles and not self._cell(row, "instance"):
            self.notes.append("Rows with no instance price the GPUs alone, without the machine that holds them.")
        if is_known(discount := self._cell(row, "discount")) and not basis.is_net:
            with self._reading(row, "discount"):
                if not 0 <= (share := self._habits.number(discount, "discount", "discount")) < 1:
                    raise ValueError("accepted: a share under 100%, written like 40% or 0.4")
            hourly *= 1 - share
        given: dict[str, Any] = {"chip": chip.id, "per_gpu_hour": significant(hourly, 12), "term": term}
        given |= {"kind": kind} if kind != "reserved" else {}  # the default, which a link need not carry
        given |= {"currency": currency, "provider": basis.provider or None, "region": basis.region or None}
        instance = self._cell(row, "instance", "description") or (f"{gpus:g} GPUs" if (gpus or 1) > 1 else "")
        given["instance"] = instance[:200] or None
        if is_known(day := self._cell(row, "date")):
            with self._reading(row, "date"):
                given["as_of"] = read_date(day, self._habits.date_order)
        try:
            return validated(Rate, given)
        except InputError as error:
            column = {"per_gpu_hour": place, "as_of": "date"}.get(error.field, error.field)
            raise self.error(row, column, error.problem) from None  # type: ignore[arg-type]

    def _price(self, amount: str, place: int, basis: Basis, currency: str | None) -> float:
        if (basis.period or basis.recurring or HOUR).hours <= HOURS_PER_DAY:
            return self._habits.number(amount, str(place), "rate")
        # No GPU costs 1.8 for a month, so "1,800" and "1.800" are thousands unless the file shows otherwise.
        habits = self._habits._replace(decimal_mark=self._habits.decimal_mark or ("." if "," in amount else ","))
        return habits.number(amount, str(place), "money", currency or "")

    def _basis(self, row: PriceRow, place: int) -> tuple[Basis, str | None]:
        """The cell's own words count most, then its heading, its row, its section and the sheet's titles."""
        cell, headed = _at(row, place), self.layout.prices[place]
        if cell.startswith("#"):
            raise ValueError("that is a formula's error")
        own = read_wording(_price_parts(cell)[2] or "")
        if own.unknown:
            raise ValueError("accepted: a price for a GPU or an instance, by the hour, day, week, month or year")
        in_row = self._row_basis(row)
        for name in ("per", "period"):
            if len({getattr(headed, name), getattr(in_row, name)} - {None}) > 1:
                raise ValueError(f"its heading and the row's unit, {quoted(self._cell(row, 'unit'))}, disagree")
        if in_row.currency and headed.currency:
            currency_of(f"1 {headed.currency}", in_row.currency)
        stated = first_said([own.basis, headed, in_row])
        basis = first_said([stated, row.section, self._titles])
        try:
            return basis, currency_of(_amount(cell), basis.currency)
        except ValueError:
            if stated.currency:
                raise
            return basis, currency_of(_amount(cell), "")  # a cell's sign beats a title

    def _row_basis(self, row: PriceRow) -> Basis:
        kind, term = (self._commitment(row, role) for role in ("kind", "term"))
        commitment = Commitment(kind.kind or term.kind, term.term or kind.term)
        for place, switched in self.layout.switches.items():
            commitment = switched.over(commitment) if SWITCH_WORDS.get(_at(row, place).lower()) else commitment
        unit = read_wording(self._cell(row, "unit"))
        if unit.unknown:
            raise self.error(row, "unit", f"got {quoted(self._cell(row, 'unit'))}; accepted: a unit such as GPU-hour")
        currency = self._cell(row, "currency")
        currency = currency.upper() if len(currency) == 3 else read_wording(currency).basis.currency or currency
        if currency and currency not in CURRENCY_SIGNS and not re.fullmatch("[A-Z]{3}", currency):
            raise self.error(row, "currency", f"got {quoted(currency)}; accepted: a three-letter code such as USD")
        recurring = read_wording(self._cell(row, "term", "kind")).basis.recurring
        region, provider = self._cell(row, "region", "zone"), self._cell(row, "provider")
        return Basis(None, None, recurring, commitment, currency, region, provider).over(unit.basis)

    def _commitment(self, row: PriceRow, role: str) -> Commitment:
        cell = self._cell(row, role)
        if not cell or (role == "term" and cell in ("0", "0.0")):
            return Commitment()
        unit = re.search(r"(?i)(day|week|month|mos?\b|year|yr)", self._heading(role))
        is_bare = re.fullmatch(r"[\d.]+", cell)
        found = read_commitment(f"{cell.removesuffix('.0')} {unit[0]}" if unit and is_bare else cell)
        if found is None:
            accepted = "a length such as 6w, 18 months or 3y" if role == "term" else "reserved, on-demand or spot"
            raise self.error(row, role, f"got {quoted(cell)}; accepted: {accepted}")
        return found

    def _chip_cell(self, row: PriceRow) -> str:
        """A row that only adds a term or a region, as under a merged cell, is for the chip above it."""
        cell = self._cell(row, "chip")
        goes_on = self._cell(row, "term", "kind", "region") and not self._cell(row, "instance", "description")
        if _at(row, self.layout.roles["chip"]) or not goes_on or self._is_skypilot:
            self._chip_above = cell
        return self._chip_above

    def _chip(self, row: PriceRow, name: str, count_in_name: int | None) -> Chip | PassedOver:
        if not name or spaced_words(name) in _NO_GPU or self._cell(row, "gpus") in ("0", "0.0"):
            return PassedOver("with no GPU")
        plain, parsed, find = self.catalog.find_chip(name), parse_chip_name(name), self.catalog.chips_by_model.find
        if plain and (plain.checked == "user" or (name == plain.id and "-" in name)):
            return plain
        gpus = count_in_name or self._count(row, is_needed=False) or 1
        beside = parse_chip_name(f"{self._cell(row, 'form')} {self._cell(row, 'instance', 'description')}")
        memory_gb = parsed.memory_gb or _memory_gb(self._cell(row, "gpu memory"))
        sizes: list[float | None] = [memory_gb, memory_gb / gpus] if memory_gb else []
        if not memory_gb or (self._is_skypilot and not parsed.memory_gb):
            # SkyPilot's A100 is the 40 GB card, and it calls the other A100-80GB.
            sizes += [beside.memory_gb] * bool(beside.memory_gb) + [
                40 if self._is_skypilot and parsed.model == "a100" else None
            ]
        tried = (
            parsed._replace(form=form, memory_gb=size)
            for size in sizes
            for form in (parsed.form or beside.form, parsed.form)
        )
        found = next(filter(None, map(find, tried)), None) or (plain if parsed.memory_gb or not memory_gb else None)
        return found or PassedOver(
            "for chips that are not in the catalogue", f"{name} of {memory_gb:.3g} GB" if plain else name
        )

    def _count(self, row: PriceRow, *, is_needed: bool) -> float | None:
        cell = self._cell(row, "gpus")
        found = re.fullmatch(r"(?i)[x×]? ?(\d{1,6}(?:[.,]\d{1,9})?) ?(?:[x×]|gpus?)?", cell)
        if cell and not found and is_needed:
            raise self.error(row, "gpus", f"got {quoted(cell)}; accepted: how many GPUs the price is for")
        return float(found[1].replace(",", ".")) if found else None

    def _note_guess(
        self, row: PriceRow, place: int, chip: Chip, hourly: float, gpus: float | None, is_per_gpu: bool
    ) -> None:
        if usual := _usual_prices().get(chip.id):
            other = hourly * gpus if gpus and not is_per_gpu else hourly / (gpus or chip.gpus_per_node)
            self._guesses[place].append(_Guess(row, hourly, other, usual, is_per_gpu))

    def _cell(self, row: PriceRow, *roles: str) -> str:
        """The first of these roles' cells that is not blank."""
        cells = (_at(row, self.layout.roles[role]) for role in roles if role in self.layout.roles)
        return next(filter(is_known, cells), "")

    def _heading(self, role: str) -> str:
        place = self.layout.roles.get(role)
        return "" if place is None else f"{self.layout.headings[place]} {self._header[place]}"

    @contextmanager
    def _reading(self, row: PriceRow, column: str | int) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except ValueError as error:
            cell = _at(row, column) if isinstance(column, int) else self._cell(row, column)
            raise self.error(row, column, f"got {quoted(cell)}; {error}") from None


def _period(basis: Basis, per_gpu: float, currency: str | None) -> Period:
    """The period that a price covers. Where the file leaves it open, the size of the price tells an hour."""
    if basis.period:
        return basis.period
    if currency not in _ABOUT_A_DOLLAR:
        return basis.recurring or HOUR
    if per_gpu < _MOST_AN_HOUR:
        period = HOUR
    elif basis.recurring:
        period = basis.recurring
    else:
        raise ValueError("that is too much for an hour, and the file names no period. Map it as a price for one")
    if per_gpu / period.hours < _LEAST_AN_HOUR:
        raise ValueError("that is too little for a GPU, and the file names no period. Map it as a price for one")
    return period


def _memory_gb(cell: str) -> float | None:
    if listed := re.search(r"SizeInMiB\W+(\d{1,9})", cell):
        return int(listed[1]) / _LEAST_MIB if int(listed[1]) >= _LEAST_MIB else None
    cell = re.sub(r"(?<=\d),(?=\d{3})", "", cell)
    if re.fullmatch(r"\d{1,9}(\.\d+)?", cell):
        return float(cell) / (_LEAST_MIB if float(cell) > 4 * _LEAST_MIB else 1)
    return parse_chip_name(cell).memory_gb


def _price_parts(cell: str) -> re.Match[str]:
    parts = _PRICE_CELL.fullmatch(" ".join(cell[:200].split()))
    assert parts  # every group may be empty
    return parts


def _amount(cell: str) -> str:
    """The cell without its unit. One that has none comes back itself, so that a workbook's number stays one."""
    amount = _price_parts(cell)[1]
    return cell if amount == cell else amount


def _at(row: PriceRow, place: int) -> str:
    return row.cells[place] if place < len(row.cells) else ""


@cache
def _usual_prices() -> dict[str, float]:
    """The median public price of each chip, in dollars a GPU-hour."""
    by_chip = defaultdict(list)
    for price in list_prices().values():
        if price.kind != "spot":
            by_chip[price.chip].append(price.usd_per_gpu_hour)
    return {chip: median(prices) for chip, prices in by_chip.items()}
