import random

import pytest

from nodehour.cost.spending import Month, break_even, cumulative, top_ups


@pytest.mark.parametrize(
    ("needed", "life_years", "expected"),
    [
        ([8, 16, 16, 24, 24], 5, {0: 8, 12: 8, 36: 8}),
        ([8, 16, 16, 16, 16], 3, {0: 8, 12: 8, 36: 8, 48: 8}),
        ([16, 8, 16], 5, {0: 16}),  # nothing is sold back, so nothing is bought twice
        ([16, 16, 8, 8], 2, {0: 16, 24: 8}),  # only what is still needed is replaced
        ([8, 8, 8], 1.5, {0: 8, 18: 8}),
    ],
)
def test_things_are_bought_when_first_needed_and_again_after_their_life(needed, life_years, expected):
    assert {each.month: each.amount for each in top_ups(needed, life_years)} == expected


def test_the_break_even_is_the_last_crossing():
    # Ahead from month 2, then 250 more is spent at month 4: 390 against 240, made up at 50 a month.
    owning = [Month({0: 100, 4: 250}.get(month, 0), 10) for month in range(12)]
    renting = [Month(0, 60)] * 12
    even = break_even(owning, renting)
    assert (even.months, even.spent) == pytest.approx((7, 420))
    assert break_even(owning[:6], renting[:6]) is None
    assert break_even(owning[:4], renting[:4]).months == pytest.approx(2)


def test_a_lump_of_rent_can_be_the_break_even():
    renting = [Month(60 * (month % 3 == 0), 0) for month in range(12)]
    assert break_even([Month(100 * (month == 0), 1) for month in range(12)], renting).months == 3


def test_the_line_passes_through_every_months_sum():
    chance = random.Random(1)
    for _ in range(50):
        spending = [Month(chance.choice([0, 0, 90]), chance.choice([5, 5, 7])) for _ in range(24)]
        corners = list(cumulative(spending))
        assert corners == sorted(corners)
        for month in range(24):
            (x0, y0), (x1, y1) = max(c for c in corners if c[0] <= month), min(c for c in corners if c[0] > month)
            halfway = sum(map(sum, spending[:month])) + spending[month].at_start + spending[month].evenly / 2
            assert y0 + (y1 - y0) * (month + 0.5 - x0) / (x1 - x0) == pytest.approx(halfway)
