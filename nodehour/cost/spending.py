"""Money and purchases month by month: when things are bought again, and when one way to pay overtakes another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nodehour.text.rounding import within

MONTHS = 12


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


def cumulative(spending: Sequence[Month]) -> Iterator[tuple[int, float]]:
    """Yields the corners of the line of all that has been spent, as a month and a sum."""
    spent = 0.0
    for month, (at_start, evenly) in enumerate(spending):
        if not month or at_start or evenly != spending[month - 1].evenly:
            yield from dict.fromkeys([(month, spent)] * bool(month) + [(month, spent + at_start)])
        spent += at_start + evenly
    yield len(spending), spent


def break_even(owning: Sequence[Month], other: Sequence[Month]) -> Crossing | None:
    """Returns the moment from which owning stays the cheaper, or None if it is the dearer at the end."""
    owned = paid = 0.0
    found: Crossing | None = None
    for month, (own, rival) in enumerate(zip(owning, other, strict=True)):
        owned, paid = owned + own.at_start, paid + rival.at_start
        if not within(owned + own.evenly, paid + rival.evenly):
            found = None
        elif not within(owned, paid):
            gap, saving = owned - paid, rival.evenly - own.evenly
            found = Crossing(month, gap, saving, owned + own.evenly * gap / saving)
        elif found is None:
            found = Crossing(month, 0, 1, owned)
        owned, paid = owned + own.evenly, paid + rival.evenly
    return found
