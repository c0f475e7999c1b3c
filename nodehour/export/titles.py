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
    """Returns the title of a line's chapter, with the workload's name if there are several."""
    return chapter_title(line_key) + (f", {sheet.workload}" if sheet.workload not in ("", "Serving") else "")


def state_of(key: str, sheet: Sheet) -> State | None:
    return sheet.state if part_of(key) in PARTS_WITH_A_STATE else None
