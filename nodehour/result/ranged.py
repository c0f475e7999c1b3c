"""A figure with its 80% range."""

from typing import NamedTuple

from nodehour.text import units


class Ranged(NamedTuple):
    """A figure that is measured or stated has both ends at its value."""

    value: float
    low: float
    high: float

    @property
    def is_measured(self) -> bool:
        return self.low == self.high

    def times(self, factor: float) -> "Ranged":
        return Ranged(*(each * factor for each in self))

    def __str__(self) -> str:
        return units.figure(self.value, 3) if self.is_measured else units.span(self.low, self.high)


def exactly(figure: float) -> Ranged:
    return Ranged(figure, figure, figure)


def over(amount: float, figure: Ranged) -> Ranged:
    return Ranged(amount / figure.value, amount / figure.high, amount / figure.low)


def added(*figures: Ranged) -> Ranged:
    """Returns the sum end to end, which is wider than an 80% range of the sum."""
    return Ranged(*map(sum, zip(*figures, strict=True)))
