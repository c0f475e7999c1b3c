"""A request's text as it is searched, and the numbers in it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from nodehour.text.numerals import read_number

_ONES = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORD_VALUES = {word: value for value, word in enumerate([*_ONES, *_TEENS], 1)}
_WORD_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS, 2)}
# The tail of a longer number in words, such as "two hundred and fifty", is no number of its own.
_IN_WORDS = (
    r"(?<!hundred )(?<!hundred and )(?<!thousand )(?<!thousand and )"
    rf"\b(?:(?:{'|'.join(_TENS)})[ -](?:{'|'.join(_ONES)})|{'|'.join(_WORD_VALUES)}|half a(?= [mb]illion))\b"
)
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
_SCALES |= {"hundred": 100, "t": 1e12, "trillion": 1e12}
_DIGITS = r"\d{1,3}(?:[ ,.']\d{3}){1,4}(?!\d)|\d{1,15}(?:[.,]\d{1,4})?"
_SCALE = r"(?:[kmbt]|bn| ?(?:hundred|thousand|million|billion|trillion))\b"
NUMBER = rf"(?:{_DIGITS}|{_IN_WORDS})(?:{_SCALE})?"
# A number or a range, which is not the tail of another number or of a code.
AMOUNT = rf"(?<![\w.,/$€£-])(?P<amount>between {NUMBER} and {NUMBER}|{NUMBER}(?:(?: ?- ?| to | or ){NUMBER})?)"
# A time after one of these is when something else happens than the end of the work.
OTHER_EVENTS = (
    "quotes?|quotation|get back|reply|respond|responses?|proposals?|offers?|bids?|tenders|submissions?|pricing|call"
    "|meet|meeting|decide|decision|sign|deliver|delivery|delivered|ship|shipped|lead time|contract|lease|expires"
)
PER = r"(?: ?/ ?| per | an? | each | every )"
_DENIAL = re.compile(
    r"(?:(?:\b(?:no|not|never|without|except|avoid|instead of|(?:rather|other) than)|n't)(?! sure)(?: [a-z]+){0,3}"
    r"|\b(?:anything but|distil+(?:ing)?(?: from)?)"
    r"|\b(?:replac(?:e|ing)|retir(?:e|ing)|(?:mov|upgrad|migrat)(?:e|ing) (?:from|off))"
    r"(?: our| the| old| current| existing)*) $"
)
# What follows one of these is somebody else's, or in the past.
_NOT_ASKED_FOR = (
    "competitors?|rivals?|tried|used to|last year|previously"
    "|(?:was|were|we) (?:(?:pre-?)?trained|fine-?tuned)|currently (?:on|use|using)"
)
# One for one, so that a place in the searched text is the same place in the user's.
_PLAIN = str.maketrans("\u00a0\u202f\u2009\t\u2010\u2011\u2013\u2019\u00d7_", "    ---'x-")


class Mention(NamedTuple):
    name: str
    value: Any
    start: int
    end: int


class Request:
    def __init__(self, text: str) -> None:
        self.whole = "".join(letter.lower()[0] for letter in text.translate(_PLAIN))
        self.unread = self.whole

    def find(self, pattern: str) -> Iterator[re.Match[str]]:
        """Yields the matches in the whole text, without those that are denied, as in "no fine-tuning"."""
        return (match for match in re.finditer(pattern, self.whole) if not self.denies(match.start()))

    def take(self, pattern: str) -> list[re.Match[str]]:
        """Returns the matches in the unread text that are not denied, and marks all of them as read."""
        matches = list(re.finditer(pattern, self.unread))
        for match in matches:
            self.mark_read(*match.span())
        return [match for match in matches if not self.denies(match.start())]

    def mark_read(self, start: int, end: int) -> None:
        self.unread = self.unread[:start] + "|" * (end - start) + self.unread[end:]

    def clause_has(self, start: int, words: str) -> bool:
        """Returns whether one of these words comes before this place in its clause."""
        before = re.split(r"[.!?;]\s|\n|\b(?:but|now|so|this year)\b", self.whole[max(0, start - 120) : start])[-1]
        return bool(re.search(rf"\b(?:{words})\b", before))

    def goes_on(self, end: int, pattern: str) -> bool:
        """Returns whether the text goes on from this place with the pattern."""
        return bool(re.compile(pattern).match(self.whole, end))

    def denies(self, start: int) -> bool:
        if self.clause_has(start, _NOT_ASKED_FOR):
            return True
        before = self.whole[max(0, start - 50) : start]
        return bool(_DENIAL.search(before)) and not re.search(
            r"\b(?:more|later|less) than |(?<!anything) but ", before[-20:]
        )


def numbers_in(amount: str, *, is_whole: bool = False) -> list[float]:
    """Returns the number, or both ends of a range. In "2 to 3 thousand", the scale is that of both."""
    parts = [_digits_and_scale(number, is_whole) for number in re.findall(NUMBER, amount)]
    last, last_scale = parts[-1]
    return [digits * (scale or (last_scale if digits < last else 0) or 1) for digits, scale in parts]


def _digits_and_scale(number: str, is_whole: bool) -> tuple[float, float]:
    digits = re.sub(rf"(?<=\d){_SCALE}|(?= ){_SCALE}", "", number)
    scale = _SCALES.get(number.removeprefix(digits).strip(), 0)
    if digits[0].isalpha():
        return 0.5 if digits == "half a" else sum(_WORD_VALUES[word] for word in re.split("[ -]", digits)), scale
    # Nobody counts staff to three decimals, so there "2.000" is two thousand.
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(?:[ ,.']\d{3})+", digits)
    if is_grouped and ((is_whole and not scale) or not re.fullmatch(r"\d+\.\d+", digits)):
        return float(re.sub(r"\D", "", digits)), scale
    try:
        return read_number(digits.replace(",", "."), "."), scale
    except ValueError:
        return 0, scale
