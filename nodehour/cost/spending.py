"""Money and purchases month by month: when things are bought again, and when one way to pay overtakes another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nodehour.result.ranged import Ranged
from nodehour.text.rounding import within

MONTHS = 12
EVEN = "Even"  # what a break-even has in place of a way to pay


class TopUp(NamedTuple):
    """A purchase at the start of a month, of the gap between what is needed and what is held and within its life."""

    month: int
    needed: float
    held: float

    @property
    def amount(self) -> float:
        return self.needed - self.held


def life_months(life_years: float) -> int:
    return max(1, round(MONTHS * life_years))


def top_ups(needed_by_year: Sequence[float], life_years: float) -> list[TopUp]:
    """Returns the purchases. Nothing is sold back, and what wears out is replaced only as far as it is still needed."""
    life, bought = life_months(life_years), list[TopUp]()
    for month in range(MONTHS * len(needed_by_year)):
        needed, held = needed_by_year[month // MONTHS], sum(each.amount for each in bought if month - each.month < life)
        if not within(needed, held):
            bought.append(TopUp(month, needed, held))
    return bought


class Month(NamedTuple):
    at_start: float
    evenly: float  # through the month


class Crossing(NamedTuple):
    """A break-even: `gap` is still to be made up after so many whole months, at `saving` a month."""

    whole_months: int
    gap: float
    saving: float
    spent: float

    @property
    def months(self) -> float:
        return self.whole_months + (self.gap and self.gap / self.saving)


def months_until(evens: Sequence[Crossing | None]) -> Ranged | None:
    """Returns the range of the break-evens with a cost as expected, low and high, or None if one never comes."""
    expected, if_low, if_high = evens
    return Ranged(expected.months, if_high.months, if_low.months) if expected and if_low and if_high else None


def point(way: str, x: float, y: float, text: str = "") -> dict[str, object]:
    """Returns a row of a chart of costs. It lies on the line of a way to pay, or marks a break-even."""
    return {"way": way, "x": float(x), "y": float(y), "text": text, "is_even": way == EVEN}


def cumulative(spending: Sequence[Month]) -> Iterator[tuple[int, float]]:
    """Yields the corners of the line of all that has been spent, as a month and a sum."""
    spent = 0.0
    for month, (at_start, evenly) in enumerate(spending):
        if not month or at_start or evenly != spending[month - 1].evenly:
            yield from dict.fromkeys([(month, spent)] * bool(month) + [(month, spent + at_start)])
        spent += at_start + evenly
    yield len(spending), spent


def crossing(owning: Month, other: Month, whole_months: int = 0) -> Crossing | None:
    """Returns when owning makes up what it has cost more so far, or None if it never does at these sums per month."""
    gap, saving = owning.at_start - other.at_start, other.evenly - owning.evenly
    if gap <= 0 or saving <= 0:
        return None
    return Crossing(whole_months, gap, saving, owning.at_start + owning.evenly * gap / saving)


def break_even(owning: Sequence[Month], other: Sequence[Month]) -> Crossing | None:
    """Returns the moment from which owning stays the cheaper, or None if it is the dearer at the end."""
    owned = paid = 0.0
    found: Crossing | None = None
    for month, (own, rival) in enumerate(zip(owning, other, strict=True)):
        owned, paid = owned + own.at_start, paid + rival.at_start
        if not within(owned + own.evenly, paid + rival.evenly):
            found = None
        elif not within(owned, paid):
            found = crossing(Month(owned, own.evenly), Month(paid, rival.evenly), month)
        elif found is None:
            found = Crossing(month, 0, 1, owned)
        owned, paid = owned + own.evenly, paid + rival.evenly
    return found
