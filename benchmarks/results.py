"""A measured figure beside its target, and the table that lists them."""

from collections.abc import Iterable
from typing import NamedTuple

from nodehour.evidence.markdown import markdown_table


class Result(NamedTuple):
    work: str
    figure: str
    reference: str = ""
    ratio: str = ""
    target: str = ""
    held: bool | None = None  # None for a figure that has no target


def duration(seconds: float) -> str:
    amount, unit = (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms")
    return f"{float(f'{amount:.3g}'):g} {unit}"


def within(work: str, seconds: float, reference: str, reference_s: float, times: float) -> Result:
    ratio = seconds / reference_s
    beside = f"{reference}: {duration(reference_s)}"
    return Result(work, duration(seconds), beside, f"{ratio:.2f} ×", f"at most {times:g} ×", ratio <= times)


def faster(work: str, seconds: float, reference: str, reference_s: float, times: float) -> Result:
    ratio = reference_s / seconds
    beside = f"{reference}: {duration(reference_s)}"
    return Result(work, duration(seconds), beside, f"{ratio:.1f} × faster", f"{times:g} × faster", ratio >= times)


def results_table(results: Iterable[Result]) -> str:
    words = {True: "held", False: "**missed**", None: ""}
    rows = [(*result[:-1], words[result.held]) for result in results]
    return markdown_table(("Work", "Figure", "Reference", "Ratio", "Target", "Result"), rows)
