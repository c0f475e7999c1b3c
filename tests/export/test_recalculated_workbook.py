"""The workbook's formulas, worked out by LibreOffice."""

import io
import os
import shutil
import subprocess

import openpyxl
import pytest

from nodehour import size
from nodehour.catalog import builtin_catalog
from nodehour.draft.outgoing import outgoing
from nodehour.export.bom_csv import COLUMNS
from nodehour.export.bom_xlsx import bom_xlsx
from tests.host.deals import SMALL
from tests.host.test_site_bills import DEAL as AT_SITES
from tests.host.test_site_bills import TOTALS as SITE_TOTALS

ROWS = [
    {"description": "=1+1", "code": "00123456", "quantity": 700, "unit_price": 975.31, "discount": 0.237},
    {"description": "Half a cent", "code": "7E12", "unit_price": 2.01, "discount": 0.5},
]
SERVER = {"row": "serving/server/dgx-h100/h100-sxm", "unit_price": 300_000, "discount": 0.32}
DEAL = {
    "serving": {**SMALL, "chip": "h100-sxm"},
    "host": {"server": "dgx-h100", "overrides": [SERVER], "extra_rows": ROWS},
}
TOTALS = [204_000, 520_913.07, 1.01]
DESCRIPTION, CODE, PRICE, TOTAL = map(COLUMNS.index, ("Description", "Code", "Unit price", "Total"))


def test_libreoffice_gets_the_same_totals_and_follows_a_typed_price(tmp_path):
    if not (soffice := shutil.which("soffice")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no LibreOffice (soffice) on PATH")
    whole = size(DEAL)
    unpriced = size({**DEAL, "host": {**DEAL["host"], "overrides": []}})
    copies = {"seller": whole, "buyer": outgoing(whole, builtin_catalog()), "unpriced": unpriced, "typed": unpriced}
    copies["sites"] = size(AT_SITES)
    for name, summary in copies.items():
        # openpyxl drops the totals that were stored with the formulas, so LibreOffice cannot just repeat them.
        book = openpyxl.load_workbook(io.BytesIO(bom_xlsx(summary)))
        if name == "typed":
            book.active.cell(8, PRICE + 1, 1_000)
        book.save(tmp_path / f"{name}.xlsx")
    profile, files = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", [f"{name}.xlsx" for name in copies]
    command = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", *files]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=180)

    for name, totals, label in (
        ("seller", TOTALS, "Total"),
        ("buyer", TOTALS, "Total"),
        ("unpriced", TOTALS[1:], "Incomplete total; rows with no price: 1"),
        ("typed", [1_000, *TOTALS[1:]], "Total"),
    ):
        sheet = openpyxl.load_workbook(tmp_path / "done" / f"{name}.xlsx", data_only=True).active
        *rows, _, last = sheet.iter_rows(min_row=8, values_only=True)
        assert [row[TOTAL] for row in rows if row[TOTAL]] == totals, name
        assert (last[DESCRIPTION], round(last[TOTAL], 2)) == (label, round(sum(totals), 2)), name
        assert [(row[DESCRIPTION], row[CODE]) for row in rows[-2:]] == [("=1+1", "00123456"), ("Half a cent", "7E12")]
    sheet = openpyxl.load_workbook(tmp_path / "done" / "sites.xlsx", data_only=True).active
    assert {row[0]: row[TOTAL] for row in list(sheet.iter_rows(values_only=True))[-2:]} == SITE_TOTALS
    assert [row.total for row in whole.bom.rows if row.total] == TOTALS
