"""What the PDF and the Word file both hold."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nodehour.catalog import Catalog
from nodehour.catalog.letterhead import Letterhead
from nodehour.explore.exploration import explore
from nodehour.export import fonts
from nodehour.export.proposal import charts
from nodehour.export.proposal.appendix import appendix
from nodehour.proposal import sections
from nodehour.proposal.bill import bill
from nodehour.proposal.blocks import Block, ChartsOf, Paragraph
from nodehour.proposal.compliance import compliance_section
from nodehour.proposal.story import Sending, Story, story_of
from nodehour.proposal.total_cost import total_cost
from nodehour.result.summary import Summary

_TEMPLATES = Path(__file__).parent
_NO_CHARTS = Paragraph("This copy has no charts, because they could not be drawn.", "quiet")


class Document(NamedTuple):
    summary: Summary
    letterhead: Letterhead
    story: Story
    blocks: Sequence[Block]
    charts: dict[str, list[dict[str, Any]]]  # by sheet


def document_of(
    summary: Summary, letterhead: Letterhead, catalog: Catalog | None, sending: Sending | None, *, with_working: bool
) -> Document:
    """Returns the document. The bill and the appendix are the summary's, so they show what its copy may show."""
    story = story_of(explore(summary.scenario, catalog), letterhead.name, sending)
    blocks = [
        *sections.opening(story),
        *sections.offer(story),
        *sections.machines(story),
        *total_cost(story.cost_by_year),
        *compliance_section(story.compliance),
        *sections.to_confirm(story),
        *sections.accuracy(story),
        *sections.acceptance(story),
        *bill(summary.bom),
        *sections.terms(story),
    ]
    blocks += appendix(summary, {need.workload.title for need in story.featured}) if with_working else ()
    places = [each for each in blocks if isinstance(each, ChartsOf)]
    drawn = charts.drawn_charts(summary, [each.sheet for each in places]) if places else {}
    if drawn is None:
        blocks = [_NO_CHARTS if each is places[0] else each for each in blocks if each not in places[1:]]
    return Document(summary, letterhead, story, blocks, drawn or {})


@dataclass(frozen=True)
class ProposalWriter:
    """This turns a function that lays a document out into one that writes a summary's proposal."""

    lay_out: Callable[[Document], bytes]

    def __call__(
        self,
        summary: Summary,
        letterhead: Letterhead,
        catalog: Catalog | None = None,
        *,
        with_working: bool = True,
        sending: Sending | None = None,
    ) -> bytes:
        """Returns the file. `catalog` is the one that sized the summary."""
        return self.lay_out(document_of(summary, letterhead, catalog, sending, with_working=with_working))


def as_json(block: Block) -> dict[str, Any]:
    return {"kind": type(block).__name__, **asdict(block)}


def typeset(template: str, content: dict[str, Any], format: Literal["pdf", "png"]) -> bytes:
    """Returns the template's one PDF or picture. The content goes in as JSON, so users' text is never markup."""
    import typst

    inputs = {"content": json.dumps({**content, "font": fonts.text_family()})}
    compiler = typst.Compiler(
        _TEMPLATES / template, root=_TEMPLATES, font_paths=fonts.installed_fonts(), sys_inputs=inputs
    )
    made = compiler.compile(format=format, ppi=200)
    assert isinstance(made, bytes)
    return made
