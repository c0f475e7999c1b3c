"""The compliance table as CSV, with a row for each requirement."""

from collections.abc import Sequence
from datetime import date

from nodehour.result.compliance import OUTCOME_WORDS, Check, Compliance
from nodehour.result.summary import notice
from nodehour.text.spreadsheet import Cell, csv_bytes

_COLUMNS = ("Use", "Model", "Topic", "Requirement", "Our answer", "Result", "GPUs", "Share of cost")


def compliance_csv(compliance: Compliance, catalogue_date: date) -> bytes:
    """Returns the file. A use's GPUs and cost stand in its first row alone, so that their columns can be summed."""
    rows: list[Sequence[Cell]] = []
    for use in compliance.uses:
        first, *others = list(map(_cells, use.checks)) or [("",) * 4]
        rows.append((use.name, use.model, *first, use.gpus, use.share_of_cost, use.rent))
        rows += [(use.name, use.model, *cells) for cells in others]
    rows += [("The whole deal", "", *_cells(each)) for each in compliance.of_the_deal]
    return csv_bytes((*_COLUMNS, f"Rent per month, {compliance.currency}"), [*rows, (notice(catalogue_date),)])


def _cells(check: Check) -> Sequence[str]:
    return check.topic, check.requirement, check.answer, OUTCOME_WORDS[check.outcome]
