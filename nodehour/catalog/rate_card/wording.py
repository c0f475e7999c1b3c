"""Reads what a price is for from words such as "Spot $/GPU-hr", in a heading, a cell or a note."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from nodehour.catalog.commitment import Commitment, read_commitment, spaced_words, split_commitment
from nodehour.text.numerals import CURRENCY_SIGNS
from nodehour.text.units import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK

Per = Literal["gpu", "instance"]


class BillingPeriod(NamedTuple):
    hours: float
    term: str | None = None  # that paying by this period commits a buyer to


HOUR = BillingPeriod(1)
_DAY, _WEEK = BillingPeriod(HOURS_PER_DAY), BillingPeriod(HOURS_PER_WEEK, "1w")
_MONTH, _YEAR = BillingPeriod(HOURS_PER_MONTH, "1m"), BillingPeriod(12 * HOURS_PER_MONTH, "1y")
_PERIODS = {
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "hourly"), HOUR),
    **dict.fromkeys(("s", "sec", "second"), BillingPeriod(1 / 3_600)),
    **dict.fromkeys(("min", "minute"), BillingPeriod(1 / 60)),
    **dict.fromkeys(("day", "daily"), _DAY),
    **dict.fromkeys(("wk", "week"), _WEEK),
    **dict.fromkeys(("mo", "mth", "month", "pcm"), _MONTH),
    **dict.fromkeys(("yr", "year", "annum"), _YEAR),
}
_RECURRING = {"weekly": _WEEK, "monthly": _MONTH, **dict.fromkeys(("annual", "annually", "yearly"), _YEAR)}
_PER: dict[str, Per] = {
    **dict.fromkeys(("gpu", "accelerator", "chip", "card"), "gpu"),
    **dict.fromkeys(("instance", "node", "server", "machine", "vm", "system", "host", "total"), "instance"),
}
PRICE_WORDS = {"price", "prices", "pricing", "rate", "rates", "cost", "costs", "charge", "preis", "prix", "precio"}
_NET = {"net", "discounted", "final", "partner", "sell", "selling"}
_SECOND_BEST = {"list", "cost", "retail", "public", "buy"}
_FILLER = (
    "per p a an the in for of at our your customer unit each standard base regular current effective rental "
    "rent ex excl excluding vat tax term plan linux from starting no all partial upfront prepaid billed paid usage "
    "use minimum"
)
_REGIONS = "us usa eu uk apac emea asia europe america canada india japan east west north south central"
_CLOUDS = "aws azure gcp google oci oracle lambda coreweave runpod nebius crusoe"
_CURRENCY_NAMES = {"euro": "EUR", "euros": "EUR", "dollar": "$", "dollars": "$", "pounds": "GBP", "sterling": "GBP"}
_HEDGES = r"\b(available|contact|request|ask|see|not|vary|varies|may|also|call|lower|higher|less|more|save|except|if)\b"
_EXTRAS = r"\b(storage|egress|support|setup|network|bandwidth|ip|[gt]i?b)\b"
_TITLE_WORDS = 12


class Meaning(NamedTuple):
    """What a price is for. Whatever the words leave unsaid is empty."""

    per: Per | None = None
    period: BillingPeriod | None = None
    recurring: BillingPeriod | None = (
        None  # "monthly" may be what the price covers, or the term that earns an hourly one
    )
    commitment: Commitment = Commitment()
    currency: str = ""  # a code or a sign
    region: str = ""
    provider: str = ""
    is_net: bool = False
    is_second_best: bool = False  # a list price or a cost, which gives way to any other price for the same thing

    def over(self, weaker: "Meaning") -> "Meaning":
        """Returns this meaning, with what it leaves unsaid taken from the other."""
        merged = Meaning._make(mine or theirs for mine, theirs in zip(self, weaker, strict=True))
        currencies = CURRENCY_SIGNS.get(self.currency, ())
        currency = weaker.currency if weaker.currency in currencies else merged.currency  # CAD settles a $
        return merged._replace(commitment=self.commitment.over(weaker.commitment), currency=currency)


class Wording(NamedTuple):
    meaning: Meaning
    unknown: tuple[str, ...]  # the words that were not understood
    names_a_price: bool


@lru_cache(maxsize=4_096)
def read_wording(text: str) -> Wording:
    currencies = _currencies(text)
    plain = re.sub(r"[A-Z]{1,2}\$", " ", text[:200]).replace("/", " per ")
    spaced = re.sub(
        r"\bgpu(?=h)|\b7[23]0 ?h\w*|\b1 (?=hour)", lambda found: "gpu " * (found[0] == "gpu"), spaced_words(plain)
    )
    commitment, rest = split_commitment(spaced, periods_are_terms=False)
    words = [word for word in rest.split() if word.upper() not in CURRENCY_SIGNS and word not in _CURRENCY_NAMES]
    periods = {
        _PERIODS[word] for word in words if word in _PERIODS and (word not in ("s", "min") or f"per {word}" in rest)
    }
    pers = {_PER[word] for word in words if word in _PER}
    regions, clouds = ([word for word in words if word in each.split()] for each in (_REGIONS, _CLOUDS))
    meaning = Meaning(
        # "GPU instance price" is for the instance, and "Instance price per GPU" for one GPU.
        per="gpu" if re.search(r"\bper gpu\b(?! (instance|node|server))", rest) else max(pers, default=None),
        period=min(periods, default=None),
        recurring=next((_RECURRING[word] for word in words if word in _RECURRING), None),
        commitment=commitment,
        currency=currencies[0] if currencies else "",
        region=" ".join(word.upper() if len(word) < 4 else word.title() for word in regions),
        provider=" ".join(word for word in re.findall(r"\w+", text[:200]) if word.lower() in clouds),
        is_net=not _NET.isdisjoint(words),
        is_second_best=not _SECOND_BEST.isdisjoint(words),
    )
    if meaning.per == "gpu" and "gpu price" in rest and "per gpu" not in rest:
        meaning = meaning._replace(per=None)  # the price of the row's GPUs, however many they are
    known = {*_PERIODS, *_RECURRING, *_PER, *PRICE_WORDS, *_NET, *_SECOND_BEST, *_FILLER.split(), *regions, *clouds}
    is_per_period = bool(periods) and (len(words) > 1 or words[0] in ("hourly", "daily")) and "hours" not in words
    says = (
        any(commitment),
        currencies,
        meaning.recurring,
        is_per_period,
        regions,
        clouds,
        {*PRICE_WORDS, "list", "net"} & set(words),
    )
    return Wording(meaning, tuple(word for word in words if word not in known), any(says))


def read_title(text: str) -> Meaning:
    """Returns what a title or a note says of all the prices that it stands over. One that hedges says nothing."""
    lowered = text[:200].lower()
    if re.search(_EXTRAS, lowered):
        return Meaning()
    said = read_wording(text).meaning
    currencies = {CURRENCY_SIGNS[sign][0] for sign in _currencies(text)}
    is_of_prices = not PRICE_WORDS.isdisjoint(spaced_words(text).split()) or not read_wording(text).unknown
    pers = {_PER.get(word) for word in re.findall(r"(?:per |/ ?)(\w+)", lowered)} - {None}
    periods = {_PERIODS.get(word) for word in re.findall(r"(?:per |/ ?)(?:(?:gpu|node)[ -](?!per))?(\w+)", lowered)} - {
        None
    }
    return Meaning(
        per=pers.pop() if is_of_prices and len(pers) == 1 else None,
        period=periods.pop() if is_of_prices and len(periods) == 1 else None,
        commitment=_commitment_in_title(text),
        currency=said.currency if len(currencies) == 1 or _is_one_dollar(text) else "",
        region=_labelled("region|location", text) or (text if said.region and not read_wording(text).unknown else ""),
        provider=_labelled("provider|supplier|cloud", text),
    )


def read_footnote(text: str) -> Meaning:
    """Returns what a note beneath a table says of its prices: nothing, unless it begins like "All prices are"."""
    return (
        read_title(text)
        if re.match(r"(?i)\W*(notes?\W+)?(all )?(prices|rates|amounts|currency)\b", text)
        else Meaning()
    )


def first_said(meanings: Iterable[Meaning]) -> Meaning:
    said = Meaning()
    for meaning in meanings:
        said = said.over(meaning)
    return said


def _commitment_in_title(text: str) -> Commitment:
    if whole := read_commitment(text):
        return whole
    spaced = spaced_words(text)
    found, rest = split_commitment(spaced, periods_are_terms=False)
    kinds = {
        split_commitment(part, periods_are_terms=False)[0].kind
        for part in re.split(r"[,&/+]|\band\b|\bor\b", text.lower().replace("-", " "))
    }
    has_more = any(split_commitment(rest, periods_are_terms=False)[0]) or re.search(r"\d (and|or) \d", spaced)
    if has_more or len(kinds - {None}) > 1 or re.search(_HEDGES, spaced) or len(spaced.split()) > _TITLE_WORDS:
        return Commitment()
    # "Valid for 30 days" names no term.
    is_term = (
        found.kind == "reserved" or "term" in spaced.split() or not read_wording(text).unknown
    ) and not re.search(r"\b(valid|payment|lead|notice)\b", spaced)
    return Commitment(found.kind, found.term if is_term else None)


def _currencies(text: str) -> list[str]:
    """Returns the currency codes in the text, and then its signs. "Try" is a code only in capitals."""
    words = re.findall(r"[A-Z]{0,2}\$|[€£¥₹₩]|[A-Z]{3}(?![a-z])|[A-Za-z][a-z]*", text[:200])
    named = (
        _CURRENCY_NAMES.get(word.lower(), word if word.lower() in ("try", "ron") else word.upper()) for word in words
    )
    return sorted((sign for sign in named if sign in CURRENCY_SIGNS), key=lambda sign: len(CURRENCY_SIGNS[sign]))


def _is_one_dollar(text: str) -> bool:
    signs = set(_currencies(text))
    return len(signs - {"$"}) == 1 and all(sign in CURRENCY_SIGNS["$"] for sign in signs - {"$"})


def _labelled(labels: str, text: str) -> str:
    found = re.fullmatch(rf"(?i)(?:{labels}) ?: ?(.{{1,60}})", text)
    return found[1] if found else ""
