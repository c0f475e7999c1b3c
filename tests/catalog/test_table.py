"""Users' CSV files, as people and spreadsheets save them."""

from datetime import date
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from nodehour import InputError
from nodehour.catalog.grid import MAX_COLUMNS
from nodehour.catalog.table import MAX_BYTES, MAX_ROWS, open_table
from nodehour.scenario.equipment import Price
from nodehour.scenario.fields import Money, Share


class Row(BaseModel):
    name: str
    unit_price: Money | None = None
    discount: Share | None = None
    count: int | None = None
    as_of: date | None = None
    kind: Literal["nic", "cpu"] = "nic"
    spare: bool = False
    ram_gb: float | None = None


def read(content):
    return open_table(content.encode() if isinstance(content, str) else content, "mine.csv", Row).rows()


PLAIN = "name,unit_price,discount\nCâble,1500.25,0.4\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        *(PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        '"name"  , "unit_price" , discount\n"Câble" , "1,500.25"   , "0.4" ',
        "sep=;\r\nname;unit_price;discount\r\nCâble;1.500,25;0,4\r\n",
        'Price list, 2026\n\n NAME , Unit Price,Discount,Remark,\n,,\nCâble,"$1,500.25",40%,x,\n\n',
        f"```csv\n{PLAIN}```\n",
        PLAIN.replace("â", "a\u0302"),
        "Name,Unit price (USD),Discount %\nCâble,1500.25,40\n",
        "name,unit_price,discount,ram_gb\n,$,-,GB\nCâble,1500.25,0.4,\n---,---,---,---\n",
        *(f"{PLAIN}{last}\n" for last in ("Total,1500.25,", 'GRAND TOTAL:,"$1,500.25",40%', "Average (1),1.5e3,-")),
        "discount;name;unit-price\n40 %;Câble;1\u00a0500,25 USD",
    ],
)
def test_every_way_of_saving_gives_the_same_row(content):
    assert read(content) == (Row(name="Câble", unit_price=1500.25, discount=0.4),)


def test_choices_switches_dates_and_blanks():
    (row,) = read("name,kind,spare,as_of,count,unit_price\na,CPU,Yes,25/12/2026,13k,n/a")
    assert row == Row(name="a", kind="cpu", spare=True, as_of=date(2026, 12, 25), count=13_000)


def test_a_cell_may_repeat_its_columns_unit_but_no_other():
    assert [row.ram_gb for row in read("name,ram_gb\na,512 GB\nb,\uff16\uff14")] == [512, 64]
    with pytest.raises(InputError, match="column ram_gb: got '2 TB'"):
        read("name,ram_gb\na,2 TB")


@pytest.mark.parametrize(("other", "expected"), [("2.5", 1500), ("2,5", 1.5)])
def test_other_numbers_settle_a_comma(other, expected):
    assert read(f"name;unit_price\na;1,500\nb;{other}")[0].unit_price == expected


def test_a_whole_number_or_a_dollar_sign_settles_a_comma():
    assert read("name;count;unit_price\na;4.096;1,500")[0] == Row(name="a", count=4096, unit_price=1.5)
    assert read('name,unit_price\na,"$1,500"')[0].unit_price == 1500


@pytest.mark.parametrize(("other", "expected"), [("25/12/2026", date(2027, 1, 4)), ("12/25/2026", date(2027, 4, 1))])
def test_other_dates_settle_the_order(other, expected):
    assert read(f"name,as_of\na,04/01/2027\nb,{other}")[0].as_of == expected


def test_a_row_that_only_has_the_name_total_is_kept():
    assert [row.name for row in read("name,kind\nTotal,cpu\nTotal care,\nTotal,")] == ["Total", "Total care"]


@pytest.mark.parametrize(
    ("content", "currency"),
    [
        ("item;unit_price\na;€2,50", "EUR"),
        ("item;Unit price (€)\na;2,50", "EUR"),
        ("item,unit_price,currency\na,2.50 gbp,", "GBP"),
        ("item,unit_price,currency\na,$2.50,cad", "CAD"),
        ("item,unit_price\na,$2.50", "USD"),
    ],
)
def test_a_prices_sign_says_its_currency(content, currency):
    assert open_table(content.encode(), "prices.csv", Price).rows() == (
        Price(item="a", unit_price=2.5, currency=currency),
    )


@pytest.mark.parametrize(("row", "cause"), [("€2.50,USD", "this row's currency is 'USD'"), ("¥250,", "JPY or CNY")])
def test_a_sign_that_contradicts_or_leaves_doubt_is_named(row, cause):
    with pytest.raises(InputError, match=f"column unit_price: .*{cause}"):
        open_table(f"item,unit_price,currency\na,{row}".encode(), "prices.csv", Price).rows()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('name,unit_price\n\na,"1,500"', "row 3, column unit_price: got '1,500'; that has two readings: write 1500"),
        ("name;unit_price\na;1.500", "row 2, column unit_price: got '1.500'; that has two readings"),
        ("name,as_of\na,01/02/2026", "row 2, column as_of: .* 2026-01-02 or 2026-02-01"),
        ("name,unit_price\na,1,500", "row 2: got 3 cells"),
        ("name,unit_price\na,€5", "this row's currency is 'USD'"),
        ("name,unit_price\na,5%", "a percentage is not accepted here"),
        ("name,count\na,$5", "that is a price"),
        ("name;count\na;8,000", "two readings"),
        ("name,ram_gb\n,TB\na,2", "row 2, column ram_gb: got 'TB'"),
        ("name,ram_gb\na,1e999", "too large a number"),
        pytest.param("name" + ",x" * MAX_COLUMNS, "too many columns", id="wide"),
        ("name,count\na,1.5", "row 2, column count: got '1.5'"),
        ("name,kind\na,gpu", "column kind: got 'gpu'; accepted: 'nic' or 'cpu'"),
        ("name,count\n,2", "row 2, column name: it has no value"),
        ("nam,count\na,2", "row 1: there is no column name. Is it 'nam'"),
        ("name,count,Count\na,1,2", "column count: got this column twice"),
        ('name,count\n"a,1\nb,2', "row 2: a quote opens here"),
        ('name,count\n"a,1\nb,2\n"c",3', "row 2: a quote opens here"),
        ('"Q1 prices\nname,count\na,1', "row 1: a quote opens here"),
        ("a,b\n1,2", "no header row"),
        ("", "empty file"),
        (b"PK\x03\x04", "workbook"),
        pytest.param(b"x" * (MAX_BYTES + 1), "too large", id="large"),
        pytest.param("name\n" + "a\n" * (MAX_ROWS + 1), "too many rows", id="long"),
    ],
)
def test_a_fault_is_named_with_its_place(content, message):
    with pytest.raises(InputError, match=f"^mine.csv.*{message}"):
        read(content)


@given(st.binary(max_size=60) | st.text('ab,;"\n\r1.%$e-', max_size=40).map(str.encode))
def test_any_bytes_give_rows_or_an_input_error(rest):
    try:
        assert all(row.name for row in read(b"name,unit_price,as_of\n" + rest))
    except InputError as error:
        assert error.field.startswith("mine.csv")
