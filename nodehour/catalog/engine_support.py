"""Which chips each serving engine runs each weight format and kind of attention on, from data/engine_support.csv."""

import csv
from collections import defaultdict
from functools import cache
from typing import Literal, NamedTuple, cast

from nodehour.catalog.chips import Chip
from nodehour.catalog.paths import DATA

Support = Literal["runs", "confirm", "dropped", "fails"]
_ANY_CHIP = "*"
GENERATIONS = ("Ampere", "Ada", "Hopper", "Blackwell", "CDNA 3", "CDNA 4", "Gaudi")


class SupportRule(NamedTuple):
    engine: str
    feature: str
    chips: str  # generations, separated by |
    support: Support
    rule: str  # a clause about the engine where it may not run, or the last release of one that dropped the model
    as_of: str
    source: str


def generation_of(chip: Chip) -> str | None:
    """Returns the chip's generation as the table names it, or None for one that the table does not know."""
    architecture = chip.architecture.lower()
    return next((each for each in GENERATIONS if architecture.startswith(each.lower())), None)


def support_rule(engine: str, feature: str, generation: str | None) -> SupportRule | None:
    """Returns the first row that covers the case. An unknown generation is covered only by a feature's sole row."""
    rows = support_rules().get((engine, feature), [])
    if generation is None:
        return rows[0] if rows and rows[0].chips == _ANY_CHIP else None
    return next((row for row in rows if row.chips == _ANY_CHIP or generation in row.chips.split("|")), None)


@cache
def support_rules() -> dict[tuple[str, str], list[SupportRule]]:
    """Returns the table's rows, by engine and feature."""
    rules = defaultdict(list)
    with (DATA / "engine_support.csv").open(encoding="utf-8-sig", newline="") as file:
        for cells in csv.DictReader(file):
            rule = SupportRule(support=cast(Support, cells.pop("support")), **cells)
            rules[rule.engine, rule.feature].append(rule)
    return dict(rules)
