from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour.text.dates import read_date

LAYOUTS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%Y-%m-%dT09:30:00Z", "%Y-%m-%d 9:30"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%y", "%b %d, %Y", "%B %d %Y", "%A, %d %B %Y", "%dth of %B, %Y", "%d%b%Y"),
)


@given(st.dates(date(2000, 1, 1), date(2099, 12, 31)), st.sampled_from([str.upper, str.lower, str]))
def test_a_date_reads_back_from_every_layout_that_has_one_reading(day, cased):
    assert {read_date(cased(day.strftime(layout))) for layout in LAYOUTS} == {day}


@given(
    st.dates(date(2000, 1, 1), date(2099, 12, 31)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%m-%d-%Y", "%d/%m/%y"])
)
def test_slashes_are_read_only_where_day_and_month_cannot_be_confused(day, layout):
    if day.day > 12 or day.day == day.month:
        assert read_date(day.strftime(layout)) == day
    else:
        with pytest.raises(ValueError, match=f"two readings: write .*{day}"):
            read_date(day.strftime(layout))


@pytest.mark.parametrize(
    "text", ["", "Feb 2027", "15 Feb", "30 Feb 2027", "15 Foo 2027", "27-02-15", "46433", "13/13/2027"]
)
def test_what_is_not_a_date(text):
    with pytest.raises(ValueError, match="not a date"):
        read_date(text)


def test_a_spreadsheets_day_number_is_named():
    with pytest.raises(ValueError, match="format the cell as a date"):
        read_date("46433")
