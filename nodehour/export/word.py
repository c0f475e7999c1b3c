"""The proposal as a Word file, with real headings and tables, so that it can be edited."""

import io
import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from nodehour.export.proposal.document import Document, ProposalWriter, typeset
from nodehour.proposal.blocks import Block, Callout, Cell, ChartsOf, Figure, Figures, Heading, Paragraph, Picture, Table
from nodehour.proposal.sections import TITLE, particulars

_PAGE_MM, _MARGIN_MM = (210, 297), 18
_WIDTH_MM = _PAGE_MM[0] - 2 * _MARGIN_MM
_LOGO_MM = (60, 14)
_CHARTS_IN_A_DRAWING = 4  # which cannot be split over pages
_ACCENT, _INK, _GREY = "1F6AC2", "1B2533", "5B6779"
_TONES = {"feasible": _GREY, "conditional": "8A5C00", "insufficient": "B84A00"}
# The size in points, the colour, whether it is bold, and the points of space before and after.
_STYLES = {
    "Normal": (10, _INK, False, 0, 6),
    "Title": (24, _INK, True, 6, 8),
    "Heading 1": (14, _ACCENT, True, 14, 5),
    "Heading 2": (11, _INK, True, 10, 4),
    "Heading 3": (10, _INK, True, 8, 3),
    "Footer": (8, _GREY, False, 0, 0),
    "Lead": (14, _INK, True, 10, 8),
    "Key sentence": (10, _INK, True, 6, 6),
    "Small print": (8.5, _GREY, False, 5, 6),
    "Command": (8, _INK, False, 6, 6),
    "Table text": (9, _INK, False, 2, 2),
    "Table note": (8, _GREY, False, 0, 2),
    "Key figure": (13, _INK, True, 0, 1),
}
_STYLE_OF = {"lead": "Lead", "plain": "Normal", "strong": "Key sentence", "quiet": "Small print", "code": "Command"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@ProposalWriter
def proposal_docx(document: Document) -> bytes:
    _, letterhead, story, blocks, charts = document
    file = _blank()
    about = file.core_properties
    about.title, about.author, about.last_modified_by, about.comments = TITLE, _text(story.reseller or ""), "", ""
    about.created = about.modified = datetime.now(UTC)
    _add_footer(file, story.notice)
    if letterhead.logo_png:
        logo = file.add_picture(io.BytesIO(letterhead.logo_png))
        scale = min(Mm(_LOGO_MM[0]) / logo.width, Mm(_LOGO_MM[1]) / logo.height)
        logo.width, logo.height = Mm(logo.width.mm * scale), Mm(logo.height.mm * scale)
    if story.reseller:
        file.add_paragraph(_text(story.reseller), "Key sentence")
    file.add_paragraph(TITLE, "Title")
    _add_figures(file, particulars(story), "Normal")
    for block in blocks:
        _add(file, block, charts)
    file.save(written := io.BytesIO())
    return written.getvalue()


def _text(given: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", given)


def _blank() -> WordFile:
    file = docx.Document()
    page = file.sections[0]
    page.page_width, page.page_height = map(Mm, _PAGE_MM)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(_MARGIN_MM)
    page.footer_distance = Mm(_MARGIN_MM / 3)
    for name, (size, colour, is_bold, before, after) in _STYLES.items():
        style = file.styles[name] if name in file.styles else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for themed in style.element.xpath("w:rPr/w:rFonts"):  # a heading's theme font would beat the one named here
            themed.attrib.clear()
        style.font.name = "Courier New" if name == "Command" else "Arial"
        style.font.size, style.font.color.rgb, style.font.bold = Pt(size), RGBColor.from_string(colour), is_bold
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    return file


def _add_footer(file: WordFile, notice: str) -> None:
    footer = file.sections[0].footer
    footer.paragraphs[0].text = notice
    numbers = footer.add_paragraph(style="Footer")
    numbers.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    for before, name in (("", "PAGE"), (" / ", "NUMPAGES")):
        numbers.add_run(before).element.addnext(OxmlElement("w:fldSimple", {qn("w:instr"): name}))


def _add(file: WordFile, block: Block, charts: dict[str, list[dict[str, Any]]]) -> None:
    match block:
        case Heading():
            file.add_heading(_text(block.text), block.level).paragraph_format.page_break_before = block.starts_page
        case Paragraph():
            file.add_paragraph(_text(block.text), _STYLE_OF[block.style])
        case Callout():
            paragraph = file.add_paragraph()
            paragraph.paragraph_format.space_before = Pt(6)
            label = paragraph.add_run(f"{block.label}. ", "Strong")
            label.font.color.rgb = RGBColor.from_string(_TONES[block.state])
            paragraph.add_run(_text(block.text))
        case Figures():
            _add_figures(file, block.items, "Key figure")
        case Table():
            _add_table(file, block)
        case Picture():
            _add_drawing(file, {"picture": asdict(block)}, block.in_words)
        case ChartsOf():
            for first in range(0, len(charts[block.sheet]), _CHARTS_IN_A_DRAWING):
                drawn = charts[block.sheet][first : first + _CHARTS_IN_A_DRAWING]
                _add_drawing(file, {"charts": drawn}, "; ".join(chart["title"] for chart in drawn))


def _add_drawing(file: WordFile, content: dict[str, Any], in_words: str) -> None:
    drawing = file.add_picture(io.BytesIO(typeset("drawing.typ", content, "png")), Mm(_WIDTH_MM))
    scale = min(1, Mm(_PAGE_MM[1] - 3 * _MARGIN_MM) / drawing.height)
    drawing.width, drawing.height = Mm(drawing.width.mm * scale), Mm(drawing.height.mm * scale)
    file.element.xpath("//wp:docPr")[-1].set("descr", _text(in_words))


def _add_figures(file: WordFile, figures: Sequence[Figure], style: str) -> None:
    for figure, cell in zip(figures, file.add_table(1, len(figures)).rows[0].cells, strict=True):
        cell.paragraphs[0].text, cell.paragraphs[0].style = _text(figure.label), "Table note"
        cell.add_paragraph(_text(figure.value), style)
        if figure.beneath:
            cell.add_paragraph(figure.beneath, "Table note")


def _add_table(file: WordFile, block: Table) -> None:
    if file.element.body[-2].tag == qn("w:tbl"):  # Word would join the two
        file.add_paragraph(style="Table note")
    WordParagraph(file.element.body[-2], file).paragraph_format.keep_with_next = True  # it introduces the table
    table = file.add_table(0, len(block.columns), "Light List Accent 1")
    table.autofit = False
    for column, of in zip(table.columns, block.columns, strict=True):
        column.width = Mm(_WIDTH_MM * of.width / sum(each.width for each in block.columns))
    # A style that is named is looked up again for every paragraph, which takes seconds over an appendix.
    text, note = (file.styles[name].style_id for name in ("Table text", "Table note"))
    for place, cells in enumerate([[Cell(each.title) for each in block.columns], *block.rows]):
        row, is_title = table.add_row(), not place or len(cells) == 1
        marks = file.element.body[-2][-1].get_or_add_trPr()  # of the last row of the last table
        marks.extend(map(OxmlElement, ["w:cantSplit"] + ["w:tblHeader"] * (not place)))
        targets = [row.cells[0].merge(row.cells[-1])] if len(cells) == 1 else row.cells
        for cell, target, of in zip(cells, targets, block.columns, strict=False):
            paragraphs = [target.paragraphs[0], *([target.add_paragraph(_text(cell.note))] if cell.note else [])]
            run = paragraphs[0].add_run(_text(cell.text))
            run.bold = is_title or cell.is_strong
            if not place:
                run.font.color.rgb = RGBColor(255, 255, 255)
            if cell.link:
                _add_link(paragraphs[0], cell.link, cell.link_name or cell.link)
            for paragraph, style in zip(paragraphs, (text, note), strict=False):
                paragraph.paragraph_format.element.style = style
                paragraph.paragraph_format.keep_with_next = is_title or None
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if of.holds_numbers else WD_ALIGN_PARAGRAPH.LEFT


def _add_link(paragraph: WordParagraph, address: str, name: str) -> None:
    paragraph.add_run(" ")
    run = paragraph.add_run(name)
    run.underline, run.bold, run.font.color.rgb = True, False, RGBColor.from_string(_ACCENT)
    target = paragraph.part.relate_to(_text(address), RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    link = OxmlElement("w:hyperlink", {qn("r:id"): target})
    run.element.addprevious(link)
    link.append(run.element)
