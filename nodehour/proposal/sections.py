"""The story in words, section by section."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, localcontext

from nodehour.proposal.acceptance import PassMark
from nodehour.proposal.blocks import (
    Block,
    Callout,
    Cell,
    Column,
    Figure,
    Figures,
    Heading,
    Paragraph,
    Picture,
    PictureRow,
    Table,
)
from nodehour.proposal.machines import MachineSet
from nodehour.proposal.measured_error import measured_error
from nodehour.proposal.needs import Need
from nodehour.proposal.sites import power_in_words, sites_section
from nodehour.proposal.story import Story
from nodehour.proposal.to_confirm import ToConfirm
from nodehour.proposal.totals import PURCHASE
from nodehour.result.summary import State
from nodehour.text import units
from nodehour.text.money import worked_money

TITLE = "GPU infrastructure proposal"
TO_CONFIRM = "Assumptions to confirm"
_CALLED: dict[State, str] = {"insufficient": "Falls short", "conditional": "Condition", "feasible": "Note"}
_MOST_PURPOSES_IN_A_SENTENCE = 3
_MOST_SETS_DRAWN = 12
_MOST_FIGURES = 4
_COMMAND_WIDTH = 95


def particulars(story: Story) -> list[Figure]:
    given = {
        "Prepared for": story.customer,
        "Reference": story.reference,
        "Date": units.day(story.dated),
        "Valid until": units.day(story.valid_until),
    }
    return [Figure(label, value) for label, value in given.items() if value]


def opening(story: Story) -> Iterator[Block]:
    """Yields the sentence and the figures, and all that falls short before anything else can be read."""
    yield Paragraph(_lead(story), "lead")
    yield from _callouts(story, "insufficient")
    if story.machines:
        yield key_figures(story)


def in_brief(story: Story) -> Iterator[Block]:
    """Yields the figures, with the first shortfall, for a reader who cannot see the opening."""
    yield key_figures(story)
    yield from _callouts(story, "insufficient")[:1]


def _lead(story: Story) -> str:
    purpose = _purpose(story.needs)
    if not story.machines:
        return f"You asked to {purpose}. We need to know more before we can size it."
    by_chip = Counter[str]()
    for each in story.machines:
        by_chip[each.chip] += each.gpus_proposed
    gpus = _listed([units.count(count, f"{chip} GPU") for chip, count in by_chip.items()])
    if (sites := sum(each.machines > 0 for each in story.sites)) > 1:
        gpus += f" at {sites} sites"
    if story.falls_short:
        return f"You asked to {purpose}. As it stands, this plan for {gpus} falls short."
    if not all(need.is_sized for need in story.needs):
        return f"You asked to {purpose}. We propose {gpus} as a start, and need to know more to size all of it."
    if all(each.is_owned for each in story.machines):
        return f"We propose that your own {gpus} be used to {purpose}."
    return f"We propose {gpus} to {purpose}."


def _purpose(needs: Sequence[Need]) -> str:
    """Returns what was asked for. Several uses go by their names, since their models and people may be the same."""
    names = [need.workload.name for need in needs if need.workload.kind == "serving"]
    purposes = [need.purpose for need in needs]
    if 1 < len(names) <= _MOST_PURPOSES_IN_A_SENTENCE and all(names):
        purposes = [
            *(need.purpose for need in needs if need.workload.kind != "serving"),
            f"serve {units.listed(names)}",
        ]
    is_short = len(set(purposes)) == len(purposes) <= _MOST_PURPOSES_IN_A_SENTENCE
    return _listed(purposes) if is_short else f"run {len(needs)} workloads"


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])}{',' * (len(items) > 2)} and {items[-1]}"


def key_figures(story: Story) -> Figures:
    fitted, machines = sum(each.gpus for each in story.machines), sum(each.machines for each in story.machines)
    where = f"of {fitted:,} in " if fitted > story.gpus else "in "
    figures = [Figure("GPUs", f"{story.gpus:,}", where + units.count(machines, "machine"))]
    can_buy = any(each.label == PURCHASE for each in story.totals)
    figures += [
        Figure(
            each.label,
            worked_money(each.amount, story.currency),
            "instead of buying" if can_buy and not each.is_purchase else "before tax",
        )
        for each in story.totals
        if each.is_headline
    ]
    if footprint := story.footprint:
        figures.append(Figure("Power", power_in_words(footprint), f"in {units.count(footprint.racks, 'rack')}"))
    if len(story.needs) == 1 and len(figures) < _MOST_FIGURES - 1:
        figures += map(_predicted_figure, (mark for test in story.acceptance for mark in test.marks))
    return Figures(figures[:_MOST_FIGURES])


def _predicted_figure(mark: PassMark) -> Figure:
    predicted = mark.predicted
    if mark.unit == "h":
        likely = units.duration_span(predicted.low, predicted.high)
        return Figure(mark.figure, units.duration(predicted.value), f"likely {likely}")
    beneath = "measured" if predicted.is_measured else f"likely {predicted}"
    return Figure(mark.figure, f"{units.rounded(predicted.value)} {mark.unit}", beneath)


def _callouts(story: Story, state: State) -> list[Callout]:
    return [Callout(state, _CALLED[state], each.text) for each in story.conditions if each.state == state]


def offer(story: Story) -> Iterator[Block]:
    yield Heading("Your request and our answer")
    rows = [
        (
            Cell(_request(need), " · ".join(need.details), True),
            Cell(need.proposed, need.likely_range),
        )
        for need in story.featured
    ]
    if others := len(story.needs) - sum(need.uses for need in story.featured):
        rows.append((Cell(units.count(others, "smaller workload"), "", True), Cell("All are in the totals below.")))
    yield Table((Column("What you asked for", 1), Column("What we propose", 1.25)), rows)
    yield from _callouts(story, "conditional")
    if story.totals:
        yield Heading("Price")
        yield Table(
            (Column("Total", 1.15), Column("Amount", 0.95, True), Column("What it covers", 3)),
            [
                (Cell(each.label), Cell(worked_money(each.amount, story.currency), is_strong=True), Cell(each.covers))
                for each in story.totals
            ],
        )
    if story.about_the_order:
        yield Paragraph(" ".join(story.about_the_order), "quiet")


def _request(need: Need) -> str:
    name, purpose = need.workload.name, need.purpose
    if need.uses > 1:
        name = f"{need.workload.title} and {units.count(need.uses - 1, 'other use')}"
    return f"{name}: {purpose}" if name else purpose[0].upper() + purpose[1:]


def machines(story: Story) -> Iterator[Block]:
    if not story.machines:
        return
    yield Heading("The machines")
    drawn = story.machines
    if len(drawn) > _MOST_SETS_DRAWN:
        drawn = sorted(drawn, key=lambda each: -each.gpus)[:_MOST_SETS_DRAWN]
    yield Picture([_picture_row(each, is_named=len(story.needs) > 1 or bool(story.sites)) for each in drawn])
    has_idle = any(each.gpus > each.gpus_in_use for each in story.machines)
    key = "Each square is a GPU." + " The hollow ones are free for other work." * has_idle
    if others := sum(each.machines for each in story.machines) - sum(each.machines for each in drawn):
        key += f" Not drawn: {units.count(others, 'more machine')}, for smaller workloads."
    if footprint := story.footprint:
        takes, racks = "sites take" if story.sites else "site takes", units.count(footprint.racks, "rack")
        key += f" With switches and management, the {takes} {racks} and {power_in_words(footprint)}."
    yield Paragraph(key, "quiet")
    yield from sites_section(story.sites)


def _picture_row(of: MachineSet, *, is_named: bool) -> PictureRow:
    title = f"{of.machines:,} × {of.server}" if of.server else units.count(of.machines, "machine")
    gpus = units.count(of.gpus, f"{of.chip} GPU")
    caption = f"{gpus}, {of.gpus_in_use:,} in use" if of.gpus > of.gpus_in_use else gpus
    more = f"and {of.machines - len(of.drawn):,} more" if of.machines > len(of.drawn) else ""
    return PictureRow(title, f"{of.purpose}: " * is_named + caption, of.drawn, more)


def label_of(assumption: ToConfirm, story: Story) -> str:
    whose, label = assumption.workload.title, assumption.field.label
    return f"{whose}: {label}" if len(story.needs) > 1 and not label.startswith(f"{whose} ") else label


def to_confirm(story: Story) -> Iterator[Block]:
    if not story.to_confirm:
        return
    yield Heading(TO_CONFIRM)
    yield Paragraph("These move the answer most. Please tell us if any is wrong.")
    yield Table(
        (Column("Assumption", 2), Column("We used", 0.9), Column("With another value", 2.6)),
        [
            (
                Cell(label_of(each, story), each.question, True),
                Cell(each.assumed, "your figure" if each.is_stated else "our assumption"),
                Cell("\n".join(each.otherwise)),
            )
            for each in story.to_confirm
        ],
    )


def accuracy(story: Story) -> Iterator[Block]:
    yield Heading("Our measured error")
    for study in story.studies:
        yield Paragraph(measured_error(study))
    method = "Each run was predicted without its publisher's data. Your own error may be larger."
    yield Paragraph(method + " The acceptance test settles it." * bool(story.acceptance), "quiet")
    yield from _callouts(story, "feasible")


def acceptance(story: Story) -> Iterator[Block]:
    if not story.acceptance:
        return
    yield Heading("Acceptance test")
    yield Paragraph("The sizing is confirmed when a benchmark on the proposed GPUs reaches these figures.")
    featured = {need.workload for need in story.featured}
    tests = [test for test in story.acceptance if test.workload in featured]
    if others := len(story.acceptance) - len(tests):
        yield Paragraph(f"The largest workloads follow. The other {others:,} are tested in the same way.", "quiet")
    for test in tests:
        if len(story.needs) > 1:
            yield Heading(test.title or test.workload.title, 2)
        yield Paragraph(test.method)
        columns = Column("Figure", 1), Column("Must reach", 1), Column("We predict, with the 80% range", 1.4)
        yield Table(columns, list(map(_mark_cells, test.marks)))
        if test.command:
            yield Paragraph(_on_few_lines(test.command), "code")


def _on_few_lines(command: str) -> str:
    """Returns a command that has a flag on each line with several on each, so that it can still be pasted."""
    lines: list[str] = []
    for flag in (each.strip() for each in command.split("\\\n")):
        if lines and len(lines[-1]) + len(flag) < _COMMAND_WIDTH:
            lines[-1] += f" {flag}"
        else:
            lines.append(flag)
    return " \\\n  ".join(lines)


def _mark_cells(mark: PassMark) -> Sequence[Cell]:
    # It is rounded to the harder side, since a figure just past it would not do.
    with localcontext(prec=4, rounding=ROUND_FLOOR if mark.is_ceiling else ROUND_CEILING):
        limit = f"at {'most' if mark.is_ceiling else 'least'} {units.figure(float(+Decimal(f'{mark.limit:.9g}')))}"
    predicted = mark.predicted
    spread = "measured" if predicted.is_measured else str(predicted)
    return (
        Cell(mark.figure),
        Cell(f"{limit} {mark.unit}", is_strong=True),
        Cell(f"{units.rounded(predicted.value)} {mark.unit} ({spread})"),
    )


def terms(story: Story) -> Iterator[Block]:
    yield Heading("Validity and scope")
    staff = "" if story.cost_by_year and story.cost_by_year.has_chart else "staff, "  # a total cost says what it holds
    yield Paragraph(
        f"This proposal is valid until {units.day(story.valid_until)}. It is an estimate, and certifies neither "
        f"compatibility nor availability. It leaves out {staff}finance, tax and freight"
        + (", and the bill leaves out uplinks and storage cabling." if story.bom.rows else ".")
    )
