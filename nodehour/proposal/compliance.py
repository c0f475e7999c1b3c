"""The compliance table in a proposal: a row for each requirement, or for each use once there are many."""

from collections.abc import Callable, Iterator, Sequence

from nodehour.proposal.blocks import Block, Cell, Column, Heading, Paragraph, Table
from nodehour.result.compliance import (
    BATCH_WINDOW,
    DEMAND,
    FIRST_TOKEN,
    OUTCOME_WORDS,
    USER_SPEED,
    Check,
    Compliance,
    Outcome,
    UseChecks,
)
from nodehour.text.rounding import apportioned

_MOST_USES_IN_FULL = 6
_HOW_TO_READ = (
    "Brackets hold the 80% range of a prediction. “Likely met” means that the prediction meets the requirement and the "
    "slow end of its range does not, so a benchmark should confirm it."
)
_OF_CHECKS = (Column("Topic", 0.9), Column("Requirement", 2), Column("Our answer", 2.2), Column("Result", 0.75))
_GPUS, _SHARE = Column("GPUs", 0.75, True), Column("Share of cost", 0.8, True)
_RENT, _ALL_USES = Column("Rent per month", 1.1, True), Cell("All uses", is_strong=True)
_UNDER_TITLE = {"Demand": (DEMAND, BATCH_WINDOW), FIRST_TOKEN: (FIRST_TOKEN,), USER_SPEED: (USER_SPEED,)}


def compliance_section(compliance: Compliance | None) -> Iterator[Block]:
    if compliance is None:
        return
    yield Heading("Compliance")
    yield Paragraph(compliance.in_brief, "strong")
    of_the_deal = _group("The whole deal", compliance.of_the_deal)
    if len(compliance.uses) <= _MOST_USES_IN_FULL:
        of_uses = [row for use in compliance.uses for row in _group(use.name, use.checks)]
        yield Table(_OF_CHECKS, [*of_uses, *of_the_deal], is_dense=True)
        yield _table_of_shares(compliance)
    else:
        if of_the_deal:
            yield Table(_OF_CHECKS, of_the_deal, is_dense=True)
        yield _a_row_each(compliance)
    yield Paragraph(f"{_HOW_TO_READ} {_about_shares(compliance)}", "quiet")


def _result(outcome: Outcome) -> Cell:
    return Cell(OUTCOME_WORDS[outcome], is_strong=outcome == "not_met")


def _group(title: str, checks: Sequence[Check]) -> list[Sequence[Cell]]:
    rows = [(Cell(each.topic), Cell(each.requirement), Cell(each.answer), _result(each.outcome)) for each in checks]
    return [(Cell(title),), *rows] if rows else []


def _shares(compliance: Compliance) -> dict[Column, list[Cell]]:
    """Returns the columns of GPUs and cost. Each has a cell for each use, and then the sum of those as printed."""
    uses, currency = compliance.uses, compliance.currency

    def cells(figures: Sequence[float | None], step: float, shown: Callable[[float], str]) -> list[Cell]:
        parts = apportioned([each or 0 for each in figures], step)
        texts = (
            f"under {shown(step)}" if exact and not part else shown(part)
            for exact, part in zip(figures, parts, strict=True)
        )
        return [*map(Cell, texts), Cell(shown(sum(parts)), is_strong=True)]

    columns = {_GPUS: cells([use.gpus for use in uses], 0.01, lambda gpus: f"{gpus:,.2f}".removesuffix(".00"))}
    if uses[0].share_of_cost is not None:
        columns[_SHARE] = cells([use.share_of_cost for use in uses], 0.001, lambda share: f"{share:.1%}")
    if compliance.rent is not None:
        columns[_RENT] = cells([use.rent for use in uses], 1, lambda rent: f"{currency} {rent:,.0f}")
    return columns


def _table_of_shares(compliance: Compliance) -> Table:
    shares = _shares(compliance)
    names = [*((Cell(use.name), Cell(use.model)) for use in compliance.uses), (_ALL_USES, Cell(""))]
    rows = [(*name, *cells) for name, *cells in zip(names, *shares.values(), strict=True)]
    return Table((Column("Use", 1.8), Column("Model", 1.8), *shares), rows, is_dense=True)


def _a_row_each(compliance: Compliance) -> Table:
    """Returns a table with the uses that fall short first. A cell has the requirement, and our answer beneath it."""
    titled = {topic for topics in _UNDER_TITLE.values() for topic in topics}
    others = {check.topic for use in compliance.uses for check in use.checks} - titled
    under, shares = {**_UNDER_TITLE, **({"Also": tuple(others)} if others else {})}, _shares(compliance)

    def cell(checks: Sequence[Check]) -> Cell:
        wanted = "; ".join(f"{each.topic}: " * (each.topic in others) + each.requirement for each in checks)
        answers = "; ".join("Not met: " * (each.outcome == "not_met") + each.answer for each in checks)
        return Cell(wanted, answers, any(each.outcome == "not_met" for each in checks))

    def rows_of(use: UseChecks, own_shares: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        """Yields the use's row, and one more for each further demand, as encoding has one for each model."""
        further = [each for each in use.checks if each.topic == DEMAND][1:]
        first = [each for each in use.checks if each not in further]
        for checks in (first, *([each] for each in further)):
            cells = (cell([each for each in checks if each.topic in topics]) for topics in under.values())
            result = _result(use._replace(checks=checks).outcome) if checks else Cell("")
            name = Cell(use.name, "" if further else use.model)
            yield name, *cells, result, *(own_shares if checks is first else [Cell("")] * len(shares))

    *of_uses, total = zip(*shares.values(), strict=True)
    in_order = sorted(zip(compliance.uses, of_uses, strict=True), key=lambda pair: pair[0].outcome != "not_met")
    rows = [row for pair in in_order for row in rows_of(*pair)]
    rows.append((_ALL_USES, *[Cell("")] * (len(under) + 1), *total))
    middle = (Column(title, 2.1 if title == "Demand" else 1.5) for title in under)
    return Table((Column("Use", 1.3), *middle, Column("Result", 0.85), *shares), rows, is_dense=True)


def _about_shares(compliance: Compliance) -> str:
    words = (
        "Uses that share replicas divide them by GPU time at the peak, and batch work counts only GPUs that it adds."
    )
    return words + " Shares of cost need a rate for each chip." * (compliance.uses[0].share_of_cost is None)
