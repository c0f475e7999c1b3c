"""The proposal as a PDF. Everything reaches the template as JSON, so users' text is never read as markup."""

import json
import re
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

from nodehour.catalog import Catalog
from nodehour.catalog.letterhead import Letterhead
from nodehour.explore.exploration import explore
from nodehour.export.fonts import installed_fonts, missing_font_warning, text_family
from nodehour.export.pdf_charts import drawn_charts
from nodehour.export.titles import in_order, sheet_title, state_of, working_title
from nodehour.result.bill import Bom, BomRow
from nodehour.result.summary import BASIS_WORDS, Line, Sheet, Summary, notice, part_of
from nodehour.text import units

_TEMPLATE = Path(__file__).with_name("proposal") / "main.typ"
_TITLES = {"deal": "The deal as a whole", "host": "Machines and site"}
_IN_THE_HEADLINE = ("host_site.machines", "host_site.gpus")
_ADDRESS = re.compile(r"https://[^\s<>\"']+")


def proposal_pdf(summary: Summary, letterhead: Letterhead, catalog: Catalog | None = None) -> bytes:
    """Returns the PDF. Given the catalogue that sized the summary, it ranks the questions as the Deal page does."""
    import typst

    content = {
        **_text_content(summary, letterhead),
        **({"questions": _ranked_questions(summary, catalog)} if catalog and summary.sheets else {}),
        "font": text_family(),
        "font_warning": font_warning(summary, letterhead),
        "logo": list(letterhead.logo_png or b""),
        "charts": drawn_charts(summary),
    }
    inputs = {"proposal": json.dumps(content)}
    compiler = typst.Compiler(_TEMPLATE, root=_TEMPLATE.parent, font_paths=installed_fonts(), sys_inputs=inputs)
    pdf = compiler.compile(format="pdf")
    assert isinstance(pdf, bytes)
    return pdf


def _ranked_questions(summary: Summary, catalog: Catalog) -> list[str]:
    asked = explore(summary.scenario, catalog).questions
    return [f"{each.text} ({each.stake})" if any(each.reach[:2]) else each.text for each in asked]


def font_warning(summary: Summary, letterhead: Letterhead) -> str | None:
    return missing_font_warning(json.dumps(_text_content(summary, letterhead), ensure_ascii=False))


def _text_content(summary: Summary, letterhead: Letterhead) -> dict[str, Any]:
    proposal = summary.scenario.get("proposal", {})
    return {
        "reseller": proposal.get("reseller", letterhead.name),
        "customer": summary.scenario.get("customer"),
        "reference": proposal.get("reference"),
        "date": units.day(date.fromisoformat(proposal["date"]) if "date" in proposal else date.today()),
        "notice": notice(summary.catalogue_date),
        "sheets": [_sheet(name, sheet) for name, sheet in in_order(summary)],
        "questions": list(dict.fromkeys(question.text for question in summary.questions)),
        "bom": _bom(summary.bom) if summary.bom.rows else None,
    }


def _sheet(name: str, sheet: Sheet) -> dict[str, Any]:
    lines = sheet.lines
    chapters = groupby(sheet.results.items(), lambda pair: working_title(pair[0], sheet))
    return {
        "name": name,
        "title": _TITLES.get(name, sheet_title(name, sheet)),
        "part": _TITLES.get(name, part_of(name).capitalize()),
        "answer": sheet.answer,
        "state": state_of(name, sheet),
        "figures": [_figure(lines[key]) for key in sheet.headline],
        "comparisons": sheet.comparisons,
        "findings": [{"state": each.state, "text": each.text, "fix": each.fix} for each in sheet.findings],
        "command": sheet.command,
        "site": [
            _figure(line) for key, line in lines.items() if key.startswith("host_site.") and key not in _IN_THE_HEADLINE
        ],
        "software": sheet.tables["software"]() if "software" in sheet.tables else [],
        "assumptions": list(map(_line, sheet.assumptions.values())),
        "working": [{"title": title, "lines": [_line(line) for _, line in pairs]} for title, pairs in chapters],
        "left_out": sheet.left_out,
    }


def _figure(line: Line) -> dict[str, str]:
    return {"label": line.label, "value": line.headline, "beneath": line.caveat}


def _line(line: Line) -> dict[str, Any]:
    # A user's own words may look like an address; only a source that the catalogue gave is made a link.
    address = None if line.source.startswith("Your") else _ADDRESS.search(line.source)
    return {
        "label": line.label,
        "value": line.shown(line.value),
        "range": str(line).removeprefix(line.shown(line.value)).strip(" ()"),
        "basis": BASIS_WORDS[line.basis],
        "formula": line.formula,
        "working": line.working,
        "link": address and address[0].rstrip(".,;"),
        "link_kind": "confirm here" if "confirm here" in line.source else "source",
    }


def _bom(bom: Bom) -> dict[str, Any]:
    groups = groupby(bom.rows, lambda row: row.group)
    return {
        "groups": [{"title": title, "rows": list(map(_bom_row, rows))} for title, rows in groups],
        "currency": bom.currency,
        "priced": bom.total is not None,
        "total": bom.total_text,
        "coverage": bom.coverage,
    }


def _bom_row(row: BomRow) -> dict[str, Any]:
    return {
        "description": row.description,
        "reason": row.reason,
        "quantity": row.quantity_text,
        "ordered": row.quantity > 0,
        "code": row.code,
        "code_kind": row.code_kind_text,
        "status": row.code_status,
        "link": row.link,
        "link_kind": row.link_kind,
        "unit_price": row.price_text,
        "discount": row.discount_text,
        "total": row.total_text,
    }
