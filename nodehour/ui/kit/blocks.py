"""A proposal's blocks as HTML."""

from collections.abc import Iterable

from nodehour.proposal.blocks import Block, Callout, Cell, Figures, Heading, Paragraph, Picture, PictureRow, Table
from nodehour.ui.kit import markup
from nodehour.ui.kit.markup import Html, tag

_MOST_STACKED = 3  # columns of a table of figures


def as_html(blocks: Iterable[Block]) -> Html:
    return tag("div", *map(_block, blocks), css="proposal")


def _block(block: Block) -> Html:
    match block:
        case Heading():
            return tag(f"h{block.level + 2}", block.text)
        case Paragraph(style="lead"):
            return tag("h2", block.text, css="answer")
        case Paragraph(style="code"):
            return tag("details", tag("summary", "The command"), tag("pre", block.text, tabindex="0"))
        case Paragraph():
            return tag("p", block.text, css=block.style)
        case Callout():
            tone = "worth-knowing" if block.state == "feasible" else block.state
            return tag("p", tag("strong", f"{block.label}. "), block.text, css=f"callout {tone}")
        case Figures():
            tiles = (markup.figure(each.label, each.value, each.beneath) for each in block.items)
            return tag("dl", *tiles, css="figures")
        case Table():
            return _table(block)
        case Picture():
            return tag("div", *map(_machines, block.rows))
    raise TypeError(f"the page has no {type(block).__name__}")


def _table(table: Table) -> Html:
    titles = [column.title for column in table.columns]
    rows = (
        markup.row(list(map(_cell, cells)), titles)
        if len(cells) > 1
        else tag("tr", tag("th", cells[0].text, colspan=str(len(titles))), css="group")
        for cells in table.rows
    )
    if len(titles) > _MOST_STACKED and all(column.holds_numbers for column in table.columns[1:]):
        return markup.table(titles, rows, "numbers")  # on a phone it scrolls, since its rows are read across
    whole = sum(column.width for column in table.columns)
    heads = (tag("th", each.title, scope="col", style=f"width: {each.width / whole:.0%}") for each in table.columns)
    return tag("table", tag("thead", tag("tr", *heads)), tag("tbody", *rows), css="table stacks")


def _cell(cell: Cell) -> Html:
    parts: list[str] = [tag("strong", cell.text) if cell.is_strong else cell.text]
    if cell.link:
        parts += [" ", tag("a", cell.link_name or "", href=cell.link, target="_blank", rel="noopener noreferrer")]
    if cell.note:
        parts.append(tag("span", cell.note, css="quiet"))
    return tag("span", *parts) if cell.text or cell.link else Html()


def _machines(row: PictureRow) -> Html:
    cases = (
        tag("span", *(tag("i", css="in-use" * (place < in_use)) for place in range(gpus)), css="machine")
        for gpus, in_use in row.machines
    )
    words = tag("p", tag("strong", row.title), tag("span", row.caption))
    return tag("div", words, tag("div", *cases, row.more, **{"css": "", "aria-hidden": "true"}), css="machines")
