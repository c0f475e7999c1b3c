"""The one reader of numbers, for boxes, scenarios and tables. Whatever has two readings is named, never guessed."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from math import isfinite
from typing import Literal

Mark = Literal[".", ","]

_LONGEST = 100
_POWERS = {
    "": 0,
    **dict.fromkeys(("k", "thousand"), 3),
    **dict.fromkeys(("m", "mn", "million"), 6),
    **dict.fromkeys(("b", "bn", "billion"), 9),
    **dict.fromkeys(("t", "tn", "trillion"), 12),
}
# Listed, because any three letters would let "5 mil" pass for 5.
_POINT_CODES = "USD GBP JPY CNY INR AUD CAD NZD SGD HKD TWD KRW CHF ILS AED SAR QAR MXN MYR THB PHP"
_COMMA_CODES = "EUR SEK NOK DKK ISK PLN CZK HUF RON TRY UAH BRL ZAR IDR VND"
CURRENCY_SIGNS: Mapping[str, tuple[str, ...]] = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN"),
    **{"US$": ("USD",), "C$": ("CAD",), "CA$": ("CAD",), "A$": ("AUD",), "AU$": ("AUD",), "S$": ("SGD",)},
    **{"R$": ("BRL",), "€": ("EUR",), "£": ("GBP",), "¥": ("JPY", "CNY"), "₹": ("INR",), "₩": ("KRW",)},
    **{code: (code,) for code in f"{_POINT_CODES} {_COMMA_CODES}".split()},
}
_SIGN = "|".join(map(re.escape, CURRENCY_SIGNS))
_PRICED = re.compile(rf"([+-]?)(?:({_SIGN}) ?)?(.*?)(?: ?({_SIGN}))??", re.ASCII | re.IGNORECASE | re.DOTALL)
_NO_CENTS = re.compile(r"(?<=\d)([.,])[-–—]{1,2}(?!\d)")  # as in "250.000,- €"
_SPACED = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"([+-]?) ?([\d.,]{1,40})(e[+-]?\d{1,3})? ?([a-z]*|%)", re.ASCII)
_TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WRITTEN_WITH: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}


def read_number(text: str, mark: Mark | None, *, percent_is: float | None = None) -> float:
    """Returns a number from "1,500.25", "1.500,25", "3e11" or "13B". "40%" is 40 × `percent_is`, where that is given.

    `mark` is the decimal mark that settles "1,500" and "1.500". Without one, they are refused.
    """
    match = _match(text)
    if not match or not (marks := _possible_marks(match[2])) or not match[2].strip(".,"):
        raise ValueError("that is a price, not a plain number" if split_currency(text)[1] else "that is not a number")
    sign, digits, exponent, suffix = match.groups(default="")
    if exponent:
        marks = [mark for mark in marks if mark in digits] or marks
    elif _TWO_READINGS.fullmatch(digits):
        if mark is None:
            whole, rest = re.split("[.,]", digits)
            raise ValueError(f"that has two readings: write {whole}{rest}, or {whole}.{rest}0 for the fraction")
        marks = [mark]
    plain = Decimal(sign + digits.replace("," if marks[0] == "." else ".", "").replace(",", ".") + exponent)
    if suffix == "%":
        if percent_is is None:
            raise ValueError("a percentage is not accepted here")
        number = float(plain * Decimal(str(percent_is)))
    elif suffix in _POWERS:
        number = float(plain.scaleb(_POWERS[suffix]))
    else:
        raise ValueError(f"'{suffix}' is not one of k, M, B or T")
    if not isfinite(number):
        raise ValueError("that is too large a number")
    return number + 0.0  # "-0" is zero


def marks_shown(texts: Iterable[str]) -> set[Mark]:
    """Returns the decimal marks that these numbers leave no doubt about."""
    shown: set[Mark] = set()
    for text in texts:
        if (match := _match(split_currency(text)[0])) and len(marks := _possible_marks(match[2])) == 1:
            shown.update(marks)
    return shown


def has_two_readings(text: str) -> bool:
    """Returns whether the mark in this number may be a decimal mark or may group thousands, as in "250.000"."""
    return bool(_TWO_READINGS.fullmatch(tidied(text).lstrip("+-")))


def marks_of_whole_numbers(texts: Iterable[str]) -> set[Mark]:
    """Returns the decimal marks that whole numbers show: a point for "4,096". "8,000" might still be eight."""
    grouped = [text for text in texts if _TWO_READINGS.fullmatch(text) and not text.endswith("000")]
    return {"." if "," in text else "," for text in grouped}


def split_currency(text: str) -> tuple[str, tuple[str, ...]]:
    """Returns an amount without its currency's sign or code, and the currencies that fit, likeliest first."""
    match = _PRICED.fullmatch(_NO_CENTS.sub(r"\g<1>00", tidied(text)))
    if not match or not (match[2] or match[4]) or not re.search(r"\d", match[3]):
        return text, ()
    before, after = (CURRENCY_SIGNS[sign.upper()] for sign in (match[2] or match[4], match[4] or match[2]))
    currencies = tuple(code for code in before if code in after)
    return (match[1] + match[3], currencies) if currencies else (text, ())


def usual_mark(currencies: tuple[str, ...]) -> Mark | None:
    """Returns the decimal mark that goes with these currencies. Euros have none, since they are written both ways."""
    return "." if currencies and currencies[0] in _POINT_CODES else None


def tidied(text: str) -> str:
    """Returns the text with plain digits, signs and spaces, or "" if it is too long to be a number or a date."""
    if len(text := text.strip()) > _LONGEST:
        return ""
    # Wide digits become plain ones, but "10²" and "1½" must not become 102 and 11/2.
    wide = (sign if unicodedata.category(sign) == "No" else unicodedata.normalize("NFKC", sign) for sign in text)
    return " ".join((text if text.isascii() else "".join(wide)).replace("−", "-").split())


def _match(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(_SPACED.sub("", tidied(text)).lower())


def _possible_marks(digits: str) -> list[Mark]:
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]
