"""Every export shows each workload under its name, after the deal as a whole."""

import csv
import io
from dataclasses import replace

import pypdf
import pytest

import nodehour
from nodehour.catalog.letterhead import Letterhead
from nodehour.export.csv_summary import summary_csv
from nodehour.export.pdf import proposal_pdf
from nodehour.export.terminal import summary_text
from nodehour.result.summary import Finding
from tests.host.deals import SERVING, SMALL

NAME = '=A1 #read("x") [red]*b* $y$'


@pytest.fixture(scope="module")
def summary():
    sized = nodehour.size({"serving": [SERVING, SMALL | {"name": NAME}], "host": {}})
    finding = Finding("deal.over", "insufficient", "It is over the budget.", "Spend less.")
    whole = replace(sized.sheets["serving"], answer="All of it.", findings=(finding,), tables={}, workload="")
    return replace(sized, sheets={**sized.sheets, "deal": whole})


def test_the_csv(summary):
    rows = list(csv.DictReader(io.StringIO(summary_csv(summary).decode("utf-8-sig"))))
    answers = [row["Section"] for row in rows if row["Item"] == "Answer"]
    assert answers == ["Deal", "Serving", f"Serving, {NAME}", "Host"]
    assert [row["Section"] for row in rows if row["Item"] == "State"] == answers[1:]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    own = [row for row in rows if row["Key"].startswith(f"'{NAME}/serving")]
    assert len(own) == len(summary.sheets[f"{NAME}/serving"].lines)
    assert all(NAME in row["Section"] for row in own)


def test_the_terminal(summary):
    text = summary_text(summary, 300)
    assert text.startswith("Deal: All of it.\n")
    assert f"Serving, {NAME}: {summary.sheets[f'{NAME}/serving'].answer}" in text
    assert f"{NAME} machines" in text


def test_the_pdf():
    """The proposal tells the sized deal, so its shortfall must be a real one."""
    summary = nodehour.size({"serving": [SERVING, SMALL | {"name": NAME}], "host": {"ram_gb": 64}})
    short = next(each for each in summary.findings if each.state == "insufficient")
    pages = pypdf.PdfReader(io.BytesIO(proposal_pdf(summary, Letterhead()))).pages
    text = "".join("".join(page.extract_text() for page in pages).split())
    wanted = (short.text, f"{NAME} machines", summary.sheets["deal"].answer, f"Serving, {NAME}")
    places = [text.index("".join(words.split())) for words in wanted]
    assert places == sorted(places)
