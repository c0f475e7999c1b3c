"""The Word file, read back."""

import io

import docx
import pypdf

import nodehour
from nodehour.catalog.letterhead import Letterhead
from nodehour.export.pdf import proposal_pdf
from nodehour.export.word import proposal_docx
from tests.catalog.reseller import picture
from tests.proposal.deals import ONE

ODD = "</w:t> & *b* <z>"


def test_it_has_real_headings_and_tables_and_says_what_the_pdf_does():
    summary, letterhead = nodehour.size({**ONE, "customer": ODD}), Letterhead("Northrack", picture())
    file = docx.Document(io.BytesIO(proposal_docx(summary, letterhead, with_working=False)))
    headings = [each.text for each in file.paragraphs if each.style.name == "Heading 1"]
    assert headings[1:6] == ["Price", "The machines", "Assumptions to confirm", "Our measured error", "Acceptance test"]
    assert "Appendix: the working" not in headings
    rows = [[cell.text for cell in row.cells] for table in file.tables for row in table.rows]
    assert ["Purchase price", "USD 320,000"] in [row[:2] for row in rows] and ODD in rows[0][0]
    assert len(file.inline_shapes) == 2 and file.core_properties.author == "Northrack"
    assert "An estimate is not a quote" in file.sections[0].footer.paragraphs[0].text
    assert file.sections[0].footer.part.element.xpath("//w:fldSimple/@w:instr") == ["PAGE", "NUMPAGES"]
    assert not file.styles["Heading 1"].element.xpath(".//@w:asciiTheme")
    pages = pypdf.PdfReader(io.BytesIO(proposal_pdf(summary, letterhead, with_working=False))).pages
    in_pdf = "".join("".join(page.extract_text() for page in pages).split()).casefold()
    for text in [each.text for each in file.paragraphs] + [cell for row in rows for cell in row]:
        assert "".join(text.split()).casefold() in in_pdf
