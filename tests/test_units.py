import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour import InputError
from nodehour.scenario import Scenario
from nodehour.text import units
from nodehour.text.rounding import round_down, round_up


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("13B", 13e9),
        (" 300 Billion ", 300e9),
        ("1.5T", 1.5e12),
        ("1,5t", 1.5e12),
        ("3e11", 3e11),
        ("128k", 128_000),
        ("4,096", 4096),
        ("1,500,000", 1_500_000),
        ("1\u00a0500", 1500),
        ("0,125", 0.125),
        ("8.2B", 8_200_000_000),
    ],
)
def test_reading_a_quantity(text, number):
    assert units.read_quantity(text) == number


@pytest.mark.parametrize(
    "text", ["", "B", "13GB", "1.2.3", "nan", "inf", "40%", "1,500B", "1,2,3", ".", "$5", "10²", "1 5"]
)
def test_what_is_not_a_quantity(text):
    with pytest.raises(ValueError, match=r"not|two readings"):
        units.read_quantity(text)


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        *((text, 2.5) for text in ("$2.50", "€2,50", "2,50 €", "2.5", "£ 2.50", "US$2.50", "$2.50 USD", "2,5eur")),
        *((text, 60_000) for text in ("USD 60,000", "60k", "$60K", "60,000", "€60,000", "60.000,00 €", "CHF 60'000")),
        ("$1,500", 1500),
        ("$2.125", 2.125),
        ("2.125", 2.125),
        ("€0,125", 0.125),
        ("1.2 million GBP", 1_200_000),
    ],
)
def test_reading_money(text, amount):
    assert units.read_money(text) == amount


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "two readings: write 1500, or 1.5000") for text in ("1,500", "€1,500", "1.500 EUR", "$1,500k")),
        ("5 mil", "not one of k, M, B or T"),
        ("$5 EUR", "not a number"),
        ("$", "not a number"),
        ("$1e999", "too large"),
    ],
)
def test_what_is_not_money(text, cause):
    with pytest.raises(ValueError, match=cause):
        units.read_money(text)


def test_only_a_price_takes_a_currency():
    prices = [{"item": "a", "unit_price": "€2,50"}, {"item": "b", "unit_price": "1,500"}]
    assert [price.unit_price for price in Scenario(custom_prices=prices).custom_prices] == [2.5, 1500]
    with pytest.raises(InputError, match=r"training\.tokens: got '\$300B' \(that is a price"):
        Scenario(training={"tokens": units.without_unit("$300B", "tokens")})


@given(st.integers(1, 10**10), st.integers(0, 6))
def test_a_printed_count_reads_back(number, power):
    assert units.read_quantity(units.compact(number * 10**power, 11)) == number * 10**power


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (18_895.35, "GPU-h", "18,895 GPU-h"),
        (2.34e22, "FLOPs", "23.4 ZFLOPs"),
        (0.781058, "share", "78.1%"),
        (0.9996, "share", "99.96%"),
        (1, "GPUs", "1 GPU"),
        (1, "racks", "1 rack"),
        (5.7e-7, "share", "under 0.01%"),
        (300e9, "tokens", "300B tokens"),
        (0.0007168, "Gb/s", "0.717 Mb/s"),
        ("2027-01-04", "date", "4 Jan 2027"),
    ],
)
def test_showing_a_value(value, unit, text):
    assert units.show(value, unit) == text


def test_rounding_forgives_floating_point_error_and_nothing_more():
    assert round_up(0.1 * 3 * 80, 8) == 24
    assert round_up(24.0001, 8) == 32
    assert round_up(1e-12, 8) == 8
    assert round_down(0.7 * 10 / 0.1 - 1e-12) == 70


@pytest.mark.parametrize(
    "phrase", ["an 8B", "an 80B", "an 11B", "an 18-month", "a 1.8B", "a 110B", "a 180B", "a 6-week"]
)
def test_the_article_follows_the_spoken_number(phrase):
    assert units.with_article(phrase.split()[1]) == phrase


@pytest.mark.parametrize(
    ("minutes", "words"),
    [
        ((0.1, 0.5), "under a minute"),
        ((0.5, 1), "under a minute to 1 minute"),
        ((1, 5), "1 to 5 minutes"),
        ((40, 180), "40 minutes to 3 hours"),
        ((180, 181), "3 hours"),
        ((4_320, 7_200), "3 to 5 days"),
    ],
)
def test_a_span_of_time_names_its_unit_once_and_equal_ends_once(minutes, words):
    assert units.duration_span(*(each / 60 for each in minutes)) == words
