"""The proposal as a PDF."""

import json
from dataclasses import asdict

from nodehour.catalog.letterhead import Letterhead
from nodehour.export.fonts import missing_font_warning
from nodehour.export.proposal.document import Document, ProposalWriter, as_json, typeset
from nodehour.proposal.blocks import Callout
from nodehour.proposal.sections import TITLE, particulars
from nodehour.result.summary import Summary


@ProposalWriter
def proposal_pdf(document: Document) -> bytes:
    summary, letterhead, story, blocks, charts = document
    if warning := font_warning(summary, letterhead):
        blocks = [Callout("conditional", "Fonts", warning), *blocks]
    content = {
        "title": TITLE,
        "reseller": story.reseller,
        "running": [each for each in (story.customer, story.reference) if each],
        "particulars": list(map(asdict, particulars(story))),
        "notice": story.notice,
        "logo": list(letterhead.logo_png or b""),
        "blocks": list(map(as_json, blocks)),
        "charts": charts,
    }
    return typeset("main.typ", content, "pdf")


def font_warning(summary: Summary, letterhead: Letterhead) -> str | None:
    """Returns the warning for any character of the deal's own words that no installed font has."""
    stated = {
        name: value for name, value in summary.scenario.items() if name not in ("training", "serving", "encoding")
    }
    lines = [(line.label, line.value, line.formula, line.working) for line in summary.lines.values()]
    names = [sheet.workload for sheet in summary.sheets.values()]
    rows = [(row.description, row.code) for row in summary.bom.rows]
    return missing_font_warning(json.dumps([stated, lines, names, rows, letterhead.name], ensure_ascii=False))
