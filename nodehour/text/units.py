"""Reading quantities as people type them, and printing them as people read them."""

import math
import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from nodehour.text.numerals import read_number, split_currency, usual_mark

GB = 1e9
GIB = 2**30
MIB = 2**20
TERA = 1e12
SECONDS_PER_HOUR = 3_600
HOURS_PER_DAY = 24
HOURS_PER_WEEK = 168
HOURS_PER_MONTH = 730  # a twelfth of a year
SHARE = "share"
DATE = "date"

_PLURALS = "GPUs nodes replicas machines cores users weeks days tokens blocks bytes racks servers cables stops"
_SINGULAR = {plural: plural[:-1] for plural in _PLURALS.split()} | {"switches": "switch"}


def read_quantity(text: str) -> float:
    """Returns the number in "13B", "300 billion", "1.5T", "3e11", "128k" or "4,096". A k is 1,000."""
    # "1,500B" is 1.5 billion in half the world, so a lone comma groups thousands only as the pages print it: bare.
    return read_number(text, None if "," in text and text.strip()[-1].isalpha() else ".")


def read_money(text: str) -> float:
    """Returns the amount in "$2.50", "USD 60,000", "60k" or "€2,50". The currency is only a label."""
    amount, currencies = split_currency(text)
    # Prices run from cents to millions, so "1,500" and "€1.500" could be either. Nobody writes 60 as "60,000".
    is_plain = "," not in amount if not currencies else usual_mark(currencies) == "."
    return read_quantity(amount) if is_plain or amount.strip().endswith(",000") else read_number(amount, None)


def without_unit(text: str, unit: str) -> str:
    """Returns typed text without the unit of its box, ready to read as a number: "512 GB", "2 TB", "6 weeks"."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        return text.replace(",", "")  # as the box itself prints thousands
    if unit == "GB":
        text = re.sub(r"(?i)(?<=[\d\s])tb$", "k", text)
    names = "|".join(map(re.escape, (unit, _SINGULAR.get(unit, unit))))
    return re.sub(rf"(?i)(?<=[\d\skmbt])(?:{names})$", "", text).strip() or text


class FractionOrPercentage(str):
    """This is text such as "0.5", typed where it could mean 50% or 0.5%."""


def read_share(text: str) -> float:
    """Returns the fraction in "40%" or "0.4"."""
    if isinstance(text, FractionOrPercentage):
        raise ValueError(f"that has two readings: write {figure(100 * read_share(str(text)), 10)}% or {text}%")
    if text.strip()[-1:].isalpha():
        raise ValueError("that is not a share")
    return read_number(text, None if "," in text else ".", percent_is=0.01)


def significant(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


@lru_cache(maxsize=8_192)  # most figures of a sheet outlast a change of one input
def figure(number: float, digits: int = 6) -> str:
    """Returns a number to so many significant digits: 18,895.3 or 2.34e22. Below 1e9, it keeps all whole digits."""
    if number == 0:
        return "0"
    if not 1e-4 <= abs(number) < 1e9:
        mantissa, exponent = f"{number:.{digits - 1}e}".split("e")
        return f"{_trimmed(mantissa)}e{int(exponent)}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(number))))
    return _trimmed(f"{number:,.{decimals}f}")


def compact(number: float, digits: int = 3) -> str:
    """Returns a count in a buyer's shorthand: 13B, 1.5T, 128k, 4,096."""
    for suffix, scale in (("T", 1e12), ("B", 1e9), ("M", 1e6)):
        if abs(number) >= scale:
            return _trimmed(f"{float(figure(number / scale, digits).replace(',', '')):.{digits}f}") + suffix
    if abs(number) >= 10_000 and number % 1_000 == 0:
        return f"{number / 1_000:.0f}k"
    return figure(number, digits)


def memory_as_sold(gb: float) -> str:
    """Returns decimal GB of RAM in the binary units that it is sold in: 2,199 GB is "2 TB". An odd size stays in GB."""
    sold = round(gb * GB / GIB)
    return f"{figure(sold / 1_024, 4)} TB" if sold >= 1_024 and not sold % 256 else f"{sold:,} GB"


def rounded(number: float) -> str:
    """Returns a number to two digits, which is as exact as a prediction is."""
    return figure(significant(number, 2), 2)


def span(low: float, high: float) -> str:
    """Returns the two ends of a prediction's range, such as "35 to 50"."""
    return f"{rounded(low)} to {rounded(high)}"


def chance(share: float) -> str:
    """Returns a chance as a percentage. The tails are capped, because a prediction's errors there are little known."""
    return "over 95%" if share > 0.95 else "under 5%" if share < 0.05 else f"{share:.0%}"


def percent(share: float, digits: int = 2) -> str:
    if 0 < share < 1e-4:
        return "under 0.01%"
    # Never print a near miss as 100%.
    return figure(share * 100, digits + 2 if 0.995 <= share <= 1.005 else digits) + "%"


def duration(hours: float) -> str:
    if hours < 1 / 60:
        return "under a minute"
    if hours < 1:
        return count(significant(hours * 60, 2), "minute")
    if hours < 2 * HOURS_PER_DAY:
        return count(significant(hours, 2), "hour")
    days = hours / HOURS_PER_DAY
    return f"{figure(days, 2)} days" if days < 1_000 else f"{compact(days / 365, 2)} years"


def duration_span(low_hours: float, high_hours: float) -> str:
    low, high = duration(low_hours), duration(high_hours)
    if low == high:
        return low
    number, _, unit = low.partition(" ")
    return f"{number if high.endswith((unit, f'{unit}s')) else low} to {high}"


def count(number: float, noun: str) -> str:
    return f"{figure(number)} {noun}{'' if number == 1 else 's'}"


def with_article(phrase: str) -> str:
    """Returns a phrase that starts with a number after "a" or "an", as in "a 70B" and "an 18-month"."""
    return f"{'an' if re.match(r'8|1[18](?![0-9])', phrase) else 'a'} {phrase}"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def flops(number: float) -> str:
    for prefix, scale in (("Z", 1e21), ("E", 1e18), ("P", 1e15), ("T", 1e12), ("G", 1e9)):
        if number >= scale:
            return f"{figure(number / scale, 3)} {prefix}FLOPs"
    return f"{figure(number, 3)} FLOPs"


def show(value: float | str, unit: str) -> str:
    """Returns a value with its unit, as pages and exports print it."""
    if isinstance(value, str):
        return day(date.fromisoformat(value)) if unit == DATE else value
    if unit == SHARE:
        return percent(value, 3)
    if unit == "FLOPs":
        return flops(value)
    if unit == "Gb/s" and 0 < value < 0.1:
        return f"{figure(value * 1_000, 3)} Mb/s"
    if unit == "GB" and 0 < value < 0.01:
        return f"{figure(value * 1_000, 3)} MB"
    number = compact(value, 4) if unit in ("tokens", "parameters") else figure(value, 4)
    return f"{number} {_SINGULAR.get(unit, unit) if value == 1 else unit}".rstrip()


def is_named_in(unit: str, label: str) -> bool:
    """Returns whether a label already says the unit, as "GPU-hours" and "Users that fit" do."""
    return not unit or {"GPU-h": "gpu-hours"}.get(unit, unit.lower()) in re.split(r"[ ,]", label.lower())


def _trimmed(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number


def listed(words: Sequence[str]) -> str:
    """Returns the words as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
