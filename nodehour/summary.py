"""What sizing returns. Every page and export renders this, and none does arithmetic of its own."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any, Literal

from nodehour import units
from nodehour.version import __version__

Basis = Literal["stated", "default", "calculated", "measured", "predicted", "to_confirm"]
State = Literal["feasible", "conditional", "insufficient"]
Rows = list[dict[str, Any]]

STATES: tuple[State, ...] = ("feasible", "conditional", "insufficient")
BASIS_WORDS: Mapping[Basis, str] = {
    "stated": "stated",
    "default": "not stated",
    "calculated": "calculated",
    "measured": "measured",
    "predicted": "predicted",
    "to_confirm": "to confirm",
}


@dataclass(frozen=True, slots=True)
class Line:
    """One figure with its working. Shares are fractions and GB is decimal."""

    label: str
    value: float | str
    unit: str
    low: float | None
    high: float | None
    basis: Basis
    formula: str
    working: str
    source: str

    def __str__(self) -> str:
        shown = units.show(self.value, self.unit)
        if self.low is None or self.high is None:
            return shown
        return f"{shown} ({units.show(self.low, self.unit)} to {units.show(self.high, self.unit)})"


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that bears on a state. One whose state is `feasible` is a remark."""

    code: str
    state: State
    text: str
    fix: str


@dataclass(frozen=True, slots=True)
class Question:
    field: str
    text: str


@dataclass(frozen=True)
class Sheet:
    """One part of the answer: training, serving or host."""

    answer: str
    gpus: int | None
    headline: tuple[str, ...]
    comparisons: tuple[str, ...]
    left_out: str
    command: str
    assumptions: Mapping[str, Line]
    results: Mapping[str, Line]
    findings: tuple[Finding, ...]
    questions: tuple[Question, ...]
    # Charts' and tables' rows are worked out only when a surface shows them.
    tables: Mapping[str, Callable[[], Rows]] = field(compare=False, repr=False)

    @property
    def lines(self) -> Mapping[str, Line]:
        return {**self.assumptions, **self.results}

    @property
    def state(self) -> State:
        return max((finding.state for finding in self.findings), key=STATES.index, default="feasible")


@dataclass(frozen=True)
class Summary:
    """The sized scenario. `lines`, `states`, `findings`, `questions` and `to_dict` are its public face."""

    scenario: Mapping[str, Any]
    catalogue_date: date
    sheets: Mapping[str, Sheet]

    @property
    def lines(self) -> Mapping[str, Line]:
        return {key: line for sheet in self.sheets.values() for key, line in sheet.lines.items()}

    @property
    def states(self) -> Mapping[str, State]:
        return {name: sheet.state for name, sheet in self.sheets.items()}

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for sheet in self.sheets.values() for finding in sheet.findings)

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(question for sheet in self.sheets.values() for question in sheet.questions)

    def to_dict(self) -> dict[str, Any]:
        """The JSON export."""
        return {
            "version": self.scenario["version"],
            "release": __version__,
            "catalogue_date": self.catalogue_date.isoformat(),
            "notice": notice(self.catalogue_date),
            "scenario": dict(self.scenario),
            "answers": {
                name: {"text": sheet.answer, "gpus": sheet.gpus, "command": sheet.command or None}
                for name, sheet in self.sheets.items()
            },
            "lines": {key: asdict(line) for key, line in self.lines.items()},
            "states": dict(self.states),
            "findings": [asdict(finding) for finding in self.findings],
            "questions": [asdict(question) for question in self.questions],
            "bom": [],
        }


def notice(catalogue_date: date) -> str:
    return f"An estimate is not a quote. Nodehour {__version__}, catalogue of {units.day(catalogue_date)}."
