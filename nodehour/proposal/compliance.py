"""The compliance table in a proposal: a row for each requirement, or for each use once there are many."""

from collections.abc import Iterator, Sequence
from typing import Any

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
from nodehour.text import units
from nodehour.text.money import worked_money
from nodehour.text.rounding import apportioned

_MOST_USES_IN_FULL = 6
_STEPS = {"gpus": 0.01, "share_of_cost": 0.001, "rent": 1}
_HOW_TO_READ = (
    "Brackets hold the 80% range of a prediction. “Likely met” means that the prediction meets the requirement and the "
    "slow end of its range does not, so a benchmark should confirm it."
)
_OF_CHECKS = (Column("Topic", 0.9), Column("Requirement", 2), Column("Our answer", 2.2), Column("Result", 0.75))
_UNDER_TITLE = {"Demand": (DEMAND, BATCH_WINDOW), FIRST_TOKEN: (FIRST_TOKEN,), USER_SPEED: (USER_SPEED,)}


def compliance_section(compliance: Compliance | None) -> Iterator[Block]:
    if compliance is None:
        return
    compliance = _adding_up(compliance)
    yield Heading("Compliance")
    yield Paragraph(compliance.in_brief, "strong")
    of_the_deal = _group("The whole deal", compliance.of_the_deal)
    if len(compliance.uses) <= _MOST_USES_IN_FULL:
        of_uses = [row for use in compliance.uses for row in _group(use.name, use.checks)]
        yield Table(_OF_CHECKS, [*of_uses, *of_the_deal], is_dense=True)
        yield _shares(compliance)
    else:
        if of_the_deal:
            yield Table(_OF_CHECKS, of_the_deal, is_dense=True)
        yield _a_row_each(compliance)
    yield Paragraph(f"{_HOW_TO_READ} {_about_shares(compliance)}", "quiet")


def _adding_up(compliance: Compliance) -> Compliance:
    """Returns it with each use's figures rounded so that, as they are printed, they add up to the total."""
    uses = compliance.uses
    for name, step in _STEPS.items():
        if None not in (parts := [getattr(use, name) for use in uses]):
            # A part too small for one step keeps its figure, so that it does not read as nothing.
            shown: list[Any] = [each or part for each, part in zip(apportioned(parts, step), parts, strict=True)]
            uses = [use._replace(**{name: each}) for use, each in zip(uses, shown, strict=True)]
    return compliance._replace(uses=uses)


def _result(outcome: Outcome) -> Cell:
    return Cell(OUTCOME_WORDS[outcome], is_strong=outcome == "not_met")


def _group(title: str, checks: Sequence[Check]) -> list[Sequence[Cell]]:
    rows = [(Cell(each.topic), Cell(each.requirement), Cell(each.answer), _result(each.outcome)) for each in checks]
    return [(Cell(title),), *rows] if rows else []


def _share_columns(compliance: Compliance) -> list[Column]:
    columns = [Column("GPUs", 0.55, True)]
    columns += [Column("Share of cost", 0.65, True)] * (compliance.uses[0].share_of_cost is not None)
    return columns + [Column("Rent per month", 0.95, True)] * (compliance.rent is not None)


def _share_cells(use: UseChecks, currency: str) -> list[Cell]:
    cells = [Cell("under 0.01" if 0 < use.gpus < 0.01 else f"{use.gpus:,.2f}".removesuffix(".00"))]
    cells += [] if use.share_of_cost is None else [Cell(units.percent(use.share_of_cost, 3))]
    return cells + ([] if use.rent is None else [Cell(worked_money(use.rent, currency))])


def _total(compliance: Compliance) -> list[Cell]:
    whole = UseChecks(
        "", "", compliance.gpus, None if compliance.uses[0].share_of_cost is None else 1, compliance.rent, ()
    )
    return [Cell(each.text, is_strong=True) for each in _share_cells(whole, compliance.currency)]


def _shares(compliance: Compliance) -> Table:
    rows = [(Cell(use.name), Cell(use.model), *_share_cells(use, compliance.currency)) for use in compliance.uses]
    rows.append((Cell("All uses", is_strong=True), Cell(""), *_total(compliance)))
    return Table((Column("Use", 1.8), Column("Model", 1.8), *_share_columns(compliance)), rows, is_dense=True)


def _a_row_each(compliance: Compliance) -> Table:
    """Returns a table with the uses that fall short first. A cell has the requirement, and our answer beneath it."""
    titled = {topic for topics in _UNDER_TITLE.values() for topic in topics}
    others = {check.topic for use in compliance.uses for check in use.checks} - titled
    under = {**_UNDER_TITLE, **({"Also": tuple(others)} if others else {})}

    def cell(use: UseChecks, topics: Sequence[str]) -> Cell:
        checks = [each for each in use.checks if each.topic in topics]
        wanted = "; ".join(f"{each.topic}: " * (each.topic in others) + each.requirement for each in checks)
        answers = "; ".join("Not met: " * (each.outcome == "not_met") + each.answer for each in checks)
        return Cell(wanted, answers, any(each.outcome == "not_met" for each in checks))

    rows = [
        (
            Cell(use.name, use.model),
            *(cell(use, topics) for topics in under.values()),
            _result(use.outcome) if use.checks else Cell(""),
            *_share_cells(use, compliance.currency),
        )
        for use in sorted(compliance.uses, key=lambda use: use.outcome != "not_met")
    ]
    rows.append((Cell("All uses", is_strong=True), *[Cell("")] * (len(under) + 1), *_total(compliance)))
    middle = (Column(title, 2 if title == "Demand" else 1.3) for title in under)
    return Table(
        (Column("Use", 1.3), *middle, Column("Result", 0.75), *_share_columns(compliance)), rows, is_dense=True
    )


def _about_shares(compliance: Compliance) -> str:
    words = (
        "Uses that share replicas divide them by GPU time at the peak, and batch work counts only GPUs that it adds."
    )
    return words + " Shares of cost need a rate for each chip." * (compliance.uses[0].share_of_cost is None)
