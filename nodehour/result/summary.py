"""What sizing returns. Every page and export renders this, and none does arithmetic of its own."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from itertools import groupby
from typing import Any, Literal, NamedTuple

from nodehour.result.bill import Bom
from nodehour.result.compliance import Compliance
from nodehour.scenario.equipment import Price
from nodehour.scenario.pricing import Rate
from nodehour.text import units
from nodehour.text.money import is_currency, money, short_money, worked_money
from nodehour.version import __version__

Basis = Literal["stated", "default", "calculated", "measured", "predicted", "to_confirm"]
State = Literal["feasible", "conditional", "insufficient"]
Rows = list[dict[str, Any]]

STATES: tuple[State, ...] = ("feasible", "conditional", "insufficient")
PARTS_WITH_A_STATE = ("training", "serving", "encoding", "host")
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
        if self.low is None or self.high is None:
            return self.shown(self.value)
        return f"{self.shown(self.value)} ({self.shown(self.low)} to {self.shown(self.high)})"

    def shown(self, figure: float | str) -> str:
        """Returns one of its figures, with the unit."""
        if isinstance(figure, str) or not is_currency(self.unit):
            return units.show(figure, self.unit)
        is_given = self.basis in ("stated", "default")
        return (money if is_given else worked_money)(figure, self.unit)

    @property
    def headline(self) -> str:
        """The value as a large figure under its label, without a unit that the label already gives."""
        if isinstance(self.value, str):
            return str(self)
        if is_currency(self.unit):
            return short_money(self.value if self.low is None else units.significant(self.value, 2), self.unit)
        if self.unit == "h":
            return units.duration(self.value)
        if self.low is not None and self.unit != "GPUs":  # they are bought by the one, so every digit counts
            return units.rounded(self.value) + ("" if units.is_named_in(self.unit, self.label) else f" {self.unit}")
        if self.unit == units.SHARE:
            return units.percent(self.value)
        if units.is_named_in(self.unit, self.label):
            return units.figure(self.value, 4) if self.value < 1e8 else units.compact(self.value)
        return str(self)

    @property
    def caveat(self) -> str:
        """What stands in small type beside the large figure: its range, or how sure it is."""
        if self.low is not None and self.high is not None:
            spans: dict[str, Callable[[float, float], str]] = {"h": units.duration_span, "GPUs": "{:,} to {:,}".format}
            return spans.get(self.unit, units.span)(self.low, self.high)
        return BASIS_WORDS[self.basis] if self.basis in ("to_confirm", "measured") else ""


class Fix(NamedTuple):
    """A change of inputs that may mend a finding, and the sentence that offers it."""

    text: str
    changes: Mapping[str, Any]  # by dotted field, such as `training.gpus`; None unsets one
    whose: str = ""  # what the sentence is about, where its sheet has several such things


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that bears on a state. One whose state is `feasible` is a remark."""

    code: str
    state: State
    text: str
    advice: str  # stands where no candidate holds
    candidates: tuple[Fix, ...] = field(default=(), compare=False, repr=False)  # nearest first, and not yet sized
    # The candidate that holds. It takes a sizing or more, so it is worked out only when a surface asks.
    sized_fix: Callable[[], Fix | None] = field(default=lambda: None, compare=False, repr=False)
    is_of_the_deal: bool = False  # such as its budget, so that the sheets of several parts have it
    whose: str = ""  # the uses that it is about, where they are more than its sheet's own

    @property
    def fix(self) -> str:
        """The sentence that offers `changes`, or else the advice."""
        sized = self.sized_fix()
        return sized.text if sized else self.advice

    @property
    def changes(self) -> dict[str, Any]:
        """The new values by dotted field, if any, after which this finding is gone and nothing is insufficient."""
        sized = self.sized_fix()
        return dict(sized.changes) if sized else {}


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -STATES.index(finding.state)))


def said_once(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yields the findings of several parts, with each that is of the whole deal only the first time."""
    said = set()
    for each in findings:
        if not (each.is_of_the_deal and each.text in said):
            said.add(each.text)
            yield each


@dataclass(frozen=True, slots=True)
class Question:
    field: str
    text: str


class LayoutWords(NamedTuple):
    """Sentences on how a training run is spread over its GPUs. There is no `step` unless the layout fits."""

    split: str
    copies: str
    step: str


@dataclass(frozen=True)
class Sheet:
    """One part of the answer: training, a serving workload, the host, or the order."""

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
    bom: Bom = field(default_factory=Bom)
    layout: LayoutWords | None = None
    compliance: Callable[[], Compliance] | None = field(default=None, compare=False, repr=False)  # of several uses
    workload: str = ""  # the user's name for it, where the deal serves several
    # Of a programme: each stage's own sheet, with plain keys. This sheet has all their lines and findings too.
    stages: tuple["Sheet", ...] = field(default=(), compare=False, repr=False)
    # The keys, codes and fields of what another use's sheet holds too, since they share replicas. Exports give it once.
    repeated: frozenset[str] = frozenset()

    @property
    def lines(self) -> Mapping[str, Line]:
        return {**self.assumptions, **self.results}

    @property
    def state(self) -> State:
        return max((finding.state for finding in self.findings), key=STATES.index, default="feasible")

    def with_only_stage(self, place: int) -> "Sheet":
        """Returns a programme's sheet with one stage's lines, under plain keys, in place of all the stages'."""
        if not self.stages:
            return self
        stage, of_first = self.stages[place], self.stages[0].lines

        named = stage.named if len(self.stages) > 1 else str

        def shared(lines: Mapping[str, Line]) -> dict[str, Line]:
            return {key: line for key, line in lines.items() if key == plain_key(key) and key not in of_first}

        return replace(
            self,
            comparisons=(*self.comparisons, *map(named, stage.comparisons[:1])),
            command=stage.command,
            layout=stage.layout,
            assumptions={**shared(self.assumptions), **stage.assumptions},
            results={**shared(self.results), **stage.results},
            tables={**stage.tables, **self.tables},
            stages=(stage,),
        )

    def without_repeats(self) -> "Sheet":
        if not self.repeated:
            return self
        return replace(
            self,
            headline=tuple(key for key in self.headline if key not in self.repeated),
            command="",
            tables={},
            assumptions={key: line for key, line in self.assumptions.items() if key not in self.repeated},
            results={key: line for key, line in self.results.items() if key not in self.repeated},
            findings=tuple(each for each in self.findings if each.code not in self.repeated),
            questions=tuple(each for each in self.questions if each.field not in self.repeated),
            repeated=frozenset(),
        )

    def named(self, text: str) -> str:
        """Returns one of its sentences, for a reader who sees other workloads' beside it."""
        return f"{self.workload}: {text}" if self.workload else text

    @property
    def named_findings(self) -> list[Finding]:
        def named(finding: Finding) -> str:
            return f"{finding.whose}: {finding.text}" if finding.whose else self.named(finding.text)

        return [each if each.is_of_the_deal else replace(each, text=named(each)) for each in self.findings]


def plain_key(key: str) -> str:
    """Returns the key without the `NAME/` that the keys of every workload or stage after the first begin with."""
    return key.rpartition("/")[2]


def is_for_the_seller(key: str) -> bool:
    """Returns whether a line's key or a finding's code is of those that a buyer's copy leaves out."""
    return plain_key(key).partition(".")[2].startswith(("supplier", "card_"))


def part_of(sheet_key: str) -> str:
    """Returns the part that a sheet is of, which is `serving` for every serving workload."""
    return plain_key(sheet_key)


class InUse(NamedTuple):
    """What a deal takes from the catalogue and the price lists, for those that decide what a link or file carries."""

    chips: tuple[str, ...] = ()
    rates: tuple[Rate, ...] = ()
    listed_prices: tuple[Price, ...] = ()


@dataclass(frozen=True)
class Summary:
    """The sized scenario. `lines`, `states`, `findings`, `questions`, `bom` and `to_dict` are its public face."""

    scenario: Mapping[str, Any]
    catalogue_date: date
    sheets: Mapping[str, Sheet]
    in_use: InUse = field(default=InUse(), compare=False, repr=False)

    @property
    def lines(self) -> Mapping[str, Line]:
        return {key: line for sheet in self.sheets.values() for key, line in sheet.lines.items()}

    @property
    def states(self) -> Mapping[str, State]:
        """The state of each of training, serving, encoding and host that is there. Serving has its workloads' worst."""
        states: dict[str, State] = {}
        for key, sheet in self.sheets.items():
            if (part := part_of(key)) in PARTS_WITH_A_STATE:
                states[part] = max(states.get(part, "feasible"), sheet.state, key=STATES.index)
        return states

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Every sheet's findings. One that is of the whole deal stands once for each state that it bears on."""
        by_part = groupby(self.sheets.items(), lambda pair: part_of(pair[0]))
        return tuple(
            finding
            for _, sheets in by_part
            for finding in said_once(each for _, sheet in sheets for each in sheet.named_findings)
        )

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(
            replace(each, text=sheet.named(each.text)) for sheet in self.sheets.values() for each in sheet.questions
        )

    @property
    def bom(self) -> Bom:
        return self.sheets["host"].bom if "host" in self.sheets else Bom()

    @property
    def compliance(self) -> Compliance | None:
        """The compliance table, which a deal has once it has several uses."""
        table = self.sheets["deal"].compliance if "deal" in self.sheets else None
        return table() if table else None

    def head(self) -> dict[str, Any]:
        """Returns the start of the JSON export, as far as the answers."""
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
        }

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON export."""
        bom, host, compliance = self.bom, self.sheets.get("host"), self.compliance
        return {
            **self.head(),
            "lines": {key: asdict(line) for key, line in self.lines.items()},
            "states": dict(self.states),
            "findings": [
                {"code": each.code, "state": each.state, "text": each.text, "fix": each.fix, "changes": each.changes}
                for each in self.findings
            ],
            "questions": [asdict(question) for question in self.questions],
            "services": host.tables["services"]() if host and host.tables else [],
            "bom": [{name: cell for name, cell in asdict(row).items() if cell or name != "site"} for row in bom.rows],
            "bom_total": {"amount": bom.total, "currency": bom.currency, "rows_without_price": bom.unpriced_rows},
            **({"compliance": compliance.to_dict()} if compliance else {}),
        }


def notice(catalogue_date: date) -> str:
    return f"An estimate is not a quote. Nodehour {__version__}, catalogue of {units.day(catalogue_date)}."
