"""Columns under other names, columns that are not read, cells with two readings, and workbooks."""

import csv
import io
import json

import openpyxl
import pytest

import nodehour
from nodehour import InputError
from nodehour.catalog import builtin_catalog
from nodehour.catalog.folder import read_folder
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.catalog.own_files import read_rows, survey_file
from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.text.spreadsheet import Code, csv_bytes
from tests.catalog.reseller import DEAL, folder_of
from tests.workbooks import ods, xlsx


def rows(table, content, choices=NO_CHOICES):
    content = content.encode() if isinstance(content, str) else content
    return read_rows(builtin_catalog(), table, content, "p.csv", choices).rows


def price(content, choices=NO_CHOICES):
    first = rows("prices", content, choices)[0]
    return first.unit_price, first.discount, first.currency


@pytest.mark.parametrize(
    "content",
    [
        "item,unit_price,discount\ndgx-h100,250.000 €,0.1",
        'item,unit_price,discount\ndgx-h100,"250.000,- €",10%',
        "item,Unit price (€),Partner discount\ndgx-h100,250.000,10%",
        "SKU;List price;Rebate in %;ccy\ndgx-h100;250 000;10;eur",
        "item,UnitPrice,discount_pct,currency\ndgx-h100,250000,10,€",
        xlsx({"Q1": [["item", "Price", "Discount %"], ["dgx-h100", "250.000 €", 0.1]]}),
        ods([["item", "Price EUR", "Discount %"], ["dgx-h100", 250000, 10]]),
    ],
    ids=range(7),
)
def test_a_price_in_euros_with_a_discount(content):
    assert price(content) == (250_000, 0.1, "EUR")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,unit_price\ndgx-h100,250.000", "row 2, column unit_price: .*write 250000"),
        (
            "item,unit_price,currency\ndgx-h100,250.000,EUR\ndgx-h200,9.50,USD",
            "row 2, column unit_price: .*two readings",
        ),
        ("item,unit_price\ndgx-h100,250.000 €\ndgx-h200,9.50 €", "row 2, column unit_price: .*two readings"),
        ("item,unit_price,discount\ndgx-h100,5,1", "row 2, column discount: .*write 1% or 100%"),
        ("item,unit_price,Discount %\ndgx-h100,5,0.3", "row 2, column discount: .*write 0.3% or 30%"),
        (xlsx({"A": [["item", "price", "Discount %"], ["dgx-h100", 5, 1]]}), "sheet A, row 2, .*write 1% or 100%"),
        ("item,unit_price,Markup\ndgx-h100,5,1.2", "row 1, column Markup: .*may change a price"),
        ("item,unit_price,Extra\ndgx-h100,5,12%", "row 1, column Extra: .*may change a price"),
        ("item,unit_price,discount,Partner discount\ndgx-h100,5,5%,9%", "column Partner discount: .*may change"),
        ("item,Net price,discount\ndgx-h100,5,5%", "column discount: .*may change"),
    ],
    ids=range(10),
)
def test_what_has_two_readings_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        price(content)


def test_what_settles_a_reading_is_taken():
    assert price("item,unit_price\ndgx-h100,12.125\ndgx-h200,9.50")[0] == 12.125
    assert price(xlsx({"A": [["item", "unit_price"], ["dgx-h100", 12.125]]}))[0] == 12.125
    assert price("item,unit_price,Discount %\ndgx-h100,5,1")[1] == 0.01
    assert price("item,unit_price,discount\ndgx-h100,5,100%")[1] == 1


def test_a_survey_shows_each_column_and_choices_change_it():
    content = b"Artikel,Price,Nachlass,Markup,Stock\ndgx-h100,5,40,1.2,3"
    survey = survey_file(builtin_catalog(), "prices", content, "p.csv", NO_CHOICES)
    assert [(each.read_as, each.may_change_price) for each in survey.columns] == [
        *(("", False), ("unit_price", False), ("", False), ("", True), ("", False))
    ]
    choices = Choices(columns={"Artikel": "item", "Nachlass": "discount %", "Markup": ""})
    assert price(content, choices) == (5, 0.4, "USD")
    assert price("item,unit_price,discount\ndgx-h100,5,40%", Choices(columns={"discount": ""}))[1] is None


def test_columns_that_only_sound_like_prices_or_chips_are_harmless():
    header, row = "Unit,Contract,Price tier,Net weight,Hardware,GPU,VAT,Pack", "each,C-12,Gold,130,Server,yes,20%,1"
    assert price(f"item,unit_price,{header}\ndgx-h100,5,{row}") == (5, None, "USD")


def test_sizes_may_carry_their_units():
    content = "id,name,kind,size\na,A,dimm,64GB\nb,B,nic,400G\nc,C,drive,960 GB\nd,D,cpu,48 cores\ne,E,fibre,1.6T"
    assert [part.size for part in rows("parts", content)] == [64, 400, 0.96, 48, 1_600]
    (server,) = rows("servers", "id,name,chips,max_gpus,fabric_gbps,power_kw,rack_units\na,A,h200,8,400G,10200 W,8U")
    assert (server.fabric_gbps, server.power_kw, server.rack_units) == (400, 10.2, 8)
    with pytest.raises(InputError, match="row 2, column size: got '64GB'"):
        rows("parts", "id,name,kind,size\na,A,cpu,64GB")


TWO_SHEETS = {name: [["item", "unit_price"], ["dgx-h100", each]] for name, each in (("Q1", 5), ("Q2", 6))}


def test_a_sheet_is_chosen_where_several_would_do():
    with pytest.raises(InputError, match="several sheets hold such a table: 'Q1', 'Q2'"):
        price(xlsx(TWO_SHEETS))
    assert price(xlsx(TWO_SHEETS), Choices("q2"))[0] == 6
    assert price(xlsx(TWO_SHEETS, hidden=["Q2"]))[0] == 5
    with pytest.raises(InputError, match="no sheet 'Q3'; accepted: 'Q1', 'Q2'"):
        price(xlsx(TWO_SHEETS), Choices("Q3"))
    with pytest.raises(InputError, match="this workbook cannot be read"):
        price(xlsx(TWO_SHEETS)[:300])


def test_a_folder_with_harmless_columns_and_stray_workbooks_opens_and_names_them(tmp_path):
    prices = (
        b"item,unit_price,Supplier,Lead time,Our cost,Margin,Price valid until,Notes\nzcard,9000,A,6 weeks,7,20%,Q3,$5"
    )
    others = {"prices.xlsx": xlsx(TWO_SHEETS), "notes.xlsx": b"?", "rate ideas.xlsx": xlsx({"A": [["Hello"]]})}
    catalog, notes = read_folder(folder_of(tmp_path, **others, **{"prices.csv": prices}))
    assert nodehour.size(DEAL, catalog=catalog).bom.total == 9_000
    assert [note.partition(":")[0] for note in notes] == ["prices.xlsx", "rate ideas.xlsx", "prices.csv"]
    assert "'Supplier', 'Lead time'" in notes[2]


def test_a_folder_says_which_sheet_and_columns_to_read(tmp_path):
    (tmp_path / "prices.xlsx").write_bytes(xlsx(TWO_SHEETS))
    with pytest.raises(InputError, match=r"Choose a sheet, in the folder's reading\.json"):
        nodehour.read_catalog(tmp_path)
    (tmp_path / "reading.json").write_text(json.dumps({"prices.xlsx": {"sheet": "Q2"}}))
    assert [each.unit_price for each in nodehour.read_catalog(tmp_path).prices.values()] == [6]
    for wrong in ([], {"prices.xls": {}}, {"prices.xlsx": {"tab": "Q2"}}, {"prices.xlsx": {"columns": {"item": 1}}}):
        (tmp_path / "reading.json").write_text(json.dumps(wrong))
        with pytest.raises(InputError, match=r"^reading\.json: "):
            nodehour.read_catalog(tmp_path)


@pytest.mark.parametrize("code", ["00123456", "7E12", "1234567890123456", "10-12", "MAR1", "1.10"])
def test_a_code_stays_text_when_it_is_read_and_written(code):
    header, row = ["id", "name", "kind", "code"], ["p", "P", "other", code]
    for content in (csv_bytes(header, [row]), csv_bytes(header, [[*row[:3], Code(code)]]), xlsx({"A": [header, row]})):
        assert rows("parts", content)[0].code == code
    extra = [{"description": "Kit", "code": each} for each in (code, "5977", "ZB-4")]
    summary = nodehour.size({"serving": {"parameters": "8B", "users": 8}, "host": {"extra_rows": extra}})
    written = [
        row["Code"] for row in csv.DictReader(io.StringIO(bom_csv(summary).decode())) if row["Description"] == "Kit"
    ]
    assert written == [f'="{code}"', "5977", "ZB-4"]
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(bom_xlsx(summary))).active for cell in row]
    assert [(cell.data_type, cell.number_format) for cell in cells if cell.value == code] == [("s", "@")]
