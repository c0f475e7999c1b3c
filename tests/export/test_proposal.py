"""The PDF and the workbook, read back and compared with the screen."""

import csv
import io
import json
import re
import subprocess
import sys

import openpyxl
import pypdf
import pytest
import typst

import nodehour
from nodehour.catalog.letterhead import Letterhead
from nodehour.catalog.paths import ROOT
from nodehour.export import fonts, pdf
from nodehour.export.bom_csv import bom_csv
from nodehour.export.bom_xlsx import bom_xlsx
from nodehour.export.proposal import charts
from tests.catalog.reseller import DEAL, folder_of, picture
from tests.host.deals import SERVING, cluster
from tests.proposal.deals import THREE
from tests.ui.driving import figures, open_page

ODD = ('=1+1 #read("x") *b* $y$ <z>', "<r>1</r>", "@SUM(A1)")
PRICED = {
    "overrides": [{"row": "serving/server/dgx-h100/h100-sxm", "unit_price": 300_000, "discount": 0.125}],
    "extra_rows": [{"description": text, "unit_price": 10} for text in ODD],
    "software": ["nvaie-3y", "vcenter-small"],
    "server": "dgx-h100",
}
ONE = {"customer": ODD[0], "proposal": {"reference": "Q-7", "date": "2027-03-01"}, "serving": SERVING, "host": PRICED}
BOTH = {**ONE, **cluster(127, **PRICED, training={"server": "dgx-h100"}, rack_kw=41)}


@pytest.fixture(autouse=True)
def only_typsts_own_fonts(monkeypatch):
    own = typst.Fonts(include_system_fonts=False)
    monkeypatch.setattr(fonts, "installed_fonts", lambda: own)


def squeezed(text):
    return "".join(text.split())


def read_pdf(scenario, **options):
    summary = nodehour.size(scenario)
    reader = pypdf.PdfReader(io.BytesIO(pdf.proposal_pdf(summary, Letterhead("Northrack", picture()), **options)))
    return summary, reader, [squeezed(page.extract_text()) for page in reader.pages]


def test_page_one_stands_alone_and_four_pages_hold_three_workloads():
    summary, _, pages = read_pdf(THREE, with_working=False)
    assert len(pages) <= 4
    purchase = f"USD {summary.lines['deal_owning.purchase'].value:,.0f}"
    conditions = [each.text for each in summary.findings if each.state != "feasible"]
    assert conditions
    for text in ("Llama 3.3 70B to 2,000 staff", "Qwen3 32B to 200 users", purchase, *conditions):
        assert squeezed(text) in pages[0]
    assert "VALIDUNTIL" in pages[0]
    everything = "".join(pages)
    assert "Appendix" not in everything and "notstated" not in everything
    assert "halfofourpredictedspeeds" in everything and "vllmbenchserve" in everything
    assert not any(squeezed(each.fix) in everything for each in summary.findings if each.fix)


@pytest.mark.parametrize("scenario", [ONE, BOTH], ids=["one server", "127 nodes"])
def test_the_pdf_holds_the_screens_figures(scenario):
    summary, reader, pages = read_pdf(scenario)
    first, everything = pages[0], "".join(pages)
    for name, sheet in summary.sheets.items():
        assert squeezed(sheet.answer) in (everything if name in ("host", "deal") else first)
        for label, figure in figures(open_page(name, scenario)).items():
            assert squeezed(label + re.sub("</?small>", "", figure)) in everything
        assert squeezed(sheet.left_out) in everything
    assert all(squeezed(text) in first for text in ("Northrack", ODD[0], "Q-7", "1 Mar 2027", "31 Mar 2027"))
    assert len(reader.pages[0].images) == 1
    assert all("Anestimateisnotaquote" in page for page in pages)
    for text in (
        *map(str, summary.sheets["host"].assumptions.values()),
        *(line.working for sheet in summary.sheets.values() for line in sheet.results.values()),
        *(each.text for each in summary.findings if each.state != "feasible"),
        *(row.description for row in summary.bom.rows),
        summary.bom.total_text,
        "731-AI7003+P1CMI36 P/N · not verified",
        "262,500.00",
        "Rack units",
    ):
        assert squeezed(text) in everything
    links = {note.get_object().get("/A", {}).get("/URI") for page in reader.pages for note in page.get("/Annots", ())}
    assert {row.link for row in summary.bom.rows if row.link and row.quantity} <= links


def test_a_missing_font_is_named_in_the_pdf():
    assert pdf.font_warning(nodehour.size({**BOTH, "customer": "Müller Ωмега"}), Letterhead()) is None
    _, _, pages = read_pdf({"customer": "株式", "training": {"parameters": 7e9, "method": "lora"}}, with_working=False)
    assert "AfontismissingforU+5F0F,U+682A" in pages[0]


def test_the_workbook_holds_the_bill_and_only_its_totals_are_formulas():
    summary = nodehour.size(BOTH)
    content = bom_xlsx(summary)
    sheet = openpyxl.load_workbook(io.BytesIO(content), data_only=True)["Bill of materials"]
    header, *rows = sheet.iter_rows(min_row=7, values_only=True)
    for row, cells in zip(summary.bom.rows, (dict(zip(header, each, strict=True)) for each in rows), strict=False):
        read = tuple(cells[name] for name in ("Description", "Quantity", "Code", "Link"))
        assert read == (row.description, row.quantity, row.code, row.link)
        assert (cells["Total"] or None) == row.total
    assert len(rows) == len(summary.bom.rows) + 2
    assert (rows[-1][1], rows[-1][10]) == (
        f"Incomplete total; rows with no price: {summary.bom.unpriced_rows}",
        128 * 262_500 + 30,  # training's 127 servers are the same part as the one that was priced
    )
    book = openpyxl.load_workbook(io.BytesIO(content))
    cells = [cell for each in book for row in each.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ODD} == {"s"}
    assert all(cell.value.startswith("=IF(") for cell in cells if cell.data_type == "f")
    on_screen = {figure.partition(" <small>")[0] for figure in figures(open_page("host", BOTH)).values()}
    assert on_screen - {"1", "127"} <= {str(cell.value) for cell in cells}


def test_the_bills_csv():
    summary = nodehour.size(ONE)
    rows = list(csv.DictReader(io.StringIO(bom_csv(summary).decode("utf-8-sig"))))
    assert sum(float(row["Total"] or 0) for row in rows) == 262_530
    assert f"'{ODD[0]}" in [row["Description"] for row in rows]
    assert summary.bom.total_text in [row["Description"] for row in rows]


def test_the_command_line_takes_a_folder_and_writes_a_pdf(tmp_path):
    (deal := tmp_path / "deal.json").write_text(json.dumps(DEAL))

    def run(*options):
        command = [sys.executable, "-c", "from nodehour.cli import main; main()", "size", deal, *options]
        return subprocess.run(command, capture_output=True, text=True, cwd=ROOT)

    assert (
        run("--catalog", folder_of(tmp_path), "--format", "pdf", "--no-working", "-o", tmp_path / "a.pdf").returncode
        == 0
    )
    pages = pypdf.PdfReader(tmp_path / "a.pdf").pages
    assert "Northrack" in pages[0].extract_text() and len(pages) <= 3
    refused = run("--catalog", folder_of(tmp_path, **{"prices.csv": b"item,unit_price\nbox,lots"}))
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "prices.csv, row 2, column unit_price" in refused.stderr


def test_the_pdf_comes_without_charts_when_they_cannot_be_drawn(monkeypatch, tmp_path, caplog):
    stopping = tmp_path / "stopping.py"
    stopping.write_text("raise SystemExit(1)")
    monkeypatch.setattr(charts, "_DRAW_CHARTS", stopping)
    summary, _, pages = read_pdf(ONE)
    assert squeezed(summary.sheets["serving"].answer) in pages[0]
    assert squeezed("This copy has no charts") in "".join(pages)
    assert "ulimit -v" in caplog.text
