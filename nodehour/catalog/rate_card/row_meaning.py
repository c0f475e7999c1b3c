"""Works out what one price is for, from its cell, its heading, its row, its section and the sheet's titles."""

import re
from functools import lru_cache

from nodehour.catalog.commitment import Commitment, read_commitment
from nodehour.catalog.rate_card.row import PriceRow
from nodehour.catalog.rate_card.wording import Meaning, first_said, read_wording
from nodehour.catalog.table import currency_of
from nodehour.errors import quoted
from nodehour.scenario.spelling import SWITCH_WORDS
from nodehour.text.numerals import CURRENCY_SIGNS, split_currency

_PRICE_CELL = re.compile(
    r"(?i)(?:(?:starts |starting )?(?:from|at) |~ ?)?(.*?)[*†]* ?((?:/|\bp/|\b(?:per|an?|hourly|monthly)\b).*?)?[*†]*"
)


@lru_cache(maxsize=4_096, typed=True)
def split_price(cell: str) -> tuple[str, str]:
    """Returns the amount and the unit in "$2.50/hr". A bare amount keeps its type, such as NumberCell."""
    parts = _PRICE_CELL.fullmatch(" ".join(cell[:200].split()))
    return (cell, "") if not parts or parts[1] == cell else (parts[1], parts[2] or "")


def meaning_of(row: PriceRow, place: int, titles: Meaning) -> Meaning:
    """Returns what a price is for, with its currency as a code. It raises ValueError where words disagree."""
    headed, (amount, unit) = row.table.prices[place], split_price(row.written(place))
    if amount.startswith("#"):
        raise ValueError("that is a formula's error")
    if read_wording(unit).unknown:
        raise ValueError("accepted: a price for a GPU or an instance, by the hour, day, week, month or year")
    in_row = _said_in_row(row)
    if len({headed.per, in_row.per} - {None}) > 1 or len({headed.period, in_row.period} - {None}) > 1:
        raise ValueError(f"its heading and the row's unit, {quoted(row.cell('unit'))}, disagree")
    if in_row.currency and headed.currency:
        currency_of(f"1 {headed.currency}", in_row.currency)
    stated = first_said([read_wording(unit).meaning, headed, in_row])
    meaning = first_said([stated, row.section, titles])
    signed = split_currency(amount)[1]
    beats_title = signed and not stated.currency and not set(signed) & set(CURRENCY_SIGNS.get(meaning.currency, ()))
    return meaning._replace(currency=currency_of(amount, "" if beats_title else meaning.currency) or "")


def _said_in_row(row: PriceRow) -> Meaning:
    kind, term = _commitment(row, "kind"), _commitment(row, "term")
    commitment = Commitment(kind.kind or term.kind, term.term or kind.term)
    for place, switched in row.table.switches.items():
        if SWITCH_WORDS.get(row.written(place).lower()):
            commitment = switched.over(commitment)
    unit = read_wording(row.cell("unit"))
    if unit.unknown:
        raise row.refusal("unit", "accepted: a unit such as GPU-hour")
    said = Meaning(
        recurring=read_wording(row.cell("term", "kind")).meaning.recurring,
        commitment=commitment,
        currency=_currency(row),
        region=row.cell("region", "zone"),
        provider=row.cell("provider"),
    )
    return said.over(unit.meaning)


def _commitment(row: PriceRow, role: str) -> Commitment:
    cell = row.cell(role)
    if not cell or (role == "term" and cell in ("0", "0.0")):
        return Commitment()
    if re.fullmatch(r"[\d.]+", cell) and (unit := re.search(r"(?i)day|week|month|mos?\b|year|yr", row.heading(role))):
        cell = f"{cell.removesuffix('.0')} {unit[0]}"
    if (found := read_commitment(cell)) is None:
        accepted = "a length such as 6w, 18 months or 3y" if role == "term" else "reserved, on-demand or spot"
        raise row.refusal(role, f"accepted: {accepted}")
    return found


def _currency(row: PriceRow) -> str:
    cell = row.cell("currency")
    if not cell or re.fullmatch("[A-Za-z]{3}", cell):
        return cell.upper()
    if not (named := read_wording(cell).meaning.currency):
        raise row.refusal("currency", "accepted: a three-letter code such as USD")
    return named
