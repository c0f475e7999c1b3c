"""What a summary's sheets are called, and their order, in every export."""

from nodehour.result.summary import PARTS_WITH_A_STATE, Sheet, State, Summary, part_of
from nodehour.sizing import chapter_title


def in_order(summary: Summary) -> list[tuple[str, Sheet]]:
    """Returns the sheets with their keys, the one for the deal as a whole first."""
    return sorted(summary.sheets.items(), key=lambda pair: pair[0] != "deal")


def sheet_title(key: str, sheet: Sheet) -> str:
    part = part_of(key).capitalize()
    return part if sheet.workload in ("", part) else f"{part}, {sheet.workload}"


def working_title(line_key: str, sheet: Sheet) -> str:
    """Returns the title of a line's chapter, with the name of the workload or the stage if there are several."""
    whose = sheet.workload
    if len(sheet.stages) > 1:
        first = sheet.stages[0]
        whose = line_key.rpartition("/")[0] or (first.workload if line_key in first.results else "")
    return chapter_title(line_key) + (f", {whose}" if whose not in ("", "Serving") else "")


def state_of(key: str, sheet: Sheet) -> State | None:
    return sheet.state if part_of(key) in PARTS_WITH_A_STATE else None
